"""The functions of `optics`, over whole arrays and on all threads."""

from math import nan

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta.geometry.transforms import IDENTITY, Matrix
from veduta.scene.calibration import Optics
from veduta.scene.optics import LensModel, direction_at, lens_model, pixel_of
from veduta.simd import (
    WIDTH,
    Array,
    Doubles,
    ExactMatrix,
    Floats,
    Kernel,
    Single,
    Task,
    Vector3,
    after,
    kernel,
    lane_index,
    minimum,
    run_tasks,
    store,
    transform_direction,
    where,
)

_ROWS_PER_TASK = 4096


def pixels_of(optics: Optics, points: NDArray[np.float64], turn: Matrix = IDENTITY) -> NDArray[np.float64]:
    """(..., 2) pixels of (..., 3) points, which `turn`'s 3×3 takes to view space; NaN if they have none."""
    return _mapped(_pixels_of, optics, turn, points, 2)


def directions_at(
    optics: Optics, pixels: NDArray[np.float64], turn: Matrix = IDENTITY
) -> NDArray[np.float64]:
    """(..., 3) view-space points that (..., 2) pixels see at depth 1, times `turn`'s 3×3; NaN for none."""
    return _mapped(_directions_at, optics, turn, pixels, 3)


def direction_table(
    optics: Optics, size: tuple[int, int], offsets: ArrayLike = ((0, 0),)
) -> NDArray[np.float32]:
    """(offsets, 3, height, width): `directions_at` every pixel plus each (x, y) offset, a plane per axis."""
    (width, height), shifts = size, np.ascontiguousarray(offsets, np.float64).reshape(-1, 2)
    table = np.empty((len(shifts), 3, height, width), np.float32)
    run_tasks(_fill_row, len(shifts) * height, lens_model(optics), shifts, width, height, table)
    return table


def _mapped(
    job: Kernel, optics: Optics, turn: Matrix, rows: NDArray[np.float64], columns: int
) -> NDArray[np.float64]:
    results = np.empty((*rows.shape[:-1], columns))
    count = results.size // columns
    tasks = -(-count // _ROWS_PER_TASK)
    run_tasks(job, tasks, lens_model(optics), turn[:3].tolist(), count, np.ascontiguousarray(rows), results)
    return results


@kernel
def _pixels_of(
    task: Task, lens: LensModel, turn: ExactMatrix, count: int, points: Array[float], pixels: Array[float]
) -> None:
    for first in range(task.number * _ROWS_PER_TASK, min((task.number + 1) * _ROWS_PER_TASK, count), WIDTH):
        row = minimum(lane_index(), min(count - first, WIDTH) - 1)  # spare lanes repeat the last row
        source, target = after(points, 3 * first), after(pixels, 2 * first)
        point = Vector3(source[3 * row], source[3 * row + 1], source[3 * row + 2])
        x, y, is_seen = pixel_of(lens, transform_direction(turn, point))
        x, y = where(is_seen, x, nan), where(is_seen, y, nan)
        for lane in range(min(count - first, WIDTH)):
            target[2 * lane], target[2 * lane + 1] = x[lane], y[lane]


@kernel
def _directions_at(
    task: Task, lens: LensModel, turn: ExactMatrix, count: int, pixels: Array[float], directions: Array[float]
) -> None:
    for first in range(task.number * _ROWS_PER_TASK, min((task.number + 1) * _ROWS_PER_TASK, count), WIDTH):
        row = minimum(lane_index(), min(count - first, WIDTH) - 1)
        source, target = after(pixels, 2 * first), after(directions, 3 * first)
        direction, sees = direction_at(lens, source[2 * row], source[2 * row + 1])
        direction = where(sees, transform_direction(turn, direction), nan)
        for lane in range(min(count - first, WIDTH)):
            target[3 * lane], target[3 * lane + 1] = direction.x[lane], direction.y[lane]
            target[3 * lane + 2] = direction.z[lane]


@kernel
def _fill_row(
    task: Task, lens: LensModel, offsets: Array[float], width: int, height: int, table: Array[Single]
) -> None:
    sample, row = task.number // height, task.number % height
    y, plane = Doubles(row + offsets[2 * sample + 1]), width * height
    for first in range(0, width, WIDTH):
        column = lane_index() + first
        direction, sees = direction_at(lens, Doubles(column) + offsets[2 * sample], y)
        direction, start = where(sees, direction, nan), 3 * sample * plane + row * width + first
        store(table, start, Floats(direction.x), column < width)
        store(table, start + plane, Floats(direction.y), column < width)
        store(table, start + 2 * plane, Floats(direction.z), column < width)
