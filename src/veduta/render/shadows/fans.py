"""Tracing a fan: the rays from WIDTH neighbouring points along each of many directions.

One walk through the BVH serves them all. Each node keeps a list of the directions that have reached it, so
an instance is entered, and a box or a leaf is fetched and prepared, once for all that meet it.
"""

from collections.abc import Callable
from typing import Annotated

from veduta.simd import (
    WIDTH,
    Array,
    Byte,
    Doubles,
    Floats,
    Mask,
    Reference,
    Single,
    Struct,
    UInt16,
    Vec3,
    Vector3,
    bits,
    compress,
    count_bits,
    cross,
    dot,
    inlined,
    lane_index,
    largest,
    load,
    load_vec3,
    lowest_bit,
    maximum,
    minimum,
    smallest,
    splat,
    store,
    store_vec3,
    subroutine,
    transform_direction,
    transform_point,
    widen,
)
from veduta.spatial.building import EMPTY, MAX_DEPTH, extremes
from veduta.spatial.bvh import Box, Tree, bounds_of, load_bounds, load_triangles
from veduta.spatial.placing import Frame, World
from veduta.spatial.rays import reciprocal

#: A point sees half of them.
DIRECTIONS = 192
# Triangles are enlarged by this share, so that rounding opens no crack between two.
_OVERLAP = 1e-5


class Bundle(Struct):
    """Some of the directions, by number."""

    count: int
    numbers: Annotated[Array[Byte], DIRECTIONS + WIDTH]


class _Level(Struct):
    """A node that is being visited."""

    node: int
    pending: int  # the bits of its children that are yet to be
    bundle: Bundle
    touched: Annotated[Array[UInt16], DIRECTIONS + WIDTH]  # by each of the bundle: the bits of children


class _Walk(Struct):
    """A fan in one tree's local space. Each ray ends at t = 1."""

    origin: Vec3
    around: Box  # the origins
    steps: Annotated[Array[Single], 3 * DIRECTIONS]  # [axis][direction]
    inverses: Annotated[Array[Single], 3 * DIRECTIONS]
    levels: Annotated[Array[_Level], MAX_DEPTH + 2]


class Fan(Struct):
    """The caller fills in the first five."""

    world: Reference[World]
    origin: Vector3[Doubles]
    steps: Array[Single]  # [axis][direction]: from a ray's origin to its end
    bundle: Bundle
    clear: Annotated[Array[UInt16], DIRECTIONS]  # the bits of the lanes whose rays have hit nothing
    top: _Walk
    inner: _Walk
    hits: Annotated[Array[Single], 12 * WIDTH]  # [u, v, t][slopes, then value][triangle]


@inlined
def trace_fan(fan: Fan) -> None:
    """Take the rays that hit anything out of `fan.clear`."""
    world = fan.world
    if world.instances == 1:
        _visit_instance(fan, world.top, 0, fan.bundle)
    else:
        _enter(fan.top, fan, world.placed[world.instances].frame)
        _walk(fan.top, fan, world.top, fan.bundle, _visit_instance)


@subroutine
def _visit_instance(fan: Fan, top: Tree, instance: int, bundle: Bundle) -> None:
    placed = fan.world.placed[instance]
    _enter(fan.inner, fan, placed.frame)
    _walk(fan.inner, fan, placed.tree, bundle, _visit_leaf)


@inlined
def _enter(walk: _Walk, fan: Fan, frame: Frame) -> None:
    matrix = frame.matrix
    walk.origin = splat(transform_point(matrix, fan.origin - widen(frame.anchor)))
    walk.around.low, walk.around.high = extremes(walk.origin, walk.origin, ~Mask(0))
    for first in range(0, DIRECTIONS, WIDTH):
        step = load_vec3(fan.steps, first, DIRECTIONS)
        step = transform_direction((splat(matrix[0]), splat(matrix[1]), splat(matrix[2])), step)
        inverse = Vec3(reciprocal(step.x), reciprocal(step.y), reciprocal(step.z))
        store_vec3(walk.steps, first, DIRECTIONS, step)
        store_vec3(walk.inverses, first, DIRECTIONS, inverse)


@inlined
def _walk(walk: _Walk, fan: Fan, tree: Tree, bundle: Bundle, visit: Callable[..., None]) -> None:
    """Depth first. `visit` gets each leaf that a ray reaches, and those rays' directions."""
    if tree.root < 0:
        visit(fan, tree, ~tree.root, bundle)
        return
    depth = 0
    _open_node(walk.levels[0], walk, tree, 0, bundle)
    while depth >= 0:
        level, below = walk.levels[depth], walk.levels[depth + 1]
        if not level.pending:
            depth -= 1
            continue
        node, lane = tree.nodes[level.node], lowest_bit(level.pending)
        level.pending &= level.pending - 1
        low = _strided(node.bounds, lane, 2 * WIDTH) - walk.origin
        high = _strided(node.bounds, WIDTH + lane, 2 * WIDTH) - walk.origin
        _select(below.bundle, level, lane)
        _keep_those_that_meet(below.bundle, walk, fan, low, high)
        if not below.bundle.count:
            continue
        if node.children[lane] < 0:
            visit(fan, tree, ~node.children[lane], below.bundle)
        else:
            _open_node(below, walk, tree, node.children[lane], below.bundle)
            depth += 1


@inlined
def _open_node(level: _Level, walk: _Walk, tree: Tree, node: int, bundle: Bundle) -> None:
    """Find which children the box around the origins touches, as it moves along each direction."""
    low, high = load_bounds(tree.nodes[node])
    low, high, pending = low - walk.around.high, high - walk.around.low, 0
    for i in range(bundle.count):
        number = level.bundle.numbers[i] = bundle.numbers[i]
        touched = level.touched[i] = bits(_meets(low, high, _strided(walk.inverses, number, DIRECTIONS)))
        pending |= touched
    level.node, level.bundle.count = node, bundle.count
    level.pending = pending & bits(load(tree.nodes[node].children, 0) != EMPTY)


@inlined
def _select(chosen: Bundle, level: _Level, lane: int) -> None:
    """The directions that touch one child."""
    count, total = 0, level.bundle.count
    for first in range(0, total, WIDTH):
        touches = (load(level.touched, first) & (1 << lane) != 0) & (first + lane_index() < total)
        store(chosen.numbers, count, compress(load(level.bundle.numbers, first), touches))
        count += count_bits(bits(touches))
    chosen.count = count


@inlined
def _keep_those_that_meet(bundle: Bundle, walk: _Walk, fan: Fan, low: Vec3, high: Vec3) -> None:
    """Try the rays themselves against a box. Where the points lie far apart, most pass beside it."""
    count = 0
    for i in range(bundle.count):
        number = bundle.numbers[count] = bundle.numbers[i]
        count += bits(_meets(low, high, _strided(walk.inverses, number, DIRECTIONS))) & fan.clear[number] != 0
    bundle.count = count


@inlined
def _meets(low: Vec3, high: Vec3, inverse: Vec3) -> Mask:
    """The slab test, for boxes as seen from the rays' origins."""
    one, other = low * inverse, high * inverse
    return maximum(largest(minimum(one, other)), 0.0) <= minimum(smallest(maximum(one, other)), 1.0)


@subroutine
def _visit_leaf(fan: Fan, tree: Tree, number: int, bundle: Bundle) -> None:
    """Möller and Trumbore's test. For one direction, a hit's u, v and t are affine in the ray's origin."""
    walk, hits = fan.inner, fan.hits
    a, b, c = load_triangles(tree.leaves[number])
    low, high = bounds_of(a, b, c)
    low, high = low - walk.around.high, high - walk.around.low
    normal = splat(cross(widen(b) - widen(a), widen(c) - widen(a)))  # a sliver's has few digits in float32
    middle, half = (
        splat(walk.around.low + walk.around.high) * 0.5,
        splat(walk.around.high - walk.around.low) * 0.5,
    )
    from_a, offset = middle - a, walk.origin - middle
    for i in range(bundle.count):
        direction = bundle.numbers[i]
        step, clear = _strided(walk.steps, direction, DIRECTIONS), fan.clear[direction]
        scale = 1 / dot(step, normal)
        by_u, by_v, by_t = cross(c - a, step) * scale, cross(step, b - a) * scale, normal * -scale
        u, v, t = dot(from_a, by_u), dot(from_a, by_v), dot(from_a, by_t)
        # First the box around the origins against all the triangles, then the rays against the few left.
        inside = minimum(u + dot(half, abs(by_u)), v + dot(half, abs(by_v)))
        inside = minimum(inside, 1 - u - v + dot(half, abs(by_u + by_v)))
        is_near = _meets(low, high, _strided(walk.inverses, direction, DIRECTIONS))
        pending = bits(is_near & (inside > -_OVERLAP) & (t + dot(half, abs(by_t)) > 0))
        _keep(hits, 0, by_u, u)
        _keep(hits, 1, by_v, v)
        _keep(hits, 2, by_t, t)
        while pending and clear:
            lane = lowest_bit(pending)
            pending &= pending - 1
            u, v, t = _at(hits, 0, lane, offset), _at(hits, 1, lane, offset), _at(hits, 2, lane, offset)
            clear &= ~bits((minimum(minimum(u, v), 1 - u - v) > -_OVERLAP) & (t > 0) & (t <= 1))
        fan.clear[direction] = clear


@inlined
def _keep(functions: Array[Single], which: int, slope: Vec3, value: Floats) -> None:
    store_vec3(functions, 4 * which * WIDTH, WIDTH, slope)
    store(functions, (4 * which + 3) * WIDTH, value)


@inlined
def _at(functions: Array[Single], which: int, lane: int, offset: Vec3) -> Floats:
    """One triangle's function, at all the origins."""
    first = 4 * which * WIDTH + lane
    return dot(_strided(functions, first, WIDTH), offset) + functions[first + 3 * WIDTH]


@inlined
def _strided(array: Array[Single], start: int, stride: int) -> Vec3:
    """One vector, in every lane."""
    return Vec3(Floats(array[start]), Floats(array[start + stride]), Floats(array[start + 2 * stride]))
