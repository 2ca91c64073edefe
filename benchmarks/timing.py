"""Timing rivals in turns, so that a change in the machine's load falls on all alike."""

from statistics import median
from time import perf_counter

# Frames in one turn: enough that a side mostly finds its own data in the caches, as it would in real use.
TURN = 5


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
