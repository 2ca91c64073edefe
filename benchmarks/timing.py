"""Timing rivals in turns, so that a change in the machine's load falls on all alike."""

import gc
import math
from statistics import median
from time import perf_counter

# Frames in one turn: enough that a side mostly finds its own data in the caches, as it would in real use.
TURN = 5
_BATCH_SECONDS = 1e-3  # long enough for any clock to measure
_SLOW = 1.0  # seconds; a call this long is not repeated


def timed(function, *arguments):
    """Return the seconds that a call took, and its result."""
    start = perf_counter()
    result = function(*arguments)
    return perf_counter() - start, result


def take_turns(rivals, seconds, least_turns=1, turn=TURN):
    """Return each rival's median seconds. A rival takes a frame number; all get the same ones, from 1 on."""
    times = [[] for _ in rivals]
    deadline = perf_counter() + seconds
    turns = 0
    while turns < least_turns or perf_counter() < deadline:
        frames = range(1 + turns * turn, 1 + (turns + 1) * turn)
        for rival, its_times in zip(rivals, times, strict=True):
            its_times += [timed(rival, frame)[0] for frame in frames]
        turns += 1
    return [median(its_times) for its_times in times]


def best_times(rivals, arguments_for, seconds, clock=perf_counter, largest_batch=1):
    """Return each rival's least seconds for one call, after each has had `seconds` of turns.

    `arguments_for(rival)` makes the arguments of one call, untimed. Quick calls are timed in batches.
    """
    times = {rival: [] for rival in rivals}
    spent, counts = dict.fromkeys(rivals, 0.0), dict.fromkeys(rivals, 1)

    def is_done(rival):
        # The first turn may pay for imports, or for another row's edit.
        return spent[rival] >= seconds and len(times[rival]) >= (1 if spent[rival] > _SLOW else 2)

    while waiting := [rival for rival in rivals if not is_done(rival)]:
        for rival in waiting:
            began = clock()
            each = _time_batch(rival, [arguments_for(rival) for _ in range(counts[rival])], clock)
            times[rival].append(each)
            spent[rival] += clock() - began
            counts[rival] = min(math.ceil(_BATCH_SECONDS / each), largest_batch, 4 * counts[rival])
    return [min(times[rival]) for rival in rivals]


def _time_batch(call, batch, clock):
    gc.freeze()  # or one call would pay for a sweep over everybody's inputs and imports
    start = clock()
    for arguments in batch:
        call(*arguments)
    seconds = clock() - start
    gc.unfreeze()
    return max(seconds, 1e-9) / len(batch)
