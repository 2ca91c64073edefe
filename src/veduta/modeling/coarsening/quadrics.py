"""Sums of squared distances to planes, which estimate what a collapse costs (Garland & Heckbert 1997)."""

from veduta.modeling.coarsening.surface import ON_LINE, Fan, Surface, others
from veduta.simd import Array, Exact3, dot, inlined, sqrt

#: The upper triangle of a symmetric 4×4 matrix, then the total weight.
QUADRIC_SIZE = 11
# The share of an edge's length that counts as its cost, so that flat parts thin out evenly.
_EVENNESS = 2e-3


@inlined
def add_plane(quadrics: Array[float], vertex: int, normal: Exact3, point: Exact3, weight: float) -> None:
    a, b, c, d = normal.x, normal.y, normal.z, -dot(normal, point)
    terms = (a * a, a * b, a * c, a * d, b * b, b * c, b * d, c * c, c * d, d * d, 1.0)
    for i in range(QUADRIC_SIZE):
        quadrics[QUADRIC_SIZE * vertex + i] += weight * terms[i]


@inlined
def merge_quadrics(quadrics: Array[float], vertex: int, target: int) -> None:
    for i in range(QUADRIC_SIZE):
        quadrics[QUADRIC_SIZE * target + i] += quadrics[QUADRIC_SIZE * vertex + i]


@inlined
def list_targets(surface: Surface, vertex: int, fan: Fan) -> int:
    """Fill in the neighbours that a vertex may move into, with their squared estimates, and count them."""
    is_on_line = surface.kinds[vertex] == ON_LINE
    count = 2 if is_on_line else fan.size
    for i in range(count):
        target = surface.along[2 * vertex + i] if is_on_line else others(surface, fan.corners[i])[0]
        point = surface.points[target]
        edge = point - surface.points[vertex]
        fan.targets[i] = target
        fan.estimates[i] = _mean_square(surface.quadrics, vertex, point) + _EVENNESS * _EVENNESS * dot(
            edge, edge
        )
    return count


@inlined
def cheapest(fan: Fan, count: int) -> tuple[int, float]:
    """The position of the best target, and its estimate as a length."""
    best = 0
    for i in range(1, count):
        best = i if fan.estimates[i] < fan.estimates[best] else best
    return best, sqrt(fan.estimates[best])


@inlined
def _mean_square(q: Array[float], vertex: int, p: Exact3) -> float:
    i = QUADRIC_SIZE * vertex
    total = (
        p.x * (q[i] * p.x + 2 * (q[i + 1] * p.y + q[i + 2] * p.z + q[i + 3]))
        + p.y * (q[i + 4] * p.y + 2 * (q[i + 5] * p.z + q[i + 6]))
        + p.z * (q[i + 7] * p.z + 2 * q[i + 8])
        + q[i + 9]
    )
    return total / q[i + 10] if total > 0 else 0.0
