"""Cutting polygons into triangles.

An n-gon always gives n − 2 triangles that keep its winding and all its edges, however degenerate
it is. So a closed mesh stays closed, and each polygon's triangles are found by counting.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.polygons import Polygons

# Corners handled at a time, so that the temporary arrays stay in cache.
_BATCH = 1 << 15

# Ear clipping is quadratic on a jagged outline, and takes seconds at this size.
MAX_CONCAVE_CORNERS = 100_000


def triangulate(vertices: NDArray[Any], polygons: Polygons) -> NDArray[np.intp]:
    """(F, 3) positions in `polygons.indices`: the triangles of each polygon in turn."""
    starts, sizes = polygons.starts, polygons.sizes
    # Begin with fans. Each polygon before this one has two more corners than triangles.
    owner = np.repeat(np.arange(len(sizes)), sizes - 2)
    second = np.arange(len(owner)) + 2 * owner + 1
    triangles = np.stack([starts[owner], second, second + 1], axis=1)

    by_size = np.argsort(sizes, kind="stable")
    for group in np.split(by_size, np.flatnonzero(np.diff(sizes[by_size])) + 1):
        size = int(sizes[group[0]])
        if size == 3:
            continue
        for batch in np.array_split(group, min(len(group), 1 + len(group) * size // _BATCH)):
            corners = polygons.indices[starts[batch, None] + np.arange(size)]
            folded, cuts = _recut_folded_fans(vertices.take(corners, axis=0).astype(np.float64, copy=False))
            start = starts[batch[folded], None]
            triangles[start - 2 * batch[folded, None] + np.arange(size - 2)] = start[..., None] + cuts
    return triangles


def _recut_folded_fans(outlines: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Which of (P, n, 3) outlines a fan would fill wrongly, and (K, n − 2, 3) corners for those.

    The signed areas of a fan add up to the polygon, so it is right unless one of them is negative.
    """
    size = outlines.shape[1]
    spokes = outlines - outlines[:, :1]
    areas = np.cross(spokes[:, 1:-1], spokes[:, 2:])
    normals = np.einsum("ptk->pk", areas)
    folded = np.flatnonzero((np.einsum("ptk,pk->pt", areas, normals) < 0).any(axis=1))
    cuts = np.empty((len(folded), size - 2, 3), np.intp)
    if size == 4:
        cuts[:] = (0, 1, 3), (1, 2, 3)  # The other diagonal.
    elif len(folded):
        # Flatten each outline by dropping the axis that its normal is nearest.
        kept_axes = (np.abs(normals[folded]).argmax(axis=1)[:, None, None] + (1, 2)) % 3
        for cut, outline in zip(cuts, np.take_along_axis(spokes[folded], kept_axes, axis=2), strict=True):
            cut[:] = _clip_ears(outline)
        cuts.sort(axis=2)  # Three corners in rising order wind as their polygon does.
    return folded, cuts


def _clip_ears(outline: NDArray[np.float64]) -> NDArray[Any]:
    """(n − 2, 3) corners of an (n, 2) outline."""
    import mapbox_earcut

    size = len(outline)
    if size > MAX_CONCAVE_CORNERS:
        raise ValueError(f"faces has a concave polygon of {size} corners; the limit is {MAX_CONCAVE_CORNERS}")
    triangles = mapbox_earcut.triangulate_float64(outline, np.array([size], np.uint32)).reshape(-1, 3)
    return triangles if len(triangles) == size - 2 else _complete(triangles, size)


def _complete(triangles: NDArray[Any], size: int) -> NDArray[np.intp]:
    """Extend some triangles of a polygon to a full triangulation.

    Earcut skips corners that are repeated or in line with their neighbours. Walking round the
    outline, each triangle edge that leads back to an earlier corner closes off a region: either
    that triangle, or a gap without area, which a fan fills.
    """
    earlier: defaultdict[int, set[int]] = defaultdict(set, {size - 1: {0}})
    for a, b, c in np.sort(triangles, axis=1).tolist():
        earlier[b].add(a)
        earlier[c].update((a, b))
    result = []
    open_corners = [0]
    for corner in range(1, size):
        furthest = min(earlier[corner], default=corner)
        while len(open_corners) > 1 and open_corners[-2] >= furthest:
            result.append((open_corners[-2], open_corners.pop(), corner))
        open_corners.append(corner)
    return np.array(result, np.intp)
