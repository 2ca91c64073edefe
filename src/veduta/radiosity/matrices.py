"""`Exchange`: the form factors between sites, as a sparse matrix to multiply by."""

import numpy as np
from numpy.typing import NDArray

from veduta.radiosity.tallies import Tallies
from veduta.simd import Array, Exact3, Int32, Single, Struct, Task, kernel, run_tasks, share, tasks_for

_ROWS_AT_ONCE = 4096  # so that Ctrl-C is heard


class _Rows(Struct):
    starts: Array[int]
    columns: Array[Int32]
    values: Array[Single]


class Exchange:
    """Every ray counts in both directions, since Aᵢ Fᵢⱼ = Aⱼ Fⱼᵢ.

    Rays from a wall seldom find a small bright patch, but that patch's own rays often find the wall. The two
    estimates are weighted by their rays per unit of area. Each row is then scaled to the share of its own
    rays that met anything, so that a closed room neither gains light nor loses it.
    """

    def __init__(self, tallies: Tallies, areas: NDArray[np.float64]) -> None:
        starts, columns, hits, rays, column_lengths = tallies
        count = len(rays)
        density = np.divide(rays, areas / (areas.max() or 1), out=np.zeros(count), where=rays > 0)
        lengths = np.diff(starts) + column_lengths
        ends = lengths.cumsum()
        self._rows = _Rows(
            starts=np.concatenate([[0], ends]),
            columns=np.empty(2 * len(columns), np.int32),
            values=np.empty(2 * len(columns), np.float32),
        )
        free, met = ends - lengths, np.zeros(count)
        for first in range(0, count, _ROWS_AT_ONCE):
            end = min(first + _ROWS_AT_ONCE, count)
            _mirror(starts, columns, hits, density, first, end, free, met, self._rows)
        self._scale = np.ones((count, 1))
        sums = self.times(np.ones((count, 3)))[:, :1]
        self._scale = np.divide(
            (met / np.maximum(rays, 1))[:, None], sums, out=np.zeros_like(sums), where=sums > 0
        )

    def times(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The form factors times (N, 3) values."""
        result = np.empty((len(values), 3))
        run_tasks(_multiply, tasks_for(len(result), 64), self._rows, np.ascontiguousarray(values), result)
        return result * self._scale


@kernel
def _mirror(
    starts: Array[int],
    columns: Array[Int32],
    hits: Array[Int32],
    density: Array[float],
    first: int,
    end: int,
    free: Array[int],
    met: Array[float],
    rows: _Rows,
) -> None:
    for row in range(first, end):
        for entry in range(starts[row], starts[row + 1]):
            column = columns[entry]
            value = hits[entry] / (density[row] + density[column])
            met[row] += hits[entry]
            for own, other in ((row, column), (column, row)):
                rows.columns[free[own]], rows.values[free[own]] = other, value
                free[own] += 1


@kernel
def _multiply(task: Task, rows: _Rows, values: Array[Exact3], result: Array[Exact3]) -> None:
    first, end = share(task, len(result))
    for row in range(first, end):
        total = Exact3(0, 0, 0)
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            total += values[rows.columns[entry]] * rows.values[entry]
        result[row] = total
