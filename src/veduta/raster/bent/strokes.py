"""From segments in view space to samples.

Each pixel measures its distance from a segment on the screen of its own pinhole. So a line keeps its width
in pixels however it curves, and crosses the seam of a panorama like any other place.
"""

from typing import Annotated, Any

from veduta.raster.aiming import block_rays, number_of, seen_by
from veduta.raster.bent.cones import Beams, BlockList, Cones, beam_at, cones_around, overlap, widened
from veduta.raster.bent.coverage import in_view_space, one_of
from veduta.raster.bent.marks import Canvas, centres_of, depth_of, land, rested, shift_of, wrapped
from veduta.raster.clipping import LEAST_W
from veduta.raster.coverage import Writer
from veduta.raster.hits import MAX_BLOCKS
from veduta.raster.marks import are_drawn, progress_along
from veduta.raster.placing import Placement
from veduta.raster.raymap import pinholes_of
from veduta.scene.marks import load_segments
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Mask,
    Single,
    Struct,
    Vec3,
    bits,
    cross,
    direction_of,
    dot,
    inlined,
    local,
    lowest_bit,
    maximum,
    minimum,
    normalize,
    splat,
    store,
    store_vec3,
    where,
)

# A segment that spans a smaller angle than this is seen end on.
_END_ON = 1e-9
# In pixels: how much too wide a pinhole may make a line, before the lens itself overrules it.
_ROUGHNESS = 0.25


class _Strokes(Struct):
    """WIDTH segments. Each array is [...][segment]."""

    first: int  # the number of the first
    radius: Single  # in pixels
    is_checked: bool  # whether the tile's pinholes are too rough to be trusted
    start: Annotated[Array[Single], 3 * WIDTH]  # the place nearest to the eye, where rounding matters most
    along: Annotated[Array[Single], 3 * WIDTH]
    ends: Annotated[Array[Single], 2 * WIDTH]  # as multiples of `along`


@inlined
def draw_segments(
    canvas: Canvas, placement: Placement, first: int, base: int, found: BlockList, write: Writer, target: Any
) -> None:
    """Draw WIDTH segments of some lines, whose numbers begin at `base`, into the listed blocks."""
    lines, rays, strokes = placement.placed.mesh, canvas.lens.rays, local(_Strokes)
    number, radius = number_of(canvas.tile, canvas.lens), lines.radius
    strokes.first, strokes.radius, strokes.is_checked = base + first, radius, rays.is_uneven[number] != 0
    cones, normals = _set_up(strokes, placement, first)
    valid = are_drawn(placement, first) & _touch(cones, normals, beam_at(rays.tile_cones, number), radius)
    for i in range(found.count if bits(valid) else 0):
        block = found.blocks[i]
        pending = bits(
            valid & _touch(cones, normals, beam_at(rays.block_cones, number * MAX_BLOCKS + block), radius)
        )
        if pending:
            pinholes = pinholes_of(block_rays(rays, number, block))
            while pending:
                _fill(canvas, strokes, lowest_bit(pending), block, pinholes, write, target)
                pending &= pending - 1


@inlined
def _set_up(strokes: _Strokes, placement: Placement, first: int) -> tuple[Cones, Vec3]:
    """Returns their cones, and the normals of the planes through them and the eye."""
    ends = load_segments(placement.placed.mesh, first)
    a, b = in_view_space(placement, ends[0]), in_view_space(placement, ends[1])
    along = b - a
    normal, nearest = cross(a, along), minimum(maximum(-dot(a, along) / dot(along, along), 0.0), 1.0)
    is_end_on = dot(normal, normal) <= dot(a, a) * dot(b, b) * (_END_ON * _END_ON)
    store_vec3(strokes.start, 0, WIDTH, splat(a + along * nearest))
    store_vec3(strokes.along, 0, WIDTH, where(is_end_on, 0.0, splat(along)))
    store(strokes.ends, 0, Floats(-nearest))
    store(strokes.ends, WIDTH, Floats(1 - nearest))
    p, q = normalize(splat(a)), normalize(splat(b))
    return cones_around(p, q, normalize(p + q)), where(is_end_on, 0.0, direction_of(splat(normal)))


@inlined
def _touch(cones: Cones, normals: Vec3, beam: Beams, radius: float) -> Mask:
    reach = widened(beam, radius)
    return overlap(cones, reach) & (abs(dot(normals, reach.axis)) <= reach.radius)


@inlined
def _fill(
    canvas: Canvas,
    strokes: _Strokes,
    lane: int,
    block: int,
    pinholes: tuple[Vec3, Vec3, Vec3],
    write: Writer,
    target: Any,
) -> None:
    lens, start, along = canvas.lens, one_of(strokes.start, lane), one_of(strokes.along, lane)
    a, ab, radius = seen_by(pinholes, start), seen_by(pinholes, along), Floats(strokes.radius)
    first, last = Floats(strokes.ends[lane]), Floats(strokes.ends[WIDTH + lane])
    for plane in range(lens.planes):
        sample = shift_of(lens, plane)
        progress = progress_along(a, ab, sample, first, last)
        place, seen = start + along * progress, a + ab * progress
        offset = sample - seen.xy * (1 / seen.z)
        inside = (dot(offset, offset) < radius * radius) & (seen.z > LEAST_W)
        if strokes.is_checked and bits(inside):
            exact = wrapped(lens, centres_of(block) + sample - land(canvas, place))
            inside &= dot(exact, exact) < (radius + _ROUGHNESS) * (radius + _ROUGHNESS)
        at = (block * lens.planes + plane) * WIDTH
        inside, nearness = rested(canvas, at, inside, depth_of(lens, place), offset, radius)
        write(target, at, inside, nearness, strokes.first + lane)
