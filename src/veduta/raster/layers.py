"""The see-through surfaces of a tile, sorted for each sample.

They are drawn after the opaque ones, into a few layers that each look like a tile of hits: the nearest
surface at every sample, the next behind it, and so on. The layers go to a stage in that order. If there
were more surfaces than layers, another pass takes those behind the last. So the order is exact for any
number of surfaces, crossing or not, in a fixed amount of memory.

Each pass skips the blocks in which a triangle lies before or behind all that it can take. Otherwise every
pass would draw every surface, and the time would grow with the square of their number.
"""

from typing import Annotated

from veduta.raster.coverage import Queue, flush
from veduta.raster.drawing import TRIANGLES_DRAWN, Drawing
from veduta.raster.hits import NOTHING, Tile, clear, is_before, place_tile, refresh_farthest
from veduta.raster.lens import Lens
from veduta.raster.visits import blocks_showing, draw_cluster
from veduta.scene.packing import TRIANGLES
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Mask,
    Reference,
    Scratch,
    Struct,
    atomic_add,
    bits,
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
    subroutine,
    where,
)

_LAYERS = 8
# A see-through surface that lies on an opaque one shows, although rounding may put it this much behind.
_TOLERANCE = 4e-6
_TINY = 1e-30


class Layers(Struct):
    opaque: Reference[Tile]
    used: int
    latest: int  # the layer at which the latest insertion ended
    has_more: bool
    is_later_pass: bool
    tiles: Annotated[Array[Tile], _LAYERS]
    last: Tile  # the last layer of the pass before; its coarse depth and ceiling bound this pass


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
    queue.count = queue.drawn = 0
    refresh_farthest(tile)
    for row in range(tile.block_rows):
        tile.farthest[row] = _just_behind(tile.farthest[row])
    while layers.has_more:
        layers.used, layers.latest, layers.has_more = 0, 0, False
        if drawing.lens.is_bent:
            call_kernel(drawing.layer_bent, tile, drawing, clusters, count, layers)
        else:
            _draw_triangles(drawing, layers, queue, clusters, count)
        if drawing.layer_overlays.entry:
            stage = drawing.layer_overlays
            call_kernel(stage.entry, tile, drawing, clusters, count, layers, stage.data)
        if drawing.retouch_layers:
            call_kernel(drawing.retouch_layers, tile, drawing, layers)
        for i in range(layers.used):
            layer = layers.tiles[i]
            place_tile(layer, drawing.lens, tile.left, tile.top)
            layer.worker, layer.layer, layer.is_see_through, layer.is_empty = (
                tile.worker,
                tile.layer,
                True,
                False,
            )
            call_kernel(layering.stage, layer, drawing, context)
            tile.layer += 1
        if layers.has_more:
            _remember(layers.last, layers.tiles[_LAYERS - 1])
            layers.is_later_pass = True
    atomic_add(drawing.tally, TRIANGLES_DRAWN, queue.drawn)


@inlined
def _just_behind(nearness: Floats) -> Floats:
    return nearness - maximum(abs(nearness) * (2 * _TOLERANCE), _TINY)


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
            if layers.has_more:  # until then, what falls behind the last layer must still say so
                _stop_behind(bounds, layers.tiles[_LAYERS - 1], layers.is_later_pass)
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
def _stop_behind(last: Tile, layer: Tile, is_later_pass: bool) -> None:
    """Hide what lies behind `layer`. Samples that the pass before finished stay empty, and do not count."""
    for row in range(last.block_rows):
        farthest = Floats(0)
        for column in range(WIDTH):
            block, of_block = row * WIDTH + column, Floats(INFINITY)
            for at in range(block * last.planes * WIDTH, (block + 1) * last.planes * WIDTH, WIDTH):
                nearness = load(layer.nearness, at)
                if is_later_pass:
                    nearness = where(load(last.triangle, at) == NOTHING, INFINITY, nearness)
                of_block = minimum(nearness, of_block)
            farthest = where(lane_index() == column, least(of_block), farthest)
        # A block with only such samples gives NaN here, and so keeps what it has.
        last.farthest[row] = maximum(_just_behind(farthest), last.farthest[row])


@inlined
def _remember(last: Tile, layer: Tile) -> None:
    for at in range(0, layer.block_rows * WIDTH * layer.planes * WIDTH, WIDTH):
        triangle = load(layer.triangle, at)
        store(last.nearness, at, where(triangle == NOTHING, -INFINITY, load(layer.nearness, at)))
        store(last.triangle, at, triangle)


@inlined
def insert(layers: Layers, at: int, inside: Mask, nearness: Floats, number: int) -> None:
    """One step of an insertion sort, in each lane."""
    triangle = Ints(number)
    inside &= nearness + abs(nearness) * _TOLERANCE >= load(layers.opaque.nearness, at)
    if layers.is_later_pass:
        inside &= is_before(
            load(layers.last.nearness, at), load(layers.last.triangle, at), nearness, triangle
        )
    if not bits(inside):
        return
    # Clusters come near to far, so samples mostly belong where those before them went.
    first = layers.latest
    if first and bits(inside & (nearness >= load(layers.tiles[first - 1].nearness, at))):
        first = 0
    for i in range(first, _LAYERS):
        layer = layers.tiles[i]
        if i == layers.used:
            layer.block_rows, layer.planes, layers.used = (
                layers.opaque.block_rows,
                layers.opaque.planes,
                i + 1,
            )
            _clear(layer)
        held_nearness, held = load(layer.nearness, at), load(layer.triangle, at)
        displaces = inside & is_before(nearness, triangle, held_nearness, held)
        store(layer.nearness, at, where(displaces, nearness, held_nearness))
        store(layer.triangle, at, where(displaces, triangle, held))
        nearness, triangle = where(displaces, held_nearness, nearness), where(displaces, held, triangle)
        inside &= triangle != NOTHING
        if not bits(inside):
            layers.latest = i
            return
    layers.has_more = True


@subroutine
def _clear(layer: Tile) -> None:
    clear(layer)
