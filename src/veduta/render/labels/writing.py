"""The stage that writes labels from a tile of hits."""

from math import nan
from typing import Annotated

from veduta.geometry.local import corners_of
from veduta.raster.aiming import number_of
from veduta.raster.drawing import Drawing, owner
from veduta.raster.hits import NOTHING, TILE_PIXELS, Tile, load_pixel_row
from veduta.raster.lens import TILE_WIDTH
from veduta.render.labels.spots import Spot, on_mark, on_triangle
from veduta.render.labels.storing import store_nothing, store_row
from veduta.render.labels.tables import LOST, Group, Labelling
from veduta.render.locating import depth_at
from veduta.scene.clusters import CLUSTER
from veduta.scene.packing import SEGMENTS
from veduta.shading.albedo import Swatch
from veduta.shading.surface import Hit, interpolate
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Ints,
    Mask,
    Struct,
    Vec3,
    after,
    bits,
    call_kernel,
    cross,
    evaluate,
    finish_streams,
    inlined,
    kernel,
    lane_index,
    local,
    lowest_bit,
    maximum,
    splat,
    transform_direction,
    transform_point,
    where,
)


class _Row(Struct):
    """One row of a tile. A step is taken for all its groups, so that one's latency hides behind the next."""

    groups: Annotated[Array[Group], TILE_WIDTH // WIDTH]


@kernel
def write_labels(tile: Tile, drawing: Drawing, labelling: Labelling) -> None:
    groups, swatch, count = local(_Row).groups, local(Swatch), (tile.width + WIDTH - 1) // WIDTH
    for y in range(tile.height):
        pixel = (tile.top + y) * drawing.lens.width + tile.left
        if tile.is_empty or not _find_hits(groups, count, tile, y):
            store_nothing(labelling.pictures, pixel, tile.width)
            continue
        for i in range(count):
            _clear(groups[i])
            if labelling.needs_point:
                point = _seen_at(tile, drawing, labelling, i * WIDTH, y)
                groups[i].point = where(groups[i].triangle != NOTHING, point, 0.0)
        for i in range(count):
            _gather(groups[i], swatch, tile, drawing, labelling, i * WIDTH, y)
        follow = labelling.follow
        for i in range(count if follow.entry else 0):
            call_kernel(follow.entry, groups[i], tile.left + i * WIDTH, tile.top + y, follow.data)
        store_row(labelling.pictures, pixel, tile.width, groups, drawing.pose)
    finish_streams()


@inlined
def _find_hits(groups: Array[Group], count: int, tile: Tile, y: int) -> int:
    """Zero if the row has none."""
    found = 0
    for i in range(count):
        triangle = load_pixel_row(tile.triangle, tile.planes, tile.planes - 1, i * WIDTH, y)
        groups[i].triangle = where(i * WIDTH + lane_index() < tile.width, triangle, NOTHING)
        found |= bits(groups[i].triangle != NOTHING)
    return found


@inlined
def _clear(group: Group) -> None:
    zero = splat(Vec3(0, 0, 0))
    group.point = group.object_base = group.object_offset = group.moved = zero
    group.facing = group.normal = group.barycentric = group.albedo = zero
    group.uv = group.flow = zero.xy
    group.label = group.node_id = group.face_id = Ints(NOTHING)
    group.is_visible = Ints(0)


@inlined
def _seen_at(tile: Tile, drawing: Drawing, labelling: Labelling, x: int, y: int) -> Vec3:
    """In eye space. It comes from the depth, and so lies on the pixel's ray whatever was drawn there."""
    nearness = load_pixel_row(tile.nearness, tile.planes, tile.planes - 1, x, y)
    if drawing.lens.is_bent:
        rays = after(drawing.lens.rays.directions, 3 * TILE_PIXELS * number_of(tile, drawing.lens))
        ray = Vec3(
            load_pixel_row(rays, 3, 0, x, y),
            load_pixel_row(rays, 3, 1, x, y),
            load_pixel_row(rays, 3, 2, x, y),
        )
        return transform_direction(
            drawing.pose, ray * depth_at(tile, drawing, x + lane_index(), Ints(y), nearness)
        )
    screen = Vec3(tile.first.x + Floats(x + lane_index()), tile.first.y + y, nearness)
    rows = labelling.view_from_screen
    point = transform_point((rows[0], rows[1], rows[2]), screen) * (1 / evaluate(rows[3], screen))
    return transform_direction(drawing.pose, point)


@inlined
def _gather(
    group: Group,
    swatch: Swatch,
    tile: Tile,
    drawing: Drawing,
    labelling: Labelling,
    x: int,
    y: int,
) -> None:
    """Fill in the group's lanes, one instance at a time."""
    triangle = group.triangle
    pending = triangle != NOTHING
    while bits(pending):
        first = triangle[lowest_bit(bits(pending))]
        index = owner(drawing, first)
        instance = drawing.instances[index]
        base = instance.first_cluster * CLUSTER
        lanes = pending & (triangle >= base) & (triangle < instance.end_cluster * CLUSTER)
        pending &= ~lanes
        element = where(lanes, triangle, first) - base
        if len(labelling.labels):
            group.label = where(lanes, labelling.labels[index], group.label)
        if not labelling.needs_surface:
            continue
        if len(labelling.wires) and labelling.wires[index].host >= 0:
            wires = labelling.wires[index]
            element, index = wires.triangle_of[instance.mesh.face[element]], wires.host
            instance = drawing.instances[index]
        placement, is_mark = drawing.placements[index], instance.kind >= SEGMENTS
        if is_mark:
            spot = on_mark(drawing, instance, placement, element, group.point)
        else:
            spot = on_triangle(tile, drawing, instance, placement, element, x + lane_index(), Ints(y), lanes)

        hit = spot.hit
        group.normal = where(lanes, spot.normal, group.normal)
        group.barycentric = where(lanes, _all_weights(hit), group.barycentric)
        if len(labelling.pictures.uv) and len(instance.mesh.uv[0]):
            group.uv = where(lanes, interpolate(instance.mesh.uv[0], hit), group.uv)
        if labelling.find_albedo:
            swatch.triangle, swatch.weights, swatch.by_x, swatch.by_y, _ = hit
            call_kernel(labelling.find_albedo, swatch, instance, labelling.paints)
            group.albedo = where(lanes, swatch.albedo, group.albedo)
        if len(labelling.spaces):
            _relocate(group, drawing, labelling, index, spot, lanes)


@inlined
def _all_weights(hit: Hit) -> Vec3:
    return Vec3(maximum(1 - hit.weights.x - hit.weights.y, 0.0), hit.weights.x, hit.weights.y)


@inlined
def _relocate(
    group: Group, drawing: Drawing, labelling: Labelling, index: int, spot: Spot, lanes: Mask
) -> None:
    """Find some lanes' points in their object's space, and after the motion."""
    instance, spaces = drawing.instances[index], labelling.spaces[index]
    seen = spot.local if spaces.is_flat else group.point
    group.object_base = where(lanes, splat(spaces.object_base), group.object_base)
    group.object_offset = where(lanes, transform_point(spaces.object_from_seen, seen), group.object_offset)
    if not labelling.follow.entry:
        return
    moved, face = transform_point(spaces.moved_from_seen, seen), instance.mesh.face[spot.hit.triangle]
    if spaces.is_flat:  # what is seen of a mark or a wire lies beside its local point
        placed = drawing.placements[index].placed
        beside = group.point - transform_point(placed.eye_from_local, seen - placed.pivot)
        moved += transform_direction(labelling.later_view_from_eye, beside)
    number, ab, ac = labelling.motion.courses[index].deformation, spot.ab, spot.ac
    if number == LOST:
        moved = splat(Vec3(nan, nan, nan))
    elif number >= 0:
        deformation, weights = labelling.motion.deformations[number], spot.hit.weights
        a, b, c = corners_of(deformation.shifts, deformation.corners, face)
        moved += transform_direction(spaces.moved_from_shift, a + (b - a) * weights.x + (c - a) * weights.y)
        ab, ac = ab + (b - a) * (1 / instance.mesh.unit), ac + (c - a) * (1 / instance.mesh.unit)
    group.moved = where(lanes, moved, group.moved)
    group.node_id = where(lanes, instance.node_id, group.node_id)
    if instance.kind < SEGMENTS:
        facing = transform_direction(spaces.moved_normal_matrix, cross(ab, ac)) * spot.hit.side
        group.face_id, group.facing = where(lanes, face, group.face_id), where(lanes, facing, group.facing)
