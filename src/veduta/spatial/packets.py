"""Tracing WIDTH rays that travel side by side, one in each lane.

The packet is bounded by a beam, which is tested against WIDTH boxes at once, and against the boxes of a
leaf's triangles. Only the few triangles that it touches meet the rays themselves. A packet that turns out
too wide for the geometry gives up, and its rays are traced one by one, with the same results.
"""

from typing import NamedTuple

from veduta.simd import (
    INFINITY,
    WIDTH,
    Doubles,
    Exact4,
    Floats,
    Ints,
    Mask,
    Struct,
    Vec2,
    Vec3,
    Vec4,
    bits,
    count_bits,
    dot,
    greatest,
    in_lane,
    inlined,
    largest,
    least,
    load,
    lowest_bit,
    maximum,
    minimum,
    smallest,
    splat,
    subroutine,
    where,
)
from veduta.spatial.building import EMPTY
from veduta.spatial.bvh import Leaf, Node, Tree, owner_of, prefetch_leaf
from veduta.spatial.placing import has_top
from veduta.spatial.rays import LocalRays, Rays, enter, local_limit, reciprocal, rescaled, turned
from veduta.spatial.stack import Stack, descend, pop
from veduta.spatial.triangles import cross_triangles, shear
from veduta.spatial.walking import ANY_HIT, NOTHING, Cast, distance_to, is_front, turned_rows, write_results

# What each step costs, and what a packet may spend: about what its rays would cost one by one.
_TRIANGLE_COST, _CHILD_COST, _TREE_COST = 1, 3, 10
_BUDGET = 20 * WIDTH
_LEAVES_IN_CACHE = 2048


class Packet(Struct):
    """The hits so far."""

    distance: Floats
    instance: Ints
    face: Ints
    weights: Vec2
    budget: int  # negative once it has given up
    top_stack: Stack
    stack: Stack


class _Beam(NamedTuple):
    """In turned axes, with z measured along the rays from the rearmost origin.

    A side is a line; (x - start) × inverse is the z at which it has that x. They are in the order: the
    least x, the greatest x, the least y, the greatest y.
    """

    axis: int
    sign: float
    rear: float
    lead: Floats  # each ray's own z at t = 0
    starts: Exact4
    inverses: Exact4
    padding: float


@inlined
def is_coherent(rays: Rays) -> bool:
    """A quick guess from the directions."""
    direction = splat(rays.direction)
    return not bits(dot(direction, splat(in_lane(direction, 0))) < 0.995)


@subroutine
def trace_packet(packet: Packet, cast: Cast, rays: Rays, index: Ints) -> bool:
    """Write the rays' results, or give up and return False."""
    world = cast.world
    packet.distance, packet.instance, packet.budget = (
        where(Doubles(rays.end) >= rays.start, rays.end, -INFINITY),
        Ints(NOTHING),
        _BUDGET,
    )
    if has_top(world):
        _trace_instances(packet, cast, rays)
    elif world.instances:
        local_rays = enter(rays, world.placed[world.entry].frame)
        if bits(_meets_root(local_rays, world.placed[world.entry].tree)):
            _trace_instance(packet, cast, world.entry, local_rays, _beam_around(packet, local_rays))
    if packet.budget < 0:
        return False
    write_results(cast, index, packet.distance, packet.instance, packet.face, packet.weights)
    return True


@inlined
def _meets_root(rays: LocalRays, tree: Tree) -> Mask:
    """Most rays of a picture miss a lone model altogether, and need no beam."""
    direction = rays.direction
    inverse = Vec3(reciprocal(direction.x), reciprocal(direction.y), reciprocal(direction.z))
    low, high = (
        (tree.box.low - rays.padding - rays.origin) * inverse,
        (tree.box.high + rays.padding - rays.origin) * inverse,
    )
    return maximum(largest(splat(minimum(low, high))), 0.0) <= smallest(splat(maximum(low, high)))


@inlined
def _trace_instances(packet: Packet, cast: Cast, rays: Rays) -> None:
    world = cast.world
    home_rays = top_rays = enter(rays, world.placed[world.instances].frame)
    home_beam = top_beam = _beam_around(packet, top_rays)
    if world.has_home:
        home_rays = enter(rays, world.home)
        home_beam = _beam_around(packet, home_rays)
    child, size = world.top.root, 0
    while packet.budget >= 0:
        child, size = _next_leaf(
            packet, packet.top_stack, size, child, world.top, top_beam, _reach(packet, top_rays, top_beam)
        )
        if child == EMPTY:
            return
        factor = world.placed[~child].from_home
        if factor:
            local_rays, beam = rescaled(home_rays, factor), _rescaled(home_beam, factor)
        else:
            local_rays = enter(rays, world.placed[~child].frame)
            beam = _beam_around(packet, local_rays)
        _trace_instance(packet, cast, ~child, local_rays, beam)
        child = EMPTY


@inlined
def _rescaled(beam: _Beam, factor: float) -> _Beam:
    return _Beam(
        beam.axis,
        beam.sign,
        beam.rear * factor,
        beam.lead * factor,
        beam.starts * factor,
        beam.inverses,
        beam.padding * factor,
    )


@subroutine
def _trace_instance(packet: Packet, cast: Cast, instance: int, local_rays: LocalRays, beam: _Beam) -> None:
    placed = cast.world.placed[instance]
    origin, direction = (
        turned(local_rays.origin, local_rays.axis),
        turned(local_rays.direction, local_rays.axis),
    )
    slope, signed_scale = direction.xy * direction.z, local_rays.scale * direction.z
    reach = _reach(packet, local_rays, beam)
    child, size = placed.tree.root, 0
    while packet.budget >= 0:
        child, size = _next_leaf(packet, packet.stack, size, child, placed.tree, beam, reach)
        if child == EMPTY:
            return
        leaf, instance = placed.tree.leaves[~child], owner_of(placed.tree, ~child, instance)
        one_sided = cast.world.placed[instance].one_sided_faces if cast.source.has_camera else 0
        x, y, z = turned_rows(leaf, beam.axis)
        pending, child = bits(_touched_triangles(beam, leaf, reach)), EMPTY
        packet.budget -= count_bits(pending) * _TRIANGLE_COST
        improved = Mask(0)
        while pending:
            i = lowest_bit(pending)
            pending &= pending - 1
            a = shear(Vec3(x[i], y[i], z[i]), origin, slope)
            b = shear(Vec3(x[WIDTH + i], y[WIDTH + i], z[WIDTH + i]), origin, slope)
            c = shear(Vec3(x[2 * WIDTH + i], y[2 * WIDTH + i], z[2 * WIDTH + i]), origin, slope)
            crossing, face = cross_triangles(a, b, c), leaf.faces[i]
            distance, is_hit = distance_to(crossing, local_rays.start, signed_scale)
            if face < one_sided:
                is_hit &= is_front(crossing, signed_scale)
            wins_tie = (packet.instance > instance) | ((packet.instance == instance) & (packet.face > face))
            is_hit &= (distance < packet.distance) | ((distance == packet.distance) & wins_tie)
            packet.distance = where(
                is_hit, Floats(-INFINITY) if cast.mode == ANY_HIT else distance, packet.distance
            )
            packet.instance, packet.face = (
                where(is_hit, instance, packet.instance),
                where(is_hit, face, packet.face),
            )
            packet.weights = where(is_hit, crossing.weights, packet.weights)
            improved |= is_hit
        if bits(improved):
            reach = _reach(packet, local_rays, beam)


@inlined
def _beam_around(packet: Packet, rays: LocalRays) -> _Beam:
    """The packet gives up if its rays disagree on their longest axis."""
    origin, direction = turned(rays.origin, rays.axis), turned(rays.direction, rays.axis)
    sign = direction.z[0]
    packet.budget = (
        -1 if bits((rays.axis != rays.axis[0]) | (direction.z != sign)) else packet.budget - _TREE_COST
    )
    rear, padding = least(origin.z * sign), 2 * greatest(rays.padding)
    lead = origin.z * sign - rear
    start = origin.xy - direction.xy * lead
    starts = Exact4(
        least(start.x) - padding,
        greatest(start.x) + padding,
        least(start.y) - padding,
        greatest(start.y) + padding,
    )
    inverses = Exact4(
        reciprocal(Floats(least(direction.x)))[0],
        reciprocal(Floats(greatest(direction.x)))[0],
        reciprocal(Floats(least(direction.y)))[0],
        reciprocal(Floats(greatest(direction.y)))[0],
    )
    return _Beam(rays.axis[0], sign, rear, lead, starts, inverses, padding)


@inlined
def _reach(packet: Packet, rays: LocalRays, beam: _Beam) -> float:
    """The z beyond which nothing matters."""
    return greatest(maximum(beam.lead + Floats(local_limit(packet.distance, rays.start, rays.scale)), -1.0))


@inlined
def _next_leaf(
    packet: Packet, stack: Stack, size: int, child: int, tree: Tree, beam: _Beam, reach: float
) -> tuple[int, int]:
    """Walk on from `child`, or from the stack if that is EMPTY. The leaf is EMPTY when none is left."""
    while child >= 0 or (child == EMPTY and size):
        if child >= 0:
            node = tree.nodes[child]
            x, y = (beam.axis + 1) % 3 * 2 * WIDTH, (beam.axis + 2) % 3 * 2 * WIDTH
            z, bounds = beam.axis * 2 * WIDTH, node.bounds
            low = Vec3(load(bounds, x), load(bounds, y), load(bounds, z))
            high = Vec3(load(bounds, x + WIDTH), load(bounds, y + WIDTH), load(bounds, z + WIDTH))
            near, is_met = _meet(beam, low, high, reach)
            if len(tree.leaves) > _LEAVES_IN_CACHE:
                _fetch_leaves(tree, node, is_met)
            child, size = descend(stack, size, near, load(node.children, 0), is_met)
        else:
            child, size = pop(stack, size, reach)
        packet.budget -= _CHILD_COST
    return child, size


@inlined
def _fetch_leaves(tree: Tree, node: Node, wanted: Mask) -> None:
    pending = bits(wanted & (load(node.children, 0) < 0))
    while pending:
        prefetch_leaf(tree.leaves[~node.children[lowest_bit(pending)]])
        pending &= pending - 1


@inlined
def _touched_triangles(beam: _Beam, leaf: Leaf, reach: float) -> Mask:
    x, y, z = turned_rows(leaf, beam.axis)
    low = high = Vec3(load(x, 0), load(y, 0), load(z, 0))
    for start in range(WIDTH, 3 * WIDTH, WIDTH):
        corner = Vec3(load(x, start), load(y, start), load(z, start))
        low, high = minimum(low, corner), maximum(high, corner)
    return _meet(beam, low, high, reach)[1] & (load(leaf.faces, 0) >= 0)


@inlined
def _meet(beam: _Beam, low: Vec3, high: Vec3, reach: float) -> tuple[Floats, Mask]:
    """Where the beam enters each box, and which it meets."""
    front, back = (low.z, high.z) if beam.sign > 0 else (-high.z, -low.z)
    near, far = (
        maximum(front - (beam.rear + beam.padding), 0.0),
        minimum(back - (beam.rear - beam.padding), reach),
    )
    walls = Vec4(high.x, low.x, high.y, low.y)
    for side in range(4):
        # The beam's least x must be below the box's greatest, and so on: an upper or a lower bound on z.
        z = (walls[side] - beam.starts[side]) * beam.inverses[side]
        if (beam.inverses[side] > 0) == (side % 2 == 0):
            far = minimum(far, z)
        else:
            near = maximum(near, z)
    return near, near <= far
