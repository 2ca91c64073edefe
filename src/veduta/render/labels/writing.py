"""The stage that writes labels from a tile of hits."""

from math import nan

from veduta.geometry.local import corners_of
from veduta.raster.drawing import Drawing, owner
from veduta.raster.hits import NOTHING, Tile, load_pixel_row
from veduta.render.labels.spots import Spot, on_mark, on_triangle
from veduta.render.labels.storing import put, put_pairs, put_positions, put_triples
from veduta.render.labels.tables import LOST, Group, Labelling, LabelPictures
from veduta.render.locating import depth_at
from veduta.scene.clusters import CLUSTER
from veduta.scene.optics import direction_at
from veduta.scene.packing import SEGMENTS
from veduta.shading.albedo import Swatch
from veduta.shading.surface import Hit, interpolate
from veduta.simd import (
    WIDTH,
    Doubles,
    Exact3,
    Floats,
    Ints,
    Mask,
    Vec3,
    bits,
    call_kernel,
    evaluate,
    inlined,
    kernel,
    lane_index,
    local,
    lowest_bit,
    maximum,
    single,
    splat,
    transform_direction,
    transform_point,
    where,
)


@kernel
def write_labels(tile: Tile, drawing: Drawing, labelling: Labelling) -> None:
    group, swatch = local(Group), local(Swatch)
    for y in range(tile.height):
        for x in range(0, tile.width, WIDTH):
            count, triangle = min(tile.width - x, WIDTH), Ints(NOTHING)
            if not tile.is_empty:
                triangle = load_pixel_row(tile.triangle, tile.planes, tile.planes - 1, x, y)
            is_hit = (triangle != NOTHING) & (lane_index() < count)
            _clear(group)
            if bits(is_hit):
                group.point = where(is_hit, _seen_at(tile, drawing, labelling, x, y), 0.0)
                _gather(group, swatch, tile, drawing, labelling, triangle, is_hit, x, y)
                if labelling.follow.entry:
                    call_kernel(
                        labelling.follow.entry, group, tile.left + x, tile.top + y, labelling.follow.data
                    )
            pixel = (tile.top + y) * drawing.lens.width + tile.left + x
            _store(labelling.pictures, pixel, count, group, drawing, is_hit)


@inlined
def _clear(group: Group) -> None:
    zero = splat(Vec3(0, 0, 0))
    group.point = group.object_base = group.object_offset = group.moved = zero
    group.normal = group.barycentric = group.albedo = zero
    group.uv = group.flow = zero.xy
    group.label = group.node_id = group.face_id = Ints(NOTHING)
    group.is_visible = Ints(0)


@inlined
def _seen_at(tile: Tile, drawing: Drawing, labelling: Labelling, x: int, y: int) -> Vec3:
    """In eye space. It comes from the depth, and so lies on the pixel's ray whatever was drawn there."""
    nearness = load_pixel_row(tile.nearness, tile.planes, tile.planes - 1, x, y)
    if not labelling.is_linear:
        column, row = x + lane_index(), Ints(y)
        ray, _ = direction_at(labelling.lens, Doubles(tile.left + column), Doubles(tile.top + row))
        point = Vec3(Floats(ray.x), Floats(ray.y), Floats(ray.z)) * depth_at(
            tile, drawing, column, row, nearness
        )
        return transform_direction(drawing.pose, point)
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
    triangle: Ints,
    pending: Mask,
    x: int,
    y: int,
) -> None:
    """Fill in the group's lanes, one instance at a time."""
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
    number = labelling.motion.courses[index].deformation
    if number == LOST:
        moved = splat(Vec3(nan, nan, nan))
    elif number >= 0:
        deformation, weights = labelling.motion.deformations[number], spot.hit.weights
        a, b, c = corners_of(deformation.shifts, deformation.corners, face)
        moved += transform_direction(spaces.moved_from_shift, a + (b - a) * weights.x + (c - a) * weights.y)
    group.moved = where(lanes, moved, group.moved)
    group.node_id = where(lanes, instance.node_id, group.node_id)
    if instance.kind < SEGMENTS:
        group.face_id = where(lanes, face, group.face_id)


@inlined
def _store(
    pictures: LabelPictures, pixel: int, count: int, group: Group, drawing: Drawing, is_hit: Mask
) -> None:
    x, y, z = drawing.pose
    eye, normal = Exact3(x.w, y.w, z.w), group.normal
    base, offset = where(is_hit, splat(eye), 0.0), where(is_hit, group.point + (eye - single(eye)), 0.0)
    put_positions(pictures.position, pixel, count, base, offset)
    put_positions(pictures.object_position, pixel, count, group.object_base, group.object_offset)
    put_triples(pictures.normal, pixel, count, normal)
    turned = splat(x.xyz) * normal.x + splat(y.xyz) * normal.y + splat(z.xyz) * normal.z
    put_triples(pictures.camera_normal, pixel, count, turned)
    put_triples(pictures.barycentric, pixel, count, group.barycentric)
    put_triples(pictures.albedo, pixel, count, group.albedo)
    put_pairs(pictures.uv, pixel, count, group.uv)
    put_pairs(pictures.flow, pixel, count, group.flow)
    if len(pictures.label):
        put(pictures.label, pixel, count, group.label)
    if len(pictures.flow_valid):
        put(pictures.flow_valid, pixel, count, group.is_visible)
