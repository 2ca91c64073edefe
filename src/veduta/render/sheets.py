"""`render_sheet`: several labelled views in one picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.images.sheets import grid_for, labelled
from veduta.render.api import render
from veduta.scene import Camera, Scene
from veduta.scene.animation.clips import ClipChoice
from veduta.scene.shots import MAX_FRAMES, shots

_VIEWS = 6


def render_sheet(
    scene: Scene | Geometry,
    *,
    size: tuple[int, int] | None = None,
    clip: ClipChoice | None = None,
    turntable: bool = False,
    frames: int | None = None,
    camera: Camera | int | None = None,
    **settings: Any,
) -> NDArray[np.uint8]:
    """(H, W, 4) RGBA: six sides of a scene, or `frames` moments of a clip or a turntable, all to one scale.

    `size` is the whole sheet's, by default 1536 × 1024. `settings` go to `render`, and the rest to `shots`.
    """
    width, height = checks.size((1536, 1024) if size is None else size)
    count = _VIEWS if frames is None else checks.integer("frames", frames, 1, MAX_FRAMES)
    columns, cell = grid_for(count, (width, height))
    frames = count if clip is not None or checks.flag("turntable", turntable) else frames
    views = shots(scene, clip=clip, turntable=turntable, frames=frames, size=cell, camera=camera)
    if clip is not None and settings.get("ground") is True:
        settings["ground"] = views.floor()
    rows = -(-count // columns)
    sheet = np.zeros((rows * cell[1], columns * cell[0], 4), np.uint8)
    for number, shot in enumerate(views):
        picture = render(shot.scene, shot.camera, outputs="color", **settings).color
        top, left = number // columns * cell[1], number % columns * cell[0]
        sheet[top : top + cell[1], left : left + cell[0]] = labelled(picture, shot.label)
    # The cells may fall a few pixels short of the sheet.
    return np.pad(sheet, ((0, height - sheet.shape[0]), (0, width - sheet.shape[1]), (0, 0)), "edge")
