"""Drawing a tile's decals, points and lines: the counterparts of the kernels in `raster.overlays`."""

from veduta.raster.bent.coverage import Progress, draw_triangles
from veduta.raster.bent.strokes import draw_marks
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
from veduta.raster.support import Support
from veduta.scene.packing import DECALS, SEGMENTS
from veduta.simd import Array, Int32, atomic_add, kernel, local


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
        if is_mark and draw_marks(tile, drawing, support, clusters[i], keep_latest, tile):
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
            draw_marks(tile, drawing, support, clusters[i], insert, layers)


BENT_KERNELS = OverlayKernels(_draw_decals, _draw_marks, _layer_overlays)
