"""One cluster in one tile: whether it can show there, and drawing it."""

from typing import Any

from veduta.raster.coverage import Queue, Writer, enqueue, flush, is_full
from veduta.raster.drawing import Drawing, Sighting
from veduta.raster.hits import Tile
from veduta.raster.lens import BLOCK_HEIGHT, BLOCK_WIDTH
from veduta.raster.placing import project
from veduta.scene.clusters import CLUSTER, load_corners, prefetch_corners
from veduta.simd import WIDTH, Mask, bits, count_bits, inlined, lane_index, load, load_vec3


@inlined
def prefetch_cluster(drawing: Drawing, cluster: int) -> None:
    instance = drawing.instances[drawing.sightings[cluster].instance]
    prefetch_corners(instance.mesh, cluster - instance.first_cluster)


@inlined
def blocks_under(tile: Tile, sighting: Sighting) -> tuple[Mask, int, int]:
    """The columns of blocks that a cluster's box touches, and the first and last rows."""
    column = lane_index() * BLOCK_WIDTH + tile.left
    under = (column + BLOCK_WIDTH > sighting.left) & (column <= sighting.right)
    top, bottom = max(sighting.top - tile.top, 0), min(sighting.bottom - tile.top, tile.height - 1)
    return under, top // BLOCK_HEIGHT, bottom // BLOCK_HEIGHT


@inlined
def blocks_showing(tile: Tile, sighting: Sighting) -> int:
    """How many of the blocks under a cluster may hold a sample that is farther than it."""
    under, top, bottom = blocks_under(tile, sighting)
    showing = 0
    for row in range(top, bottom + 1):
        showing += count_bits(bits(under & (tile.farthest[row] < sighting.nearness)))
    return showing


@inlined
def draw_cluster(
    drawing: Drawing, tile: Tile, queue: Queue, cluster: int, write: Writer, target: Any
) -> None:
    """Some of it may be left in the queue."""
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
            if is_full(queue):
                flush(queue, tile, drawing.lens, write, target)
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
        if is_full(queue):
            flush(queue, tile, drawing.lens, write, target)
        link = spill.earlier
