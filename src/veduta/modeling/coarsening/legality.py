"""Whether a vertex may move into a neighbour: the topology, the seams and the faces' sides must stay."""

from veduta.geometry.topology import NONE
from veduta.modeling.coarsening.surface import ON_LINE, Fan, Surface, other_corners, others
from veduta.simd import Exact3, cross, dot, inlined, sqrt

# The cosine of the most that one collapse may turn a face.
_LEAST_COSINE = 0.25
# Height over length. The side that a thinner face shows may be a matter of rounding.
_SLIVER = 1e-3
# A face that turns further than this cosine costs this share of its length for each unit beyond.
_EASY_COSINE, _STRAIN = 0.8, 0.15


@inlined
def plan_wedges(surface: Surface, target: int, fan: Fan) -> bool:
    """Give each face that stays the target's wedge on its own side of a seam. False if there is none."""
    old, new, other_old, other_new, staying = NONE, NONE, NONE, NONE, 0
    for i in range(fan.size):
        corner = fan.corners[i]
        ahead, behind = other_corners(corner)
        if surface.corners[ahead] == target:
            old, new, fan.wedges[i] = surface.wedges[corner], surface.wedges[ahead], NONE
        elif surface.corners[behind] == target:
            other_old, other_new, fan.wedges[i] = surface.wedges[corner], surface.wedges[behind], NONE
        else:
            fan.wedges[i], staying = surface.wedges[corner], staying + 1
    for i in range(fan.size):
        wedge = fan.wedges[i]
        if wedge != NONE:
            if wedge != old and wedge != other_old:
                return False
            fan.wedges[i] = new if wedge == old else other_new
    return staying > 0 and (old == other_old) == (new == other_new)


@inlined
def keeps_topology(surface: Surface, vertex: int, target: int, fan: Fan) -> bool:
    """The link condition (Dey et al. 1999): no common neighbours but the tips of the faces that go."""
    surface.mark += 1
    tip, other_tip = NONE, NONE
    for i in range(fan.size):
        a, b = others(surface, fan.corners[i])
        surface.marks[a], surface.marks[b] = surface.mark, surface.mark
        tip, other_tip = b if a == target else tip, a if b == target else other_tip
    if tip == other_tip or _is_between(surface, tip, vertex, target):
        return False
    if _is_between(surface, other_tip, vertex, target):
        return False
    corner = surface.first_corner[target]
    while corner != NONE:
        if surface.corners[corner] != NONE:
            a, b = others(surface, corner)
            a_is_tip, b_is_tip = a == tip or a == other_tip, b == tip or b == other_tip  # noqa: SIM109
            if a_is_tip and b_is_tip:  # a tetrahedron
                return False
            if surface.marks[a] == surface.mark and not a_is_tip:
                return False
            if surface.marks[b] == surface.mark and not b_is_tip:
                return False
        corner = surface.next_corner[corner]
    return True


@inlined
def keeps_sides(surface: Surface, vertex: int, target: int, fan: Fan, least_facing: float) -> bool:
    """Whether no face would fold over, in space or in its texture. Fills in the fan's normals.

    Small turns add up, so each face is also held to a cosine of `least_facing` with its first normal.
    """
    old_point, new_point = surface.points[vertex], surface.points[target]
    for i in range(fan.size):
        if fan.wedges[i] == NONE:
            continue
        corner = fan.corners[i]
        a, b = others(surface, corner)
        p, q = surface.points[a], surface.points[b]
        old, new = cross(p - old_point, q - old_point), cross(p - new_point, q - new_point)
        fan.normals[i] = new
        old_size, new_size = dot(old, old), dot(new, new)
        old_shape, new_shape = _shape(old_size, old_point, p, q), _shape(new_size, new_point, p, q)
        if new_shape < min(_SLIVER * _SLIVER, old_shape / 4):
            return False
        if _signed_square(dot(old, new)) < _LEAST_COSINE * _LEAST_COSINE * old_size * new_size:
            return False
        facing = surface.facing[corner // 3]
        if _signed_square(dot(facing, new)) < _signed_square(least_facing) * new_size * dot(facing, facing):
            return False
        if surface.has_uv:
            before = _uv_area(surface, corner, surface.wedges[corner])
            if before != 0 and before * _uv_area(surface, corner, fan.wedges[i]) <= 0:
                return False
    return True


@inlined
def strain(surface: Surface, target: int, fan: Fan) -> float:
    """The cost of faces that stand up from the surface. A thin fin is near it, but is shaded all wrong."""
    worst, apex = 0.0, surface.points[target]
    for i in range(fan.size):
        if fan.wedges[i] != NONE:
            facing, normal = surface.facing[fan.corners[i] // 3], fan.normals[i]
            along, size = dot(facing, normal), dot(normal, normal) * dot(facing, facing)
            if _signed_square(along) < _EASY_COSINE * _EASY_COSINE * size:
                a, b = others(surface, fan.corners[i])
                length = sqrt(_longest(apex, surface.points[a], surface.points[b]))
                worst = max(worst, _STRAIN * length * (_EASY_COSINE - along / sqrt(size)))
    return worst


@inlined
def _is_between(surface: Surface, tip: int, vertex: int, target: int) -> bool:
    """Whether a line runs from the vertex through `tip` to the target, and so would fold onto itself."""
    if tip == NONE or surface.kinds[tip] != ON_LINE:
        return False
    a, b = surface.along[2 * tip], surface.along[2 * tip + 1]
    return min(a, b) == min(vertex, target) and max(a, b) == max(vertex, target)


@inlined
def _signed_square(x: float) -> float:
    return x * abs(x)


@inlined
def _shape(normal_squared: float, a: Exact3, b: Exact3, c: Exact3) -> float:
    """The square of a triangle's height over its longest side."""
    longest = _longest(a, b, c)
    return normal_squared / (longest * longest) if normal_squared > 0 else 0.0


@inlined
def _longest(a: Exact3, b: Exact3, c: Exact3) -> float:
    return max(dot(a - b, a - b), dot(b - c, b - c), dot(c - a, c - a))


@inlined
def _uv_area(surface: Surface, corner: int, wedge: int) -> float:
    """Twice the signed area in the texture of a corner's face, if the corner had that wedge."""
    ahead, behind = other_corners(corner)
    uv, width = surface.values, surface.width
    a, b, c = width * wedge, width * surface.wedges[ahead], width * surface.wedges[behind]
    return (uv[b] - uv[a]) * (uv[c + 1] - uv[a + 1]) - (uv[c] - uv[a]) * (uv[b + 1] - uv[a + 1])
