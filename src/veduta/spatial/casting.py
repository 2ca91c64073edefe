"""Casting arrays of rays. Each group of WIDTH takes the faster of two paths, which give the same bits."""

import threading
from typing import Any

from veduta.simd import WIDTH, Array, Scratch, Struct, Task, bits, kernel, lane_index, largest, share, where
from veduta.spatial.inputs import load_point, prefetch_rows
from veduta.spatial.packets import Packet, is_coherent, trace_packet
from veduta.spatial.rays import Source, load_rays
from veduta.spatial.scattered import Flock, fly, join, muster
from veduta.spatial.walking import ALL_HITS, Cast

#: The rays of a picture are grouped in blocks of four columns and this many rows.
BLOCK_ROWS = WIDTH // 4
# After a packet gives up, so many groups go straight to the other path, at most.
_LONGEST_REST = 16
_LOOK_AHEAD = 48  # rays


class Workbench(Struct):
    flock: Flock
    packet: Packet


class _Memory(Scratch):
    benches: Array[Workbench]


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.memory = _Memory()


_thread = _PerThread()


def workbenches(workers: int) -> Any:
    """The calling thread's working memory."""
    _thread.memory.reserve(benches=workers)
    return _thread.memory.benches


@kernel
def cast_rays(task: Task, cast: Cast, benches: Array[Workbench]) -> None:
    flock, packet = benches[task.worker].flock, benches[task.worker].packet
    muster(flock)
    allows_packets, rest, patience = cast.mode != ALL_HITS and not len(cast.alternatives), 0, 0
    columns = cast.columns
    across = (columns + 3) // 4
    groups = (
        across * ((cast.count + columns * BLOCK_ROWS - 1) // (columns * BLOCK_ROWS))
        if columns
        else (cast.count + WIDTH - 1) // WIDTH
    )
    first, end = share(task, groups)
    for group in range(first, end):
        index = group * WIDTH + lane_index()
        valid = index < cast.count
        if columns:
            column = group % across * 4 + (lane_index() & 3)
            index = (group // across * BLOCK_ROWS + (lane_index() >> 2)) * columns + column
            valid = (index < cast.count) & (column < columns)
        if not bits(valid):  # past the end of a last, short row
            continue
        index = where(valid, index, index[0])
        for lane in range(0, WIDTH, 4):
            prefetch_rows(cast.source.origins, index[lane] + _LOOK_AHEAD)
            prefetch_rows(cast.source.directions, index[lane] + _LOOK_AHEAD)
        rays = load_rays(cast.source, index)
        if allows_packets and rest == 0 and is_coherent(rays):
            if trace_packet(packet, cast, rays, index):
                patience = 0
                continue
            rest, patience = patience + 1, min(2 * patience + 1, _LONGEST_REST)
        rest = max(rest - 1, 0)
        join(flock, cast, rays, index, valid)
    fly(flock, cast, 0)


@kernel
def first_row_length(source: Source, count: int) -> int:
    """How many rays follow each other in small steps, before a jump: a guess at a picture's width."""
    last = 0.0
    for i in range(1, count):
        step = abs(load_point(source.origins, i) - load_point(source.origins, i - 1))
        step += abs(load_point(source.directions, i) - load_point(source.directions, i - 1))
        if i > 1 and not largest(step) <= 4 * last:
            return i
        last = largest(step)
    return count
