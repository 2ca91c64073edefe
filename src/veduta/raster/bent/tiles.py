"""Drawing a tile's triangles, opaque and see-through."""

from veduta.raster.bent.coverage import Progress, draw_triangles
from veduta.raster.bent.samples import aim_samples
from veduta.raster.drawing import TRIANGLES_DRAWN, VISITS_DRAWN, Drawing
from veduta.raster.hits import Tile, clear, keep_nearest, refresh_farthest
from veduta.raster.piles import Layers, insert
from veduta.raster.visits import prefetch_cluster
from veduta.scene.packing import TRIANGLES
from veduta.simd import WIDTH, Array, Int32, atomic_add, kernel, local

_LOOK_AHEAD = 2


@kernel
def draw_bent(tile: Tile, drawing: Drawing, clusters: Array[Int32], count: int) -> None:
    """Begin a tile, and draw its surfaces."""
    progress, drawn = local(Progress), 0
    progress.triangles = progress.blocks = 0
    clear(tile)
    aim_samples(tile, drawing)
    for i in range(count):
        prefetch_cluster(drawing, clusters[min(i + _LOOK_AHEAD, count - 1)])
        # Refreshing the coarse depth costs about as much as drawing over the tile once.
        if progress.blocks >= tile.block_rows * WIDTH:
            refresh_farthest(tile)
            progress.blocks = 0
        before = progress.blocks
        draw_triangles(drawing, tile, progress, clusters[i], keep_nearest, tile)
        drawn += progress.blocks > before
    atomic_add(drawing.tally, VISITS_DRAWN, drawn)
    atomic_add(drawing.tally, TRIANGLES_DRAWN, progress.triangles)


@kernel
def layer_bent(tile: Tile, drawing: Drawing, clusters: Array[Int32], count: int, layers: Layers) -> None:
    """Put the surfaces among a tile's see-through clusters into its layers."""
    progress = local(Progress)
    progress.triangles = progress.blocks = 0
    for i in range(count):
        if drawing.sightings[clusters[i]].kind == TRIANGLES:
            draw_triangles(drawing, tile, progress, clusters[i], insert, layers)
    atomic_add(drawing.tally, TRIANGLES_DRAWN, progress.triangles)
