"""Timing a table of small calls, each at three sizes and beside its peers.

A row is a name, veduta's call, and any peers' calls. A call's parameters name the attributes of an inputs
object that it is given. A plain property is made anew for each call, untimed, so that it has nothing cached.
"""

import inspect
from time import process_time

from benchmarks.report import Verdict
from benchmarks.timing import best_times

# Ten times the input may take this many times as long: sorting and leaving the caches cost something.
MOST_GROWTH = 25
_NOISE = 2e-3  # seconds; growth below this says nothing


def survey(rows, sizes, seconds):
    """Print the rows' times on the tiny, usual and ten times larger `sizes`. Returns what is amiss."""
    print(f"{'ms, and the best peer over veduta':<34}" + "".join(f"{each.title:>19}" for each in sizes))
    faults = []
    for name, ours, *peers in rows:
        _best_times([ours], sizes[0], 0)  # compiles the kernels, if need be
        times, cells = [], []
        for inputs in sizes:
            time, *theirs = _best_times([ours, *peers], inputs, seconds)
            times.append(time)
            ratio = min(theirs) / times[-1] if theirs else None
            cells.append(f"{1e3 * times[-1]:10.4f}" + (f"{ratio:8.1f}x" if ratio else " " * 9))
            if ratio and ratio < 1:
                faults.append(Verdict(f"{name}, {inputs.title}", f"{ratio:.2f}x", ">= 1x", met=False))
        if len(times) > 1 and times[-1] > _NOISE and (growth := times[-1] / times[-2]) > MOST_GROWTH:
            faults.append(Verdict(f"{name}, growth", f"{growth:.0f} times", f"<= {MOST_GROWTH}", met=False))
        print(f"{name:<34}" + "".join(cells))
    return faults


def _best_times(calls, inputs, seconds):
    names = {call: list(inspect.signature(call).parameters) for call in calls}

    def arguments_for(call):
        return [getattr(inputs, name) for name in names[call]]

    return best_times(calls, arguments_for, seconds, process_time, inputs.largest_batch)
