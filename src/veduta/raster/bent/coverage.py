"""From triangles in view space to samples.

A triangle covers the directions that lie within the three planes through the eye and its edges. Float32
decides that for nearly all samples. The few that lie too close to an edge are settled in float64, by a test
that neighbours round alike, so triangles that share an edge or a corner cover each sample once.
"""

from typing import Annotated, Any

from veduta.raster.aiming import number_of
from veduta.raster.bent.cones import BlockList, Cones, beam_at, cone_of, cones_around, list_blocks, overlap
from veduta.raster.clipping import LEAST_W
from veduta.raster.coverage import Writer
from veduta.raster.drawing import Aim, Drawing, Sighting
from veduta.raster.edges import edge_function
from veduta.raster.hits import MAX_BLOCKS, Tile
from veduta.raster.lens import MAX_PLANES, Lens
from veduta.raster.placing import Placement
from veduta.scene.clusters import CLUSTER, load_corners
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Doubles,
    Floats,
    Int32,
    Ints,
    Mask,
    Single,
    Struct,
    Vec3,
    Vector3,
    bits,
    clamp,
    compress,
    count_bits,
    cross,
    direction_of,
    dot,
    in_lane,
    inlined,
    lane_index,
    largest,
    load,
    load_vec3,
    local,
    lowest_bit,
    maximum,
    normalize,
    smallest,
    splat,
    sqrt,
    store,
    store_vec3,
    subroutine,
    transform_point,
    where,
    widen,
)
from veduta.simd.lanes import Vector2

# The most that float32 can be wrong by, in the product of a unit normal and a unit direction.
_DOUBT = 4e-7
# A plane that passes nearer to the eye than this share of its corner's distance is seen edge on.
_EDGE_ON = 1e-12
# In a cluster with a smaller radius than this many pixels, most triangles fall between the samples.
_TINY_CLUSTER = 2.5

_Points = Vector3[Doubles]


class _Setup(Struct):
    """WIDTH triangles. Each array of numbers is [...][triangle]."""

    corners: Annotated[Array[_Points], 3]
    turn: Ints  # ±1: the sign of their determinant
    edges: Annotated[Array[Single], 9 * WIDTH]  # the unit normals of the edges' planes, pointing in
    plane: Annotated[Array[Single], 3 * WIDTH]  # its product with a sample's direction is the nearness
    limits: Annotated[Array[Single], 2 * WIDTH]  # on the least and the greatest nearness
    # Blocks to be filled, each as block × WIDTH + the triangle's lane.
    visits: Annotated[Array[Int32], (MAX_BLOCKS + 1) * WIDTH]


class Progress(Struct):
    """What has been drawn into a tile."""

    triangles: int
    blocks: int


@inlined
def in_view_space(placement: Placement, point: Vec3) -> _Points:
    """Times the placement's scale. A vertex gets the same bits wherever this is called."""
    offset = widen(point) - widen(splat(placement.placed.pivot))
    return transform_point(placement.view_from_local, offset) * placement.scale


@inlined
def is_uncut(lens: Lens, nearness: Floats) -> Mask:
    return (nearness * lens.near <= 1) & (nearness * lens.far >= 1)


@subroutine
def draw_triangles(
    drawing: Drawing, tile: Tile, progress: Progress, cluster: int, write: Writer, target: Any
) -> None:
    """Draw a cluster, by calling `write` on `target`. Blocks that `tile` hides are skipped."""
    found, setup, lens = local(BlockList), local(_Setup), drawing.lens
    list_blocks(found, tile, drawing, cluster, 0.0, _is_farther, 0)
    if not found.count:
        return
    index, aim = drawing.sightings[cluster].instance, drawing.aims[tile.worker]
    instance, placement = drawing.instances[index], drawing.placements[index]
    front_sign, base = (
        0.0 if instance.double_sided else placement.front_sign,
        instance.first_cluster * CLUSTER,
    )
    start = cluster * CLUSTER - base
    progress.blocks += found.count
    for first in range(start, min(start + CLUSTER, instance.mesh.faces), WIDTH):
        corners = load_corners(instance.mesh, first)
        a, b = in_view_space(placement, corners[0]), in_view_space(placement, corners[1])
        c = in_view_space(placement, corners[2])
        normal = cross(b - a, c - a)
        volume = dot(normal, a)
        valid = (first + lane_index() < instance.mesh.faces) & (volume * front_sign >= 0)
        valid &= volume * volume > dot(normal, normal) * dot(a, a) * (_EDGE_ON * _EDGE_ON)
        if not bits(valid):
            continue
        _set_up_edges(setup, a, b, c, volume)
        cones = _set_up_depth(setup, lens, placement.scale, splat(normal * (1 / volume)), a, b, c)
        visits = _list_visits(setup, tile, drawing, cluster, cones, valid, found)
        progress.triangles += count_bits(bits(valid))
        if lens.planes == 1:  # constants, so that the loops over planes unroll
            _fill(setup, visits, aim, lens, 1, base + first, write, target)
        elif lens.planes == MAX_PLANES:
            _fill(setup, visits, aim, lens, MAX_PLANES, base + first, write, target)
        else:
            _fill(setup, visits, aim, lens, MAX_PLANES - 1, base + first, write, target)


@inlined
def _is_farther(_: int, tile: Tile, row: int, sighting: Sighting) -> Mask:
    return tile.farthest[row] < sighting.nearness


@inlined
def _set_up_edges(setup: _Setup, a: _Points, b: _Points, c: _Points, volume: Doubles) -> None:
    setup.corners[0], setup.corners[1], setup.corners[2] = a, b, c
    setup.turn = turn = where(volume < 0, -1, 1)
    store_vec3(setup.edges, 0, WIDTH, direction_of(splat(cross(a, b - a))) * Floats(turn))
    store_vec3(setup.edges, 3 * WIDTH, WIDTH, direction_of(splat(cross(b, c - b))) * Floats(turn))
    store_vec3(setup.edges, 6 * WIDTH, WIDTH, direction_of(splat(cross(c, a - c))) * Floats(turn))


@inlined
def _set_up_depth(
    setup: _Setup, lens: Lens, scale: float, plane: Vec3, first: _Points, second: _Points, third: _Points
) -> Cones:
    """Returns the triangles' cones, which their limits may need."""
    a, b, c = splat(first), splat(second), splat(third)
    cones = cones_around(normalize(a), normalize(b), normalize(c))
    nearest, farthest = -largest(Vec3(a.z, b.z, c.z)), -smallest(Vec3(a.z, b.z, c.z))
    if lens.rays.is_radial:
        nearest = smallest(Vec3(dot(a, cones.axis), dot(b, cones.axis), dot(c, cones.axis)))
        farthest = sqrt(largest(Vec3(dot(a, a), dot(b, b), dot(c, c))))
    store_vec3(setup.plane, 0, WIDTH, plane * scale)
    store(setup.limits, 0, scale / maximum(farthest, LEAST_W))
    store(setup.limits, WIDTH, scale / maximum(nearest, LEAST_W))
    return cones


@inlined
def _list_visits(
    setup: _Setup, tile: Tile, drawing: Drawing, cluster: int, cones: Cones, valid: Mask, found: BlockList
) -> int:
    """List the blocks that each triangle may touch and is not hidden in, with a triangle in each lane."""
    a, b = load_vec3(setup.edges, 0, WIDTH), load_vec3(setup.edges, 3 * WIDTH, WIDTH)
    c, nearest = load_vec3(setup.edges, 6 * WIDTH, WIDTH), load(setup.limits, WIDTH)
    lens, aim, around = drawing.lens, drawing.aims[tile.worker], cone_of(drawing, cluster)
    count, first = 0, number_of(tile, lens) * MAX_BLOCKS
    for i in range(found.count):
        block = found.blocks[i]
        beam, pitch = beam_at(lens.rays.block_cones, first + block)
        inmost = smallest(Vec3(dot(a, beam.axis), dot(b, beam.axis), dot(c, beam.axis)))
        touched = valid & (inmost >= -beam.radius) & overlap(cones, beam)
        touched &= nearest > tile.farthest[block // WIDTH][block % WIDTH]
        if around.radius[0] < _TINY_CLUSTER * pitch[0] and bits(touched):
            touched &= _may_hold_sample(a, b, c, around, aim, block, lens.planes)
        store(setup.visits, count, compress(block * WIDTH + lane_index(), touched))
        count += count_bits(bits(touched))
    return count


@inlined
def _may_hold_sample(a: Vec3, b: Vec3, c: Vec3, around: Cones, aim: Aim, block: int, planes: int) -> Mask:
    """Try the triangles with these edges on each sample that lies in the cone `around` them all."""
    inmost = Floats(-1)
    for at in range(block * planes, (block + 1) * planes):
        pending = bits(overlap(around, Cones(normalize(aim.directions[at]), Floats(0))))
        while pending:
            direction = splat(in_lane(aim.directions[at], lowest_bit(pending)))
            inmost = maximum(smallest(Vec3(dot(a, direction), dot(b, direction), dot(c, direction))), inmost)
            pending &= pending - 1
    return inmost >= -_DOUBT * aim.longest * 2


@inlined
def one_of(vectors: Array[Single], at: int) -> Vec3:
    return Vec3(Floats(vectors[at]), Floats(vectors[at + WIDTH]), Floats(vectors[at + 2 * WIDTH]))


@inlined
def _fill(
    setup: _Setup, visits: int, aim: Aim, lens: Lens, planes: int, first: int, write: Writer, target: Any
) -> None:
    """Draw the listed blocks of the triangles that are numbered from `first` on."""
    doubt, is_cut = Floats(_DOUBT * aim.longest), lens.near > 0 or lens.far < INFINITY
    for i in range(visits):
        block, lane = setup.visits[i] // WIDTH, setup.visits[i] % WIDTH
        a, b = one_of(setup.edges, lane), one_of(setup.edges, 3 * WIDTH + lane)
        c, surface = one_of(setup.edges, 6 * WIDTH + lane), one_of(setup.plane, lane)
        low, high = setup.limits[lane], setup.limits[WIDTH + lane]
        for plane in range(planes):
            direction = aim.directions[block * planes + plane]
            inmost = smallest(Vec3(dot(a, direction), dot(b, direction), dot(c, direction)))
            inside, is_close = inmost > doubt, abs(inmost) <= doubt
            if bits(is_close):
                inside |= is_close & _settle(setup, lane, direction)
            # Seen nearly edge on, a plane's nearness is mostly rounding.
            nearness = clamp(dot(surface, direction), low, high)
            if is_cut:
                inside &= is_uncut(lens, nearness)
            write(target, (block * planes + plane) * WIDTH, inside, nearness, first + lane)


@subroutine
def _settle(setup: _Setup, lane: int, direction: Vec3) -> Mask:
    """Whether one triangle covers samples. Its corners are seen along each ray, which becomes the origin."""
    x, y, z = direction.x, direction.y, direction.z
    across = widen(where(abs(x) > abs(y), Vec3(-z, 0, x), Vec3(0, z, -y)))
    down, turn = cross(widen(direction), across), setup.turn[lane]
    a = _seen_along(setup.corners[0], lane, across, down)
    b = _seen_along(setup.corners[1], lane, across, down)
    c = _seen_along(setup.corners[2], lane, across, down)
    return (
        (edge_function(a, b)[1] == turn) & (edge_function(b, c)[1] == turn) & (edge_function(c, a)[1] == turn)
    )


@inlined
def _seen_along(corners: _Points, lane: int, across: _Points, down: _Points) -> Vector2[Doubles]:
    corner = widen(in_lane(corners, lane))
    return Vector2(dot(corner, across), dot(corner, down))
