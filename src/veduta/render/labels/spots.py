"""Where on its triangle, segment or point a hit lies."""

from typing import NamedTuple

from veduta.raster.drawing import Drawing
from veduta.raster.hits import Tile
from veduta.raster.placing import Placement
from veduta.render.locating import locate
from veduta.scene.marks import gather_end
from veduta.scene.packing import SEGMENTS, Instance
from veduta.shading.surface import Hit, Triangle, fetch_triangle, normal_at
from veduta.simd import (
    INFINITY,
    Floats,
    Ints,
    Mask,
    Vec2,
    Vec3,
    bits,
    direction_of,
    dot,
    gather_rows,
    inlined,
    maximum,
    saturate,
    splat,
    transform_direction,
    transform_point,
    where,
)


class Spot(NamedTuple):
    hit: Hit  # a segment's second end counts as corner b
    local: Vec3
    normal: Vec3  # in the world
    ab: Vec3  # a triangle's local edges
    ac: Vec3


@inlined
def on_triangle(
    tile: Tile,
    drawing: Drawing,
    instance: Instance,
    placement: Placement,
    triangle: Ints,
    column: Ints,
    row: Ints,
    lanes: Mask,
) -> Spot:
    corners = fetch_triangle(instance.mesh, triangle)
    hit = locate(tile, drawing, placement, triangle, corners, column, row, instance.double_sided)
    weights = hit.weights
    # Coverage goes by snapped vertices, so a pixel's centre can lie a hair outside its triangle.
    is_outside = lanes & ~((weights.x >= 0) & (weights.y >= 0) & (weights.x + weights.y <= 1))
    if bits(is_outside):
        weights = where(is_outside, _nearest_on_border(corners, weights), weights)
    return Spot(
        Hit(triangle, weights, hit.by_x, hit.by_y, hit.side),
        corners.a + corners.ab * weights.x + corners.ac * weights.y,
        normal_at(placement.placed, corners, weights, hit.side),
        corners.ab,
        corners.ac,
    )


@inlined
def _nearest_on_border(corners: Triangle, weights: Vec2) -> Vec2:
    """Clamping each weight by itself would slide the point far along a thin triangle."""
    nearest, least = splat(Vec2(0, 0)), Floats(INFINITY)
    for edge in range(3):
        start, end = splat(Vec2(edge == 1, edge == 2)), splat(Vec2(edge == 0, edge == 1))
        offset, along = _step(corners, weights - start), _step(corners, end - start)
        progress = _progress(offset, along)
        gap = offset - along * progress
        is_nearer = dot(gap, gap) < least
        nearest = where(is_nearer, start + (end - start) * progress, nearest)
        least = where(is_nearer, dot(gap, gap), least)
    return nearest


@inlined
def _step(corners: Triangle, change: Vec2) -> Vec3:
    return corners.ab * change.x + corners.ac * change.y


@inlined
def _progress(offset: Vec3, along: Vec3) -> Floats:
    """The share of `along` that comes nearest to `offset`."""
    return saturate(dot(offset, along) / maximum(dot(along, along), 1e-37))


@inlined
def on_mark(drawing: Drawing, instance: Instance, placement: Placement, mark: Ints, point: Vec3) -> Spot:
    """`point` is what is seen, in eye space. A mark faces the viewer unless it has a normal."""
    marks, placed, is_segment = instance.mesh, placement.placed, instance.kind == SEGMENTS
    local, progress, zero = gather_end(marks, mark, is_segment, 0), Floats(0), splat(Vec2(0, 0))
    if is_segment:
        along, matrix = gather_end(marks, mark, True, 1) - local, placed.eye_from_local
        start = transform_point(matrix, local - placed.pivot)
        progress = _progress(point - start, transform_direction(matrix, along))
        local += along * progress
    viewer = drawing.lens.viewer
    normal = view = direction_of(splat(transform_direction(drawing.pose, viewer.xyz)) - point * viewer.w)
    if len(marks.normals):
        given = gather_rows(marks.normals, mark, 1)[0]
        given = direction_of(transform_direction(placed.normal_matrix, given))
        normal = where(dot(given, given) > 0.5, where(dot(given, view) < 0, -given, given), view)
    return Spot(
        Hit(mark, Vec2(progress, 0), zero, zero, Floats(1)),
        local,
        normal,
        splat(Vec3(0, 0, 0)),
        splat(Vec3(0, 0, 0)),
    )
