"""Listing the clusters of each tile, near to far.

Whole clusters are binned, not triangles: a tile projects them again, which is cheaper than storing them,
and it can skip the hidden ones unprojected. The order depends on the scene alone, never on the threads.

The boxes of long thin triangles each cover much of the picture. So that their lists need no more memory
than the scene does, the tiles are listed and drawn in bands. Most frames have only one.
"""

from typing import Annotated

from veduta.raster.drawing import CLUSTER_VISITS, SEE_THROUGH, SURFACES, Drawing, Sighting
from veduta.raster.lens import TILE_HEIGHT, TILE_WIDTH
from veduta.simd import WIDTH, Array, Int32, Ints, Struct, Task, after, inlined, kernel, local, share, store

_BUCKETS = 64


class _Buckets(Struct):
    cursors: Annotated[Array[Int32], 3 * _BUCKETS]


@inlined
def chunk_start(task: Task, drawing: Drawing) -> int:
    """Where a chunk's part of `in_view` begins. Each has one place more than it has clusters."""
    return share(task, drawing.clusters)[0] + task.number


@inlined
def count_entries(task: Task, drawing: Drawing) -> None:
    cursors = after(drawing.cursors, task.number * drawing.lens.tiles)
    for tile in range(drawing.lens.tiles):
        cursors[tile] = 0
    _visit_tiles(task, drawing, 0, drawing.lens.tiles, False)


@kernel
def begin_band(drawing: Drawing, enough: int) -> int:
    """Take the next tiles until they have `enough` entries, and return how many they have.

    The chunks' counts for those tiles become their cursors.
    """
    total, tiles = 0, drawing.lens.tiles
    drawing.first_tile = tile = drawing.end_tile
    while tile < tiles and total < enough:
        drawing.tile_starts[tile] = total
        for chunk in range(drawing.chunks):
            count = drawing.cursors[chunk * tiles + tile]
            drawing.cursors[chunk * tiles + tile] = total
            total += count
        tile += 1
    drawing.end_tile, drawing.tile_starts[tile] = tile, total
    drawing.tally[CLUSTER_VISITS] += total
    return total


@kernel
def write_entries(task: Task, drawing: Drawing) -> None:
    _visit_tiles(task, drawing, drawing.first_tile, drawing.end_tile, True)


@inlined
def _visit_tiles(task: Task, drawing: Drawing, first: int, end: int, writes: bool) -> None:
    across, position = drawing.lens.tiles_across, chunk_start(task, drawing)
    cursors = after(drawing.cursors, task.number * drawing.lens.tiles)
    first_row, last_row = first // across, (end - 1) // across
    while drawing.in_view[position] >= 0:
        cluster = drawing.in_view[position]
        sighting = drawing.sightings[cluster]
        left, right = sighting.left // TILE_WIDTH, sighting.right // TILE_WIDTH
        top, bottom = sighting.top // TILE_HEIGHT, sighting.bottom // TILE_HEIGHT
        for row in range(max(top, first_row), min(bottom, last_row) + 1):
            for tile in range(max(row * across + left, first), min(row * across + right + 1, end)):
                if writes:
                    drawing.entries[cursors[tile]] = cluster
                cursors[tile] += 1
        position += 1


@inlined
def near_to_far(drawing: Drawing, tile: int) -> tuple[Array[Int32], int, int, int]:
    """A tile's clusters, phase by phase, and where each of the three phases ends.

    One stable pass of a bucket sort orders each kind well enough.
    """
    start, count = drawing.tile_starts[tile], drawing.tile_starts[tile + 1] - drawing.tile_starts[tile]
    given = after(drawing.entries, start)
    nearest, farthest, surfaces, opaque = -1 << 31, 1 << 31, 0, 0
    for i in range(count):
        sighting = drawing.sightings[given[i]]
        nearest, farthest = max(nearest, sighting.rank), min(farthest, sighting.rank)
        surfaces, opaque = surfaces + (sighting.phase == SURFACES), opaque + (sighting.phase != SEE_THROUGH)
    if count < 2:
        return given, surfaces, opaque, count
    scale, buckets = (_BUCKETS - 1) / (nearest - farthest + 1), _BUCKETS * (3 if surfaces < count else 1)

    cursors = local(_Buckets).cursors
    for first in range(0, buckets, WIDTH):
        store(cursors, first, Ints(0))
    for i in range(count):
        cursors[_bucket(drawing.sightings[given[i]], nearest, scale)] += 1
    total = 0
    for bucket in range(buckets):
        cursors[bucket], total = total, total + cursors[bucket]
    ordered = after(given, drawing.tile_starts[drawing.end_tile])
    for i in range(count):
        bucket = _bucket(drawing.sightings[given[i]], nearest, scale)
        ordered[cursors[bucket]] = given[i]
        cursors[bucket] += 1
    return ordered, surfaces, opaque, count


@inlined
def _bucket(sighting: Sighting, nearest: int, scale: float) -> int:
    return int((nearest - sighting.rank) * scale) + _BUCKETS * sighting.phase
