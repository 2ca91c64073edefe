"""Timing a table of small calls, each at three sizes and beside its peers.

A row is a name, veduta's call, and any peers' calls. A call's parameters name the attributes of an inputs
object that it is given. A plain property is made anew for each call, untimed, so that it has nothing cached.
"""

import gc
import inspect
from time import process_time

from benchmarks.report import Verdict

# Ten times the input may take this many times as long: sorting and leaving the caches cost something.
MOST_GROWTH = 25
_NOISE = 2e-3  # seconds; growth below this says nothing
_BATCH_SECONDS, _SLOW = 1e-3, 1.0


def survey(rows, sizes, seconds):
    """Print the rows' times on the tiny, usual and ten times larger `sizes`. Returns what is amiss."""
    print(f"{'ms, and the best peer over veduta':<34}" + "".join(f"{each.title:>19}" for each in sizes))
    faults = []
    for name, ours, *peers in rows:
        _best_time(ours, sizes[0], 0)  # compiles the kernels, if need be
        times, cells = [], []
        for inputs in sizes:
            times.append(_best_time(ours, inputs, seconds))
            theirs = [_best_time(peer, inputs, seconds) for peer in peers]
            ratio = min(theirs) / times[-1] if theirs else None
            cells.append(f"{1e3 * times[-1]:10.4f}" + (f"{ratio:8.1f}x" if ratio else " " * 9))
            if ratio and ratio < 1:
                faults.append(Verdict(f"{name}, {inputs.title}", f"{ratio:.2f}x", ">= 1x", met=False))
        if len(times) > 1 and times[-1] > _NOISE and (growth := times[-1] / times[-2]) > MOST_GROWTH:
            faults.append(Verdict(f"{name}, growth", f"{growth:.0f} times", f"<= {MOST_GROWTH}", met=False))
        print(f"{name:<34}" + "".join(cells))
    return faults


def _best_time(call, inputs, seconds):
    """CPU seconds for one call: the least of as many batches as can be made and run in `seconds`."""
    names, best, count = list(inspect.signature(call).parameters), float("inf"), 1
    rounds, deadline = 0, process_time() + seconds
    # The first round may pay for another row's edit. It stands alone only if it is slow.
    while rounds < (1 if best > _SLOW else 2) or process_time() < deadline:
        batch = [[getattr(inputs, name) for name in names] for _ in range(count)]
        gc.freeze()  # or one call would pay for a sweep over the inputs of all
        start = process_time()
        for arguments in batch:
            call(*arguments)
        each = max(process_time() - start, 1e-9) / count
        gc.unfreeze()
        best, rounds = min(best, each), rounds + 1
        count = min(int(_BATCH_SECONDS / each) + 1, inputs.largest_batch, 4 * count)
    return best
