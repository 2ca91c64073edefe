"""Reading points from flat arrays, in kernels."""

from veduta.simd import Array, Exact3, inlined


@inlined
def point_at(points: Array[float], row: int) -> Exact3:
    """A row of an (N, 3) array."""
    return Exact3(points[3 * row], points[3 * row + 1], points[3 * row + 2])
