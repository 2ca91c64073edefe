"""Marching cubes on samples that are only inside or outside: which edges are crossed, and how triangles join.

The samples are bits, so 64 edges or cells are judged at once. A vertex's number is the count of crossed
edges before its own, as in flying edges (Schroeder, Maynard & Geveci 2015).
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.memory import check_room
from veduta.modeling.implicit.cases import triangles_of
from veduta.simd import Array, Byte, Int32, Struct, count_bits, empty, inlined, kernel, lowest_bit

#: In place of an axis, for an edge that leaves the grid: through a side, or where two sides meet.
ON_CAP, ON_CAPS = 3, 4

_MARGIN = 8  # outside samples before each row: a byte of them
_ALL_BUT_THE_SIGN = 2**63 - 1
_BYTES_PER_VERTEX = 200


class _Grid(Struct):
    words: Array[int]  # the samples, row by row along z, within a rim of outside ones
    row: int  # words in a row
    layer: int
    crossed: Array[int]  # for each word and axis, the samples whose edge onward is crossed
    firsts: Array[Int32]  # and the number of the first of those edges


class Edges(NamedTuple):
    """The crossed edges. One that leaves the grid shrinks to its one true sample."""

    starts: NDArray[np.float64]  # (N, 3) the first sample's indices
    axes: NDArray[np.uint8]
    ends: NDArray[np.int64]  # (N, 2) both samples' flat indices


class Cubes:
    """The cells between (X, Y, Z) samples, and those that join them to a rim of outside ones."""

    def __init__(self, is_inside: NDArray[np.bool_]) -> None:
        x, y, z = self._shape = is_inside.shape
        # With a spare layer, so that all of a cell's corners can be read wherever it starts.
        packed = np.zeros((x + 3, y + 2, 8 * math.ceil((_MARGIN + z) / 64)), np.uint8)
        packed[1:-2, 1:-1, 1 : 1 + math.ceil(z / 8)] = np.packbits(is_inside, axis=2, bitorder="little")
        words = packed.view(np.int64)
        crossed, firsts = np.zeros((words.size, 3), np.int64), np.empty((words.size, 3), np.int32)
        self._grid = _Grid(
            words=words, row=words.shape[2], layer=words[0].size, crossed=crossed, firsts=firsts
        )
        self._count = _number_edges(self._grid)
        check_room(f"a surface of {self._count:,} vertices", _BYTES_PER_VERTEX * self._count)

    def edges(self) -> Edges:
        count = self._count
        edges = Edges(empty((count, 3), np.float64), empty(count, np.uint8), empty((count, 2), np.int64))
        _list_edges(self._grid, *self._shape, *edges)
        return edges

    def faces(self, vertices: NDArray[np.int32]) -> NDArray[np.int32]:
        """Outward triangles, given each edge's vertex. Those that name a vertex twice are left out."""
        # Four cells share an edge, and each has at least two triangles fewer than it has crossed edges.
        faces = empty((4 * self._count - 2 * _count_cells(self._grid), 3), np.int32)
        (starts, corners, axes), grid = _table(), self._grid
        # Each edge as four times its first sample's distance in bits from the cell's, plus its axis.
        edges = 4 * (corners @ (64 * grid.layer, 64 * grid.row, 1)) + axes
        return faces[: _join(grid, starts, edges, vertices, faces)]


@functools.cache
def _table() -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """Where each case's edges begin, and the last one's end; the edges' first corners; and their axes."""
    cases = [[edge for triangle in triangles_of(case) for edge in triangle] for case in range(256)]
    low, high = np.array([edge for edges in cases for edge in edges]).T
    return np.cumsum([0, *map(len, cases)]), low[:, None] >> (2, 1, 0) & 1, 2 - (high - low) // 2


@inlined
def _pair(grid: _Grid, word: int) -> tuple[int, int]:
    """A word's samples, and those one step along z."""
    here = grid.words[word]
    return here, (here >> 1 & _ALL_BUT_THE_SIGN) | grid.words[word + 1] << 63


@inlined
def _searched(grid: _Grid) -> int:
    """How many words may start a crossed edge or cell."""
    return len(grid.words) - 2 * grid.layer


@inlined
def _crossed_cells(grid: _Grid, word: int) -> int:
    """Seven edges link all of a cell's corners: three on its first side, and the four that leave that."""
    cells = grid.crossed[3 * word + 1] | grid.crossed[3 * word + 2] | grid.crossed[3 * (word + grid.row) + 2]
    for start in (word, word + grid.row):
        (a, b), (c, d) = _pair(grid, start), _pair(grid, start + grid.layer)
        cells |= a ^ c | b ^ d
    return cells


@kernel
def _number_edges(grid: _Grid) -> int:
    count = 0
    for word in range(_searched(grid)):
        here, ahead = _pair(grid, word)
        neighbours = grid.words[word + grid.layer], grid.words[word + grid.row], ahead
        for axis in range(3):
            grid.crossed[3 * word + axis], grid.firsts[3 * word + axis] = here ^ neighbours[axis], count
            count += count_bits(here ^ neighbours[axis])
    return count


@kernel
def _count_cells(grid: _Grid) -> int:
    count = 0
    for word in range(_searched(grid)):
        count += count_bits(_crossed_cells(grid, word))
    return count


@kernel
def _list_edges(
    grid: _Grid,
    layers: int,
    rows: int,
    columns: int,
    starts: Array[float],
    axes: Array[Byte],
    ends: Array[int],
) -> None:
    for run in range(3 * _searched(grid)):
        left = grid.crossed[run]
        if not left:
            continue
        word, axis = run // 3, run % 3
        layer, row = word // grid.layer - 1, word % grid.layer // grid.row - 1
        x, y, column = max(layer, 0), max(row, 0), word % grid.row * 64 - _MARGIN
        step, length = (rows * columns, columns, 1)[axis], (layers, rows, columns)[axis]
        sides = (1 if x == 0 or x == layers - 1 else 0) + (1 if y == 0 or y == rows - 1 else 0)
        for edge in range(grid.firsts[run], grid.firsts[run] + count_bits(left)):
            bit = lowest_bit(left)
            left, z = left ^ 1 << bit, max(column + bit, 0)
            starts[3 * edge], starts[3 * edge + 1], starts[3 * edge + 2] = x, y, z
            first = (x * rows + y) * columns + z
            if 0 <= (layer, row, column + bit)[axis] < length - 1:
                axes[edge], ends[2 * edge], ends[2 * edge + 1] = axis, first, first + step
            else:
                axes[edge] = ON_CAPS if sides + (1 if z == 0 or z == columns - 1 else 0) > 1 else ON_CAP
                ends[2 * edge], ends[2 * edge + 1] = first, first


@inlined
def _edge_number(crossed: Array[int], firsts: Array[Int32], cell: int, edge: int) -> int:
    sample = cell + (edge >> 2)
    run = 3 * (sample >> 6) + (edge & 3)
    return firsts[run] + count_bits(crossed[run] & ~(-1 << (sample & 63)))


@inlined
def _two_corners(pair: tuple[int, int], bit: int) -> int:
    return pair[0] >> bit & 1 | (pair[1] >> bit & 1) << 1


@kernel
def _join(
    grid: _Grid, starts: Array[int], edges: Array[int], vertices: Array[Int32], faces: Array[Int32]
) -> int:
    crossed, firsts, count = grid.crossed, grid.firsts, 0
    for word in range(_searched(grid)):
        left, above = _crossed_cells(grid, word), word + grid.layer
        near, far = _pair(grid, word), _pair(grid, word + grid.row)
        near_above, far_above = _pair(grid, above), _pair(grid, above + grid.row)
        while left:
            bit = lowest_bit(left)
            left, cell = left ^ 1 << bit, 64 * word + bit
            case = _two_corners(near, bit) | _two_corners(far, bit) << 2
            case |= _two_corners(near_above, bit) << 4 | _two_corners(far_above, bit) << 6
            for i in range(starts[case], starts[case + 1], 3):
                a = vertices[_edge_number(crossed, firsts, cell, edges[i])]
                b = vertices[_edge_number(crossed, firsts, cell, edges[i + 1])]
                c = vertices[_edge_number(crossed, firsts, cell, edges[i + 2])]
                faces[3 * count], faces[3 * count + 1], faces[3 * count + 2] = a, b, c
                count += 1 if a != b and b != c and c != a else 0
    return count
