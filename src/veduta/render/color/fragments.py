"""Sorting what a tile shows by instance, so that each material shades full lanes.

A fragment is one triangle in one pixel, however many samples it covers there. It is found in the first
plane that holds it. A patch is the fragments of one instance in one plane of one block.
"""

from typing import Annotated

from veduta.raster.drawing import Drawing, owner
from veduta.raster.hits import NOTHING, TILE_PIXELS, Tile
from veduta.raster.lens import MAX_PLANES
from veduta.scene.clusters import CLUSTER
from veduta.simd import WIDTH, Array, Int32, Ints, Struct, UInt16, bits, inlined, load, lowest_bit, subroutine

_MOST_PATCHES = MAX_PLANES * TILE_PIXELS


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
    patches: Annotated[Array[Patch], _MOST_PATCHES + 1]


@inlined
def triangles_in(tile: Tile, block: int, plane: int) -> Ints:
    return load(tile.triangle, (block * tile.planes + plane) * WIDTH)


@inlined
def find_patches(found: Patches, tile: Tile, drawing: Drawing, samples: int, run_of: Array[UInt16]) -> None:
    count = 0
    for block in range(tile.block_rows * WIDTH):
        for plane in range(samples):
            triangle = triangles_in(tile, block, plane)
            fresh = triangle != NOTHING
            for earlier in range(plane):
                fresh &= triangle != triangles_in(tile, block, earlier)
            patch = found.patches[count]
            patch.block, patch.plane, patch.lanes = block, plane, bits(fresh)
            count += patch.lanes != 0  # not a branch, which would often be mispredicted
    _link_by_instance(found, count, tile, drawing, run_of)


@subroutine
def _link_by_instance(
    found: Patches, count: int, tile: Tile, drawing: Drawing, run_of: Array[UInt16]
) -> None:
    """Each patch keeps the lanes of one instance, and the rest go to the end of the list as a new patch.

    `run_of` has a place for each instance. It is never cleared: an entry counts only if its run agrees.
    """
    runs = run = start = end = current = 0  # `start` and `end` span the triangles of `run`'s instance
    while current < count:
        patch = found.patches[current]
        triangle = triangles_in(tile, patch.block, patch.plane)
        own = patch.lanes & bits((triangle >= start) & (triangle < end))
        if not own:
            instance = owner(drawing, triangle[lowest_bit(patch.lanes)])
            start = drawing.instances[instance].first_cluster * CLUSTER
            end = drawing.instances[instance].end_cluster * CLUSTER
            own = patch.lanes & bits((triangle >= start) & (triangle < end))
            run = run_of[instance]
            if run >= runs or found.runs[run].instance != instance:
                run = run_of[instance] = runs
                found.runs[run].instance = instance
                found.runs[run].first = found.runs[run].last = current
                runs += 1
        rest = found.patches[count]
        rest.block, rest.plane, rest.lanes = patch.block, patch.plane, patch.lanes ^ own
        count += rest.lanes != 0
        patch.lanes = own
        found.patches[found.runs[run].last].following = found.runs[run].last = current
        current += 1
    found.run_count = runs
