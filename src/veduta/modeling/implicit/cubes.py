"""Marching cubes (Lorensen & Cline 1987) on samples that are only inside or outside: how triangles join.

A cell's case has the bit 4x + 2y + z set if its corner (x, y, z) is inside. A vertex is named by the
middle of its edge, with the coordinates doubled to make them whole.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from veduta.memory import check_room
from veduta.simd import Array, Byte, Int32, Struct, kernel

_CASES = 256
# Along each axis: the cells' far corners, their near ones, and the factor that moves a far one's bits up.
_STEPS = (np.s_[1:], np.s_[:-1], 16), (np.s_[:, 1:], np.s_[:, :-1], 4), (np.s_[..., 1:], np.s_[..., :-1], 2)
_BYTES_PER_SAMPLE, _BYTES_PER_CROSSED_CELL = 8, 200


class _Table(Struct):
    starts: Array[int]  # where each case's corners begin, and the last one's end
    middles: Array[Int32]  # (corners, 3), within the cell


def triangles_around(is_inside: NDArray[np.bool_]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The middles of the crossed edges, in a grid with a rim of outside samples; and outward faces."""
    cases = np.pad(is_inside.view(np.uint8), 1)
    for ahead, behind, weight in _STEPS:
        cases, given = np.multiply(cases[ahead], weight, order="C"), cases
        cases += given[behind]
    is_crossed = cases + 1 > 1  # 255 wraps round to 0
    count = int(np.count_nonzero(is_crossed))
    check_room(
        f"a surface through {count:,} cells", _BYTES_PER_SAMPLE * cases.size + _BYTES_PER_CROSSED_CELL * count
    )
    cells = np.flatnonzero(is_crossed)
    table, sizes = _table()
    corners, edges = np.bincount(cases.take(cells), minlength=_CASES) @ sizes
    faces = np.empty((corners // 3, 3), np.int32)
    middles = np.empty((edges // 4, 3), np.int32)  # four cells share each edge
    _, rows, columns = cases.shape
    _join(table, cases, rows, columns, cells, np.full((2, 3, rows, columns), -1, np.int32), middles, faces)
    return middles, faces


@functools.cache
def _table() -> tuple[_Table, NDArray[np.intp]]:
    """scikit-image's triangles for a row of all the cases; and each case's counts of corners and edges."""
    from skimage.measure import marching_cubes

    corners = np.unpackbits(np.arange(_CASES, dtype=np.uint8), bitorder="little").reshape(-1, 2, 2)
    is_case = np.zeros(corners.shape, bool)
    is_case[1::2] = True  # a cell is named by its last corner
    # Lewiner's tables would need the true values, and settle some cells with a vertex on no edge.
    points, faces, _, _ = marching_cubes(
        corners, 0.5, gradient_direction="ascent", method="lorensen", mask=is_case
    )
    middles = np.rint(2 * points[faces.ravel()]).astype(np.int32, order="C")
    cases, middles[:, 0] = np.divmod(middles[:, 0], 4)
    corner_counts = np.bincount(cases, minlength=_CASES)
    edge_counts = np.bincount(points[:, 0].astype(int) // 2, minlength=_CASES)
    table = _Table(starts=np.append(0, np.cumsum(corner_counts)), middles=middles)
    return table, np.column_stack([corner_counts, edge_counts])


@kernel
def _join(
    table: _Table,
    cases: Array[Byte],
    rows: int,
    columns: int,
    cells: Array[int],
    numbers: Array[Int32],
    middles: Array[Int32],
    faces: Array[Int32],
) -> None:
    """Number the vertices as they are first used. `numbers` has those of two planes' edges, by axis."""
    count, filled, layer, row, row_start = 0, 0, 0, 0, 0
    for i in range(len(cells)):
        while cells[i] >= row_start + columns:  # quicker than dividing
            row, row_start = row + 1, row_start + columns
            if row == rows:
                layer, row = layer + 1, 0
        column, case = cells[i] - row_start, cases[cells[i]]
        for corner in range(table.starts[case], table.starts[case + 1]):
            x = 2 * layer + table.middles[3 * corner]
            y = 2 * row + table.middles[3 * corner + 1]
            z = 2 * column + table.middles[3 * corner + 2]
            sheet = 3 * ((x >> 1) & 1) + (y & 1) + 2 * (z & 1)
            edge = (sheet * rows + (y >> 1)) * columns + (z >> 1)
            if numbers[edge] < 0 or middles[3 * numbers[edge]] != x:  # left over from an earlier plane
                middles[3 * count], middles[3 * count + 1], middles[3 * count + 2] = x, y, z
                numbers[edge] = count
                count += 1
            faces[filled] = numbers[edge]
            filled += 1
