"""An edge function in float64 that never gives a point to both sides, or to neither."""

from veduta.simd import Doubles, Ints, inlined, product, where
from veduta.simd.lanes import Vector2


@inlined
def edge_function(start: Vector2[Doubles], end: Vector2[Doubles]) -> tuple[Doubles, Ints]:
    """Its value at the origin, and its sign. Even on the edge itself, the reverse edge has the other sign."""
    area = product(start.x, end.y) - product(start.y, end.x)
    leaning = where(area != 0, area, where(start.y != end.y, start.y - end.y, end.x - start.x))
    return area, where(leaning > 0, 1, -1)
