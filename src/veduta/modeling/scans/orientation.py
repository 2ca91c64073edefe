"""Making normals agree, by passing a sign along the safest tree of neighbours (Hoppe et al. 1992)."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.transforms import unit_vectors
from veduta.modeling.scans.neighbourhoods import Neighbourhoods
from veduta.modeling.vectors import dots


def outward_signs(points: NDArray[np.float64], around: Neighbourhoods) -> NDArray[np.float32]:
    """(N,) factors of ±1 that make the normals agree, and face out of each connected piece."""
    from scipy.sparse import coo_array, csr_array, safely_cast_index_arrays
    from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

    count, normals, rows = len(points), around.normals, np.arange(len(points))
    risks = np.array([_compare(points, normals, rows, others)[1] for others in around.members])
    starts = np.arange(count + 1) * len(risks)
    # SciPy takes a weight of zero for no edge. A constant leaves the best tree the same.
    graph = csr_array((1.0 + risks.T.ravel(), around.members.T.ravel(), starts), (count, count))
    graph.indices, graph.indptr = safely_cast_index_arrays(graph)  # SciPy 1.15 takes only 32 bits
    a, b = minimum_spanning_tree(graph, overwrite=True).tocoo().coords
    # Give each point a node for either side, and join the sides that agree: a piece becomes two sheets.
    differs = _compare(points, normals, a, b)[0] < 0
    sides = np.r_[2 * a, 2 * a + 1], np.r_[2 * b + differs, 2 * b + ~differs]
    _, sheets = connected_components(
        coo_array((np.ones(2 * len(a)), sides), (2 * count,) * 2), directed=False
    )
    front, back = sheets[::2], sheets[1::2]
    signs = np.where(front < back, 1, -1)
    pieces = np.unique(np.minimum(front, back), return_inverse=True)[1]
    flux = _flux(points, normals * signs[:, None], around, pieces)
    return np.where(flux[pieces] < 0, -signs, signs).astype(np.float32)


def has_seams(points: NDArray[np.float64], around: Neighbourhoods) -> bool:
    """Whether neighbours in one plane point to opposite sides more often than stray errors would explain."""
    rows = np.arange(len(points))
    seams = 0
    for others in around.members[1:]:
        agreement, risk = _compare(points, around.normals, rows, others)
        seams += int(np.count_nonzero((agreement < 0) & (risk < 0.3)))
    # A seam across the whole surface parts several times as many pairs as the root of the number of points.
    return seams > 3 * math.sqrt(len(points))


def _compare(
    points: NDArray[Any], normals: NDArray[Any], a: NDArray[Any], b: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """How well the normals of pairs of points agree, from −1 to 1, and the risk in trusting that.

    One normal is mirrored in the plane halfway between the points (Xie et al. 2003), which is right round a
    sharp edge too. A step off the tangent planes may cross a thin wall, so it is the last resort.
    """
    step = unit_vectors(points.take(b, axis=0) - points.take(a, axis=0))
    first, second = normals.take(a, axis=0), normals.take(b, axis=0)
    rise, fall = dots(first, step), dots(second, step)
    agreement = dots(first, second) - 2 * rise * fall
    return agreement, 2 * (1 - abs(agreement)) + abs(rise) + abs(fall)


def _flux(
    points: NDArray[Any], normals: NDArray[Any], around: Neighbourhoods, pieces: NDArray[Any]
) -> NDArray[Any]:
    """For each piece, a multiple of the volume that it encloses, which is negative if it faces inward."""
    # A stray point stands for no more area than its neighbours do.
    areas = np.square(around.radii[around.members].min(axis=0), dtype=np.float64) + np.finfo(float).tiny
    points = points - np.median(points, axis=0)
    total = np.bincount(pieces, areas)[:, None]
    centres, drift = (
        np.stack([np.bincount(pieces, areas * column) for column in values.T], axis=1) / total
        for values in (points, normals)
    )
    # A fragment whose normals do not cancel encloses nothing. It faces away from the middle of the cloud.
    if len(total) > 1:
        centres[dots(drift, drift) > 0.5] = 0
    return np.bincount(pieces, areas * dots(normals, points - centres[pieces]))
