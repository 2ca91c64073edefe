"""One frame of the rasterizer: its stages in order, and the memory that they work in."""

import threading
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.raster.binning import begin_band, write_entries
from veduta.raster.culling import cull_clusters, place_instances
from veduta.raster.drawing import SPILLS, TALLIES, Drawing
from veduta.raster.lens import Lens
from veduta.raster.tiles import draw_tiles
from veduta.scene.packing import Instances, pack_instances
from veduta.scene.snapshot import Snapshot
from veduta.simd import Array, Exact4, Stage, Struct, affine_at, kernel, run_tasks, tasks_for

if TYPE_CHECKING:
    from veduta.raster.overlays import Overlaying

# Each chunk has a counter for every tile, so their number is capped.
_MOST_CHUNKS = 32
# A band of tiles has about this many entries, or so many for each cluster: each band reads all clusters.
_BAND_ENTRIES, _BAND_ENTRIES_PER_CLUSTER = 1 << 21, 4
# Bytes of working memory that a thread keeps for its next frame. One huge frame must not pin more.
_MOST_KEPT = 1 << 27
_GROWING = "placements", "sightings", "spills", "in_view", "cursors", "entries"


class Report(NamedTuple):
    nodes: int
    triangles: int
    clusters: int
    tally: Array[int]  # a copy: see `drawing`
    clock: tuple[float, ...]  # at the start, and after culling, binning and the tiles, as if in one band


class _Workspace(threading.local):
    """Each calling thread's memory, kept from frame to frame."""

    def __init__(self) -> None:
        self.renew()

    def renew(self) -> None:
        drawing = Drawing()
        drawing.reserve(spills=64)
        self.drawing = drawing
        self.overlaying: Overlaying | None = None


_workspace = _Workspace()


def draw_frame(
    snapshot: Snapshot,
    pose: NDArray[np.float64],
    lens: Lens,
    stages: NDArray[np.int64],
    context: Struct,
    layering: Stage | None,
    workers: int,
) -> Report:
    """Draw every tile, and call each of the `stages`, by address, with (tile, drawing, context).

    `layering` is `draw_layers`, which a scene with see-through materials needs.
    """
    instances, drawing = snapshot.layout.derived(pack_instances), _workspace.drawing
    started = perf_counter()
    count, clusters, tiles = len(snapshot.world_from_object), instances.clusters, lens.tiles
    chunks = min(tasks_for(clusters, 128), _MOST_CHUNKS)
    grew = drawing.reserve(
        tiles=workers,
        placements=count,
        sightings=clusters,
        in_view=clusters + chunks,
        cursors=chunks * tiles,
        tile_starts=tiles + 1,
    )
    if layering is not None:
        drawing.layering = layering
    _begin(drawing, lens, pose, instances, snapshot.world_from_object, chunks)
    is_bent = lens.is_bent
    if is_bent:
        _bend(drawing, instances, workers)
    if instances.has_overlays:
        from veduta.raster import overlays  # only scenes that have them load these

        memory = _workspace.overlaying = _workspace.overlaying or overlays.Overlaying()
        drawing.update(**overlays.overlay_stages(instances, memory, workers, is_bent))
    run_tasks(place_instances, tasks_for(count, 64), drawing)
    run_tasks(cull_clusters, chunks, drawing)
    while (spills := drawing.tally[SPILLS]) and drawing.reserve(spills=spills):
        grew, drawing.tally = True, (0,) * TALLIES  # type: ignore[assignment]
        run_tasks(cull_clusters, chunks, drawing)
    culled = binned = perf_counter()

    enough, done = max(_BAND_ENTRIES, _BAND_ENTRIES_PER_CLUSTER * clusters), 0
    while done < tiles:
        began = perf_counter()
        grew |= drawing.reserve(entries=2 * begin_band(drawing, enough))
        run_tasks(write_entries, chunks, drawing)
        binned += perf_counter() - began
        # Neighbouring tiles share clusters and rows of the outputs, so a task takes a run of them.
        tasks, done = min(drawing.end_tile - done, 32 * workers), drawing.end_tile
        run_tasks(draw_tiles, tasks, drawing, stages, context.address, workers=workers)
    if grew and sum(getattr(drawing, name).nbytes for name in _GROWING) > _MOST_KEPT:
        _workspace.renew()
    return Report(
        count, instances.triangles, clusters, drawing.tally, (started, culled, binned, perf_counter())
    )


def _bend(drawing: Drawing, instances: Instances, workers: int) -> None:
    """Give `drawing` the stages and the memory that a bent lens needs. Only such a lens loads them."""
    from veduta.raster.bent.culling import cull_bent
    from veduta.raster.bent.tiles import draw_bent, layer_bent

    drawing.reserve(aims=workers, cones=instances.clusters)
    drawing.cull_bent, drawing.draw_bent = cull_bent.address, draw_bent.address
    if instances.has_see_through:
        drawing.layer_bent = layer_bent.address


@kernel
def _begin(
    drawing: Drawing,
    lens: Lens,
    pose: Array[Exact4],
    instances: Instances,
    matrices: Array[Exact4],
    chunks: int,
) -> None:
    """Point `drawing` at a frame's inputs. Written from here, it does not keep them alive afterwards."""
    drawing.lens, drawing.pose, drawing.world_from_object = lens, affine_at(pose, 0), matrices
    drawing.instances, drawing.clusters = instances.rows, instances.clusters
    drawing.overlay.entry = drawing.layer_overlays.entry = drawing.retouch_layers = 0
    drawing.chunks, drawing.end_tile = chunks, 0
    for place in range(TALLIES):
        drawing.tally[place] = 0
