"""Helpers for passing between a file's arrays and meshes."""

from itertools import pairwise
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


def used_vertices_of_runs(indices: NDArray[Any], starts: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """`used_vertices` for each run of `indices`, end to end; and where each run's vertices start.

    No run is empty. Both lists of starts also have the last one's end.
    """
    lengths = np.diff(starts)
    least, greatest = (end.reduceat(indices, starts[:-1]) for end in (np.minimum, np.maximum))
    # Give each run a range of numbers of its own.
    firsts = np.concatenate([[0], np.cumsum(greatest - least + 1, dtype=np.int64)])
    shifts = firsts[:-1] - least
    used, renumbered = used_vertices(indices + shifts.repeat(lengths))
    used_starts = used.searchsorted(firsts)
    renumbered -= used_starts[:-1].repeat(lengths)
    return used - shifts.repeat(np.diff(used_starts)), renumbered, used_starts


def places_by_key(keys: NDArray[Any]) -> list[NDArray[np.intp]]:
    """For each distinct key, from the least, the places that have it, in order."""
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys.take(order))) + 1
    return [order[start:end] for start, end in pairwise([0, *starts.tolist(), len(order)])]


def unit_colors(colors: NDArray[Any]) -> NDArray[Any]:
    """Float colours in 0-1, from formats that leave it to the exporter whether white is 1 or 255.

    NaN, for a colour that was not given, becomes white.
    """
    return np.asarray(np.nan_to_num(np.clip(colors / 255 if (colors >= 2).any() else colors, 0, 1), nan=1))
