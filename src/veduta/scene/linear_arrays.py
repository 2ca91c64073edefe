"""The functions of `projection`, for linear cameras, over whole arrays and on all threads."""

from math import nan

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.transforms import Matrix
from veduta.scene.projection import pixel_at, sight_line
from veduta.simd import (
    Array,
    Exact2,
    Exact3,
    Exact4,
    ExactMatrix,
    Task,
    affine_at,
    dot,
    inlined,
    kernel,
    run_tasks,
    share,
    sqrt,
    tasks_for,
    transform_direction,
)

_Reals = NDArray[np.float64]

_LEAST_NUMBERS = 1 << 15  # for a task

_pixel_at, _sight_line = inlined(pixel_at), inlined(sight_line)


def linear_pixels(pose: Matrix, pixel_from_view: tuple[float, ...], points: _Reals) -> _Reals:
    """(..., 2) pixels of (..., 3) world points. Here and below, arrays are C-contiguous."""
    pixels = np.empty((*points.shape[:-1], 2))
    run_tasks(_project, tasks_for(points.size, _LEAST_NUMBERS), pose, _rows(pixel_from_view), points, pixels)
    return pixels


def linear_points(pose: Matrix, pixel_from_view: tuple[float, ...], pixels: _Reals, depths: _Reals) -> _Reals:
    """(..., 3) world points at (..., 2) pixels and (...) depths."""
    points = np.empty((*depths.shape, 3))
    tasks = tasks_for(points.size, _LEAST_NUMBERS)
    run_tasks(_unproject, tasks, pose, _rows(pixel_from_view), pixels, depths, points)
    return points


def linear_rays(pose: Matrix, pixel_from_view: tuple[float, ...], pixels: _Reals) -> tuple[_Reals, _Reals]:
    """(..., 3) world origins and unit directions through (..., 2) pixels."""
    origins, directions = np.empty((*pixels.shape[:-1], 3)), np.empty((*pixels.shape[:-1], 3))
    tasks = tasks_for(origins.size, _LEAST_NUMBERS)
    run_tasks(_rays, tasks, pose, _rows(pixel_from_view), pixels, origins, directions)
    return origins, directions


def _rows(entries: tuple[float, ...]) -> tuple[tuple[float, ...], ...]:
    return entries[:4], entries[4:8], entries[8:]


@kernel
def _project(
    task: Task, pose: Array[Exact4], matrix: ExactMatrix, points: Array[Exact3], pixels: Array[Exact2]
) -> None:
    first, end = share(task, len(points))
    for i in range(first, end):
        x, y, w = _pixel_at(affine_at(pose, 0), matrix[0], matrix[1], matrix[2], points[i])
        pixels[i] = Exact2(x / w, y / w) if w > 0 else Exact2(nan, nan)


@kernel
def _unproject(
    task: Task,
    pose: Array[Exact4],
    matrix: ExactMatrix,
    pixels: Array[Exact2],
    depths: Array[float],
    points: Array[Exact3],
) -> None:
    first, end = share(task, len(points))
    for i in range(first, end):
        start, step = _line_of(matrix, pixels[i])
        points[i] = _in_world(affine_at(pose, 0), start + step * depths[i])


@kernel
def _rays(
    task: Task,
    pose: Array[Exact4],
    matrix: ExactMatrix,
    pixels: Array[Exact2],
    origins: Array[Exact3],
    directions: Array[Exact3],
) -> None:
    w_row = matrix[2]
    first, end = share(task, len(pixels))
    for i in range(first, end):
        start, step = _line_of(matrix, pixels[i])
        if w_row.z != 0:  # The eye is where w is 0, which an arbitrary matrix may put anywhere.
            start -= step * ((dot(w_row, start) + w_row.w) / dot(w_row, step))
        origins[i] = _in_world(affine_at(pose, 0), start)
        directions[i] = transform_direction(affine_at(pose, 0), step / sqrt(dot(step, step)))


@inlined
def _line_of(matrix: ExactMatrix, pixel: Exact2) -> tuple[Exact3, Exact3]:
    x, y, step_x, step_y = _sight_line(matrix[0] - matrix[2] * pixel.x, matrix[1] - matrix[2] * pixel.y)
    return Exact3(x, y, 0), Exact3(step_x, step_y, -1)


@inlined
def _in_world(pose: ExactMatrix, point: Exact3) -> Exact3:
    """The eye is added last, so that map coordinates are rounded once."""
    return transform_direction(pose, point) + Exact3(pose[0].w, pose[1].w, pose[2].w)
