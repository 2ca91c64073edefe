"""Drawing a tile's decals, points and lines, in the loops of `raster.overlays`."""

from typing import Any

from veduta.raster.bent.cones import BlockList, list_blocks
from veduta.raster.bent.coverage import Progress, draw_triangles
from veduta.raster.bent.culling import reach_of
from veduta.raster.bent.marks import Canvas
from veduta.raster.bent.points import draw_points
from veduta.raster.bent.strokes import draw_segments
from veduta.raster.coverage import Writer
from veduta.raster.drawing import Drawing
from veduta.raster.hits import Tile
from veduta.raster.overlays import Overlaying, OverlayKernels, insert_overlays, keep_decals, keep_marks
from veduta.raster.piles import Layers
from veduta.raster.support import Support, open_blocks
from veduta.scene.clusters import CLUSTER
from veduta.scene.packing import SEGMENTS
from veduta.simd import WIDTH, Array, Int32, inlined, kernel, local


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
def _draw_decal_cluster(tile: Tile, drawing: Drawing, cluster: int, write: Writer, target: Any) -> int:
    progress = local(Progress)
    progress.triangles = progress.blocks = 0
    draw_triangles(drawing, tile, progress, cluster, write, target)
    return progress.triangles


@inlined
def _draw_mark_cluster(
    tile: Tile, drawing: Drawing, support: Support, cluster: int, is_opaque: bool, write: Writer, target: Any
) -> bool:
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
