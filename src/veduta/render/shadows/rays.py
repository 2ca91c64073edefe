"""Shadow rays, traced through the casters' BVH from within shading."""

import threading

import numpy as np

from veduta.render.shadows.probes import Probes, clear_of_surface
from veduta.scene.snapshot import Snapshot
from veduta.shading.surface import BATCH_SIZE, Batch
from veduta.simd import (
    WIDTH,
    Array,
    Doubles,
    Ints,
    Mask,
    Reference,
    Stage,
    Struct,
    Vec3,
    atomic_add,
    bits,
    get_threads,
    inlined,
    kernel,
    lane_index,
    load,
    lowest_bit,
    permute,
    where,
    widen,
)
from veduta.simd.arrays import atomic_store
from veduta.simd.pool import MAX_THREADS
from veduta.spatial.casting import Workbench, workbenches
from veduta.spatial.index import SceneIndex
from veduta.spatial.packets import is_coherent, trace_packet
from veduta.spatial.rays import Rays
from veduta.spatial.scattered import fly, join, muster
from veduta.spatial.walking import ANY_HIT, Cast

# A ray stops this share of its length short of its lamp, which may lie on a surface.
_SHORT = 1e-4
_APART = 8  # int64s from one flag to the next: a cache line


class _Tracer(Struct):
    """Shading does not say which worker it is, so each call borrows the first desk that is free."""

    casts: Array[Reference[Cast]]
    benches: Array[Workbench]
    taken: Array[int]


class _Desks(threading.local):
    """Which of a calling thread's workbenches are taken. All its tracers share them, and so these flags."""

    def __init__(self) -> None:
        self.taken = np.zeros(MAX_THREADS * _APART, np.int64)


_desks = _Desks()


def ray_test(casters: Snapshot, rays: int) -> Stage:
    """For about so many rays to any lamps. It works in this thread's memory, so no other may draw with it."""
    world, desks = casters.derived(SceneIndex).world_for(rays), get_threads()
    casts = [Cast(world=world, mode=ANY_HIT, occluded=np.zeros(BATCH_SIZE, np.uint8)) for _ in range(desks)]
    return Stage(_trace, _Tracer(casts=casts, benches=workbenches(desks), taken=_desks.taken))


@kernel
def _trace(batch: Batch, probes: Probes, tracer: _Tracer) -> None:
    desk = 0
    while atomic_add(tracer.taken, desk * _APART, 1):
        desk = (desk + 1) % len(tracer.casts)
    cast, bench = tracer.casts[desk], tracer.benches[desk]
    muster(bench.flock)
    for group in range(batch.groups):
        probe = probes.groups[group]
        is_wanted, index = probe.lit > 0, group * WIDTH + lane_index()
        if bits(is_wanted):
            # Idle lanes repeat a wanted ray, which keeps the packet narrow.
            source = where(is_wanted, lane_index(), lowest_bit(bits(is_wanted)))
            origin = widen(_taken_from(clear_of_surface(probe), source)) + widen(batch.eye)
            end = permute(probe.distance * (1 - _SHORT) - 2 * probe.margin, source)
            rays = Rays(origin, widen(_taken_from(probe.towards, source)), Doubles(0), end)
            if not (is_coherent(rays) and trace_packet(bench.packet, cast, rays, index)):
                join(bench.flock, cast, rays, index, ~Mask(0))
    fly(bench.flock, cast, 0)
    for group in range(batch.groups):
        probe = probes.groups[group]
        probe.lit = where(load(cast.occluded, group * WIDTH) != 0, 0.0, probe.lit)
    atomic_store(tracer.taken, desk * _APART, 0)


@inlined
def _taken_from(v: Vec3, source: Ints) -> Vec3:
    return Vec3(permute(v.x, source), permute(v.y, source), permute(v.z, source))
