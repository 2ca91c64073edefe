"""From points in view space to samples.

A size in pixels is measured in the picture, from where the lens puts the point. A size in the world is
distorted as any other thing of that size would be.
"""

from typing import Annotated, Any

from veduta.raster.aiming import block_rays, number_of, seen_by
from veduta.raster.bent.cones import EVERYWHERE, BlockList, Cones, beam_at, overlap
from veduta.raster.bent.coverage import in_view_space, is_uncut, one_of
from veduta.raster.bent.culling import SQUARE_REACH
from veduta.raster.bent.marks import Canvas, centres_of, depth_of, land, rested, shift_of, wrapped
from veduta.raster.clipping import LEAST_W
from veduta.raster.coverage import Writer
from veduta.raster.hits import MAX_BLOCKS
from veduta.raster.lens import BLOCK_HEIGHT, BLOCK_WIDTH, TILE_WIDTH
from veduta.raster.marks import Marks
from veduta.raster.placing import Placement, stretch_of
from veduta.raster.raymap import Rays, pinholes_of
from veduta.raster.splats import WIDEST_SPLAT, draw_splats
from veduta.raster.strokes import in_point
from veduta.scene.marks import LEAST_RADIUS, load_points
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Mask,
    Single,
    Struct,
    Vec2,
    Vec3,
    bits,
    dot,
    inlined,
    lane_index,
    local,
    lowest_bit,
    maximum,
    minimum,
    normalize,
    rsqrt,
    splat,
    store,
    store_vec3,
    where,
)


class _Points(Struct):
    """WIDTH points. Each array is [...][point]."""

    first: int  # the number of the first
    is_square: bool
    is_sized: bool  # whether they have a size in the world
    centre: Annotated[Array[Single], 3 * WIDTH]  # in view space
    landing: Annotated[Array[Single], 3 * WIDTH]  # x and y in the tile, and depth
    radius: Annotated[Array[Single], WIDTH]  # in pixels
    size: Annotated[Array[Single], WIDTH]  # the radius in the world, over the depth


@inlined
def draw_points(
    canvas: Canvas,
    placement: Placement,
    first: int,
    base: int,
    found: BlockList,
    is_opaque: bool,
    write: Writer,
    target: Any,
) -> None:
    """Draw WIDTH points of a cloud, whose numbers begin at `base`, into the listed blocks."""
    cloud, lens, points = placement.placed.mesh, canvas.lens, local(_Points)
    local_centre, given = load_points(cloud, first)
    centre, valid = (
        splat(in_view_space(placement, local_centre)),
        (first + lane_index() < cloud.faces) & (given > 0),
    )
    pixel, depth = land(canvas, centre), depth_of(lens, centre)
    size = given * (stretch_of(placement) * canvas.scale) / maximum(depth, LEAST_W)
    radius = Floats(LEAST_RADIUS) if cloud.has_local_radii else maximum(given, LEAST_RADIUS)
    if is_opaque and _can_splat(canvas, valid, radius, size if cloud.has_local_radii else Floats(0)):
        _splat(canvas, pixel, depth, radius, valid, cloud.is_square, base + first)
        return
    points.first, points.is_square, points.is_sized = base + first, cloud.is_square, cloud.has_local_radii
    store_vec3(points.centre, 0, WIDTH, centre)
    store_vec3(points.landing, 0, WIDTH, Vec3(pixel.x, pixel.y, depth))
    store(points.radius, 0, radius)
    store(points.size, 0, size)

    cones = Cones(normalize(centre), minimum(size * (SQUARE_REACH if cloud.is_square else 1.0), EVERYWHERE))
    number, half = number_of(canvas.tile, lens), Vec2((BLOCK_WIDTH - 1) / 2, (BLOCK_HEIGHT - 1) / 2)
    reach = splat(half) + (radius + (lens.reach + 1 / 256))
    for i in range(found.count):
        block = found.blocks[i]
        middle = half + Vec2(block % WIDTH * BLOCK_WIDTH, block // WIDTH * BLOCK_HEIGHT)
        apart = abs(wrapped(lens, pixel - middle))
        touched = (apart.x <= reach.x) & (apart.y <= reach.y)
        if points.is_sized:
            touched |= overlap(cones, beam_at(lens.rays.block_cones, number * MAX_BLOCKS + block).cones)
        pending = bits(valid & touched & (depth > LEAST_W))
        while pending:
            _fill(
                canvas,
                points,
                lowest_bit(pending),
                block,
                block_rays(lens.rays, number, block),
                write,
                target,
            )
            pending &= pending - 1


@inlined
def _can_splat(canvas: Canvas, valid: Mask, radius: Floats, size: Floats) -> bool:
    """Whether points are so small, and the tile so plain, that the lens does no more than place them."""
    lens, number = canvas.lens, number_of(canvas.tile, canvas.lens)
    if lens.rays.is_uneven[number] or 0 < lens.rays.period < 2 * TILE_WIDTH:
        return False
    return not bits(valid & ((radius > WIDEST_SPLAT / 2) | (size > LEAST_RADIUS * lens.rays.finest[number])))


@inlined
def _splat(
    canvas: Canvas, pixel: Vec2, depth: Floats, radius: Floats, valid: Mask, is_square: bool, first: int
) -> None:
    middle, nearness = Vec2(TILE_WIDTH / 2, 0), canvas.scale / depth
    pixel = wrapped(canvas.lens, pixel - middle) + middle + canvas.tile.first
    centre = Vec3(pixel.x, pixel.y, nearness)
    valid &= (depth > LEAST_W) & is_uncut(canvas.lens, nearness) & (pixel.x == pixel.x)  # NaN is not
    draw_splats(
        canvas.tile, canvas.lens, canvas.support, Marks(centre, centre, radius, valid, is_square), first
    )


@inlined
def _fill(
    canvas: Canvas, points: _Points, lane: int, block: int, rays: Rays, write: Writer, target: Any
) -> None:
    lens, landing, size = canvas.lens, one_of(points.landing, lane), Floats(points.size[lane])
    from_centre, radius = wrapped(lens, centres_of(block) - landing.xy), Floats(points.radius[lane])
    seen, sees = landing, rays.direction.z == rays.direction.z  # NaN is not
    if points.is_sized:
        seen = seen_by(pinholes_of(rays), one_of(points.centre, lane))
    for plane in range(lens.planes):
        offset, reach = from_centre + shift_of(lens, plane), radius
        inside = sees & in_point(offset, radius, points.is_square)
        if points.is_sized:
            aside = shift_of(lens, plane) - seen.xy * (1 / seen.z)
            within = (seen.z > 0) & _is_within(rays, aside, size, points.is_square)
            inside, offset = inside | within, where(within, aside, offset)
            reach = maximum(size * rsqrt(dot(rays.by_y, rays.by_y)), radius)
        at = (block * lens.planes + plane) * WIDTH
        inside, nearness = rested(canvas, at, inside, landing.z, offset, reach)
        write(target, at, inside, nearness, points.first + lane)


@inlined
def _is_within(rays: Rays, offset: Vec2, size: Floats, is_square: bool) -> Mask:
    x, y = rays.by_x * offset.x, rays.by_y * offset.y
    return (maximum(dot(x, x), dot(y, y)) if is_square else dot(x + y, x + y)) < size * size
