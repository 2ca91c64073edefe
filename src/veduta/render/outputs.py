"""The arrays of a frame, and the stages that write depth and ids into them from a tile of hits."""

from typing import Any

from veduta.raster.drawing import Drawing, owner
from veduta.raster.hits import NOTHING, Tile, load_pixel_row
from veduta.render.locating import depth_at
from veduta.scene.clusters import CLUSTER
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Single,
    Struct,
    Uniform3,
    bits,
    inlined,
    kernel,
    lane_index,
    lowest_bit,
    store,
    stream,
    where,
)


class Outputs(Struct):
    """Pictures, row by row. Those that were not asked for are empty."""

    color: Array[Int32]
    radiance: Array[Uniform3]
    depth: Array[Single]
    node_id: Array[Int32]
    face_id: Array[Int32]


@inlined
def store_pixels(
    picture: Array[Any], tile: Tile, drawing: Drawing, x: int, y: int, values: Floats | Ints
) -> None:
    """Write WIDTH pixels of a row of the tile, or as many as lie within the picture."""
    start = (tile.top + y) * drawing.lens.width + tile.left + x
    if x + WIDTH <= tile.width:
        stream(picture, start, values)
    else:
        store(picture, start, values, x + lane_index() < tile.width)


@inlined
def fill_pixels(picture: Array[Any], tile: Tile, drawing: Drawing, value: Floats | Ints) -> None:
    for y in range(tile.height):
        for x in range(0, tile.width, WIDTH):
            store_pixels(picture, tile, drawing, x, y, value)


@kernel
def write_depth(tile: Tile, drawing: Drawing, outputs: Outputs) -> None:
    if tile.is_empty:
        fill_pixels(outputs.depth, tile, drawing, Floats(0))
        return
    for y in range(tile.height):
        for x in range(0, tile.width, WIDTH):
            nearness = load_pixel_row(tile.nearness, tile.planes, tile.planes - 1, x, y)
            depth = depth_at(tile, drawing, x + lane_index(), Ints(y), nearness)
            store_pixels(outputs.depth, tile, drawing, x, y, where(nearness > -INFINITY, depth, 0.0))


@kernel
def write_ids(tile: Tile, drawing: Drawing, outputs: Outputs) -> None:
    for y in range(tile.height):
        for x in range(0, tile.width, WIDTH):
            node = face = triangle = Ints(NOTHING)
            if not tile.is_empty:
                triangle = load_pixel_row(tile.triangle, tile.planes, tile.planes - 1, x, y)
            pending = triangle != NOTHING
            while bits(pending):
                instance = drawing.instances[owner(drawing, triangle[lowest_bit(bits(pending))])]
                within = triangle - instance.first_cluster * CLUSTER
                belongs = (within >= 0) & (within < instance.mesh.faces)
                node = where(belongs, instance.node_id, node)
                if len(outputs.face_id):
                    face = where(belongs, instance.mesh.face[where(belongs, within, 0)], face)
                pending &= ~belongs
            if len(outputs.node_id):
                store_pixels(outputs.node_id, tile, drawing, x, y, node)
            if len(outputs.face_id):
                store_pixels(outputs.face_id, tile, drawing, x, y, face)
