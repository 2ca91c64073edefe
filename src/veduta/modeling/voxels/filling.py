"""The cells inside a closed surface: where the crossings along their column do not cancel."""

import math

import numpy as np
from numpy.typing import NDArray

from veduta.memory import check_room
from veduta.modeling.voxels.lattice import Lattice
from veduta.simd import Array, Byte, Int32, Single, Task, get_threads, inlined, kernel, run_tasks, share

# Every slab looks through all the faces, so slabs are large; and each thread holds one in 32 bits.
_SLAB_CELLS = 1 << 22
_MOST_WORKERS = 8


def filled_cells(lattice: Lattice, weights: NDArray[np.float32]) -> NDArray[np.bool_]:
    """`weights` are those of an `Orientation`. A centre on the surface is nudged towards +x, +y, +z."""
    cells = np.zeros((lattice.nx, lattice.ny, lattice.nz), np.uint8)
    workers = min(get_threads(), _MOST_WORKERS, lattice.nx)
    slabs = min(max(cells.size // _SLAB_CELLS, workers), lattice.nx)
    shape = workers, -(-lattice.nx // slabs), lattice.ny, lattice.nz
    check_room(f"filling {cells.size:,} voxels", cells.size + 4 * math.prod(shape))
    steps = np.zeros(shape, np.int32)
    run_tasks(_fill_slab, slabs, lattice, weights, steps, steps[0].size, cells, workers=workers)
    return cells.view(bool)


@kernel
def _fill_slab(
    task: Task, lattice: Lattice, weights: Array[Single], steps: Array[Int32], room: int, cells: Array[Byte]
) -> None:
    """Note the change of winding number at each cell, then add those up, which leaves `steps` zero again."""
    first, end = share(task, lattice.nx)
    points, faces, shift = lattice.points, lattice.faces, lattice.shift
    offset = task.worker * room - first * lattice.ny * lattice.nz
    for face in range(len(faces) // 3):
        a, b, c = 3 * faces[3 * face], 3 * faces[3 * face + 1], 3 * faces[3 * face + 2]
        low, high = _centres_within(points[a], points[b], points[c], shift)
        if max(low, first) < min(high, end):
            weight = int(weights[face]) if len(weights) else 1
            _note_crossings(lattice, a, b, c, weight, max(low, first), min(high, end), steps, offset)
    for column in range(first * lattice.ny, end * lattice.ny):
        winding = 0
        for cell in range(column * lattice.nz, (column + 1) * lattice.nz):
            winding += steps[offset + cell]
            steps[offset + cell], cells[cell] = 0, 1 if winding else 0


@inlined
def _centres_within(a: int, b: int, c: int, shift: int) -> tuple[int, int]:
    """The range of cells whose centres lie from the least of three coordinates to just below the greatest."""
    return _next_centre(min(a, min(b, c)), shift), _next_centre(max(a, max(b, c)), shift)


@inlined
def _next_centre(coordinate: int, shift: int) -> int:
    """The first cell whose centre is not below `coordinate`."""
    return (coordinate + (1 << (shift - 1)) - 1) >> shift


@inlined
def _note_crossings(
    lattice: Lattice, a: int, b: int, c: int, weight: int, first: int, end: int, steps: Array[Int32], at: int
) -> None:
    """For the columns from x = `first` to `end` that pass through a triangle."""
    points, shift = lattice.points, lattice.shift
    area = _side(points, a, b, points[c], points[c + 1])
    if area == 0:
        return
    if area < 0:
        b, c, area, weight = c, b, -area, -weight
    low, high = _centres_within(points[a + 1], points[b + 1], points[c + 1], shift)
    rise_b, rise_c = float(points[b + 2] - points[a + 2]), float(points[c + 2] - points[a + 2])
    for i in range(first, end):
        x = (2 * i + 1) << (shift - 1)
        for j in range(low, high):
            y = (2 * j + 1) << (shift - 1)
            u, v, w = _side(points, b, c, x, y), _side(points, c, a, x, y), _side(points, a, b, x, y)
            if u >= _least(points, b, c) and v >= _least(points, c, a) and w >= _least(points, a, b):
                z = points[a + 2] + (v * rise_b + w * rise_c) / area
                k = _next_centre(int(z + 0.5), shift)
                if k < lattice.nz:
                    steps[at + (i * lattice.ny + j) * lattice.nz + k] += weight


@inlined
def _side(points: Array[Int32], start: int, end: int, x: int, y: int) -> int:
    """Twice the area between an edge and a point, seen along z; positive to the edge's left."""
    dx, dy = points[end] - points[start], points[end + 1] - points[start + 1]
    return dx * (y - points[start + 1]) - dy * (x - points[start])


@inlined
def _least(points: Array[Int32], start: int, end: int) -> int:
    """The least `_side` that is inside. Of two triangles on an edge, the one at greater x, or y, owns it."""
    dx, dy = points[end] - points[start], points[end + 1] - points[start + 1]
    return 0 if dy < 0 or (dy == 0 and dx > 0) else 1
