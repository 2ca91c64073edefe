"""Picking: a pixel is a ray, and what lies under the pointer is where that ray meets a surface."""

import math

import numpy as np
from numpy.typing import NDArray

import veduta as vd

CAPTION = (
    "Move the pointer. The green ring follows it on the near plane, and the red disc lies on the grey plane, "
    "where the ray through that pixel meets it. Both are on one ray, so you see one inside the other; "
    "only the disc shrinks with distance."
)
NEAR = 1.0
# What lies exactly on the near plane is clipped or not as rounding has it, so the ring is a hair beyond.
RING_DEPTH = NEAR * 1.0001
# The plane leans back by 45°, and the view is narrow enough that every ray meets it.
PLANE_POSE = vd.translation((0, 0, -6)) @ vd.rotation((1, 0, 0), math.radians(45))
YFOV = math.radians(45)
SIDES = 48


def build() -> vd.Viewer:
    scene = vd.Scene(environment=vd.Environment(0.25))
    scene.add(vd.PointLight((0, 2, -2), 45, shadows=False), name="lamp")
    add_tiled_plane(scene)
    ring = scene.add(
        annulus(0.042, 0.048), material=vd.Material("#22d65f", unlit=True), name="on the near plane"
    )
    # A decal wins over the surface that it lies on, so the disc needs no lifting to avoid z-fighting.
    disc = scene.add(
        vd.Mesh(circle(0.12), [range(SIDES)]).transformed(vd.rotation((1, 0, 0), -math.pi / 2)),
        material=vd.Material("#f02b2b", unlit=True, decal=True),
        name="on the grey plane",
    )
    camera = vd.Camera.perspective(np.eye(4), YFOV, (960, 600), near=NEAR)
    viewer = vd.Viewer(scene, camera, title="Picking", caption=CAPTION, navigation=False, highlight=False)

    def aim(pixel: tuple[float, float]) -> None:
        on_near = viewer.camera.unproject(pixel, RING_DEPTH)
        origin, direction = viewer.camera.rays(pixel)
        point, normal = PLANE_POSE[:3, 3], PLANE_POSE[:3, 1]
        distance = vd.spatial.intersect_plane(origin, direction, point, normal)
        if distance == math.inf:  # a drag has left the picture, and passed the plane's horizon
            return
        on_plane = origin + distance * direction

        ring.transform = vd.translation(on_near)
        disc.transform = vd.translation(on_plane - point) @ PLANE_POSE
        rows = {"pixel": np.array(pixel), "ray": direction, "green": on_near, "red": on_plane}
        viewer.readout = "\n".join(
            f"{name:6}" + "".join(f"{value:z8.2f}" for value in values) for name, values in rows.items()
        )

    viewer.on_pointer(lambda event: None if event.kind == "leave" else aim(event.pixel))
    aim((479.5, 299.5))
    return viewer


def add_tiled_plane(scene: vd.Scene, reach: float = 2000) -> None:
    """Its tiles show the tilt. It reaches past the sides of any window."""
    tile = np.full((128, 128, 3), 150, np.uint8)
    tile[:2] = tile[:, :2] = 105
    corners = np.array([(-reach, 0, 12), (reach, 0, 12), (reach, 0, -12), (-reach, 0, -12)])
    scene.add(
        vd.Mesh(corners, [(0, 1, 2, 3)], uv=2 * corners[:, [0, 2]]),
        material=vd.Material.matt(1.0, base_color_texture=tile),
        transform=PLANE_POSE,
        name="grey plane",
    )


def annulus(inner: float, outer: float) -> vd.Mesh:
    sides = [(i, (i + 1) % SIDES) for i in range(SIDES)]
    return vd.Mesh([*circle(inner), *circle(outer)], [(i, i + SIDES, j + SIDES, j) for i, j in sides])


def circle(radius: float) -> NDArray[np.float64]:
    """Points about the origin, in the plane z = 0."""
    turns = np.linspace(0, 2 * math.pi, SIDES, endpoint=False)
    return np.stack([radius * np.cos(turns), radius * np.sin(turns), np.zeros_like(turns)], axis=1)


if __name__ == "__main__":
    vd.show(build())
