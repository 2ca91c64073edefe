"""Rotation: a model matrix turns a triangle, and a projection matrix takes it to the screen."""

import math

import numpy as np
from numpy.typing import NDArray

import veduta as vd
from veduta import modeling

CAPTION = (
    "A and D turn the triangle by +0.2 and −0.2 rad about z. Q and E turn it by −0.2 and +0.2 about the "
    "yellow axis, which you can set below. Each turn multiplies the model matrix from the left. "
    "The camera has a 90° field of view, aspect 1, near 3 and far 9."
)
STEP = 0.2
NEAR, FAR = 3, 9
# The eye is 6 from the origin. All that is within 3 of the origin stays between near and far as it turns.
EYE = (0, 0, 6)
CORNERS = [(0, 2.9, 0), (-2.5, -1.45, 0), (2.5, -1.45, 0)]
COLORS = np.array([(255, 70, 85), (40, 215, 130), (60, 130, 255)], np.uint8)


def build() -> vd.Viewer:
    scene = vd.Scene()
    scene.add(
        modeling.grid(18, cells=12),
        material=vd.Material("#2b3342", unlit=True),
        transform=vd.translation((0, 0, -2.95)) @ vd.rotation((1, 0, 0), math.pi / 2),
        name="grid",
    )
    triangle = scene.add(
        vd.Mesh(CORNERS, [(0, 1, 2)], colors=COLORS), material=vd.Material(unlit=True), name="triangle"
    )
    rod = scene.add(material=vd.Material("#ffd34d", unlit=True), name="axis")
    camera = vd.Camera.perspective(vd.translation(EYE), math.radians(90), (720, 720), near=NEAR, far=FAR)
    viewer = vd.Viewer(
        scene,
        camera,
        title="Rotation",
        caption=CAPTION,
        navigation=False,
        highlight=False,
        aspect=1,
        background="#161a22",
    )
    axis = (1.0, 1.0, 0.0)

    def set_axis(vector: tuple[float, float, float]) -> None:
        nonlocal axis
        if any(vector):
            axis = vector
            tip = 2.95 * np.divide(axis, math.hypot(*axis))
            rod.geometry = vd.Lines([-tip, tip], [(0, 1)], width=3)
        else:
            control.value = axis
            viewer.notify("An axis needs a direction, so it cannot be (0, 0, 0).", error=True)

    def press(key: str) -> None:
        z = (0, 0, 1)
        turns = {"a": (z, STEP), "d": (z, -STEP), "q": (axis, -STEP), "e": (axis, STEP)}
        if key in turns:
            triangle.transform = vd.rotation(*turns[key]) @ triangle.transform
            show_matrices()

    def show_matrices() -> None:
        projection = viewer.camera.projection_matrix
        viewer.readout = f"model\n{as_text(triangle.transform)}\n\nprojection\n{as_text(projection)}"

    control = viewer.add_vector("Axis for Q and E", set_axis, axis)
    viewer.on_key(lambda event: None if event.ctrl or event.alt else press(event.key.lower()))
    set_axis(axis)
    show_matrices()
    return viewer


def as_text(matrix: NDArray[np.float64]) -> str:
    return "\n".join("".join(f"{value:z8.3f}" for value in row) for row in matrix)


if __name__ == "__main__":
    vd.show(build())
