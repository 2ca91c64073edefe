"""The cells inside a surface that has holes, where counting crossings would leave streaks.

An octree asks `contains`. It splits the cubes that the surface crosses, and those whose corners disagree,
which is where the solid ends across a hole.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.memory import check_room
from veduta.modeling.voxels.lattice import Grid
from veduta.spatial import contains
from veduta.spatial.inputs import chunks

_OCTANTS = np.array(list(itertools.product((0, 1), repeat=3)), np.int32)
# The first cubes are at most 2 to this power cells wide, so that little can hide between their corners.
_LEVELS = 4
_CUBES_AT_ONCE = 1 << 15
_BYTES_PER_CUBE = 40  # at the peak, while a level's list is made


def spanned_cells(mesh: Mesh, grid: Grid, crossed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """`crossed` marks the cells that the surface passes through. It is overwritten with the result."""
    near = 2 * int(np.count_nonzero(crossed))  # the last level's cubes, if the surface is smooth
    check_room(f"filling {crossed.size:,} voxels", crossed.size + _BYTES_PER_CUBE * near)
    pyramid = [crossed]
    for _ in range(_LEVELS):
        pyramid.append(_halved(pyramid[-1]))
    cubes = np.indices(pyramid[-1].shape, np.int32).reshape(3, -1).T
    # From the top down, each level's marks give way to whether its cubes are inside.
    for level in range(_LEVELS, 0, -1):
        marks = pyramid[level]
        is_split = marks[tuple(cubes.T)]
        clear = cubes[~is_split]
        inside = _corners_inside(mesh, grid, clear, level)
        is_split[~is_split] = inside.any(axis=1) & ~inside.all(axis=1)
        _inherit(pyramid, level)
        marks[tuple(clear.T)] = inside[:, 0]
        cubes = (2 * cubes[is_split, None] + _OCTANTS).reshape(-1, 3)
        cubes = cubes[(cubes < pyramid[level - 1].shape).all(axis=1)]
    _inherit(pyramid, 0)
    for part in chunks(len(cubes), size=8 * _CUBES_AT_ONCE):
        crossed[tuple(cubes[part].T)] = contains(mesh, grid.corner + (cubes[part] + 0.5) * grid.pitch)
    return crossed


def _corners_inside(mesh: Mesh, grid: Grid, cubes: NDArray[np.int32], level: int) -> NDArray[np.bool_]:
    """(N, 8) whether the centres of the cells at each cube's corners are inside."""
    inside, last = np.empty((len(cubes), 8), bool), np.subtract(grid.shape, 1)
    for part in chunks(len(cubes), size=_CUBES_AT_ONCE):
        cells = np.minimum((cubes[part, None] << level) + _OCTANTS * ((1 << level) - 1), last)
        inside[part] = contains(mesh, grid.corner + (cells + 0.5) * grid.pitch)
    return inside


def _halved(marks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether each cube of 2³ has a mark."""
    for axis in range(3):
        rows = marks.swapaxes(0, axis)
        merged = rows[::2].copy(order="K")
        merged[: len(rows) // 2] |= rows[1::2]
        marks = merged.swapaxes(0, axis)
    return marks


def _inherit(pyramid: list[NDArray[np.bool_]], level: int) -> None:
    """Give each cube of a level the value of its parent."""
    if level < _LEVELS:
        for x, y, z in _OCTANTS:
            children = pyramid[level][x::2, y::2, z::2]
            children[...] = pyramid[level + 1][tuple(map(slice, children.shape))]
