"""The see-through surfaces of a tile, sorted for each sample.

They are drawn after the opaque ones, into a few layers that each look like a tile of hits: the nearest
surface at every sample, the next behind it, and so on. The layers go to a stage in that order. If there
were more surfaces than layers, another pass takes those behind the last. So the order is exact for any
number of surfaces, crossing or not, in a fixed amount of memory.
"""

from typing import Annotated

from veduta.raster.coverage import Queue, flush
from veduta.raster.drawing import TRIANGLES_DRAWN, Drawing
from veduta.raster.hits import NOTHING, Tile, clear, is_before, place_tile, refresh_farthest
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
    inlined,
    kernel,
    load,
    local,
    store,
    subroutine,
    where,
)

_LAYERS = 8
# A see-through surface that lies on an opaque one shows, although rounding may put it this much behind.
_TOLERANCE = 4e-6


class Layers(Struct):
    opaque: Reference[Tile]
    used: int
    latest: int  # the layer at which the latest insertion ended
    has_more: bool
    is_later_pass: bool
    tiles: Annotated[Array[Tile], _LAYERS]
    last: Tile  # the last layer of the pass before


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
        tile.farthest[row] -= abs(tile.farthest[row]) * (2 * _TOLERANCE)
    while layers.has_more:
        layers.used, layers.latest, layers.has_more = 0, 0, False
        if drawing.lens.is_bent:
            call_kernel(drawing.layer_bent, tile, drawing, clusters, count, layers)
        else:
            for i in range(count):
                sighting = drawing.sightings[clusters[i]]
                if sighting.kind == TRIANGLES and blocks_showing(tile, sighting):
                    draw_cluster(drawing, tile, queue, clusters[i], insert, layers)
            flush(queue, tile, drawing.lens, insert, layers)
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
