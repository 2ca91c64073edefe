"""Where walls stand on floors: the lines across which light must not be spread.

They are found by rays that skim the surface, so the things that touch need share no vertices.
"""

import numpy as np
from numpy.typing import NDArray

from veduta.radiosity.adjacency import NO_TWIN
from veduta.radiosity.benches import Bakery, jobs, run_waves, wave_of
from veduta.radiosity.patches import Patches, Place, patch_of, place_near
from veduta.radiosity.splitting import SNAP, cut
from veduta.simd import (
    WIDTH,
    Array,
    Byte,
    Floats,
    Int32,
    Mask,
    Task,
    Vec2,
    Vec3,
    direction_of,
    dot,
    inlined,
    kernel,
    load,
    maximum,
    splat,
    sqrt,
    store,
    where,
)
from veduta.transport.streams import NO_PART, Stream, find_blocked, find_hits, push

_MOST_ROUNDS = 12  # of cuts, each of which can follow one more wall through a patch
_SPREAD = 8  # about how many patches one cut leads to, in the end
_INSET = 4 * SNAP  # of a patch's outline, so that a wall along its edge is not met


class Cutter:
    """Cuts patches wherever another surface crosses their outline, making at most about `allowance` more.

    If there are too many contacts for that, as among the fine parts of a model, the smallest are left.
    """

    def __init__(self, patches: Patches, bakery: Bakery, allowance: int) -> None:
        self._patches, self._bakery, self._allowance = patches, bakery, allowance
        self._least_size, self._next_era = 0.0, 0

    def cut(self) -> None:
        """Look at the patches that have changed since the last call."""
        patches = self._patches
        for _ in range(_MOST_ROUNDS):
            sizes, before = patches.sizes(), len(patches)
            suspects = np.flatnonzero((patches["version"] >= self._next_era) & (sizes > self._least_size))
            if not len(suspects):
                return
            blades = self._skim(suspects)
            crossed = np.flatnonzero(blades.max(axis=1) >= 0)
            crossed = crossed[np.argsort(-sizes[suspects[crossed]], kind="stable")]
            if len(crossed) > (most := max(self._allowance, 0) // _SPREAD):
                self._least_size, crossed = float(sizes[suspects[crossed[most]]]) / 2, crossed[:most]
            self._next_era = patches.table.era + 1
            cut(patches, suspects[crossed], blades[crossed])
            self._allowance -= len(patches) - before

    def _skim(self, suspects: NDArray[np.intp]) -> NDArray[np.int32]:
        """(N, 3) the face that stands across each edge, or -1."""
        edges = _whole_groups((3 * suspects[:, None] + np.arange(3)).ravel())
        faces = np.empty_like(edges)
        for job in jobs(len(edges)):
            run_waves(_skim_outlines, len(edges[job]), self._bakery, edges[job], faces[job])
        return faces[: 3 * len(suspects)].reshape(-1, 3)


def open_edges(patches: Patches, bakery: Bakery) -> NDArray[np.int32]:
    """One half of each edge whose two patches have nothing standing between them."""
    twins = patches["twin"].ravel()
    shared = np.flatnonzero((twins != NO_TWIN) & (twins < np.arange(len(twins))))
    return np.asarray(shared[are_open(bakery, shared)], np.int32)


def are_open(bakery: Bakery, shared: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For half-edges that have twins, whether nothing stands between the two patches."""
    edges = _whole_groups(shared)
    is_blocked = np.empty(len(edges), np.uint8)
    for job in jobs(len(edges)):
        run_waves(_cross_edges, len(edges[job]), bakery, edges[job], is_blocked[job])
    return np.asarray(is_blocked[: len(shared)] == 0)


def _whole_groups(edges: NDArray[np.integer]) -> NDArray[np.int32]:
    return np.pad(edges.astype(np.int32), (0, -len(edges) % WIDTH), mode="edge")


@kernel
def _skim_outlines(task: Task, bakery: Bakery, edges: Array[Int32], faces: Array[Int32]) -> None:
    bench, table, (first, end) = bakery.benches[task.worker], bakery.table, wave_of(task, len(edges))
    stream = bench.stream
    stream.count = 0
    for i in range(first, end, WIDTH):
        edge = load(edges, i)
        start = place_near(table, edge, splat(Vec2(_INSET, _INSET)))
        stop = place_near(table, edge, splat(Vec2(1 - 2 * _INSET, _INSET)))
        _push_between(stream, start, stop, Floats(table.length[patch_of(edge)]) * SNAP)
    find_hits(bench.shop.tracer, bakery.setting.scenery, stream, stream.count)
    for i in range(0, end - first, WIDTH):
        store(faces, first + i, where(load(stream.parts, i) == NO_PART, -1, load(stream.faces, i)))


@kernel
def _cross_edges(task: Task, bakery: Bakery, edges: Array[Int32], is_blocked: Array[Byte]) -> None:
    bench, table, (first, end) = bakery.benches[task.worker], bakery.table, wave_of(task, len(edges))
    stream, beside = bench.stream, splat(Vec2(0.4, 0.2))
    stream.count = 0
    for i in range(first, end, WIDTH):
        edge = load(edges, i)
        start, stop = place_near(table, edge, beside), place_near(table, table.twin[edge], beside)
        # Over a ridge, the way must be high enough to clear it.
        step, bend = stop.position - start.position, stop.face_normal - start.face_normal
        lift = dot(step, direction_of(step)) * (SNAP + 0.5 * sqrt(dot(bend, bend)))
        _push_between(stream, start, stop, lift)
    find_blocked(bench.shop.tracer, bakery.setting.scenery, stream)
    for i in range(end - first):
        is_blocked[first + i] = stream.blocked[i]


@inlined
def _push_between(stream: Stream, start: Place, stop: Place, lift: Floats) -> None:
    height = maximum(lift, maximum(start.margin, stop.margin))
    origin = start.position + start.face_normal * height
    step = stop.position + stop.face_normal * height - origin
    direction = direction_of(step)
    length = dot(step, direction)
    push(stream, origin, where(length > 0, direction, Vec3(0, 0, 1)), length, Mask(-1))
