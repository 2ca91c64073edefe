"""Telling stray points from the sparse parts of a surface."""

import numpy as np
from numpy.typing import NDArray

from veduta.modeling.scans.neighbourhoods import Neighbourhoods
from veduta.modeling.vectors import dots

# In units of the radius of the neighbours' own neighbourhoods:
_FURTHEST_FROM_NEIGHBOURS = 4.0
_FURTHEST_FROM_PLANES = 0.5
# A neighbourhood this many times wider than is usual must be flat to count as a surface.
_SPARSE = 3.0
_THICKEST_IF_SPARSE = 0.25


def find_strays(points: NDArray[np.float64], around: Neighbourhoods) -> NDArray[np.bool_]:
    """(N,) True for points that lie alone, off their neighbours' surface, or in a thin haze."""
    others = around.members[1:]
    off_theirs, off_own = np.zeros((2, len(points)))
    for rows in others:
        offsets = points.take(rows, axis=0) - points
        off_theirs += abs(dots(offsets, around.normals.take(rows, axis=0))) / len(others)
        off_own += abs(dots(offsets, around.normals)) / len(others)
    usual = np.median(around.radii[others], axis=0)
    is_sparse = around.radii > _SPARSE * np.median(around.radii)
    is_stray = (
        (around.radii > _FURTHEST_FROM_NEIGHBOURS * usual)
        | (off_theirs > _FURTHEST_FROM_PLANES * usual)
        | (is_sparse & (np.maximum(off_own, off_theirs) > _THICKEST_IF_SPARSE * around.radii))
    )
    return is_stray | (is_stray[others].mean(axis=0) > 0.5)  # type: ignore[no-any-return]
