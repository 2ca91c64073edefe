"""The Cornell box: one scene and one light, by three methods."""

import math

import veduta as vd
from veduta import modeling

CAPTION = (
    "The rasterizer draws only the light that comes straight from the lamp. The path tracer follows it as it "
    "bounces, and radiosity solves for it once, for every viewpoint. Change the lamp's size: its power stays "
    "the same, and the penumbra, from where only part of it is seen, grows with it."
)
# The lamp's white face gives off a radiance of 1. Beside a lamp this strong, that is nothing.
POWER, EXPOSURE = 20_000, 1 / 1000
WHITE, RED, GREEN = (0.73, 0.71, 0.68), (0.63, 0.065, 0.05), (0.14, 0.45, 0.09)


def build() -> vd.Viewer:
    scene = room()
    lamp = scene.add(
        material=vd.Material(1.0, unlit=True, double_sided=False),
        transform=vd.translation((0, 0.995, 0)),
        name="lamp",
    )
    camera = vd.Camera.perspective(vd.translation((0, 0, 4.4)), math.radians(36), (720, 720))
    viewer = vd.Viewer(
        scene,
        camera,
        title="Cornell box",
        caption=CAPTION,
        method=vd.PathTracer(samples=256),
        aspect=1,
        highlight=False,
    )

    def resize_lamp(side: float) -> None:
        radiance = POWER / (math.pi * side**2)  # a matt emitter's power is π × radiance × area
        lamp.geometry = modeling.plane(side).transformed(vd.rotation((1, 0, 0), math.pi))
        lamp.light = vd.AreaLight((0, -0.005, 0), (0, -1, 0), radiance, "#fff0dc", size=(side, side))
        viewer.readout = (
            f"area                {side**2:10.4f}\n"
            f"radiance            {radiance:10,.0f}\n"
            f"π × area × radiance {POWER:10,.0f}"
        )

    resize_lamp(viewer.add_slider("Size of the lamp", resize_lamp, 0.05, 1.2, 0.5, step=0.05).value)
    return viewer


def room() -> vd.Scene:
    """Five walls around the cube from −1 to 1, and two blocks. Walls have no backs, so you can look in."""
    scene = vd.Scene()
    scene.exposure = EXPOSURE
    x, y, z = (1, 0, 0), (0, 1, 0), (0, 0, 1)
    floor = modeling.plane(2).transformed(vd.translation((0, -1, 0)))
    for name, color, axis, degrees in [
        ("floor", WHITE, x, 0),
        ("back wall", WHITE, x, 90),
        ("ceiling", WHITE, x, 180),
        ("left wall", RED, z, -90),
        ("right wall", GREEN, z, 90),
    ]:
        paint = vd.Material.matt(color, double_sided=False)
        scene.add(floor, material=paint, transform=vd.rotation(axis, math.radians(degrees)), name=name)
    for name, height, centre, degrees in [
        ("tall block", 1.2, (-0.33, -0.4, -0.28), 18),
        ("short block", 0.6, (0.33, -0.7, 0.37), -17),
    ]:
        pose = vd.translation(centre) @ vd.rotation(y, math.radians(degrees))
        paint = vd.Material.matt(WHITE, double_sided=False)
        scene.add(modeling.box((0.6, height, 0.6)), material=paint, transform=pose, name=name)
    return scene


if __name__ == "__main__":
    vd.show(build())
