"""The surfaces of a tile, as a support for what may lie on them: points, lines and decals.

A line is wider than its centre, so at a slant a surface that it lies on passes through it and would hide
half of it. No constant bias cures that. Instead each sample remembers the plane of its triangle, and a
mark is judged where its centre is. One that lies on the plane takes the surface's own depth.
"""

from typing import Annotated, NamedTuple

from veduta.raster.aiming import straighten
from veduta.raster.drawing import Drawing, Sighting, owner
from veduta.raster.hits import (
    MAX_BLOCK_ROWS,
    MAX_BLOCKS,
    NOTHING,
    TILE_PIXELS,
    Tile,
    pixels_of,
    refresh_farthest,
)
from veduta.raster.lens import BLOCK_HEIGHT, BLOCK_WIDTH, MAX_PLANES, Lens
from veduta.raster.placing import Placement, stretch_of
from veduta.raster.visits import blocks_under
from veduta.scene.clusters import CLUSTER
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Mask,
    Single,
    Struct,
    Vec2,
    Vec4,
    bits,
    cross,
    cross2,
    direction_of,
    dot,
    evaluate,
    gather_coherent_rows,
    greatest,
    inlined,
    lane_index,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    subroutine,
    transform_direction,
    transform_point,
    where,
)

_SAMPLES = MAX_PLANES * TILE_PIXELS

# How far float32 may part coplanar things: in nearness, as a share of it, and on the screen, in pixels.
_ROUNDING, _DRIFT = 1e-5, 1 / 128
_CORNER_ROUNDING = 2.0**-24
# Enough to reach the next float, so that what lies on a surface beats it.
_LIFT = 2.0**-22
# Through a bent lens, even a plane's nearness curves. This allows for marks twice as many pixels in radius.
_BENT_TURN = 8


class Support(Struct):
    """Samples are in the order of a tile's. Rates are changes of nearness for each pixel."""

    is_present: bool  # if not, only `steepest` and `farthest` have been written
    wanted: Annotated[Array[Int32], MAX_BLOCK_ROWS]  # a bit for each block that `survey` is to visit
    nearness: Annotated[Array[Single], _SAMPLES]
    slope_x: Annotated[Array[Single], _SAMPLES]
    slope_y: Annotated[Array[Single], _SAMPLES]
    rounding: Annotated[Array[Single], _SAMPLES]  # the doubt in its nearness
    bend: Annotated[Array[Single], _SAMPLES]  # how fast a surface of small triangles may leave that plane
    # For each block: the most that a mark of unit radius can be raised, and the farthest sample.
    steepest: Annotated[Array[Single], MAX_BLOCKS]
    farthest: Annotated[Array[Single], MAX_BLOCKS]


class Footing(NamedTuple):
    """The support at WIDTH samples."""

    nearness: Floats
    slope: Vec2
    rounding: Floats
    bend: Floats


@inlined
def load_footing(support: Support, at: int) -> Footing:
    slope = Vec2(load(support.slope_x, at), load(support.slope_y, at))
    return Footing(load(support.nearness, at), slope, load(support.rounding, at), load(support.bend, at))


@inlined
def gather_footing(support: Support, at: Ints) -> Footing:
    slope = Vec2(support.slope_x[at], support.slope_y[at])
    return Footing(support.nearness[at], slope, support.rounding[at], support.bend[at])


@inlined
def rest_on(footing: Footing, nearness: Floats, offset: Vec2, radius: Floats | float) -> Floats:
    """The nearness that a mark gets at samples `offset` from its centre, or -∞ where it is hidden."""
    height = nearness - footing.nearness + dot(footing.slope, offset)  # of its centre, above the plane
    lies_on = abs(height) <= footing.rounding
    is_clear = (nearness > footing.nearness) | (height >= -footing.rounding - footing.bend * radius)
    return where(is_clear, where(lies_on, footing.nearness, maximum(nearness, footing.nearness)), -INFINITY)


@inlined
def may_show(support: Support, tile: Tile, sighting: Sighting) -> bool:
    """Whether any block under a cluster may hold a sample that is farther than it, once it is raised."""
    under, top, bottom = blocks_under(tile, sighting)
    for row in range(top, bottom + 1):  # noqa: SIM110 - kernels have no generators
        if bits(under & open_blocks(support, tile, row, sighting)):
            return True
    return False


@inlined
def open_blocks(support: Support, tile: Tile, row: int, sighting: Sighting) -> Mask:
    return open_to(support, tile, row, sighting.nearness, sighting.radius)


@inlined
def open_to(support: Support, tile: Tile, row: int, nearness: float, radius: float) -> Mask:
    """The blocks of a row in which a mark that comes no nearer than this may show, once it is raised."""
    farthest = maximum(tile.farthest[row], load(support.farthest, row * WIDTH))
    return farthest <= load(support.steepest, row * WIDTH) * (radius + 1) + nearness


@inlined
def want(support: Support, tile: Tile, everything: bool) -> None:
    for row in range(tile.block_rows):
        support.wanted[row] = -1 if everything else 0


@inlined
def want_along(support: Support, tile: Tile, start: Vec2, end: Vec2, radius: float) -> None:
    """Also want the blocks that one segment, given in pixels of the screen, may touch."""
    along, middle = end - start, (start + end) / 2 - tile.first
    reach_x, reach_y = radius + (BLOCK_WIDTH + 1) / 2, radius + (BLOCK_HEIGHT + 1) / 2
    x = Floats(lane_index() * BLOCK_WIDTH) + (BLOCK_WIDTH - 1) / 2 - middle.x
    in_columns = abs(x) <= abs(along.x) / 2 + reach_x
    aside = reach_x * abs(along.y) + reach_y * abs(along.x)
    for row in range(tile.block_rows):
        y = row * BLOCK_HEIGHT + (BLOCK_HEIGHT - 1) / 2 - middle.y
        near = in_columns & (abs(y) <= abs(along.y) / 2 + reach_y)
        support.wanted[row] |= bits(near & (abs(cross2(Vec2(x, y), along)) <= aside))


@subroutine
def survey(support: Support, tile: Tile, drawing: Drawing, is_present: bool) -> None:
    """Take what a tile holds so far as the support, in the blocks that are wanted."""
    support.is_present = is_present
    refresh_farthest(tile)
    for row in range(tile.block_rows):
        store(support.farthest, row * WIDTH, tile.farthest[row])
        store(support.steepest, row * WIDTH, Floats(0))
    for block in range(tile.block_rows * WIDTH if is_present else 0):
        if not support.wanted[block // WIDTH] >> block % WIDTH & 1:
            continue
        steepest, known, plane = Floats(0), Ints(NOTHING), splat(Vec4(0, 0, 0, 0))
        for at in range(block * tile.planes * WIDTH, (block + 1) * tile.planes * WIDTH, WIDTH):
            triangle, nearness = load(tile.triangle, at), load(tile.nearness, at)
            is_hit = triangle != NOTHING
            fresh = is_hit & (triangle != known)
            if bits(fresh):
                plane = find_planes(tile, drawing, block, triangle, fresh, plane)
                known = where(fresh, triangle, known)
            size = where(is_hit, abs(nearness), 0.0)
            slant, rounding, bend = doubts(drawing.lens, size, plane)
            store(support.nearness, at, nearness + (size + rounding) * _LIFT)
            store(support.slope_x, at, plane.x)
            store(support.slope_y, at, plane.y)
            store(support.rounding, at, rounding)
            store(support.bend, at, bend)
            steepest = maximum(slant + bend + 2 * rounding, steepest)
        support.steepest[block] = greatest(steepest)


@inlined
def doubts(lens: Lens, size: Floats, plane: Vec4) -> tuple[Floats, Floats, Floats]:
    """For nearness of this size on a plane: its steepest rate, and the `rounding` and `bend` of `Support`."""
    slant = abs(plane.x) + abs(plane.y)
    rate = slant + size * lens.grain.x + lens.grain.y
    pixels_per_unit = size / lens.grain.x if lens.grain.x else Floats(1 / lens.grain.y)
    return slant, size * _ROUNDING + rate * (_DRIFT + plane.w * pixels_per_unit), rate * plane.z


@inlined
def find_planes(
    tile: Tile, drawing: Drawing, block: int, triangle: Ints, pending: Mask, planes: Vec4
) -> Vec4:
    """Replace some lanes of `planes` with those of the triangles in a block."""
    while bits(pending):
        index = owner(drawing, triangle[lowest_bit(bits(pending))])
        instance = drawing.instances[index]
        within = triangle - instance.first_cluster * CLUSTER
        belongs = pending & (within >= 0) & (within < instance.mesh.faces)
        within = where(belongs, within, greatest(where(belongs, within, 0)))
        planes = where(belongs, _plane(tile, drawing.lens, block, drawing.placements[index], within), planes)
        pending &= ~belongs
    return planes


@inlined
def _plane(tile: Tile, lens: Lens, block: int, placement: Placement, triangle: Ints) -> Vec4:
    """The slope of nearness in x and y; the angle by which the surface may turn within a pixel; and how far,
    in the world, rounding its corners may have moved it.
    """
    corner, to_b, to_c = gather_coherent_rows(placement.placed.mesh.rows, triangle * 6, 3)
    across = dot(abs(direction_of(cross(to_b, to_c))), abs(corner) + abs(to_b) + abs(to_c))
    corner -= placement.placed.pivot
    # Nearness × w is a linear function of (x w, y w, w), known at one corner and along two edges.
    a = transform_point(placement.screen_from_local, corner)
    ab = transform_direction(placement.screen_from_local, to_b)
    ac = transform_direction(placement.screen_from_local, to_c)
    column, row = pixels_of(block)
    _, a, ab, ac = straighten(tile, lens, column, row, a, ab, ac)
    normal = cross(ab, ac)
    volume = dot(a, normal)
    slope = (
        normal.xy * evaluate(placement.nearness, corner)
        + cross(ac, a).xy * dot(placement.nearness.xyz, to_b)
        + cross(a, ab).xy * dot(placement.nearness.xyz, to_c)
    ) / volume
    # Beside a large triangle, a mark's centre is over the same one or its neighbour. Beside small ones it
    # may be several away, round the curve of the surface.
    turn = minimum(sqrt(abs(a.z * a.z * a.z / volume)), 0.5)
    if lens.is_bent:
        turn += _BENT_TURN * lens.grain.x
    return where(
        abs(slope.x) + abs(slope.y) < 1e30,
        Vec4(slope.x, slope.y, turn, across * (stretch_of(placement) * _CORNER_ROUNDING)),
        0.0,
    )
