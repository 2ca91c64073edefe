"""Applying a 4×4 matrix to an array of points, in one pass."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.simd import Array, Exact3, Exact4, Task, dot, kernel, run_tasks, share, sqrt, tasks_for


def moved_points(matrix: NDArray[np.float64], points: NDArray[Any]) -> tuple[NDArray[np.float64], bool]:
    """(..., 3) points under a C-contiguous 4×4 matrix, divided by w if it is projective.

    Also whether they are surely moderate, and an affine matrix's result too, which spares a pass to check.
    """
    source = np.ascontiguousarray(points, np.float64)
    result, sizes = np.empty(source.shape), np.empty(tasks_for(source.size, 1 << 16))
    run_tasks(_move, len(sizes), matrix, source, result, sizes)
    return result, sum(sizes.tolist()) < checks.MAX_MAGNITUDE


def moved_vertices(name: str, affine: NDArray[np.float64], points: NDArray[Any]) -> NDArray[np.float64]:
    """`moved_points` for a geometry to keep: checked, and read-only."""
    result, is_moderate = moved_points(affine, points)
    if not is_moderate:
        checks.finite(name, result)
    return checks.read_only(result)


@kernel
def _move(
    task: Task, matrix: Array[Exact4], points: Array[Exact3], result: Array[Exact3], sizes: Array[float]
) -> None:
    """A task's size is at least any number that it reads, or writes without dividing."""
    x, y, z, w = matrix[0], matrix[1], matrix[2], matrix[3]
    is_affine = w.x == 0 and w.y == 0 and w.z == 0 and w.w == 1
    squares = 0.0
    first, end = share(task, len(points))
    for i in range(first, end):
        point = points[i]
        moved = Exact3(dot(x, point) + x.w, dot(y, point) + y.w, dot(z, point) + z.w)
        if not is_affine:
            divisor = dot(w, point) + w.w
            moved = Exact3(moved.x / divisor, moved.y / divisor, moved.z / divisor)
        result[i] = moved
        squares += dot(point, point)
    gain = 1 + dot(x, x) + dot(y, y) + dot(z, z)
    sizes[task.number] = sqrt((1 + squares) * gain)
