"""The pictures that a notebook shows for a frame, a scene or a geometry."""

import numpy as np

from veduta.geometry.base import Geometry
from veduta.images.png import encode_png
from veduta.images.sheets import labelled
from veduta.render.api import render
from veduta.render.frames.frame import Frame
from veduta.scene import Scene

_SIZE = 640, 480
_MOST_VIEWS = 16
_SHEET_WIDTH = 2048


def scene_png(scene: Scene | Geometry) -> bytes:
    """The whole of it, on a transparent background that suits any theme."""
    return encode_png(render(scene, size=_SIZE, outputs="color").color)


def frame_png(frame: Frame) -> bytes | None:
    """Its colours, or else a preview of its first output. Of a stack, the first views side by side."""
    output = "color" if "color" in frame.outputs else frame.outputs[0]
    if not isinstance(frame.camera, tuple):
        return encode_png(frame.preview(output))
    if not frame.camera:
        return None
    views = frame[:_MOST_VIEWS].preview(output)
    count, height, width, _ = views.shape
    columns = min(max(_SHEET_WIDTH // width, 1), count, 4)
    rows = -(-count // columns)
    sheet = np.zeros((rows * height, columns * width, 4), np.uint8)
    for number, view in enumerate(views):
        row, column = divmod(number, columns)
        label = f"{number} of {len(frame.camera)}" if count < len(frame.camera) else str(number)
        sheet[row * height :, column * width :][:height, :width] = labelled(view, label)
    return encode_png(sheet)
