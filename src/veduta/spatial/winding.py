"""The generalised winding number of one instance: the share of all directions that its faces cover.

With few open edges it is found exactly, as the signed crossings of one ray plus the solid angle of a skirt
that hangs from those edges the other way. With many, near faces are summed and far ones taken as dipoles.
"""

from math import pi
from typing import Annotated

import numpy as np

from veduta.geometry import Mesh
from veduta.geometry.local import groups_of, lanes_from, local_points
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
    Uniform3,
    Vec3,
    bits,
    compress,
    count_bits,
    cross,
    dot,
    empty,
    inlined,
    kernel,
    lane_index,
    largest,
    load,
    load_vec3,
    local,
    maximum,
    minimum,
    rsqrt,
    splat,
    sqrt,
    store,
    store_vec3,
    subroutine,
    sum_lanes,
    transform_direction,
    transform_point,
    where,
)
from veduta.spatial.building import MAX_DEPTH
from veduta.spatial.bvh import Leaf, load_bounds, load_triangles, mesh_tree
from veduta.spatial.dipoles import Dipoles, Pole, fit_dipoles, leaf_poles, leaf_weights
from veduta.spatial.nearest import measured_point, measured_triangles
from veduta.spatial.orientation import orientation_of
from veduta.spatial.placing import Placed

# Past so many open edges, dipoles are quicker.
_LONGEST_RIM = 512
# Moves a corner that is exactly on the ray off it. Rounding absorbs it in any other.
_NUDGE = 1e-12


class _Rim(Struct):
    """WIDTH open edges."""

    start: Annotated[Array[Single], 3 * WIDTH]
    end: Annotated[Array[Single], 3 * WIDTH]
    weight: Annotated[Array[Single], WIDTH]


class Shell(Struct):
    """What winding numbers need of one mesh, beside its tree. A closed one has only weights."""

    weights: Array[Single]  # see `Orientation`
    open_area: float
    guessed_area: float
    is_open: bool
    is_approximate: bool
    whole: Array[Pole]  # one, for all the faces
    rim: Array[_Rim]  # either this,
    dipoles: Array[Dipoles]  # or these


class Pending(Struct):
    """The children that a walk has yet to visit, in no order."""

    children: Annotated[Array[Int32], (MAX_DEPTH + 2) * WIDTH]


def shell_of(mesh: Mesh) -> Shell:
    """Use as `mesh.derived(shell_of)`."""
    weights, edges, _, open_area, guessed_area = orientation_of(mesh)
    shell = Shell(weights=weights, open_area=open_area, guessed_area=guessed_area, is_open=len(edges) > 0)
    if shell.is_open:
        tree = mesh.derived(mesh_tree)
        poles = leaf_poles(tree, weights)
        dipoles = fit_dipoles(tree, poles)
        shell.update(whole=poles[len(tree.leaves) :][:1].copy())
        if len(edges) > _LONGEST_RIM:
            shell.update(dipoles=dipoles, is_approximate=True)
        else:
            shell.update(rim=empty(groups_of(len(edges)), _Rim.dtype))
            _fill_rim(shell.rim, np.ascontiguousarray(edges.T), mesh.derived(local_points).points)
    return shell


@kernel
def _fill_rim(rim: Array[_Rim], columns: Array[Int32], points: Array[Uniform3]) -> None:
    count = len(columns) // 3
    for group in range(len(rim)):
        edge = lanes_from(group, count)
        store_vec3(rim[group].start, 0, WIDTH, points[columns[edge]])
        store_vec3(rim[group].end, 0, WIDTH, points[columns[count + edge]])
        is_used = group * WIDTH + lane_index() < count
        store(rim[group].weight, 0, where(is_used, Floats(columns[2 * count + edge]), 0.0))


@subroutine
def winding_number(placed: Placed, shell: Shell, point: Exact3, reach: float) -> float:
    """At a point of the world. Dipoles stand in for faces more than `reach` of their radii away."""
    pending = local(Pending).children
    local_point = transform_point(placed.frame.matrix, point - placed.frame.anchor)
    if len(shell.dipoles):
        return _sum_angles(
            placed, shell, pending, splat(local_point), splat(measured_point(placed, point)), reach
        )
    # The ray runs along x, which `stretch` does not turn, by the shorter way out.
    heading, origin = 1.0 if local_point.x > placed.frame.centre.x else -1.0, splat(local_point)
    total = _crossings(placed, shell, pending, origin, heading)
    for group in range(len(shell.rim)):
        total += _skirt(placed, shell.rim[group], origin, heading)
    return heading * sum_lanes(total)


@inlined
def defer(pending: Array[Int32], size: int, children: Ints, wanted: Mask) -> int:
    """Returns the new size."""
    store(pending, size, compress(children, wanted))
    return size + count_bits(bits(wanted))


@inlined
def far_field(node: Dipoles, offset: Vec3, squared_distance: Floats, is_near: Mask) -> Floats:
    """The winding number of each child that is not near. `offset` leads from the point to their centres."""
    inverse = rsqrt(squared_distance + 1e-20)
    return where(is_near, 0.0, dot(load_vec3(node.moment, 0, WIDTH), offset) * inverse * (inverse * inverse))


@inlined
def stretch_bound(placed: Placed) -> float:
    """At least the square of the most that `stretch` lengthens anything."""
    x, y, z = placed.stretch
    p, q, r = Exact3(x.x, x.y, x.z), Exact3(y.x, y.y, y.z), Exact3(z.x, z.y, z.z)
    return largest(Exact3(dot(p, p), dot(q, q), dot(r, r))) + abs(dot(p, q)) + abs(dot(p, r)) + abs(dot(q, r))


@inlined
def _crossings(placed: Placed, shell: Shell, pending: Array[Int32], origin: Vec3, heading: float) -> Floats:
    """The weights of the faces that the ray passes through, negative for those that face -x."""
    total, pending[0], size = Floats(0), placed.tree.root, 1
    while size:
        size -= 1
        child = pending[size]
        if child < 0:
            total += _cross_leaf(placed.tree.leaves[~child], shell, origin, heading)
            continue
        node = placed.tree.nodes[child]
        low, high = load_bounds(node)
        near, far = _offset(low, origin), _offset(high, origin)
        is_ahead = (far.x if heading > 0 else -near.x) >= 0
        is_met = is_ahead & (maximum(near.y, near.z) <= 0) & (minimum(far.y, far.z) >= 0)
        size = defer(pending, size, load(node.children, 0), is_met & (low.x <= high.x))
    return total


@inlined
def _cross_leaf(leaf: Leaf, shell: Shell, origin: Vec3, heading: float) -> Floats:
    a, b, c = load_triangles(leaf)
    a, b, c = _offset(a, origin), _offset(b, origin), _offset(c, origin)
    (u, left_of_bc), (v, left_of_ca), (w, left_of_ab) = _side(b, c), _side(c, a), _side(a, b)
    depth = (u * Doubles(a.x) + v * Doubles(b.x) + w * Doubles(c.x)) * heading
    facing = left_of_ab & left_of_bc & left_of_ca & (depth > 0)
    backing = ~(left_of_ab | left_of_bc | left_of_ca) & (depth < 0)
    if not bits(facing | backing):
        return Floats(0)
    weight = leaf_weights(leaf, shell.weights)
    return where(facing, weight, where(backing, -weight, 0.0))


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
def _skirt(placed: Placed, rim: _Rim, origin: Vec3, heading: float) -> Floats:
    """The winding number of the triangles that join open edges to the far point behind the ray."""
    p, q = _offset(load_vec3(rim.start, 0, WIDTH), origin), _offset(load_vec3(rim.end, 0, WIDTH), origin)
    area, is_left = _side(p, q)
    sine = abs(Floats(area))
    if placed.is_stretched:
        p, q = transform_direction(placed.stretch, p), transform_direction(placed.stretch, q)
        sine *= Floats(placed.stretch[1].y) * placed.stretch[2].z
    angle = _angle(sine, _lag(p, heading) * _lag(q, heading) + p.y * q.y + p.z * q.z)
    return where(is_left, -angle, angle) * load(rim.weight, 0) * (1 / (2 * pi))


@inlined
def _lag(offset: Vec3, heading: float) -> Floats:
    """An offset's length, less its step along the ray; without cancellation where the two are alike."""
    across, along = offset.y * offset.y + offset.z * offset.z, offset.x * heading
    total = sqrt(across + along * along) + abs(along)
    return where(along > 0, across / total, total)


@inlined
def _sum_angles(
    placed: Placed, shell: Shell, pending: Array[Int32], origin: Vec3, measured: Vec3, reach: float
) -> float:
    """`origin` is the point in local space, and `measured` is that after `stretch`."""
    near, far, stretch = Floats(0), Floats(0), placed.stretch
    limit, pending[0], size = reach * reach * stretch_bound(placed), placed.tree.root, 1
    while size:
        size -= 1
        child = pending[size]
        if child < 0:
            leaf = placed.tree.leaves[~child]
            a, b, c = measured_triangles(placed, leaf)
            weight = leaf_weights(leaf, shell.weights)
            near += where(weight != 0, _half_solid_angle(a, b, c, measured) * weight, 0.0)
            continue
        node = shell.dipoles[child]
        offset = load_vec3(node.centre, 0, WIDTH) - origin
        stretched = transform_direction(stretch, offset) if placed.is_stretched else offset
        squared_distance = dot(stretched, stretched)
        is_near = squared_distance < load(node.squared_radius, 0) * limit
        far += far_field(node, offset, squared_distance, is_near)
        size = defer(pending, size, load(node.children, 0), is_near)
    # Stretching scales the product of an area and an offset as it does any volume.
    return sum_lanes(near * (1 / (2 * pi)) + far * stretch[0].x * stretch[1].y * stretch[2].z)


@inlined
def _half_solid_angle(a: Vec3, b: Vec3, c: Vec3, point: Vec3) -> Floats:
    """Positive from behind the triangle (Van Oosterom and Strackee 1983)."""
    p, q, r = a - point, b - point, c - point
    to_a, to_b, to_c = sqrt(dot(p, p)), sqrt(dot(q, q)), sqrt(dot(r, r))
    sine = dot(p, cross(b - a, c - a))
    angle = _angle(abs(sine), (to_a * to_b + dot(p, q)) * to_c + dot(q, r) * to_a + dot(r, p) * to_b)
    return where(sine < 0, -angle, angle)


@inlined
def _angle(y: Floats, x: Floats) -> Floats:
    """The angle of (x, y) from 0 to π, for y of zero or more; within 1e-6 relative."""
    t = minimum(abs(x), y) / (maximum(abs(x), y) + 1e-37)
    s = t * t
    tail = -0.13513211 + s * (0.084279322 + s * (-0.037320212 + s * 0.007952508))
    angle = t * (0.99999968 + s * (-0.33327542 + s * (0.1988949 + s * tail)))
    angle = where(y > abs(x), pi / 2 - angle, angle)
    return where(x < 0, pi - angle, angle)
