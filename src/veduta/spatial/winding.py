"""The generalised winding number of one instance: the share of all directions that its faces cover.

It is the signed crossings of one ray, plus the solid angle of a skirt that hangs from the open edges the
other way: together, faces and skirt are closed. So a closed mesh costs one ray, and others their rim too.
"""

from math import pi
from typing import Annotated, NamedTuple

from veduta.simd import (
    WIDTH,
    Array,
    Doubles,
    Exact3,
    Floats,
    Int32,
    Ints,
    Mask,
    Single,
    Struct,
    Vec3,
    bits,
    compress,
    count_bits,
    cross,
    dot,
    fma,
    inlined,
    largest,
    load,
    load_vec3,
    local,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    subroutine,
    sum_lanes,
    transform_direction,
    transform_point,
    where,
)
from veduta.spatial.building import MAX_DEPTH
from veduta.spatial.bvh import Leaf, bounds_of, load_bounds, load_triangles
from veduta.spatial.dipoles import far_field
from veduta.spatial.placing import Placed
from veduta.spatial.shells import Shell

# Moves a corner that is exactly on the ray off it. Rounding absorbs it in any other.
_NUDGE = 1e-12
# Near an edge its angle is mostly rounding, which cancels only if the triangles on both sides use one
# formula and spell it out with `fma`. So a ray this near to a cap's triangle counts as meeting it.
_BERTH = 1e-4


class Pending(Struct):
    """The children that a walk has yet to visit, in no order."""

    children: Annotated[Array[Int32], (MAX_DEPTH + 2) * WIDTH]


class _Ray(NamedTuple):
    """In local space. It runs along x, which `stretch` does not turn."""

    origin: Vec3
    heading: float  # 1 or -1


class _Corner(NamedTuple):
    """The end of an open edge, seen from a ray's origin."""

    offset: Vec3
    stretched: Vec3
    lag: Floats  # the length of `stretched`, less its step along the ray


@subroutine
def winding_number(placed: Placed, shell: Shell, point: Exact3, reach: float) -> float:
    """At a point of the world. Dipoles stand in for parts of a cap over `reach` of their radii away."""
    pending = local(Pending).children
    origin = transform_point(placed.frame.matrix, point - placed.frame.anchor)
    ray = _Ray(splat(origin), 1.0 if origin.x > placed.frame.centre.x else -1.0)  # the shorter way out
    total = _crossings(placed, shell, pending, ray)
    for group in range(len(shell.rim)):
        start, end = load_vec3(shell.rim[group].start, 0, WIDTH), load_vec3(shell.rim[group].end, 0, WIDTH)
        total += _skirt(placed, _corner(placed, start, ray), _corner(placed, end, ray))
    if shell.has_cap:
        total += _cap_skirt(placed, shell, pending, ray, reach)
    return ray.heading * sum_lanes(total)


@inlined
def defer(pending: Array[Int32], size: int, children: Ints, wanted: Mask) -> int:
    """Returns the new size."""
    store(pending, size, compress(children, wanted))
    return size + count_bits(bits(wanted))


@inlined
def stretch_bound(placed: Placed) -> float:
    """At least the square of the most that `stretch` lengthens anything."""
    x, y, z = placed.stretch
    p, q, r = Exact3(x.x, x.y, x.z), Exact3(y.x, y.y, y.z), Exact3(z.x, z.y, z.z)
    return largest(Exact3(dot(p, p), dot(q, q), dot(r, r))) + abs(dot(p, q)) + abs(dot(p, r)) + abs(dot(q, r))


@inlined
def _crossings(placed: Placed, shell: Shell, pending: Array[Int32], ray: _Ray) -> Floats:
    """The weights of the faces that the ray passes through, negative for those that face -x."""
    total, pending[0], size = Floats(0), placed.tree.root, 1
    while size:
        size -= 1
        child = pending[size]
        if child < 0:
            total += _cross_leaf(placed.tree.leaves[~child], shell.weights, ray)
        else:
            node = placed.tree.nodes[child]
            size = defer(pending, size, load(node.children, 0), _meets(load_bounds(node), 1.0, ray))
    return total


@inlined
def _meets(box: tuple[Vec3, Vec3], unit: float, ray: _Ray) -> Mask:
    """Whether the ray meets each box, which it rounds just as it does the corners within."""
    low, high = _offset(box[0] * unit, ray.origin), _offset(box[1] * unit, ray.origin)
    is_ahead = (high.x if ray.heading > 0 else -low.x) >= 0
    return is_ahead & (maximum(low.y, low.z) <= 0) & (minimum(high.y, high.z) >= 0)


@inlined
def _cross_leaf(leaf: Leaf, weights: Array[Single], ray: _Ray) -> Floats:
    a, b, c = load_triangles(leaf)
    a, b, c = _offset(a, ray.origin), _offset(b, ray.origin), _offset(c, ray.origin)
    (u, left_of_bc), (v, left_of_ca), (w, left_of_ab) = _side(b, c), _side(c, a), _side(a, b)
    depth = (u * Doubles(a.x) + v * Doubles(b.x) + w * Doubles(c.x)) * ray.heading
    facing = left_of_ab & left_of_bc & left_of_ca & (depth > 0)
    backing = ~(left_of_ab | left_of_bc | left_of_ca) & (depth < 0)
    signs = where(facing, 1.0, where(backing, -1.0, 0.0))
    if len(weights) and bits(facing | backing):
        return signs * weights[maximum(load(leaf.faces, 0), 0)]  # type: ignore[no-any-return]
    return signs


@inlined
def _offset(corner: Vec3, origin: Vec3) -> Vec3:
    offset = corner - origin
    return Vec3(offset.x, offset.y - _NUDGE, offset.z)


@inlined
def _side(p: Vec3, q: Vec3) -> tuple[Doubles, Mask]:
    """Twice the area that an edge spans with the ray, and whether the ray is to its left.

    The products are exact, and a tie is broken as if the ray were moved a little. So the faces and the
    skirt that meet at an edge always agree.
    """
    area = Doubles(p.y) * Doubles(q.z) - Doubles(p.z) * Doubles(q.y)
    return area, (area > 0) | ((area == 0) & ((p.z > q.z) | ((p.z == q.z) & (q.y > p.y))))


@inlined
def _cap_skirt(placed: Placed, shell: Shell, pending: Array[Int32], ray: _Ray, reach: float) -> Floats:
    """The skirts of a cap's triangles add up to the rim's."""
    near, far, stretch, unit = Floats(0), Floats(0), placed.stretch, shell.cap_unit
    origin, limit = ray.origin * (1 / unit), reach * reach * stretch_bound(placed)
    pending[0], size = shell.cap.root, 1
    while size:
        size -= 1
        child = pending[size]
        if child < 0:
            near += _leaf_skirts(placed, shell.cap.leaves[~child], unit, ray)
            continue
        node = shell.dipoles[child]
        offset = load_vec3(node.centre, 0, WIDTH) - origin
        stretched = _stretched(placed, offset)
        squared_distance = dot(stretched, stretched)
        is_near = squared_distance < load(node.squared_radius, 0) * limit
        is_near |= _meets(load_bounds(shell.cap.nodes[child]), unit, ray)
        far += far_field(node, offset, squared_distance, is_near)
        size = defer(pending, size, load(node.children, 0), is_near)
    # Stretching scales the product of an area and an offset as it does any volume.
    return near + far * ray.heading * stretch[0].x * stretch[1].y * stretch[2].z  # type: ignore[no-any-return]


@inlined
def _leaf_skirts(placed: Placed, leaf: Leaf, unit: float, ray: _Ray) -> Floats:
    """The skirt of a triangle that the ray misses is just its solid angle, which is quicker to find."""
    a, b, c = load_triangles(leaf)
    is_used = load(leaf.faces, 0) >= 0
    low, high = bounds_of(a, b, c)
    if bits(is_used & _meets((low - _BERTH, high + _BERTH), unit, ray)):
        p, q, r = (
            _corner(placed, a * unit, ray),
            _corner(placed, b * unit, ray),
            _corner(placed, c * unit, ray),
        )
        return where(is_used, _skirt(placed, p, q) + _skirt(placed, q, r) + _skirt(placed, r, p), 0.0)
    origin = ray.origin * (1 / unit)
    a, b, c = _stretched(placed, a - origin), _stretched(placed, b - origin), _stretched(placed, c - origin)
    return where(is_used, _solid_angle(a, b, c) * (ray.heading / (4 * pi)), 0.0)


@inlined
def _solid_angle(a: Vec3, b: Vec3, c: Vec3) -> Floats:
    """Of a triangle, from the origin; positive from behind (Van Oosterom and Strackee 1983)."""
    to_a, to_b, to_c = sqrt(dot(a, a)), sqrt(dot(b, b)), sqrt(dot(c, c))
    sine = dot(a, cross(b - a, c - a))
    angle = _angle(abs(sine), (to_a * to_b + dot(a, b)) * to_c + dot(b, c) * to_a + dot(c, a) * to_b)
    return angle * where(sine < 0, -2.0, 2.0)


@inlined
def _stretched(placed: Placed, offset: Vec3) -> Vec3:
    return transform_direction(placed.stretch, offset) if placed.is_stretched else offset


@inlined
def _corner(placed: Placed, position: Vec3, ray: _Ray) -> _Corner:
    offset = _offset(position, ray.origin)
    stretched = _stretched(placed, offset)
    across, along = fma(stretched.y, stretched.y, stretched.z * stretched.z), stretched.x * ray.heading
    total = sqrt(fma(along, along, across)) + abs(along)
    return _Corner(offset, stretched, where(along > 0, across / total, total))  # which cancels nothing


@inlined
def _skirt(placed: Placed, start: _Corner, end: _Corner) -> Floats:
    """The winding number of the triangle from an edge to the far point behind the ray, times the heading.

    It is `_solid_angle` with one corner at infinity.
    """
    area, is_left = _side(start.offset, end.offset)
    p, q, sine = start.stretched, end.stretched, abs(Floats(area))
    if placed.is_stretched:
        sine *= Floats(placed.stretch[1].y) * placed.stretch[2].z
    turns = _angle(sine, fma(start.lag, end.lag, fma(p.y, q.y, p.z * q.z))) * (1 / (2 * pi))
    return where(is_left, -turns, turns)


@inlined
def _angle(y: Floats, x: Floats) -> Floats:
    """The angle of (x, y) from 0 to π, for y of zero or more; within 1e-6 relative."""
    t = minimum(abs(x), y) / (maximum(abs(x), y) + 1e-37)
    s = t * t
    tail = -0.13513211 + s * (0.084279322 + s * (-0.037320212 + s * 0.007952508))
    angle = t * (0.99999968 + s * (-0.33327542 + s * (0.1988949 + s * tail)))
    angle = where(y > abs(x), pi / 2 - angle, angle)
    return where(x < 0, pi - angle, angle)
