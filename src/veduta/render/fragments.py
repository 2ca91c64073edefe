"""Sorting what a tile shows by instance, so that each material shades full lanes.

A fragment is one triangle in one pixel, however many samples it covers there. It is found in the first
plane that holds it. A patch is the fragments of one instance in one plane of one block.
"""

from typing import Annotated

from veduta.raster.drawing import Drawing, owner
from veduta.raster.hits import NOTHING, TILE_PIXELS, Tile
from veduta.scene.clusters import CLUSTER
from veduta.simd import WIDTH, Array, Int32, Ints, Struct, UInt16, bits, inlined, load, lowest_bit

_MOST_PATCHES = 4 * TILE_PIXELS


class Patch(Struct):
    block: UInt16
    plane: UInt16
    lanes: UInt16  # a mask's bits
    following: UInt16  # the instance's next patch, if it has one


class Run(Struct):
    """The linked patches of one instance."""

    instance: Int32
    first: UInt16
    last: UInt16


class Patches(Struct):
    run_count: int
    runs: Annotated[Array[Run], _MOST_PATCHES]
    patches: Annotated[Array[Patch], _MOST_PATCHES]


@inlined
def triangles_in(tile: Tile, block: int, plane: int) -> Ints:
    return load(tile.triangle, (block * tile.planes + plane) * WIDTH)


@inlined
def find_patches(found: Patches, tile: Tile, drawing: Drawing, run_of: Array[UInt16]) -> None:
    """`run_of` has a place for each instance. It is never cleared: an entry counts if its run agrees."""
    count = runs = 0
    run = start = end = 0  # the latest run, and its instance's triangles
    for block in range(tile.block_rows * WIDTH):
        for plane in range(drawing.lens.samples):
            triangle = triangles_in(tile, block, plane)
            pending = triangle != NOTHING
            for earlier in range(plane):
                pending &= triangle != triangles_in(tile, block, earlier)
            while bits(pending):
                belongs = pending & (triangle >= start) & (triangle < end)
                if not bits(belongs):
                    instance = owner(drawing, triangle[lowest_bit(bits(pending))])
                    start = drawing.instances[instance].first_cluster * CLUSTER
                    end = drawing.instances[instance].end_cluster * CLUSTER
                    belongs = pending & (triangle >= start) & (triangle < end)
                    run = run_of[instance]
                    if run >= runs or found.runs[run].instance != instance:
                        run = run_of[instance] = runs
                        found.runs[run].instance = instance
                        found.runs[run].first = found.runs[run].last = count
                        runs += 1
                patch = found.patches[count]
                patch.block, patch.plane, patch.lanes = block, plane, bits(belongs)
                found.patches[found.runs[run].last].following = found.runs[run].last = count
                count += 1
                pending &= ~belongs
    found.run_count = runs
