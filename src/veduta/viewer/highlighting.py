"""Marking the hovered and the selected node in a finished picture."""

import numpy as np
from numpy.typing import NDArray

from veduta.scene import Scene

_HOVERED, _SELECTED = np.array([(140, 190, 255, 255), (40, 130, 255, 255)], np.uint8).view(np.uint32)[:, 0]
# Shifted right by three bits and masked with this, each of a pixel's colours is an eighth of what it was.
_EIGHTHS = np.array([31, 31, 31, 0], np.uint8).view(np.uint32)[0]
_ROWS_FOR_A_PIXEL = 400  # of the outline's width


def highlighted(
    pixels: NDArray[np.uint8],
    node_id: NDArray[np.int32],
    scene: Scene,
    hovered: int | None,
    selected: int | None,
) -> NDArray[np.uint8]:
    """Both are outlined, with all below them, and the selected one is tinted. `pixels` is left as it is."""
    wanted = {hovered: _HOVERED, selected: _SELECTED}
    if not (colors := {id: color for id, color in wanted.items() if id in scene._graph.records}):
        return pixels
    pixels, width = pixels.copy(), max(round(len(pixels) / _ROWS_FOR_A_PIXEL), 1)
    for id, color in colors.items():
        assert id is not None
        mask = _mask(node_id, scene.node(id).subtree_ids)
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        if not len(rows):
            continue
        box = tuple(slice(max(each[0] - width, 0), each[-1] + width + 1) for each in (rows, columns))
        words, mask = pixels.view(np.uint32)[..., 0][box], mask[box]
        if id == selected:
            np.copyto(words, words - (words >> 3 & _EIGHTHS) + (color >> 3 & _EIGHTHS), where=mask)
        np.copyto(words, color, where=_grown(mask, width) ^ mask)
    return pixels


def _mask(node_id: NDArray[np.int32], ids: list[int]) -> NDArray[np.bool_]:
    if len(ids) == 1:
        return np.asarray(node_id == ids[0])
    is_wanted = np.zeros(max(*ids, int(node_id.max())) + 2, bool)  # the last is for -1
    is_wanted[ids] = True
    return is_wanted[node_id]


def _grown(mask: NDArray[np.bool_], pixels: int) -> NDArray[np.bool_]:
    grown = mask.copy()
    for _ in range(pixels):
        for along in (grown, grown.T):
            before = along.copy(order="K")
            along[1:] |= before[:-1]
            along[:-1] |= before[1:]
    return grown
