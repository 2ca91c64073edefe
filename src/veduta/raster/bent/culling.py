"""Finding the tiles that each cluster may touch."""

from typing import NamedTuple

from veduta.raster.bent.cones import (
    EVERYWHERE,
    SLACK,
    Cones,
    beam_at,
    cones_of_balls,
    distance,
    load_beams,
    mean_direction,
    overlap,
    widened,
)
from veduta.raster.clipping import LEAST_W
from veduta.raster.culling import Extent, sight
from veduta.raster.drawing import Cursor, Drawing
from veduta.raster.lens import GUARD_BAND, TILE_HEIGHT, TILE_WIDTH, Lens
from veduta.raster.placing import Placement, stretch_of
from veduta.scene.clusters import load_boxes
from veduta.scene.marks import LEAST_RADIUS
from veduta.scene.packing import POINTS, SEGMENTS, Instance
from veduta.simd import (
    WIDTH,
    Floats,
    Ints,
    Mask,
    Vec3,
    bits,
    dot,
    greatest,
    in_lane,
    inlined,
    kernel,
    lane_index,
    lowest_bit,
    maximum,
    minimum,
    normalize,
    splat,
    sqrt,
    transform_direction,
    transform_point,
    where,
)

#: How many times its radius a square point reaches, on pixels of any slant.
SQUARE_REACH = 2.0
# The same for a radius in pixels. It allows for corners, and for pixels that grow towards the point.
_POINT_REACH = 2.0


class _Boxes(NamedTuple):
    """In view space, times their placement's scale."""

    centre: Vec3
    x: Vec3  # half of each edge
    y: Vec3
    z: Vec3


class _Bounds(NamedTuple):
    boxes: _Boxes
    cones: Cones
    farthest: Floats  # from the eye
    margin: Floats  # the angle by which their marks reach past the boxes


@kernel
def cull_bent(drawing: Drawing, index: int, first: int, end: int, cursor: Cursor) -> None:
    """Sight a run of one instance's clusters, of any kind, and record their cones."""
    lens, placement, instance = drawing.lens, drawing.placements[index], drawing.instances[index]
    size, pixels = reach_of(instance, placement)
    for group in range(first, end, WIDTH):
        centre, half_size = load_boxes(instance.mesh, group - instance.first_cluster)
        boxes = _in_view(placement, centre, half_size)
        ahead = normalize(boxes.centre) if lens.rays.is_radial else splat(Vec3(0, 0, -1))
        least_depth = dot(boxes.centre, ahead) * (1 - SLACK) - _half_width(boxes, ahead) * (1 + SLACK)
        valid = (group + lane_index() < end) & (least_depth <= lens.far * placement.scale)
        nearness = 1 / maximum(least_depth, LEAST_W)
        bounds = _bounds_of(boxes, minimum(nearness * size, EVERYWHERE) + SLACK)
        extent, start = _find_tiles(lens, bounds, pixels, valid, nearness * placement.scale), cursor.position
        cursor.position = sight(drawing, extent, valid, index, group, -1, start)
        axis, radius = bounds.cones
        for position in range(start, cursor.position):
            cluster = drawing.in_view[position]
            lane = cluster - group
            drawing.cones[cluster].axis, drawing.cones[cluster].radius = in_lane(axis, lane), radius[lane]
            widest = nearness[lane] * size / lens.grain.x if size else instance.mesh.radius
            drawing.sightings[cluster].radius = min(max(widest, LEAST_RADIUS), GUARD_BAND)


@inlined
def reach_of(instance: Instance, placement: Placement) -> tuple[float, float]:
    """How far its marks may reach past its boxes: a length in scaled view space, and some pixels more."""
    marks = instance.mesh
    if instance.kind != POINTS:
        return 0.0, marks.radius if instance.kind == SEGMENTS else 0.0
    if not marks.has_local_radii:
        return 0.0, max(marks.radius, LEAST_RADIUS) * _POINT_REACH
    radius = marks.radius * (SQUARE_REACH if marks.is_square else 1.0)
    return radius * stretch_of(placement) * placement.scale, LEAST_RADIUS * _POINT_REACH


@inlined
def _in_view(placement: Placement, centre: Vec3, half_size: Vec3) -> _Boxes:
    view = placement.screen_from_local
    return _Boxes(
        transform_point(view, centre - placement.placed.pivot),
        transform_direction(view, Vec3(half_size.x, 0, 0)),
        transform_direction(view, Vec3(0, half_size.y, 0)),
        transform_direction(view, Vec3(0, 0, half_size.z)),
    )


@inlined
def _half_width(boxes: _Boxes, direction: Vec3) -> Floats:
    return abs(dot(boxes.x, direction)) + abs(dot(boxes.y, direction)) + abs(dot(boxes.z, direction))


@inlined
def _bounds_of(boxes: _Boxes, margin: Floats) -> _Bounds:
    centre, x, y, z = boxes
    shear = abs(dot(x, y)) + abs(dot(y, z)) + abs(dot(z, x))
    radius = sqrt(dot(x, x) + dot(y, y) + dot(z, z) + 2 * shear)
    axis, chord = cones_of_balls(centre, radius)
    return _Bounds(boxes, Cones(axis, chord + margin), sqrt(dot(centre, centre)) + radius, margin)


@inlined
def _find_tiles(lens: Lens, bounds: _Bounds, pixels: float, valid: Mask, nearness: Floats) -> Extent:
    """Neighbouring clusters lie close together, so one cone around them all rules out most tiles."""
    left, top, right, bottom = Ints(lens.width), Ints(lens.height), Ints(-1), Ints(-1)
    axis = mean_direction(where(valid, bounds.cones.axis, 0.0))
    radius = greatest(where(valid, distance(bounds.cones.axis, axis) + bounds.cones.radius, 0.0))
    for group in range((lens.tiles + WIDTH - 1) // WIDTH):
        tiles = widened(load_beams(lens.rays.tile_cones, group), pixels)
        pending = bits(overlap(tiles, Cones(axis, Floats(radius))))
        while pending:
            tile = group * WIDTH + lowest_bit(pending)
            pending &= pending - 1
            touches = _touches(lens, tile, bounds, pixels)
            x, y = tile % lens.tiles_across * TILE_WIDTH, tile // lens.tiles_across * TILE_HEIGHT
            left, right = where(touches, minimum(left, x), left), where(touches, maximum(right, x), right)
            top, bottom = where(touches, minimum(top, y), top), where(touches, y, bottom)
    right = where(right < 0, -1, minimum(right + TILE_WIDTH, lens.width) - 1)
    return Extent(left, top, right, minimum(bottom + TILE_HEIGHT, lens.height) - 1, nearness)


@inlined
def _touches(lens: Lens, tile: int, bounds: _Bounds, pixels: float) -> Mask:
    beam = beam_at(lens.rays.tile_cones, tile)
    touches = overlap(widened(beam, pixels), bounds.cones)
    allowance = (bounds.margin + beam.pitch * pixels) * bounds.farthest
    for side in range(4 * tile, 4 * tile + 4):
        inward = splat(lens.rays.tile_sides[side])
        touches &= dot(bounds.boxes.centre, inward) + _half_width(bounds.boxes, inward) >= -allowance
    return touches
