"""Drawing a tile's clusters, near to far, and skipping those that are hidden."""

from veduta.raster.binning import near_to_far
from veduta.raster.coverage import Queue, enqueue, flush
from veduta.raster.drawing import TRIANGLES_DRAWN, VISITS_DRAWN, Drawing, Sighting
from veduta.raster.hits import Tile, clear, refresh_farthest
from veduta.raster.lens import BLOCK_HEIGHT, BLOCK_WIDTH, TILE_HEIGHT, TILE_WIDTH
from veduta.raster.placing import project
from veduta.scene.clusters import CLUSTER, load_corners, prefetch_corners
from veduta.simd import (
    WIDTH,
    Array,
    Int32,
    Task,
    Vec2,
    atomic_add,
    bits,
    call_kernel,
    count_bits,
    inlined,
    kernel,
    lane_index,
    load,
    load_vec3,
    local,
    share,
)

_LOOK_AHEAD = 4


@kernel
def draw_tiles(task: Task, drawing: Drawing, stages: Array[int], context: int) -> None:
    """Draw a run of tiles. Each is then passed to every stage, as (tile, drawing, context)."""
    lens, tile, queue = drawing.lens, drawing.tiles[task.worker], local(Queue)
    tile.worker, tile.planes = task.worker, lens.planes
    queue.count = queue.drawn = visits = 0
    first, end = share(task, lens.tiles)
    for number in range(first, end):
        tile.left, tile.top = (
            number % lens.tiles_across * TILE_WIDTH,
            number // lens.tiles_across * TILE_HEIGHT,
        )
        tile.width, tile.height = (
            min(TILE_WIDTH, lens.width - tile.left),
            min(TILE_HEIGHT, lens.height - tile.top),
        )
        tile.first = Vec2(tile.left - lens.middle_x, tile.top - lens.middle_y)
        tile.last = tile.first + Vec2(tile.width - 1, tile.height - 1)
        tile.block_rows = (tile.height + BLOCK_HEIGHT - 1) // BLOCK_HEIGHT
        clusters, count = near_to_far(drawing, number)
        tile.is_empty = count == 0
        if count:
            visits += _draw_clusters(drawing, tile, queue, clusters, count)
        for i in range(len(stages)):
            call_kernel(stages[i], tile, drawing, context)
    atomic_add(drawing.tally, VISITS_DRAWN, visits)
    atomic_add(drawing.tally, TRIANGLES_DRAWN, queue.drawn)


@inlined
def _draw_clusters(drawing: Drawing, tile: Tile, queue: Queue, clusters: Array[Int32], count: int) -> int:
    """Returns how many were not hidden. Those are moved to the front of `clusters`."""
    clear(tile)
    tested = showing = drawn = touched = 0
    # Refreshing the coarse depth costs about as much as drawing over the tile once.
    worth_refreshing = tile.block_rows * WIDTH
    while True:
        # Test some clusters ahead, so that their corners are on the way from memory.
        while tested < count and showing < drawn + _LOOK_AHEAD and touched < worth_refreshing:
            blocks = _blocks_showing(tile, drawing.sightings[clusters[tested]])
            if blocks:
                _prefetch_cluster(drawing, clusters[tested])
                clusters[showing] = clusters[tested]
                showing, touched = showing + 1, touched + blocks
            tested += 1
        if drawn < showing:
            _enqueue_cluster(drawing, tile, queue, clusters[drawn])
            drawn += 1
            continue
        flush(queue, tile, drawing.lens)
        if tested == count:
            return drawn
        refresh_farthest(tile)
        touched = 0


@inlined
def _prefetch_cluster(drawing: Drawing, cluster: int) -> None:
    instance = drawing.instances[drawing.sightings[cluster].instance]
    prefetch_corners(instance.mesh, cluster - instance.first_cluster)


@inlined
def _blocks_showing(tile: Tile, sighting: Sighting) -> int:
    """How many of the blocks under a cluster may hold a sample that is farther than it."""
    column = lane_index() * BLOCK_WIDTH + tile.left
    under = (column + BLOCK_WIDTH > sighting.left) & (column <= sighting.right)
    top, bottom = max(sighting.top - tile.top, 0), min(sighting.bottom - tile.top, tile.height - 1)
    showing = 0
    for row in range(top // BLOCK_HEIGHT, bottom // BLOCK_HEIGHT + 1):
        showing += count_bits(bits(under & (tile.farthest[row] < sighting.nearness)))
    return showing


@inlined
def _enqueue_cluster(drawing: Drawing, tile: Tile, queue: Queue, cluster: int) -> None:
    sighting = drawing.sightings[cluster]
    instance, placement = drawing.instances[sighting.instance], drawing.placements[sighting.instance]
    front_sign = 0.0 if instance.double_sided else placement.front_sign
    mesh, pivot, base = instance.mesh, placement.placed.pivot, instance.first_cluster * CLUSTER
    if sighting.spill < 0:
        start = cluster * CLUSTER - base
        for first in range(start, min(start + CLUSTER, mesh.faces), WIDTH):
            a, b, c = load_corners(mesh, first)
            corners = (
                project(placement, a - pivot),
                project(placement, b - pivot),
                project(placement, c - pivot),
            )
            triangle = first + lane_index()
            enqueue(queue, tile, drawing.lens, corners, base + triangle, triangle < mesh.faces, front_sign)
    link = sighting.spill
    while link >= 0:
        spill = drawing.spills[link]
        stored = spill.corners
        corners = (
            load_vec3(stored, 0, WIDTH),
            load_vec3(stored, 3 * WIDTH, WIDTH),
            load_vec3(stored, 6 * WIDTH, WIDTH),
        )
        enqueue(
            queue,
            tile,
            drawing.lens,
            corners,
            base + load(spill.triangle, 0),
            lane_index() < spill.count,
            front_sign,
        )
        link = spill.earlier
