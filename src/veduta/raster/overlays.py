"""Drawing a tile's overlays: the decals, points and lines that may lie on its surfaces.

These kernels are reached by address, so a scene compiles only those for what it has. Their loops serve
every lens, which gives them its own way to draw a cluster.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from veduta.raster.coverage import Queue, Writer, empty_queue, flush
from veduta.raster.drawing import OVERLAYS, TRIANGLES_DRAWN, VISITS_DRAWN, Drawing
from veduta.raster.hits import NOTHING, Tile, clear, is_before, refresh_farthest
from veduta.raster.marks import cull_marks, project_points, project_segments
from veduta.raster.piles import Layers, count_piles, insert
from veduta.raster.retouching import retouch_layers
from veduta.raster.splats import WIDEST_SPLAT, draw_splats
from veduta.raster.strokes import draw_strokes, may_touch
from veduta.raster.support import Support, load_footing, may_show, rest_on, survey, want, want_along
from veduta.raster.visits import draw_cluster
from veduta.scene.clusters import CLUSTER
from veduta.scene.marks import prefetch_marks
from veduta.scene.packing import DECALS, SEGMENTS, Instances
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Kernel,
    Mask,
    Reference,
    Scratch,
    Stage,
    Struct,
    Vec2,
    Vec3,
    after,
    atomic_add,
    bits,
    call_kernel,
    inlined,
    kernel,
    load,
    local,
    lowest_bit,
    maximum,
    splat,
    store,
    where,
)

_LOOK_AHEAD = 3
# With no more clusters than this, it pays to find where segments cross a tile before surveying it.
_FEW = 8
# Refreshing the coarse depth costs about as much as drawing one cluster.
_REFRESH_EVERY = 32

#: Draws a cluster of decals, and returns how many: (tile, drawing, cluster, write, target).
DecalDrawer = Callable[[Tile, Drawing, int, Writer, Any], int]
#: Draws a cluster of marks, and says if any may show: (tile, drawing, support, cluster, is_opaque, write,
#: target).
MarkDrawer = Callable[[Tile, Drawing, Support, int, bool, Writer, Any], bool]


class Overlaying(Scratch):
    # The addresses of `_draw_decals` and `_draw_marks`, where the scene has any.
    decals: int
    marks: int
    hides_surfaces: bool
    supports: Array[Support]  # by worker


class _OnSupport(Struct):
    """Where decals are drawn."""

    support: Reference[Support]
    tile: Reference[Tile]
    layers: Reference[Layers]


class OverlayKernels(NamedTuple):
    """Those that depend on the kind of lens."""

    decals: Kernel
    marks: Kernel
    layers: Kernel


def overlay_stages(
    instances: Instances, memory: Overlaying, workers: int, is_bent: bool
) -> dict[str, object]:
    """The fields of a `Drawing` that a scene with overlays needs."""
    kernels = OverlayKernels(_draw_decals, _draw_marks, _layer_overlays)
    if is_bent:
        from veduta.raster.bent.overlays import BENT_KERNELS

        kernels = BENT_KERNELS
    memory.reserve(supports=workers)
    memory.update(
        decals=kernels.decals.address if instances.has_decals else 0,
        marks=kernels.marks.address if instances.has_marks else 0,
        hides_surfaces=instances.hides_surfaces,
    )
    stages: dict[str, object] = {"overlay": Stage(_draw_overlays, memory)}
    if instances.has_marks and not is_bent:
        stages["cull_marks"] = cull_marks.address
    if instances.has_see_through:
        stages["retouch_layers"] = retouch_layers.address
    if instances.has_see_through_overlays or (instances.hides_surfaces and instances.has_see_through):
        stages["layer_overlays"] = Stage(kernels.layers, memory)
    return stages


@kernel
def _draw_overlays(
    tile: Tile,
    drawing: Drawing,
    clusters: Array[Int32],
    surfaces: int,
    opaque: int,
    count: int,
    memory: Overlaying,
) -> None:
    """Draw those of a tile's clusters that are opaque overlays, and leave the support for the rest."""
    support, kinds, opaque_kinds = memory.supports[tile.worker], 0, 0
    is_sparse = count - surfaces <= _FEW and not drawing.lens.is_bent
    want(support, tile, not is_sparse or opaque < count)
    for i in range(surfaces, count):
        if is_sparse and not _trace(support, tile, drawing, clusters[i]):
            continue
        kind = 1 << drawing.sightings[clusters[i]].kind
        kinds, opaque_kinds = kinds | kind, opaque_kinds | kind * (i < opaque)
    overlays, has_decals = after(clusters, surfaces), opaque_kinds >> DECALS & 1 == 1
    if has_decals:
        survey(support, tile, drawing, True)
        call_kernel(memory.decals, tile, drawing, support, overlays, opaque - surfaces)
    if kinds >> SEGMENTS or ((kinds >> DECALS != 0 or memory.hides_surfaces) and opaque < count):
        survey(support, tile, drawing, surfaces > 0 or kinds >> DECALS & 1 == 1)
    if memory.hides_surfaces:
        clear(tile)
    if opaque_kinds >> SEGMENTS:
        call_kernel(memory.marks, tile, drawing, support, overlays, opaque - surfaces)


@inlined
def _trace(support: Support, tile: Tile, drawing: Drawing, cluster: int) -> bool:
    """Want the blocks that a cluster may touch, if any: segments miss most of their box."""
    sighting = drawing.sightings[cluster]
    if sighting.kind != SEGMENTS or sighting.phase != OVERLAYS:
        want(support, tile, True)
        return True
    start, enters = (cluster - drawing.instances[sighting.instance].first_cluster) * CLUSTER, False
    for first in range(start, start + CLUSTER, WIDTH):
        segments = project_segments(
            drawing.placements[sighting.instance], drawing.lens, first, sighting.spill < 0
        )
        pending = bits(may_touch(tile, segments))
        while pending:
            lane, enters = lowest_bit(pending), True
            pending &= pending - 1
            a, b = _in_all_lanes(segments.start, lane), _in_all_lanes(segments.end, lane)
            want_along(support, tile, a, b, segments.radius[lane])
    return enters


@inlined
def _in_all_lanes(positions: Vec3, lane: int) -> Vec2:
    return Vec2(Floats(positions.x[lane]), Floats(positions.y[lane]))


@kernel
def _draw_decals(tile: Tile, drawing: Drawing, support: Support, clusters: Array[Int32], count: int) -> None:
    keep_decals(tile, drawing, support, clusters, count, _draw_decal_cluster)


@kernel
def _draw_marks(tile: Tile, drawing: Drawing, support: Support, clusters: Array[Int32], count: int) -> None:
    keep_marks(tile, drawing, support, clusters, count, _draw_mark_cluster)


@kernel
def _layer_overlays(
    tile: Tile, drawing: Drawing, clusters: Array[Int32], count: int, layers: Layers, memory: Overlaying
) -> None:
    insert_overlays(tile, drawing, clusters, count, layers, memory, _draw_decal_cluster, _draw_mark_cluster)


@inlined
def keep_decals(
    tile: Tile, drawing: Drawing, support: Support, clusters: Array[Int32], count: int, draw: DecalDrawer
) -> None:
    target = local(_OnSupport)
    target.support, target.tile = support, tile
    _each_decal(tile, drawing, clusters, count, draw, _keep_decal, target)


@inlined
def keep_marks(
    tile: Tile, drawing: Drawing, support: Support, clusters: Array[Int32], count: int, draw: MarkDrawer
) -> None:
    drawn = 0
    for i in range(count):
        _prefetch(drawing, clusters[min(i + _LOOK_AHEAD, count - 1)])
        is_mark = drawing.sightings[clusters[i]].kind >= SEGMENTS
        if is_mark and draw(tile, drawing, support, clusters[i], True, _keep_latest, tile):
            drawn += 1
            if drawn % _REFRESH_EVERY == 0:
                refresh_farthest(tile)
    atomic_add(drawing.tally, VISITS_DRAWN, drawn)


@inlined
def insert_overlays(
    tile: Tile,
    drawing: Drawing,
    clusters: Array[Int32],
    count: int,
    layers: Layers,
    memory: Overlaying,
    draw_decals: DecalDrawer,
    draw_marks: MarkDrawer,
) -> None:
    """Put the overlays among a tile's see-through clusters into its layers."""
    support, target = memory.supports[tile.worker], local(_OnSupport)
    target.support, target.layers = support, layers
    if memory.hides_surfaces and support.is_present:
        _erase_behind(layers, support)
    for i in range(count):
        if drawing.sightings[clusters[i]].kind >= SEGMENTS:
            draw_marks(tile, drawing, support, clusters[i], False, insert, layers)
    _each_decal(tile, drawing, clusters, count, draw_decals, _insert_decal, target)


@inlined
def _each_decal(
    tile: Tile,
    drawing: Drawing,
    clusters: Array[Int32],
    count: int,
    draw: DecalDrawer,
    write: Writer,
    target: _OnSupport,
) -> None:
    drawn, is_first = 0, True
    for i in range(count):
        if drawing.sightings[clusters[i]].kind == DECALS:
            # The coarse depth must not hide a decal that rounding has put behind its support.
            for row in range(tile.block_rows if is_first else 0):
                tile.farthest[row] -= load(target.support.steepest, row * WIDTH)
            drawn, is_first = drawn + draw(tile, drawing, clusters[i], write, target), False
    atomic_add(drawing.tally, TRIANGLES_DRAWN, drawn)


@inlined
def _erase_behind(layers: Layers, support: Support) -> None:
    """Unseen surfaces have left the tile by now, but must hide see-through ones too, such as the ground."""
    for at in range(0, count_piles(layers) * WIDTH, WIDTH):
        for i in range(layers.piles[at // WIDTH].height):
            layer = layers.tiles[i]
            is_hidden = load(layer.nearness, at) < load(support.nearness, at)
            store(layer.nearness, at, Floats(-INFINITY), is_hidden)
            store(layer.triangle, at, Ints(NOTHING), is_hidden)


@inlined
def _prefetch(drawing: Drawing, cluster: int) -> None:
    instance = drawing.instances[drawing.sightings[cluster].instance]
    prefetch_marks(instance.mesh, cluster - instance.first_cluster, instance.kind == SEGMENTS)


@inlined
def _draw_decal_cluster(tile: Tile, drawing: Drawing, cluster: int, write: Writer, target: Any) -> int:
    queue = local(Queue)
    empty_queue(queue)
    draw_cluster(drawing, tile, queue, cluster, write, target)
    flush(queue, tile, drawing.lens, write, target)
    return queue.drawn


@inlined
def _draw_mark_cluster(
    tile: Tile, drawing: Drawing, support: Support, cluster: int, is_opaque: bool, write: Writer, target: Any
) -> bool:
    sighting, lens = drawing.sightings[cluster], drawing.lens
    if not may_show(support, tile, sighting):
        return False
    instance, placement = drawing.instances[sighting.instance], drawing.placements[sighting.instance]
    base = instance.first_cluster * CLUSTER
    start = cluster * CLUSTER - base
    for first in range(start, min(start + CLUSTER, instance.mesh.faces), WIDTH):
        if sighting.kind == SEGMENTS:
            segments = project_segments(placement, lens, first, sighting.spill < 0)
            draw_strokes(tile, lens, support, segments, base + first, False, write, target)
            continue
        points = project_points(placement, lens, first, sighting.spill < 0)
        if is_opaque and not bits(points.valid & (points.radius > WIDEST_SPLAT / 2)):
            draw_splats(tile, lens, support, points, base + first)
        else:
            draw_strokes(tile, lens, support, points, base + first, True, write, target)
    return True


@inlined
def _keep_latest(tile: Tile, at: int, inside: Mask, nearness: Floats, number: int) -> None:
    """The depth test for overlays. Those on one surface all have its depth, and the last added wins."""
    held_nearness, held = load(tile.nearness, at), load(tile.triangle, at)
    wins = inside & is_before(nearness, Ints(number), held_nearness, held)
    store(tile.nearness, at, maximum(where(inside, nearness, -INFINITY), held_nearness))
    store(tile.triangle, at, where(wins, number, held))


@inlined
def _rested(support: Support, at: int, nearness: Floats) -> Floats:
    return rest_on(load_footing(support, at), nearness, splat(Vec2(0, 0)), 0.0)


@inlined
def _keep_decal(target: _OnSupport, at: int, inside: Mask, nearness: Floats, triangle: int) -> None:
    _keep_latest(target.tile, at, inside, _rested(target.support, at, nearness), triangle)


@inlined
def _insert_decal(target: _OnSupport, at: int, inside: Mask, nearness: Floats, triangle: int) -> None:
    insert(target.layers, at, inside, _rested(target.support, at, nearness), triangle)
