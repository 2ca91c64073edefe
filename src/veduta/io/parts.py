"""Helpers for passing between a file's arrays and meshes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def used_vertices(indices: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The vertices that a part of a model uses, in the file's order, and `indices` counted among them.

    Were every part to keep all of a shared vertex list, memory would grow as parts times vertices.
    """
    if indices.size:
        first = indices.min()
        span = int(indices.max()) - int(first) + 1
        if span <= 8 * indices.size:  # the usual case, in which marking is much quicker than sorting
            offsets = indices - first
            is_used = np.zeros(span, bool)
            is_used[offsets] = True
            return first + is_used.nonzero()[0], (is_used.cumsum() - 1).take(offsets)
    used, renumbered = np.unique(indices, return_inverse=True)
    return used, renumbered.reshape(indices.shape)


def places_by_key(keys: NDArray[Any]) -> list[NDArray[np.intp]]:
    """For each distinct key, from the least, the places that have it, in order."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys.take(order))) + 1)


def unit_colors(colors: NDArray[Any]) -> NDArray[Any]:
    """Float colours in 0-1, from formats that leave it to the exporter whether white is 1 or 255.

    NaN, for a colour that was not given, becomes white.
    """
    return np.asarray(np.nan_to_num(np.clip(colors / 255 if (colors >= 2).any() else colors, 0, 1), nan=1))
