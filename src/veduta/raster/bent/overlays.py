"""Drawing a tile's decals, points and lines: the counterparts of the kernels in `raster.overlays`."""

from typing import Any

from veduta.raster.bent.cones import BlockList, list_blocks
from veduta.raster.bent.coverage import Progress, draw_triangles
from veduta.raster.bent.culling import reach_of
from veduta.raster.bent.marks import Canvas
from veduta.raster.bent.points import draw_points
from veduta.raster.bent.strokes import draw_segments
from veduta.raster.coverage import Writer
from veduta.raster.drawing import VISITS_DRAWN, Drawing
from veduta.raster.hits import Tile, refresh_farthest
from veduta.raster.layers import Layers, insert
from veduta.raster.overlays import (
    REFRESH_EVERY,
    OnSupport,
    Overlaying,
    OverlayKernels,
    erase_behind,
    insert_decal,
    keep_decal,
    keep_latest,
    lower_farthest,
)
from veduta.raster.support import Support, open_blocks
from veduta.scene.clusters import CLUSTER
from veduta.scene.packing import DECALS, SEGMENTS
from veduta.simd import WIDTH, Array, Int32, atomic_add, inlined, kernel, local


@kernel
def _draw_decals(tile: Tile, drawing: Drawing, support: Support, clusters: Array[Int32], count: int) -> None:
    target, progress = local(OnSupport), local(Progress)
    target.support, target.tile, progress.triangles, progress.blocks = support, tile, 0, 0
    lower_farthest(tile, support)
    for i in range(count):
        if drawing.sightings[clusters[i]].kind == DECALS:
            draw_triangles(drawing, tile, progress, clusters[i], keep_decal, target)


@kernel
def _draw_marks(tile: Tile, drawing: Drawing, support: Support, clusters: Array[Int32], count: int) -> None:
    drawn = 0
    for i in range(count):
        is_mark = drawing.sightings[clusters[i]].kind >= SEGMENTS
        if is_mark and _draw_cluster(tile, drawing, support, clusters[i], True, keep_latest, tile):
            drawn += 1
            if drawn % REFRESH_EVERY == 0:
                refresh_farthest(tile)
    atomic_add(drawing.tally, VISITS_DRAWN, drawn)


@kernel
def _layer_overlays(
    tile: Tile, drawing: Drawing, clusters: Array[Int32], count: int, layers: Layers, memory: Overlaying
) -> None:
    support, target, progress = memory.supports[tile.worker], local(OnSupport), local(Progress)
    target.support, target.layers, progress.triangles, progress.blocks = support, layers, 0, 0
    if memory.hides_surfaces and support.is_present:
        erase_behind(layers, support)
    is_lowered = False
    for i in range(count):
        kind = drawing.sightings[clusters[i]].kind
        if kind == DECALS:
            if not is_lowered:
                lower_farthest(tile, support)
                is_lowered = True
            draw_triangles(drawing, tile, progress, clusters[i], insert_decal, target)
        elif kind >= SEGMENTS:
            _draw_cluster(tile, drawing, support, clusters[i], False, insert, layers)


@inlined
def _draw_cluster(
    tile: Tile, drawing: Drawing, support: Support, cluster: int, is_opaque: bool, write: Writer, target: Any
) -> bool:
    """Draw a cluster of marks, by calling `write` on `target`. Returns whether any of it may show."""
    index, found = drawing.sightings[cluster].instance, local(BlockList)
    instance, placement = drawing.instances[index], drawing.placements[index]
    list_blocks(found, tile, drawing, cluster, reach_of(instance, placement)[1], open_blocks, support)
    if not found.count:
        return False
    canvas, base = Canvas(tile, drawing.lens, support, placement.scale), instance.first_cluster * CLUSTER
    start = cluster * CLUSTER - base
    for first in range(start, min(start + CLUSTER, instance.mesh.faces), WIDTH):
        if instance.kind == SEGMENTS:
            draw_segments(canvas, placement, first, base, found, write, target)
        else:
            draw_points(canvas, placement, first, base, found, is_opaque, write, target)
    return True


BENT_KERNELS = OverlayKernels(_draw_decals, _draw_marks, _layer_overlays)
