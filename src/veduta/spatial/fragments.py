"""Convex pieces of faces, and cutting them with planes, in float64."""

from veduta.simd import (
    INFINITY,
    Array,
    Exact3,
    Exact4,
    Int32,
    Struct,
    evaluate,
    inlined,
    maximum,
    minimum,
    subroutine,
)

BEHIND, AHEAD, WITHIN, ACROSS = range(4)
#: A point this near a plane lies in it. The mesh is about one unit across, so float32 could not tell.
THICKNESS = 2.0**-32


class Fragment(Struct):
    """The part of a face that lies in one cell."""

    start: int  # of its corners
    size: Int32
    face: Int32


@inlined
def side_of(plane: Exact4, corners: Array[Exact3], size: int) -> int:
    """Where a polygon is. One that only touches the plane is on one side of it."""
    low, high = INFINITY, -INFINITY
    for i in range(size):
        height = evaluate(plane, corners[i])
        low, high = min(low, height), max(high, height)
    return (WITHIN, BEHIND, AHEAD, ACROSS)[(low < -THICKNESS) + 2 * (high > THICKNESS)]


@subroutine
def clip(plane: Exact4, corners: Array[Exact3], size: int, kept: Array[Exact3]) -> int:
    """The size of the part of a polygon behind a plane. Its corners go into `kept`, while there is room."""
    count, previous = 0, corners[size - 1]
    before = evaluate(plane, previous)
    for i in range(size):
        corner = corners[i]
        height = evaluate(plane, corner)
        if min(before, height) < -THICKNESS and max(before, height) > THICKNESS:
            if count < len(kept):
                kept[count] = previous + (corner - previous) * (before / (before - height))
            count += 1
        if height <= THICKNESS:
            if count < len(kept):
                kept[count] = corner
            count += 1
        previous, before = corner, height
    return count


@inlined
def box_of(corners: Array[Exact3], size: int) -> tuple[Exact3, Exact3]:
    low = high = corners[0]
    for i in range(1, size):
        low, high = minimum(low, corners[i]), maximum(high, corners[i])
    return low, high


@inlined
def axis_plane(axis: int, position: float) -> Exact4:
    return Exact4(1.0 if axis == 0 else 0.0, 1.0 if axis == 1 else 0.0, 1.0 if axis == 2 else 0.0, -position)
