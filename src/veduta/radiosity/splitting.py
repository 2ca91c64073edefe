"""Splitting patches: in half, or along a plane."""

import numpy as np
from numpy.typing import NDArray

from veduta.radiosity.adjacency import NO_TWIN
from veduta.radiosity.patches import Patches, Table, face_plane, next_corner
from veduta.simd import Array, Exact3, Int32, dot, inlined, kernel, sqrt, subroutine
from veduta.transport.spots import ROUNDING

#: A plane that passes within this share of a patch's length from a corner goes through that corner.
SNAP = 2.0**-11


def bisect(patches: Patches, chosen: NDArray[np.intp], limit: int) -> None:
    """Halve the chosen patches in turn, for as long as fewer than `limit` are shown."""
    # Halving one patch may halve its neighbours first, shown or not.
    patches.reserve(4 * max(limit - patches.table.shown_count, 0) + 64)
    patches.table.era += 1
    _bisect(patches.table, chosen.astype(np.int32), limit)


def cut(patches: Patches, chosen: NDArray[np.intp], blades: NDArray[np.int32]) -> None:
    """Cut each chosen patch along the plane of the first of its (N, 3) faces that crosses it; -1 is none."""
    patches.reserve(4 * len(chosen))
    patches.table.era += 1
    _cut(patches.table, chosen.astype(np.int32), blades)


@kernel
def _bisect(table: Table, chosen: Array[Int32], limit: int) -> None:
    """Rivara's method: only an edge that is the longest on both its sides is split, so no slivers arise."""
    for i in range(len(chosen)):
        patch = chosen[i]
        while table.version[patch] != table.era:
            if table.shown_count >= limit or table.count + 2 > table.room:
                return
            edge = _longest_edge(table, patch)
            while table.twin[edge] != NO_TWIN:
                beyond = _longest_edge(table, table.twin[edge] // 3)
                if _squared_length(table, beyond) <= _squared_length(table, edge) * (1 + 1e-9):
                    break
                edge = beyond
            _split_edge(table, edge, 0.5)


@kernel
def _cut(table: Table, chosen: Array[Int32], blades: Array[Int32]) -> None:
    for i in range(len(chosen)):
        for blade in range(3 * i, 3 * i + 3):
            if blades[blade] >= 0 and _cut_patch(table, chosen[i], blades[blade]):
                break


@inlined
def _cut_patch(table: Table, patch: int, face: int) -> bool:
    origin, normal = face_plane(table, face)
    for edge in range(3 * patch, 3 * patch + 3):
        second = next_corner(edge)
        third = next_corner(second)
        a, b = _height(table, edge, origin, normal), _height(table, second, origin, normal)
        c = _height(table, third, origin, normal)
        # The patch keeps corner a and the edge that arrives there, so that one can be split afterwards.
        if a * b < 0 and b * c >= 0:
            _split_edge(table, edge, a / (a - b))
            if c * a < 0:
                _split_edge(table, third, c / (c - a))
            return True
    return False


@inlined
def _height(table: Table, corner: int, origin: Exact3, normal: Exact3) -> float:
    offset = table.points[table.point[corner]] - origin
    height, rounding = dot(offset, normal), ROUNDING * sqrt(dot(offset, offset) + dot(origin, origin))
    return height if abs(height) > max(SNAP * table.length[corner // 3], rounding) else 0.0


@subroutine
def _split_edge(table: Table, edge: int, share: float) -> None:
    start, end = table.points[table.point[edge]], table.points[table.point[next_corner(edge)]]
    point, twin = table.point_count, table.twin[edge]
    table.points[point] = start + (end - start) * share
    table.point_count += 1
    rest = _split_patch(table, edge, share, point)
    if twin != NO_TWIN:
        _join(table, edge, _split_patch(table, twin, 1 - share, point))
        _join(table, twin, rest)


@subroutine
def _split_patch(table: Table, a: int, share: float, point: int) -> int:
    """(a, b, c) becomes (a, point, c), and a new patch (point, b, c). Returns that one's first edge."""
    old, new, b = a // 3, table.count, next_corner(a)
    c, shift = next_corner(b), 3 * (new - old)
    for corner in range(3 * old, 3 * old + 3):
        table.point[corner + shift], table.marks[corner + shift] = table.point[corner], table.marks[corner]
    middle = table.marks[a] + (table.marks[b] - table.marks[a]) * share
    table.point[b] = table.point[a + shift] = point
    table.marks[b] = table.marks[a + shift] = middle
    table.twin[a + shift] = NO_TWIN
    _join(table, b + shift, table.twin[b])
    _join(table, b, c + shift)

    # Corner b lies to the right of the line from the middle to c: on a back, to the left.
    side, fork, first = table.side[old], table.leaf[old], table.fork_count
    along = (table.marks[c] - middle) * (1 - 2 * (side & 1))
    table.line[fork] = Exact3(along.y, -along.x, along.x * middle.y - along.y * middle.x)
    table.child[fork], table.child[first], table.child[first + 1] = first, ~old, ~new
    table.leaf[old], table.leaf[new], table.side[new] = first, first + 1, side
    table.area[old], table.area[new] = table.area[old] * share, table.area[old] * (1 - share)
    table.count, table.fork_count = new + 1, first + 2
    table.shown_count += table.is_shown[side]
    _note_change(table, old)
    _note_change(table, new)
    return a + shift


@inlined
def _join(table: Table, edge: int, twin: int) -> None:
    table.twin[edge] = twin
    if twin != NO_TWIN:
        table.twin[twin] = edge


@inlined
def _note_change(table: Table, patch: int) -> None:
    table.length[patch] = sqrt(_squared_length(table, _longest_edge(table, patch)))
    table.version[patch] = table.era


@subroutine
def _longest_edge(table: Table, patch: int) -> int:
    longest = 3 * patch
    for edge in range(3 * patch + 1, 3 * patch + 3):
        if _squared_length(table, edge) > _squared_length(table, longest):
            longest = edge
    return longest


@inlined
def _squared_length(table: Table, edge: int) -> float:
    step = table.points[table.point[next_corner(edge)]] - table.points[table.point[edge]]
    return dot(step, step)
