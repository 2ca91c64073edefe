"""The cells that a surface passes through. Each triangle's box is halved for as long as it crosses it."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from veduta.modeling.voxels.lattice import Lattice
from veduta.simd import (
    Array,
    Byte,
    Exact3,
    Int32,
    Struct,
    Task,
    cross,
    dot,
    inlined,
    kernel,
    local,
    run_tasks,
    share,
    tasks_for,
)

_MOST_PENDING = 64  # one box for each halving, and `MAX_RESOLUTION` allows 16 along each axis


class _Work(Struct):
    corners: Annotated[Array[Int32], 9]
    boxes: Annotated[Array[Int32], 6 * _MOST_PENDING]  # the first cell, then the last


def crossed_cells(lattice: Lattice, faces: int) -> NDArray[np.bool_]:
    """Touching a cell is not crossing it. A face that lies between two cells takes the one behind it."""
    cells = np.zeros((lattice.nx, lattice.ny, lattice.nz), np.uint8)
    run_tasks(_mark, tasks_for(faces, 1), lattice, cells)
    return cells.view(bool)


@kernel
def _mark(task: Task, lattice: Lattice, cells: Array[Byte]) -> None:
    work = local(_Work)
    corners, boxes = work.corners, work.boxes
    first, end = share(task, len(lattice.faces) // 3)
    for face in range(first, end):
        _begin(lattice, face, corners, boxes)
        top, is_whole = 0, True
        while top >= 0:
            if not is_whole and not _crosses(corners, boxes, top, lattice.shift):
                top -= 6
                continue
            axis, is_whole = _longest_axis(boxes, top), False
            low, high = boxes[top + axis], boxes[top + 3 + axis]
            if low == high:
                cells[(boxes[top] * lattice.ny + boxes[top + 1]) * lattice.nz + boxes[top + 2]] = 1
                top -= 6
                continue
            for i in range(top, top + 6):
                boxes[i + 6] = boxes[i]
            boxes[top + 3 + axis], boxes[top + 6 + axis] = (low + high) // 2, (low + high) // 2 + 1
            top += 6


@inlined
def _begin(lattice: Lattice, face: int, corners: Array[Int32], boxes: Array[Int32]) -> None:
    """Fetch a triangle, and make the cells around it the first box."""
    shift = lattice.shift
    for k in range(3):
        for axis in range(3):
            corners[3 * k + axis] = lattice.points[3 * lattice.faces[3 * face + k] + axis]
    for axis in range(3):
        a, b, c = corners[axis], corners[3 + axis], corners[6 + axis]
        first, last = min(a, min(b, c)) >> shift, (max(a, max(b, c)) - 1) >> shift
        if last < first:  # it lies on a wall between cells, so move it to the middle of one
            p, q, r = _corner(corners, 0), _corner(corners, 1), _corner(corners, 2)
            normal = cross(q - p, r - p)
            count = lattice.nx if axis == 0 else lattice.ny if axis == 1 else lattice.nz
            facing = normal.x if axis == 0 else normal.y if axis == 1 else normal.z
            first = last = min(max(last if facing > 0 else first, 0), count - 1)
            for k in range(3):
                corners[3 * k + axis] = (2 * first + 1) << (shift - 1)
        boxes[axis], boxes[3 + axis] = first, last


@inlined
def _corner(corners: Array[Int32], k: int) -> Exact3:
    return Exact3(float(corners[3 * k]), float(corners[3 * k + 1]), float(corners[3 * k + 2]))


@inlined
def _longest_axis(boxes: Array[Int32], at: int) -> int:
    x, y, z = boxes[at + 3] - boxes[at], boxes[at + 4] - boxes[at + 1], boxes[at + 5] - boxes[at + 2]
    return 0 if x >= max(y, z) else 1 if y >= z else 2


@inlined
def _crosses(corners: Array[Int32], boxes: Array[Int32], at: int, shift: int) -> bool:
    """By separating axes. The box is part of the triangle's own, so its three cannot separate."""
    cell = float(1 << shift)
    low, high = _corner(boxes, at // 3) * cell, (_corner(boxes, at // 3 + 1) + 1.0) * cell
    centre, half = (low + high) * 0.5, (high - low) * 0.5
    a, b, c = _corner(corners, 0) - centre, _corner(corners, 1) - centre, _corner(corners, 2) - centre
    return not (
        _separates(cross(b - a, c - a), a, a, half)
        or _edge_separates(a, b, c, half)
        or _edge_separates(b, c, a, half)
        or _edge_separates(c, a, b, half)
    )


@inlined
def _edge_separates(start: Exact3, end: Exact3, opposite: Exact3, half: Exact3) -> bool:
    edge = end - start
    return (
        _separates(Exact3(0.0, edge.z, -edge.y), start, opposite, half)
        or _separates(Exact3(-edge.z, 0.0, edge.x), start, opposite, half)
        or _separates(Exact3(edge.y, -edge.x, 0.0), start, opposite, half)
    )


@inlined
def _separates(axis: Exact3, a: Exact3, b: Exact3, half: Exact3) -> bool:
    """Whether, along `axis`, both points lie to one side of the box around the origin."""
    reach = abs(axis.x) * half.x + abs(axis.y) * half.y + abs(axis.z) * half.z
    p, q = dot(axis, a), dot(axis, b)
    return reach > 0 and (min(p, q) >= reach or max(p, q) <= -reach)
