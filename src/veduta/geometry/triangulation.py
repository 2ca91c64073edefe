"""Cutting polygons into triangles.

An n-gon always gives n − 2 triangles that keep its winding and all its edges, however degenerate
it is. So a closed mesh stays closed, and each polygon's triangles are found by counting.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.polygons import Polygons
from veduta.geometry.rows import point_at
from veduta.simd import (
    Array,
    Byte,
    Exact3,
    Int32,
    Task,
    after,
    cross,
    dot,
    inlined,
    kernel,
    run_tasks,
    share,
    tasks_for,
)

_LEAST_POLYGONS = 1 << 13  # for a task
_OTHER_AXES = np.array([(1, 2), (2, 0), (0, 1)])
_DONE = 3  # in place of an axis

# Ear clipping is quadratic on a jagged outline, and takes seconds at this size.
MAX_CONCAVE_CORNERS = 100_000


class Triangles(NamedTuple):
    """Those of each polygon in turn."""

    corners: NDArray[np.int32]  # (F, 3) positions in `Polygons.indices`
    faces: NDArray[np.int32]  # (F, 3) the vertices there


def cut_polygons(vertices: NDArray[Any], polygons: Polygons) -> Triangles:
    points, count = np.ascontiguousarray(vertices, np.float64), len(polygons)
    indices, starts, sizes = polygons.indices, polygons.starts, polygons.sizes
    if not checks.are_indices(indices, len(points)):  # the kernel would read past them
        raise ValueError(f"a face uses vertex {indices.max()}, but there are {len(points)} vertices")
    shape, axes = (len(indices) - 2 * count, 3), np.empty(count, np.uint8)
    cut = Triangles(np.empty(shape, np.int32), np.empty(shape, np.int32))
    run_tasks(_cut_fans, tasks_for(count, _LEAST_POLYGONS), points, indices, starts, sizes, *cut, axes)
    for polygon in (axes != _DONE).nonzero()[0].tolist():
        start, size, axis = int(starts[polygon]), int(sizes[polygon]), int(axes[polygon])
        outline = points.take(indices[start : start + size], axis=0).take(_OTHER_AXES[axis], axis=1)
        rows = slice(start - 2 * polygon, start - 2 * polygon + size - 2)
        # Three corners in rising order wind as their polygon does.
        cut.corners[rows] = start + np.sort(_clip_ears(outline - outline[0]), axis=1)
        cut.faces[rows] = indices.take(cut.corners[rows])
    return cut


@inlined
def _fan_area(points: Array[float], corners: Array[Int32], second: int) -> Exact3:
    """Twice the vector area of the triangle from a polygon's first corner to `second` and the next."""
    apex = point_at(points, corners[0])
    return cross(point_at(points, corners[second]) - apex, point_at(points, corners[second + 1]) - apex)


@inlined
def _folded_axis(points: Array[float], corners: Array[Int32], size: int) -> int:
    """`_DONE` if a fan fills a polygon rightly, and otherwise the axis that its normal is nearest.

    The signed areas of a fan add up to the polygon, so it is right unless one of them is negative.
    """
    normal = _fan_area(points, corners, 1)
    for second in range(2, size - 1):
        normal = normal + _fan_area(points, corners, second)
    for second in range(1, size - 1):
        if dot(_fan_area(points, corners, second), normal) < 0:
            x, y, z = abs(normal.x), abs(normal.y), abs(normal.z)
            return 0 if x >= max(y, z) else 1 if y >= z else 2
    return _DONE


@inlined
def is_folded(points: Array[float], quad: Array[Int32]) -> bool:
    """Whether a quad must be cut from its second corner to its last, and not from its first."""
    one, other = _fan_area(points, quad, 1), _fan_area(points, quad, 2)
    return min(dot(one, one + other), dot(other, one + other)) < 0


@kernel
def _cut_fans(
    task: Task,
    points: Array[float],
    indices: Array[Int32],
    starts: Array[int],
    sizes: Array[Int32],
    corners: Array[Int32],
    faces: Array[Int32],
    axes: Array[Byte],
) -> None:
    """Cut every polygon as a fan. For each that needs ear clipping instead, give the axis to look along."""
    first, last = share(task, len(sizes))
    for polygon in range(first, last):
        start, size = starts[polygon], sizes[polygon]
        at = 3 * (start - 2 * polygon)  # each polygon before this one has two more corners than triangles
        cuts, made, outline = after(corners, at), after(faces, at), after(indices, start)
        if size == 4:
            turn = is_folded(points, outline)
            _set_triangle(cuts, made, indices, 0, start, start + 1, start + 2 + turn)
            _set_triangle(cuts, made, indices, 1, start + turn, start + 2, start + 3)
        else:
            for each in range(size - 2):
                _set_triangle(cuts, made, indices, each, start, start + each + 1, start + each + 2)
        axes[polygon] = _DONE if size <= 4 else _folded_axis(points, outline, size)


@inlined
def _set_triangle(
    corners: Array[Int32], faces: Array[Int32], indices: Array[Int32], row: int, a: int, b: int, c: int
) -> None:
    corners[3 * row], corners[3 * row + 1], corners[3 * row + 2] = a, b, c
    faces[3 * row], faces[3 * row + 1], faces[3 * row + 2] = indices[a], indices[b], indices[c]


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
