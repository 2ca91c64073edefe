"""Finding the nodes and clusters that are in view, and the pixels that each cluster may touch."""

from typing import NamedTuple

from veduta.raster.binning import chunk_start, count_entries
from veduta.raster.clipping import Clipped, clip_cluster, is_safe, outcode
from veduta.raster.drawing import (
    CLUSTERS_CLIPPED,
    CLUSTERS_IN_VIEW,
    NODES_IN_VIEW,
    OVERLAYS,
    SEE_THROUGH,
    SPILLS,
    Cursor,
    Drawing,
)
from veduta.raster.lens import GUARD_BAND, Lens
from veduta.raster.placing import Placement, place, project
from veduta.scene.clusters import load_boxes
from veduta.scene.packing import SEGMENTS
from veduta.simd import (
    INFINITY,
    WIDTH,
    Floats,
    Ints,
    Mask,
    Task,
    Vec2,
    Vec3,
    affine_at,
    after,
    atomic_add,
    bits,
    call_kernel,
    count_bits,
    float_bits,
    floor,
    inlined,
    kernel,
    lane_index,
    local,
    lowest_bit,
    maximum,
    minimum,
    prefetch,
    share,
    splat,
    where,
)

# A box's corners are rounded, and then vertices are snapped. Both move them much less than this, in pixels.
_SLACK = 1 / 32
_LOOK_AHEAD = 4


class Extent(NamedTuple):
    """The pixels that shapes may touch, inclusive and within the picture."""

    left: Ints
    top: Ints
    right: Ints
    bottom: Ints
    nearness: Floats


@kernel
def place_instances(task: Task, drawing: Drawing) -> None:
    first, end = share(task, len(drawing.instances))
    for i in range(first, end):
        world_from_object = affine_at(drawing.world_from_object, i)
        place(drawing.placements[i], drawing.instances[i], world_from_object, drawing.pose, drawing.lens)


@kernel
def cull_clusters(task: Task, drawing: Drawing) -> None:
    """Write one chunk's sightings and its part of `in_view`, and count its entries in each tile."""
    first, end = share(task, drawing.clusters)
    start = cursor = chunk_start(task, drawing)
    index, nodes = _instance_at(drawing, first), 0
    while first < end:
        instance, placement = drawing.instances[index], drawing.placements[index]
        stop, mesh = min(end, instance.end_cluster), instance.mesh
        _prefetch_boxes(drawing, index + _LOOK_AHEAD)
        whole = splat(mesh.centre) - placement.placed.pivot, splat(mesh.half_size) * (1 + 1e-6)
        if drawing.lens.is_bent:
            moving = local(Cursor)
            moving.position = cursor
            call_kernel(drawing.cull_bent, drawing, index, first, stop, moving)
            nodes += first == instance.first_cluster and (
                moving.position > cursor or stop < instance.end_cluster
            )
            cursor = moving.position
        elif instance.kind >= SEGMENTS:
            moving = local(Cursor)
            moving.position = cursor
            call_kernel(drawing.cull_marks, drawing, index, first, stop, moving)
            nodes, cursor = nodes + (first == instance.first_cluster), moving.position
        elif not bits(_is_beyond(placement, drawing.lens, whole[0], whole[1])):
            nodes += first == instance.first_cluster
            for cluster in range(first, stop, WIDTH):
                cursor = _cull_group(drawing, index, cluster, min(WIDTH, stop - cluster), cursor)
        first, index = stop, index + 1
    drawing.in_view[cursor] = -1
    atomic_add(drawing.tally, NODES_IN_VIEW, nodes)
    atomic_add(drawing.tally, CLUSTERS_IN_VIEW, cursor - start)
    count_entries(task, drawing)


@inlined
def _prefetch_boxes(drawing: Drawing, index: int) -> None:
    """An instance's first ones: when every node has its own mesh, each is a miss of the cache."""
    boxes = drawing.instances[min(index, len(drawing.instances) - 1)].mesh.boxes
    for line in range(0, min(len(boxes), 8 * WIDTH), 16):
        prefetch(boxes, line)


@inlined
def _instance_at(drawing: Drawing, cluster: int) -> int:
    low, high = 0, len(drawing.instances) - 1
    while low < high:
        middle = (low + high) >> 1
        if drawing.instances[middle].end_cluster > cluster:
            high = middle
        else:
            low = middle + 1
    return low


@inlined
def _cull_group(drawing: Drawing, index: int, first: int, count: int, cursor: int) -> int:
    """Sight `count` clusters of one instance, and return the cursor into `in_view` after them."""
    lens, placement, instance = drawing.lens, drawing.placements[index], drawing.instances[index]
    centre, half_size = load_boxes(instance.mesh, first - instance.first_cluster)
    centre -= placement.placed.pivot
    low, high = splat(Vec3(INFINITY, INFINITY, INFINITY)), splat(Vec3(-INFINITY, -INFINITY, -INFINITY))
    is_cluster = safe = lane_index() < count
    for corner in range(8):
        point = centre + half_size * box_corner(corner)
        safe &= is_safe(placement, lens, point, GUARD_BAND - 16)
        screen = project(placement, point)
        low, high = minimum(low, screen), maximum(high, screen)
    cursor = sight(drawing, extent_of(lens, low, high), safe, index, first, -1, cursor)

    pending = bits(is_cluster & ~safe)
    if pending:
        pending &= ~bits(_is_beyond(placement, lens, centre, half_size))
        atomic_add(drawing.tally, CLUSTERS_CLIPPED, count_bits(pending))
    while pending:
        cluster = first + lowest_bit(pending)
        pending &= pending - 1
        clipped = local(Clipped)
        clipped.spills, clipped.wanted = drawing.spills, after(drawing.tally, SPILLS)
        clip_cluster(clipped, placement, lens, cluster - instance.first_cluster)
        extent = extent_of(lens, splat(clipped.low), splat(clipped.high))
        cursor = sight(drawing, extent, Mask(int(clipped.last >= 0)), index, cluster, clipped.last, cursor)
    return cursor


@inlined
def box_corner(number: int) -> Vec3:
    return Vec3(1 - (number & 1) * 2, 1 - (number & 2), 1 - (number & 4) / 2)


@inlined
def _is_beyond(placement: Placement, lens: Lens, centre: Vec3, half_size: Vec3) -> Mask:
    sides = Ints(-1)
    for corner in range(8):
        sides &= outcode(placement, lens, centre + half_size * box_corner(corner))
        if not bits(sides != 0):
            break
    return sides != 0


@inlined
def extent_of(lens: Lens, low: Vec3, high: Vec3) -> Extent:
    middle, margin = Vec2(lens.middle_x, lens.middle_y), lens.reach + _SLACK
    first = maximum(middle - floor(margin - low.xy), 0.0)
    last = minimum(middle + floor(high.xy + margin), Vec2(lens.width - 1, lens.height - 1))
    return Extent(Ints(first.x), Ints(first.y), Ints(last.x), Ints(last.y), high.z + abs(high.z) * 1e-6)


@inlined
def sight(
    drawing: Drawing, extent: Extent, valid: Mask, instance: int, first: int, spill: int, cursor: int
) -> int:
    """Record the clusters, from `first` on, that touch any sample."""
    pending = bits(valid & (extent.left <= extent.right) & (extent.top <= extent.bottom))
    kind = drawing.instances[instance].kind
    phase = SEE_THROUGH if drawing.instances[instance].is_see_through else min(kind, OVERLAYS)
    pattern = float_bits(extent.nearness)
    rank = where(pattern < 0, pattern ^ 0x7FFFFFFF, pattern)
    while pending:
        lane = lowest_bit(pending)
        pending &= pending - 1
        sighting = drawing.sightings[first + lane]
        sighting.instance, sighting.spill = instance, spill
        sighting.kind, sighting.phase = kind, phase
        sighting.nearness, sighting.rank = extent.nearness[lane], rank[lane]
        sighting.left, sighting.right = extent.left[lane], extent.right[lane]
        sighting.top, sighting.bottom = extent.top[lane], extent.bottom[lane]
        drawing.in_view[cursor] = first + lane
        cursor += 1
    return cursor
