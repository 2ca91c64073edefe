"""Which sides of faces meet along each edge.

Side 2f is the front of face f, with corners (a, b, c), and side 2f + 1 its back, with corners (a, c, b).
Half-edge 3s + i runs from corner i of side s to the next.
"""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.transforms import unit_vectors

NO_TWIN = -1


def twins_of(
    points: NDArray[np.float64], faces: NDArray[np.int32], normals: NDArray[np.float64]
) -> NDArray[np.int32]:
    """(6F,) for each half-edge, the one that bounds the same wedge of air, or NO_TWIN.

    The faces around an edge are like the pages of an open book: the front of one looks at the back of the
    next. That holds for any number of them, however they are wound. `normals` are zero for flat faces.
    """
    twins = np.full(2 * faces.size, NO_TWIN, np.int32)
    pages = np.flatnonzero(normals.any(axis=1).repeat(3))
    starts, ends = faces.ravel()[pages], np.roll(faces, -1, axis=1).ravel()[pages]
    edges = np.minimum(starts, ends).astype(np.int64) << 32 | np.maximum(starts, ends)
    order = np.argsort(edges, kind="stable")
    pages, edges, is_forward = pages[order], edges[order], (starts < ends)[order]
    firsts = np.flatnonzero(np.diff(edges, prepend=-1))
    sizes = np.diff(firsts, append=len(edges))

    # Two pages are in order either way round.
    crowded = np.flatnonzero((sizes > 2).repeat(sizes))
    facing = normals[pages[crowded] // 3] * np.where(is_forward[crowded], 1, -1)[:, None]
    spines = points[edges[crowded] & 0xFFFFFFFF] - points[edges[crowded] >> 32]
    turned = crowded[np.lexsort((_angles_about(spines, facing), edges[crowded]))]
    pages[crowded], is_forward[crowded] = pages[turned], is_forward[turned]

    following = np.arange(1, len(pages) + 1)
    following[firsts + sizes - 1] = firsts
    face, corner = np.divmod(pages, 3)
    front, back = 6 * face + corner, 6 * face + 5 - corner
    is_shared = (sizes > 1).repeat(sizes)
    ahead = np.where(is_forward, front, back)[is_shared]
    behind = np.where(is_forward, back, front)[following[is_shared]]
    twins[ahead], twins[behind] = behind, ahead
    return twins


def _angles_about(axes: NDArray[np.float64], directions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Counter-clockwise, from a zero that depends only on the axis."""
    axes = unit_vectors(axes).astype(np.float64)
    zero = np.cross(axes, np.eye(3)[np.abs(axes).argmin(axis=1)])
    quarter = np.cross(axes, zero)
    return np.asarray(np.arctan2(np.vecdot(directions, quarter), np.vecdot(directions, zero)))
