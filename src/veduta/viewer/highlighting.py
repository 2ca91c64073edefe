"""Marking the hovered and the selected node in a finished picture."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import PointCloud
from veduta.render.frames.annotations import box_around, mask_of
from veduta.scene import Scene

_HOVERED, _SELECTED = np.array([(140, 190, 255, 255), (40, 130, 255, 255)], np.uint8).view(np.uint32)[:, 0]
# Shifted right by three bits and masked with this, each of a pixel's colours is an eighth of what it was.
_EIGHTHS = np.array([31, 31, 31, 0], np.uint8).view(np.uint32)[0]
_HALVES = np.array([127, 127, 127, 0], np.uint8).view(np.uint32)[0]  # likewise, by one bit
_ROWS_FOR_A_PIXEL = 400  # of the outline's width

# Drawn scenes never change, and sorting out a large tree for each picture would slow an orbit.
_sorted: WeakKeyDictionary[Scene, dict[int, tuple[list[int], list[int]]]] = WeakKeyDictionary()


def highlighted(
    pixels: NDArray[np.uint8],
    node_id: NDArray[np.int32],
    scene: Scene,
    hovered: int | None,
    selected: int | None,
) -> NDArray[np.uint8]:
    """Both are outlined, with all below them, and the selected one is tinted. `pixels` is left as it is.

    An outline around every point would bury a cloud in specks, so its points are strongly tinted instead.
    """
    wanted = {hovered: _HOVERED, selected: _SELECTED}
    if not (colors := {id: color for id, color in wanted.items() if id in scene}):
        return pixels
    pixels, width = pixels.copy(), max(round(len(pixels) / _ROWS_FOR_A_PIXEL), 1)
    for id, color in colors.items():
        assert id is not None
        clouds, others = _clouds_and_others(scene, id)
        if clouds:
            words = pixels.view(np.uint32)[..., 0]
            tinted = words - (words >> 1 & _HALVES) + (color >> 1 & _HALVES)
            np.copyto(words, tinted, where=mask_of(node_id, clouds))
        if (around := box_around(mask := mask_of(node_id, others))) is None:
            continue
        left, top, right, bottom = around
        box = np.s_[max(top - width, 0) : bottom + width, max(left - width, 0) : right + width]
        words, mask = pixels.view(np.uint32)[..., 0][box], mask[box]
        if id == selected:
            np.copyto(words, words - (words >> 3 & _EIGHTHS) + (color >> 3 & _EIGHTHS), where=mask)
        np.copyto(words, color, where=_grown(mask, width) ^ mask)
    return pixels


def _clouds_and_others(scene: Scene, top: int) -> tuple[list[int], list[int]]:
    """The ids of a node and all below it."""
    known = _sorted.setdefault(scene, {})
    if top not in known:
        ids, clouds = scene.node(top).subtree_ids, []
        if any(isinstance(each, PointCloud) for each in scene.snapshot().layout.geometries):
            clouds = [id for id in ids if isinstance(scene.node(id).base_geometry, PointCloud)]
        known[top] = clouds, list({*ids} - {*clouds})
    return known[top]


def _grown(mask: NDArray[np.bool_], pixels: int) -> NDArray[np.bool_]:
    grown = mask.copy()
    for _ in range(pixels):
        for along in (grown, grown.T):
            before = along.copy(order="K")
            along[1:] |= before[:-1]
            along[:-1] |= before[1:]
    return grown
