"""One ray on its way through one tree, and what it has hit."""

from typing import Annotated, Any

from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Byte,
    Exact2,
    Exact3,
    Floats,
    Int32,
    Ints,
    Mask,
    Reference,
    Single,
    Struct,
    Uniform2,
    Uniform4,
    Vec2,
    Vec3,
    after,
    atomic_add,
    bits,
    extend,
    fma,
    inlined,
    lane_index,
    load,
    local,
    lowest_bit,
    maximum,
    minimum,
    prefetch,
    splat,
    store,
    store_strided,
    subroutine,
    where,
)
from veduta.spatial.bvh import Leaf, Node, Tree
from veduta.spatial.placing import World
from veduta.spatial.rays import LocalRays, Source, local_limit, reciprocal, turned
from veduta.spatial.triangles import Crossing, claims, cross_triangles, may_hit, shear, sides

FIRST_HIT, ANY_HIT, ALL_HITS = range(3)
NOTHING = 0x7FFFFFFF  # no instance; it loses every tie
INSIDE, CLAIMED_EDGE, UNCLAIMED_EDGE = range(3)


class Found(Struct):
    distance: Single  # before any hit, the furthest that one may be
    instance: Int32
    face: Int32
    weights: Uniform2


class Listed(Struct):
    """One of all the hits."""

    found: Found
    ray: Int32
    place: Int32  # INSIDE its triangle, or on an edge


class Verdicts(Struct):
    """What `judge` found in each lane."""

    distances: Annotated[Array[Single], WIDTH]
    weights: Annotated[Array[Single], 2 * WIDTH]
    places: Annotated[Array[Int32], WIDTH]  # only for ALL_HITS


class Alternative(Struct):
    """Another index over a mesh than its BVH."""

    stage: int  # the address of a kernel (cast, flight, walker, cells), which calls `visit_leaf`
    cells: int  # the address of the struct that it takes


class Results(Struct):
    """The arrays of `Hits`."""

    distance: Array[Single]
    node_id: Array[Int32]
    face_id: Array[Int32]
    weights: tuple[Array[Single], Array[Single]]


class Cast(Struct):
    """One call's rays, and where its results go."""

    world: Reference[World]
    alternatives: Array[Alternative]  # for each mesh, or empty
    source: Source
    count: int
    columns: int  # if the rays are rows of a picture, its width; otherwise 0
    mode: int
    prefers_fronts: bool  # see `behind_fronts`

    results: Results
    occluded: Array[Byte]
    listed: Array[Listed]
    listed_count: Annotated[Array[int], 1]  # it may pass the room there is, and then the cast is repeated


class Flight(Struct):
    """A ray in the world."""

    origin: Exact3
    direction: Exact3
    start: float
    found: Found
    index: Int32


class Walker(Struct):
    """A ray in a tree's space: see `LocalRays`. Its numbers are packed in fours, to be set from lanes."""

    inverse: Uniform4  # 1 / direction; and the start
    entry: (
        Uniform4  # what to add to plane × inverse, for the t at which it enters a padded slab; and the scale
    )
    exit: Uniform4  # likewise for leaving one; and the sheared slope's x
    origin: Uniform4  # turned; and the slope's y
    rows: Int32  # as bytes: the rows of `Node.bounds` that it enters by; and the longest axis
    limit: Single  # a t beyond which nothing matters
    floor: Int32  # of its place in `Stacks`
    top: Int32
    child: Int32
    instance: Int32
    tree: Reference[Tree]
    nodes: Array[Node]
    leaves: Array[Leaf]


@inlined
def aim(walkers: Walker, rays: LocalRays, distance: Floats) -> None:
    """Set up one walker for each lane."""
    direction, slope = rays.direction, turned(rays.direction, rays.axis)
    inverse = Vec3(reciprocal(direction.x), reciprocal(direction.y), reciprocal(direction.z))
    base, margin = -rays.origin * inverse, abs(inverse) * rays.padding
    walkers.inverse = extend(inverse, rays.start)
    walkers.entry = extend(base - margin, rays.scale * slope.z)
    walkers.exit = extend(base + margin, slope.x * slope.z)
    walkers.origin = extend(turned(rays.origin, rays.axis), slope.y * slope.z)
    rows = (
        where(inverse.x < 0, 1, 0)
        | where(inverse.y < 0, 3 << 8, 2 << 8)
        | where(inverse.z < 0, 5 << 16, 4 << 16)
    )
    walkers.rows = rows | rays.axis << 24  # type: ignore[assignment]
    walkers.limit = local_limit(distance, rays.start, rays.scale)


@inlined
def aim_like(walker: Walker, other: Walker, factor: float, distance: float) -> None:
    """Set up a walker as `aim` would for the other's rays, `rescaled`."""
    walker.inverse, walker.rows = other.inverse, other.rows
    walker.entry = extend(other.entry.xyz * factor, other.entry.w / factor)
    walker.exit = extend(other.exit.xyz * factor, other.exit.w)
    walker.origin = extend(other.origin.xyz * factor, other.origin.w)
    tighten(walker, distance)


@inlined
def tighten(walker: Walker, distance: float) -> None:
    walker.limit = local_limit(distance, walker.inverse.w, abs(walker.entry.w))


@inlined
def local_ray(walker: Walker) -> tuple[Exact3, Exact3]:
    """The origin and the direction."""
    axis, origin = walker.rows >> 24, walker.origin.xyz
    sign = -1.0 if walker.entry.w < 0 else 1.0
    slope = Exact3(walker.exit.w, walker.origin.w, 1) * sign
    x, y, z = (2 - axis) % 3, (3 - axis) % 3, (4 - axis) % 3
    return Exact3(origin[x], origin[y], origin[z]), Exact3(slope[x], slope[y], slope[z])


@inlined
def test_boxes(walker: Walker, node: Node) -> tuple[Floats, Mask]:
    """Where the ray enters each child, and which it meets."""
    near, far = Floats(0), Floats(walker.limit)
    for axis in range(3):
        row = walker.rows >> 8 * axis & 255
        near = maximum(near, load(node.bounds, row * WIDTH) * walker.inverse[axis] + walker.entry[axis])
        far = minimum(far, load(node.bounds, (row ^ 1) * WIDTH) * walker.inverse[axis] + walker.exit[axis])
    return near, near <= far


@inlined
def turned_rows(leaf: Leaf, axis: int) -> tuple[Array[Single], Array[Single], Array[Single]]:
    """The leaf's coordinates, as [corner][triangle], in the order of `turned`."""
    x, y = 0b001001 >> 2 * axis & 3, 0b010010 >> 2 * axis & 3
    return (
        after(leaf.corners, 3 * WIDTH * x),
        after(leaf.corners, 3 * WIDTH * y),
        after(leaf.corners, 3 * WIDTH * axis),
    )


@inlined
def _sheared(walker: Walker, leaf: Leaf) -> tuple[Vec3, Vec3, Vec3]:
    x, y, z = turned_rows(leaf, walker.rows >> 24)
    origin, slope = splat(walker.origin.xyz), splat(Vec2(walker.exit.w, walker.origin.w))
    a = shear(Vec3(load(x, 0), load(y, 0), load(z, 0)), origin, slope)
    b = shear(Vec3(load(x, WIDTH), load(y, WIDTH), load(z, WIDTH)), origin, slope)
    return a, b, shear(Vec3(load(x, 2 * WIDTH), load(y, 2 * WIDTH), load(z, 2 * WIDTH)), origin, slope)


@inlined
def may_hit_leaf(walker: Walker, leaf: Leaf) -> int:
    """A bit for each triangle that passes the first test."""
    a, b, c = _sheared(walker, leaf)
    return bits(may_hit(sides(a, b, c)))


@inlined
def distance_to(
    crossing: Crossing, start: Floats | float, signed_scale: Floats | float
) -> tuple[Floats, Mask]:
    """How far each hit is in the world, and which lie ahead."""
    return fma(crossing.along, signed_scale, start), crossing.is_hit & (crossing.along * signed_scale >= 0)


@inlined
def is_front(crossing: Crossing, signed_scale: Floats | float) -> Mask:
    return where(Floats(signed_scale) < 0, -crossing.area, crossing.area) < 0


@inlined
def behind_fronts(distance: Floats, is_back: Mask) -> Floats:
    """Where one-sided faces lie back to back, the one that faces the ray wins, in spite of rounding."""
    return where(is_back, distance * (1 + 2.0**-17), distance)


@inlined
def visit_leaf(cast: Cast, flight: Flight, walker: Walker, leaf: Leaf) -> None:
    """Record the ray's hits in a leaf."""
    verdicts, faces, furthest = local(Verdicts), load(leaf.faces, 0), flight.found.distance
    start, scale = walker.inverse.w, walker.entry.w
    pending = bits(
        judge(cast, verdicts, _sheared(walker, leaf), start, scale, walker.instance, faces, furthest)
    )
    while pending:
        lane, pending = lowest_bit(pending), pending & (pending - 1)
        record(cast, flight, walker, verdicts, lane, walker.instance, leaf.faces[lane])


@inlined
def judge(
    cast: Cast,
    verdicts: Verdicts,
    sheared: tuple[Vec3, Vec3, Vec3],
    start: Floats | float,
    signed_scale: Floats | float,
    instance: Ints | int,
    face: Ints,
    furthest: Floats | float,
) -> Mask:
    """Which lanes have a hit that counts."""
    a, b, c = sheared
    crossing = cross_triangles(a, b, c)
    distance, is_hit = distance_to(crossing, start, signed_scale)
    if cast.source.has_camera or cast.prefers_fronts:
        is_back = (face < cast.world.placed[instance].one_sided_faces) & ~is_front(crossing, signed_scale)
        is_hit, distance = is_hit & ~(is_back & cast.source.has_camera), behind_fronts(distance, is_back)
    store(verdicts.distances, 0, distance)
    store(verdicts.weights, 0, crossing.weights.x)
    store(verdicts.weights, WIDTH, crossing.weights.y)
    if cast.mode == ALL_HITS:
        _find_places(verdicts, a, b, c)
    return is_hit & (distance <= furthest)


@subroutine
def _find_places(verdicts: Verdicts, a: Vec3, b: Vec3, c: Vec3) -> None:
    is_on_edge, is_claimed = claims(a, b, c)
    store(verdicts.places, 0, where(is_on_edge, where(is_claimed, CLAIMED_EDGE, UNCLAIMED_EDGE), INSIDE))


@inlined
def record(
    cast: Cast, flight: Flight, walker: Walker, verdicts: Verdicts, lane: int, instance: int, face: int
) -> None:
    """Keep one lane's hit, and lower the ray's limit. Of equally near hits, the lowest number wins."""
    found, distance = flight.found, verdicts.distances[lane]
    if cast.mode == ANY_HIT:
        found.instance, found.distance, walker.limit = instance, -INFINITY, -1.0
    elif cast.mode == ALL_HITS:
        at = atomic_add(cast.listed_count, 0, 1)
        if at < len(cast.listed):
            listed = cast.listed[at]
            _set_found(listed.found, verdicts, lane, instance, face)
            listed.ray, listed.place = flight.index, verdicts.places[lane]
    elif distance < found.distance or (distance == found.distance and precedes(instance, face, found)):
        _set_found(found, verdicts, lane, instance, face)
        tighten(walker, distance)


@inlined
def precedes(instance: int, face: int, found: Found) -> bool:
    """Before any hit, `found.face` holds anything."""
    return instance < found.instance or (instance == found.instance and face < found.face)


@inlined
def _set_found(found: Found, verdicts: Verdicts, lane: int, instance: int, face: int) -> None:
    found.distance, found.instance, found.face = verdicts.distances[lane], instance, face
    found.weights = Exact2(verdicts.weights[lane], verdicts.weights[WIDTH + lane])


@inlined
def write_results(
    cast: Cast, index: Ints, distance: Floats, instance: Ints, face: Ints, weights: Vec2
) -> None:
    is_hit = instance != NOTHING
    if cast.mode == ANY_HIT:
        write_occluded(cast, index, instance)
    elif cast.mode == FIRST_HIT:
        placed, node_id = cast.world.placed, Ints(-1)
        if bits(is_hit):
            node_id = (
                Ints(placed[0].node_id)
                if cast.world.instances == 1
                else placed[where(is_hit, instance, 0)].node_id
            )
        _write(cast.results.distance, index, where(is_hit, distance + 0.0, INFINITY))
        _write(cast.results.node_id, index, where(is_hit, node_id, -1))
        _write(cast.results.face_id, index, where(is_hit, face, -1))
        if bits(is_hit):
            _write(cast.results.weights[0], index, weights.x)
            _write(cast.results.weights[1], index, weights.y)


@inlined
def write_occluded(cast: Cast, index: Ints, instance: Ints) -> None:
    _write(cast.occluded, index, where(instance != NOTHING, 1, 0))


@inlined
def _write(array: Array[Any], index: Ints, values: Floats | Ints) -> None:
    """Rays mostly come in runs of four: a list's follow each other, and a picture's are a row apart."""
    first, stride = index[0], index[4 % WIDTH] - index[0]
    if bits(index != first + (lane_index() >> 2) * stride + (lane_index() & 3)):
        array[index] = values
        return
    store_strided(array, first, stride, values)
    for run in range(WIDTH // 4):
        prefetch(array, first + run * stride + 32)
