"""Drawing a tile's clusters, near to far, and skipping those that are hidden."""

from veduta.raster.binning import near_to_far
from veduta.raster.coverage import Queue, empty_queue, flush
from veduta.raster.drawing import TRIANGLES_DRAWN, VISITS_DRAWN, Drawing
from veduta.raster.hits import Tile, clear, keep_nearest, place_tile, refresh_farthest
from veduta.raster.lens import TILE_HEIGHT, TILE_WIDTH
from veduta.raster.visits import blocks_showing, draw_cluster, prefetch_cluster
from veduta.simd import (
    WIDTH,
    Array,
    Int32,
    Task,
    after,
    atomic_add,
    call_kernel,
    finish_streams,
    inlined,
    kernel,
    local,
    prefetch,
    share,
)

_LOOK_AHEAD = 4
# So many instances, and their meshes, no longer fit the cache.
_MANY = 2048


@kernel
def draw_tiles(task: Task, drawing: Drawing, stages: Array[int], context: int) -> None:
    """Draw a run of tiles. Each is then passed to every stage, as (tile, drawing, context)."""
    lens, tile, queue = drawing.lens, drawing.tiles[task.worker], local(Queue)
    tile.worker, visits = task.worker, 0
    empty_queue(queue)
    first, end = share(task, drawing.end_tile - drawing.first_tile)
    for number in range(drawing.first_tile + first, drawing.first_tile + end):
        place_tile(
            tile, lens, number % lens.tiles_across * TILE_WIDTH, number // lens.tiles_across * TILE_HEIGHT
        )
        clusters, surfaces, opaque, count = near_to_far(drawing, number)
        tile.is_empty, tile.is_see_through, tile.layer = count == 0, False, 0
        if count:
            if lens.is_bent:
                call_kernel(drawing.draw_bent, tile, drawing, clusters, surfaces)
            else:
                visits += _draw_clusters(drawing, tile, queue, clusters, surfaces)
            if drawing.overlay.entry:
                overlay = drawing.overlay
                call_kernel(overlay.entry, tile, drawing, clusters, surfaces, opaque, count, overlay.data)
        if opaque < count:
            call_kernel(
                drawing.layering.entry,
                tile,
                drawing,
                after(clusters, opaque),
                count - opaque,
                context,
                drawing.layering.data,
            )
        for i in range(len(stages)):
            call_kernel(stages[i], tile, drawing, context)
    finish_streams()
    atomic_add(drawing.tally, VISITS_DRAWN, visits)
    atomic_add(drawing.tally, TRIANGLES_DRAWN, queue.drawn)


@inlined
def _draw_clusters(drawing: Drawing, tile: Tile, queue: Queue, clusters: Array[Int32], count: int) -> int:
    """Returns how many were not hidden. Those are moved to the front of `clusters`."""
    if len(drawing.instances) > _MANY:
        for i in range(min(count, _MANY)):  # only in a loop this tight do the misses overlap
            prefetch(drawing.instances[drawing.sightings[clusters[i]].instance].mesh.corners, 0)
    clear(tile)
    tested = showing = drawn = touched = queue.filled = 0
    # Refreshing the coarse depth costs about as much as drawing over the tile once.
    patience = worth_refreshing = tile.block_rows * WIDTH
    while True:
        # Test some clusters ahead, so that their corners are on the way from memory.
        while tested < count and showing < drawn + _LOOK_AHEAD and touched < patience:
            blocks = blocks_showing(tile, drawing.sightings[clusters[tested]])
            if blocks:
                prefetch_cluster(drawing, clusters[tested])
                clusters[showing] = clusters[tested]
                showing, touched = showing + 1, touched + blocks
            tested += 1
        if drawn < showing:
            draw_cluster(drawing, tile, queue, clusters[drawn], keep_nearest, tile)
            drawn += 1
            continue
        flush(queue, tile, drawing.lens, keep_nearest, tile)
        if tested == count:
            return drawn
        if 2 * queue.filled >= worth_refreshing:
            refresh_farthest(tile)
            queue.filled, patience = 0, max(patience // 4, worth_refreshing)
        else:  # thin triangles fill little of their boxes
            patience *= 2
        touched = 0
