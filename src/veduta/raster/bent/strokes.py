"""From points and segments in view space to samples.

Each pixel measures its distance from a mark on the screen of its own pinhole. So a line keeps its width in
pixels however it curves, and crosses the seam or a pole of a panorama like any other place.
"""

from typing import Annotated, Any

from veduta.raster.aiming import block_rays, number_of, seen_by
from veduta.raster.bent.cones import (
    EVERYWHERE,
    BlockList,
    Cones,
    beam_at,
    cones_around,
    list_blocks,
    overlap,
    widened,
)
from veduta.raster.bent.coverage import in_view_space, one_of
from veduta.raster.bent.culling import LEAST_REACH, SQUARE_REACH, reach_of
from veduta.raster.clipping import LEAST_W
from veduta.raster.coverage import Writer
from veduta.raster.drawing import Drawing
from veduta.raster.hits import MAX_BLOCKS, Tile
from veduta.raster.lens import Lens
from veduta.raster.marks import progress_along
from veduta.raster.placing import Placement, stretch_of
from veduta.raster.raymap import Rays, pinholes_of
from veduta.raster.strokes import NUDGE_X, NUDGE_Y, in_point
from veduta.raster.support import Support, load_footing, open_blocks, rest_on
from veduta.scene.clusters import CLUSTER
from veduta.scene.marks import LEAST_RADIUS, load_points, load_segments
from veduta.scene.packing import POINTS
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Floats,
    Mask,
    Single,
    Struct,
    Vec2,
    Vec3,
    bits,
    cross,
    direction_of,
    dot,
    inlined,
    lane_index,
    load,
    local,
    lowest_bit,
    maximum,
    minimum,
    normalize,
    rsqrt,
    saturate,
    splat,
    sqrt,
    store,
    store_vec3,
    subroutine,
    where,
)

# A segment that spans a smaller angle than this is seen end on.
_END_ON = 1e-9


class _Strokes(Struct):
    """WIDTH marks, in view space times `scale`. Each array is [...][mark]."""

    first: int  # the number of the first
    scale: Single
    is_sized: bool  # whether radii are tangents, and not pixels
    is_square: bool
    start: Annotated[Array[Single], 3 * WIDTH]  # the place nearest to the eye, where rounding matters most
    along: Annotated[Array[Single], 3 * WIDTH]
    ends: Annotated[Array[Single], 2 * WIDTH]  # as multiples of `along`
    radius: Annotated[Array[Single], WIDTH]


@subroutine
def draw_marks(
    tile: Tile, drawing: Drawing, support: Support, cluster: int, write: Writer, target: Any
) -> bool:
    """Draw a cluster, by calling `write` on `target`. Returns whether any of it may show."""
    index, found, strokes = drawing.sightings[cluster].instance, local(BlockList), local(_Strokes)
    lens, instance, placement = drawing.lens, drawing.instances[index], drawing.placements[index]
    pixels = reach_of(placement)[1]
    blocks = list_blocks(found, tile, drawing, cluster, pixels, open_blocks, support)
    base = instance.first_cluster * CLUSTER
    start = cluster * CLUSTER - base
    strokes.scale, strokes.is_sized = placement.scale, instance.mesh.has_local_radii
    strokes.is_square = instance.mesh.is_square
    for first in range(start, min(start + CLUSTER, instance.mesh.faces) if blocks else start, WIDTH):
        strokes.first, valid = base + first, first + lane_index() < instance.mesh.faces
        if instance.kind == POINTS:
            cones, has_size = _set_up_points(strokes, lens, placement, first)
            flat = splat(Vec3(0, 0, 0))
            _draw(
                strokes,
                tile,
                lens,
                support,
                cones,
                flat,
                valid & has_size,
                found,
                blocks,
                True,
                write,
                target,
            )
        else:
            cones, flat = _set_up_segments(strokes, placement, first)
            _draw(strokes, tile, lens, support, cones, flat, valid, found, blocks, False, write, target)
    return blocks > 0


@inlined
def _depth_of(lens: Lens, point: Vec3) -> Floats:
    return sqrt(dot(point, point)) if lens.rays.is_radial else -point.z


@inlined
def _set_up_points(strokes: _Strokes, lens: Lens, placement: Placement, first: int) -> tuple[Cones, Mask]:
    local_centre, radius = load_points(placement.placed.mesh, first)
    centre, reach, has_size = splat(in_view_space(placement, local_centre)), Floats(0), radius > 0
    if strokes.is_sized:
        radius *= stretch_of(placement) * placement.scale / maximum(_depth_of(lens, centre), LEAST_W)
        reach = minimum(radius * (SQUARE_REACH if strokes.is_square else 1.0), EVERYWHERE)
    store_vec3(strokes.start, 0, WIDTH, centre)
    store(strokes.radius, 0, radius if strokes.is_sized else maximum(radius, LEAST_RADIUS))
    return Cones(normalize(centre), reach), has_size


@inlined
def _set_up_segments(strokes: _Strokes, placement: Placement, first: int) -> tuple[Cones, Vec3]:
    """Returns their cones, and the normals of the planes through them and the eye."""
    ends = load_segments(placement.placed.mesh, first)
    a, b = in_view_space(placement, ends[0]), in_view_space(placement, ends[1])
    along = b - a
    normal, nearest = cross(a, along), saturate(-dot(a, along) / dot(along, along))
    is_end_on = dot(normal, normal) <= dot(a, a) * dot(b, b) * (_END_ON * _END_ON)
    store_vec3(strokes.start, 0, WIDTH, splat(a + along * nearest))
    store_vec3(strokes.along, 0, WIDTH, where(is_end_on, 0.0, splat(along)))
    store(strokes.ends, 0, Floats(-nearest))
    store(strokes.ends, WIDTH, Floats(1 - nearest))
    store(strokes.radius, 0, Floats(placement.placed.mesh.radius))
    p, q = normalize(splat(a)), normalize(splat(b))
    return cones_around(p, q, normalize(p + q)), where(is_end_on, 0.0, direction_of(splat(normal)))


@inlined
def _draw(
    strokes: _Strokes,
    tile: Tile,
    lens: Lens,
    support: Support,
    cones: Cones,
    normals: Vec3,
    valid: Mask,
    found: BlockList,
    blocks: int,
    is_point: bool,
    write: Writer,
    target: Any,
) -> None:
    number = number_of(tile, lens)
    pixels = Floats(0) if strokes.is_sized else load(strokes.radius, 0)
    pixels = maximum(pixels * (SQUARE_REACH if strokes.is_square else 1.0), LEAST_REACH)
    valid &= _touch(cones, normals, widened(beam_at(lens.rays.tile_cones, number), pixels))
    for i in range(blocks if bits(valid) else 0):
        block = found.blocks[i]
        beam = widened(beam_at(lens.rays.block_cones, number * MAX_BLOCKS + block), pixels)
        pending = bits(valid & _touch(cones, normals, beam))
        if pending:
            rays = block_rays(lens.rays, number, block)
            pinholes = pinholes_of(rays)
            while pending:
                _fill(
                    strokes,
                    lowest_bit(pending),
                    block,
                    rays,
                    pinholes,
                    lens,
                    support,
                    is_point,
                    write,
                    target,
                )
                pending &= pending - 1


@inlined
def _touch(cones: Cones, normals: Vec3, beam: Cones) -> Mask:
    return overlap(cones, beam) & (abs(dot(normals, beam.axis)) <= beam.radius)


@inlined
def _in_sized_point(rays: Rays, offset: Vec2, size: Floats, is_square: bool) -> Mask:
    """A point with a size in the world is distorted as any other thing of that size would be."""
    x, y = rays.by_x * offset.x, rays.by_y * offset.y
    aside = maximum(dot(x, x), dot(y, y)) if is_square else dot(x + y, x + y)
    return (aside < size * size) | in_point(offset, Floats(0), False)


@inlined
def _fill(
    strokes: _Strokes,
    lane: int,
    block: int,
    rays: Rays,
    pinholes: tuple[Vec3, Vec3, Vec3],
    lens: Lens,
    support: Support,
    is_point: bool,
    write: Writer,
    target: Any,
) -> None:
    start, along = one_of(strokes.start, lane), one_of(strokes.along, lane)
    a, ab, size = seen_by(pinholes, start), seen_by(pinholes, along), Floats(strokes.radius[lane])
    radius = size * rsqrt(dot(rays.by_y, rays.by_y)) if is_point and strokes.is_sized else size
    first, last = Floats(strokes.ends[lane]), Floats(strokes.ends[WIDTH + lane])
    for plane in range(lens.planes):
        sample, place, seen = splat(lens.shifts[plane]) + Vec2(NUDGE_X, NUDGE_Y), start, a
        if not is_point:
            progress = progress_along(a, ab, sample, first, last)
            place, seen = start + along * progress, a + ab * progress
        offset, depth = sample - seen.xy * (1 / seen.z), _depth_of(lens, place)
        if not is_point:
            inside = dot(offset, offset) < radius * radius
        elif strokes.is_sized:
            inside = _in_sized_point(rays, offset, size, strokes.is_square)
        else:
            inside = in_point(offset, radius, strokes.is_square)
        inside &= (
            (seen.z > LEAST_W) & (depth >= lens.near * strokes.scale) & (depth <= lens.far * strokes.scale)
        )
        at, nearness = (block * lens.planes + plane) * WIDTH, strokes.scale / depth
        if support.is_present:
            nearness = rest_on(load_footing(support, at), nearness, offset, radius)
        write(target, at, inside & (nearness > -INFINITY), nearness, strokes.first + lane)
