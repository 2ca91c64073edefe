"""The true error of a collapse: how far the vertices removed so far would lie from the new faces.

Quadrics give only a mean, to which a finger or a spike adds little. So each removed vertex rides on its
nearest face, and is measured again whenever that face changes.
"""

from veduta.geometry.topology import NONE
from veduta.modeling.coarsening.surface import NEVER, ON_LINE, Fan, Surface, other_corners, others
from veduta.simd import Exact3, cross, dot, inlined, sqrt


@inlined
def measure(surface: Surface, vertex: int, target: int, fan: Fan, limit: float) -> float:
    """The error of a planned collapse, or some lower bound on it that is over `limit`."""
    worst = _land(surface, vertex, NONE, target, fan)
    for i in range(fan.size):
        rider = surface.first_rider[fan.corners[i] // 3]
        while rider != NONE and worst <= limit * limit:
            worst = max(worst, _land(surface, rider, i, target, fan))
            rider = surface.next_rider[rider]
    return max(sqrt(worst), line_drift(surface, vertex))


@inlined
def line_drift(surface: Surface, vertex: int) -> float:
    """A bound on how far a vertex's border or seam would lie from the original without it."""
    if surface.kinds[vertex] != ON_LINE:
        return 0.0
    start, end = surface.points[surface.along[2 * vertex]], surface.points[surface.along[2 * vertex + 1]]
    return surface.drift[vertex] + sqrt(_to_segment(surface.points[vertex] - start, end - start)[0])


@inlined
def move_riders(surface: Surface, vertex: int, fan: Fan) -> None:
    """Put the vertex, and all that ride on its faces, where `measure` found them places."""
    waiting, surface.next_rider[vertex] = vertex, NONE
    for i in range(fan.size):
        face = fan.corners[i] // 3
        rider, surface.first_rider[face] = surface.first_rider[face], NONE
        while rider != NONE:
            if _crosses_seam(surface, fan, i, surface.landings[rider]):
                surface.rider_wedges[rider] = NONE
            rest, surface.next_rider[rider] = surface.next_rider[rider], waiting
            waiting, rider = rider, rest
    while waiting != NONE:
        face, rest = fan.corners[surface.landings[waiting]] // 3, surface.next_rider[waiting]
        surface.next_rider[waiting], surface.first_rider[face] = surface.first_rider[face], waiting
        waiting = rest


@inlined
def _land(surface: Surface, rider: int, home: int, target: int, fan: Fan) -> float:
    """Find a rider a place among the new faces, and give its squared error there.

    The first face that it lies over will do: a nearer one could only lower the error.
    """
    apex = surface.points[target]
    point, least, place, s, t = surface.points[rider] - apex, NEVER, NONE, 0.0, 0.0
    for step in range(fan.size):
        i = max(home, 0) + step
        i -= fan.size if i >= fan.size else 0
        if fan.wedges[i] != NONE:
            a, b = others(surface, fan.corners[i])
            normal = fan.normals[i]
            size, across = dot(normal, normal), cross(normal, point)
            u, v = dot(across, surface.points[b] - apex), -dot(across, surface.points[a] - apex)
            if u >= 0 and v >= 0 and u + v < size:
                height, inverse = dot(point, normal), 1 / size
                least, place, s, t = height * height * inverse, i, u * inverse, v * inverse
                break
    # Unless the error is no news, since over a bend it may lie nearer to an edge of another face.
    if least > surface.error * surface.error:
        for i in range(fan.size):
            if fan.wedges[i] != NONE:
                a, b = others(surface, fan.corners[i])
                gap, u, v = _to_outline(point, surface.points[a] - apex, surface.points[b] - apex)
                if gap < least:
                    least, place, s, t = gap, i, u, v
    surface.landings[rider] = place
    if surface.width == 0 or surface.rider_wedges[rider] == NONE or _crosses_seam(surface, fan, home, place):
        return least
    return max(least, _value_error(surface, surface.rider_wedges[rider], fan, place, s, t))


@inlined
def _crosses_seam(surface: Surface, fan: Fan, home: int, place: int) -> bool:
    return home != NONE and surface.wedges[fan.corners[home]] != surface.wedges[fan.corners[place]]


@inlined
def _value_error(surface: Surface, wedge: int, fan: Fan, place: int, s: float, t: float) -> float:
    """The squared difference between a wedge's values and those at a point of a new face."""
    ahead, behind = other_corners(fan.corners[place])
    values, width, total = surface.values, surface.width, 0.0
    a, b, c = width * fan.wedges[place], width * surface.wedges[ahead], width * surface.wedges[behind]
    for k in range(width):
        there = (1 - s - t) * values[a + k] + s * values[b + k] + t * values[c + k]
        gap = there - values[width * wedge + k]
        total += gap * gap
    return total


@inlined
def _to_outline(point: Exact3, a: Exact3, b: Exact3) -> tuple[float, float, float]:
    """The squared distance to the edges of the triangle 0, a, b; and the weights of a and b there."""
    to_a, s = _to_segment(point, a)
    to_b, t = _to_segment(point, b)
    to_far, share = _to_segment(point - a, b - a)
    if to_far < min(to_a, to_b):
        return to_far, 1 - share, share
    return (to_a, s, 0.0) if to_a < to_b else (to_b, 0.0, t)


@inlined
def _to_segment(point: Exact3, end: Exact3) -> tuple[float, float]:
    """The squared distance to the segment from 0 to `end`, and the share of the way at which it is."""
    reach = dot(point, end)
    share = min(reach / dot(end, end), 1.0) if reach > 0 else 0.0
    gap = point - end * share
    return dot(gap, gap), share
