"""A mesh laid over a grid of cubes, with its vertices in fixed point so that ties are decided exactly."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.simd import Array, Int32, Struct

# Of a coordinate. A difference of two products of them still fits in 64 bits.
_BITS = 30
# A side that overshoots a whole number of cells by this share of the longest has only been rounded.
_ROUNDING = 1e-6

#: It leaves a cell 2¹³ steps of fixed point.
MAX_RESOLUTION = 1 << 16


class Grid(NamedTuple):
    """Cubes of side `pitch`, from `corner` on."""

    corner: NDArray[np.float64]
    pitch: float
    shape: tuple[int, int, int]


class Lattice(Struct):
    """Triangles on a grid of `nx` × `ny` × `nz` cells, each 2 ** `shift` steps wide."""

    points: Array[Int32]
    faces: Array[Int32]
    shift: int
    nx: int
    ny: int
    nz: int


def grid_around(mesh: Mesh, resolution: int) -> Grid:
    """The least grid from the mesh's least corner that has `resolution` cells along the longest side."""
    low, high = mesh.bounds
    longest = float((high - low).max())
    if longest == 0:
        raise ValueError(f"mesh has no size to divide into cells: all its faces lie at {low.tolist()}")
    slack = min(_ROUNDING * resolution, 0.5)
    x, y, z = (max(math.ceil(share * resolution - slack), 1) for share in (high - low) / longest)
    return Grid(low, longest / resolution, (x, y, z))


def lattice_of(mesh: Mesh, grid: Grid) -> Lattice:
    """Coincident vertices round alike, so a closed mesh stays closed."""
    shift = _BITS - max(grid.shape).bit_length()
    points = np.empty(mesh.vertices.shape, np.int32)
    for axis, cells in enumerate(grid.shape):
        steps = np.subtract(mesh.vertices[:, axis], grid.corner[axis], dtype=np.float64)
        steps *= (1 << shift) / grid.pitch
        points[:, axis] = np.rint(steps.clip(0, cells << shift, out=steps), out=steps)
    nx, ny, nz = grid.shape
    return Lattice(points=points, faces=mesh.faces, shift=shift, nx=nx, ny=ny, nz=nz)
