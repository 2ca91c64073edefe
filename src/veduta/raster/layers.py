"""The see-through surfaces of a tile, sorted for each sample.

They are drawn after the opaque ones, into layers that each look like a tile of hits: the nearest surface
at every sample, the next behind it, and so on. The layers go to a stage in that order. If there were more
surfaces than layers, another pass takes those behind the last. So the order is exact for any number of
surfaces, crossing or not, in a fixed amount of memory.

A pass may have to draw every surface, so there must be few: each keeps twice as many layers as the
one before. The first keeps few, because little is seen through most things.
"""

from veduta.raster.coverage import Queue, empty_queue, flush
from veduta.raster.drawing import TRIANGLES_DRAWN, Drawing
from veduta.raster.hits import NOTHING, Tile, place_tile, refresh_farthest
from veduta.raster.lens import Lens
from veduta.raster.piles import MOST_DEPTH, TOLERANCE, Layers, begin_piles, count_piles, finish_piles, insert
from veduta.raster.visits import blocks_showing, draw_cluster
from veduta.scene.packing import TRIANGLES
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Floats,
    Int32,
    Scratch,
    Single,
    atomic_add,
    call_kernel,
    greatest,
    inlined,
    kernel,
    lane_index,
    least,
    load,
    local,
    maximum,
    minimum,
    store,
    where,
)

_FIRST_DEPTH = 8
_TINY = 1e-30


class Layering(Scratch):
    # The address of a kernel (layer, drawing, context). Behind a sample that it erases, nothing is wanted.
    stage: int
    layers: Array[Layers]  # by worker


@kernel
def draw_layers(
    tile: Tile, drawing: Drawing, clusters: Array[Int32], count: int, context: int, layering: Layering
) -> None:
    """Hand on the layers in front of an opaque tile, and count them in `tile.layer`."""
    layers, queue = layering.layers[tile.worker], local(Queue)
    layers.opaque, layers.has_more, layers.is_later_pass = tile, True, False
    depth = _FIRST_DEPTH
    empty_queue(queue)
    refresh_farthest(tile)
    for row in range(tile.block_rows):
        tile.farthest[row] = _just_behind(tile.farthest[row])
    while layers.has_more:
        begin_piles(layers, depth)
        if drawing.lens.is_bent:
            call_kernel(drawing.layer_bent, tile, drawing, clusters, count, layers)
        else:
            _draw_triangles(drawing, layers, queue, clusters, count)
        if drawing.layer_overlays.entry:
            stage = drawing.layer_overlays
            call_kernel(stage.entry, tile, drawing, clusters, count, layers, stage.data)
        finish_piles(layers)
        if drawing.retouch_layers:
            call_kernel(drawing.retouch_layers, tile, drawing, layers)
        for i in range(layers.used):
            layer = layers.tiles[i]
            place_tile(layer, drawing.lens, tile.left, tile.top)
            layer.worker, layer.layer = tile.worker, tile.layer
            layer.is_see_through, layer.is_empty = True, False
            call_kernel(layering.stage, layer, drawing, context)
            tile.layer += 1
        if layers.has_more:
            _remember(layers, drawing.retouch_layers != 0)
            layers.is_later_pass, depth = True, min(2 * depth, MOST_DEPTH)
    atomic_add(drawing.tally, TRIANGLES_DRAWN, queue.drawn)


@inlined
def _just_behind(nearness: Floats) -> Floats:
    return nearness - maximum(abs(nearness) * (2 * TOLERANCE), _TINY)


@inlined
def _draw_triangles(
    drawing: Drawing, layers: Layers, queue: Queue, clusters: Array[Int32], count: int
) -> None:
    """One pass."""
    bounds, touched = layers.last, 0
    _bound_pass(bounds, layers.opaque, drawing.lens, layers.is_later_pass)
    for i in range(count):
        sighting = drawing.sightings[clusters[i]]
        blocks = blocks_showing(bounds, sighting) if sighting.kind == TRIANGLES else 0
        if blocks:
            draw_cluster(drawing, bounds, queue, clusters[i], insert, layers)
            touched += blocks
        if touched >= bounds.block_rows * WIDTH and i + 1 < count:
            flush(queue, bounds, drawing.lens, insert, layers)
            touched = 0
            if layers.has_more:
                _stop_behind(bounds, layers.cutoff, layers.is_later_pass)
    flush(queue, bounds, drawing.lens, insert, layers)


@inlined
def _bound_pass(last: Tile, opaque: Tile, lens: Lens, is_later_pass: bool) -> None:
    """Blocks in which the pass before left nothing hide everything."""
    place_tile(last, lens, opaque.left, opaque.top)
    last.has_ceiling = is_later_pass
    for block in range(last.block_rows * WIDTH if is_later_pass else 0):
        nearest = Floats(-INFINITY)
        for plane in range(last.planes):
            nearest = maximum(load(last.nearness, (block * last.planes + plane) * WIDTH), nearest)
        last.ceiling[block] = greatest(nearest)
    for row in range(last.block_rows):
        last.farthest[row] = opaque.farthest[row]
        if is_later_pass:
            last.farthest[row] = where(
                load(last.ceiling, row * WIDTH) > -INFINITY, last.farthest[row], INFINITY
            )


@inlined
def _stop_behind(last: Tile, cutoff: Array[Single], is_later_pass: bool) -> None:
    """Hide what lies behind `cutoff`. Samples that the pass before finished do not count."""
    for row in range(last.block_rows):
        farthest = Floats(0)
        for column in range(WIDTH):
            block, of_block = row * WIDTH + column, Floats(INFINITY)
            for at in range(block * last.planes * WIDTH, (block + 1) * last.planes * WIDTH, WIDTH):
                nearness = load(cutoff, at)
                if is_later_pass:
                    nearness = where(load(last.triangle, at) == NOTHING, INFINITY, nearness)
                of_block = minimum(nearness, of_block)
            farthest = where(lane_index() == column, least(of_block), farthest)
        # A block with only such samples gives NaN here, and so keeps what it has.
        last.farthest[row] = maximum(_just_behind(farthest), last.farthest[row])


@inlined
def _remember(layers: Layers, is_retouched: bool) -> None:
    """The next pass begins behind the last layer, even where retouching has erased that."""
    last, layer = layers.last, layers.tiles[layers.depth - 1]
    for at in range(0, count_piles(layers) * WIDTH, WIDTH):
        triangle = load(layer.triangle, at)
        if is_retouched:
            triangle = maximum(load(layers.retouched, at), triangle)
        store(last.nearness, at, where(triangle == NOTHING, -INFINITY, load(layer.nearness, at)))
        store(last.triangle, at, triangle)
