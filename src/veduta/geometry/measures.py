"""Bounds, length, area and volume: in float64, and from differences, so that position costs no accuracy."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.simd import (
    Array,
    Byte,
    Exact3,
    Int32,
    Kernel,
    Task,
    dot,
    inlined,
    kernel,
    product,
    run_tasks,
    sqrt,
)

# Faces or segments summed at a time. It is fixed, so that totals do not depend on the threads.
_BATCH = 1 << 12
_SIDE_BY_SIDE = 256


def bounds(points: NDArray[Any]) -> NDArray[np.float64]:
    """(2, 3) least and greatest coordinates of (N, 3) points; zeros if there are none."""
    if len(points) == 0:
        return np.zeros((2, 3))
    # NumPy reduces a narrow array row by row, very slowly, so lay many points side by side in a wide one.
    whole = len(points) - len(points) % _SIDE_BY_SIDE
    if whole:
        wide = points[:whole].reshape(-1, 3 * _SIDE_BY_SIDE)
        points = np.concatenate([wide.min(axis=0), wide.max(axis=0), points[whole:].ravel()]).reshape(-1, 3)
    columns = points.T.copy()
    return np.array([columns.min(axis=1), columns.max(axis=1)], np.float64)


def used_rows(indices: NDArray[np.int32], count: int) -> NDArray[np.intp] | None:
    """Which of `count` rows the checked `indices` name; None if that is all of them, or none."""
    is_used = np.zeros(count, np.uint8)
    return None if _mark(indices, is_used) in (0, count) else np.flatnonzero(is_used)


def length(points: NDArray[Any], segments: NDArray[np.int32]) -> float:
    """The total length of the segments."""
    return _total(_sum_segments, points, segments)


def area(vertices: NDArray[Any], faces: NDArray[np.int32]) -> float:
    """The total area of the triangles."""
    return _total(_sum_faces, vertices, faces, (0.0, 0.0, 0.0), False) / 2


def volume(vertices: NDArray[Any], faces: NDArray[np.int32], apex: NDArray[np.float64]) -> float:
    """The signed volume of the tetrahedra that join each triangle to `apex`."""
    return _total(_sum_faces, vertices, faces, apex.tolist(), True) / 6


def _total(job: Kernel, points: NDArray[Any], rows: NDArray[np.int32], *options: object) -> float:
    sums = np.empty(-(-len(rows) // _BATCH))
    run_tasks(job, len(sums), np.ascontiguousarray(points, np.float64), rows, *options, sums)
    return math.fsum(sums.tolist())


@kernel
def _sum_segments(task: Task, points: Array[Exact3], ends: Array[Int32], sums: Array[float]) -> None:
    total, first = 0.0, 2 * _BATCH * task.number
    for end in range(first, min(first + 2 * _BATCH, len(ends)), 2):
        step = points[ends[end + 1]] - points[ends[end]]
        total += sqrt(dot(step, step))
    sums[task.number] = total


@kernel
def _sum_faces(
    task: Task, points: Array[Exact3], faces: Array[Int32], apex: Exact3, of_volume: bool, sums: Array[float]
) -> None:
    """Six times the volume, or twice the area."""
    total, first = 0.0, 3 * _BATCH * task.number
    for corner in range(first, min(first + 3 * _BATCH, len(faces)), 3):
        a = points[faces[corner]]
        normal = _unfused_cross(points[faces[corner + 1]] - a, points[faces[corner + 2]] - a)
        total += dot(a - apex, normal) if of_volume else sqrt(dot(normal, normal))
    sums[task.number] = total


@inlined
def _unfused_cross(a: Exact3, b: Exact3) -> Exact3:
    """Both products are rounded alike, so a face with two equal corners has no area at all."""
    a_next, a_last = Exact3(a.y, a.z, a.x), Exact3(a.z, a.x, a.y)
    return product(a_next, Exact3(b.z, b.x, b.y)) - product(a_last, Exact3(b.y, b.z, b.x))


@kernel
def _mark(indices: Array[Int32], is_used: Array[Byte]) -> int:
    """Returns how many rows are used."""
    for i in range(len(indices)):
        is_used[indices[i]] = 1
    count = 0
    for row in range(len(is_used)):
        count += is_used[row]
    return count
