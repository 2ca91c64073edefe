"""A survey of model files, pictures and all of `veduta.modeling`, beside the fastest peers."""

import math
import tempfile
import warnings
from pathlib import Path

from benchmarks.process import isolated
from benchmarks.report import at_least, at_most
from benchmarks.timing import best_times

# The triangles of a tiny, a usual and a ten times larger input. Other measures of size follow from these.
SIZES, QUICK_SIZES = (200, 100_000, 1_000_000), (200, 10_000, 100_000)
STEPS = {"icosphere": 16}  # from usual to large, where that cannot be ten times
MOST_GROWTH = 2  # times linear: this allows for sorting, and for outgrowing a cache


def run(options):
    """Files, pictures and every modelling function, at three sizes, against the fastest peer"""
    return isolated(survey, options.quick)


def survey(quick, chosen=lambda name: True):
    from benchmarks.workshop import files, modeling
    from benchmarks.workshop.stock import Stock

    warnings.simplefilter("ignore")  # of what each format cannot keep
    verdicts, growths, sizes = [], {}, QUICK_SIZES if quick else SIZES
    print(f"{'':<26}", *(f"{f'{size:,} triangles':>13}{'':<19}" for size in sizes), "growth")
    with tempfile.TemporaryDirectory() as folder:
        stocks = [Stock(size, Path(folder) / str(size)) for size in sizes]
        for name, rivals in (files.OPERATIONS | modeling.OPERATIONS).items():
            if chosen(name):
                times = _race(rivals, stocks, patience=0.5 if quick else 20)
                growths[name] = times[2]["veduta"] / times[1]["veduta"] / STEPS.get(name, 10)
                cells, ratios = zip(*map(_compared, times), strict=True)
                flag = "  grows too fast" * (growths[name] > MOST_GROWTH)
                print(f"{name:<26}", *cells, f"{growths[name]:.2f}{flag}", flush=True)
                if min(ratios) < math.inf:
                    verdicts.append(at_least(f"{name}, at its worst size", min(ratios), 1))
    flagged = [name for name in growths if growths[name] > MOST_GROWTH] or [max(growths, key=growths.get)]
    return verdicts + [
        at_most(f"Growth of {name}", growths[name], MOST_GROWTH, "x linear") for name in flagged
    ]


def _race(rivals, stocks, patience):
    """Each rival's seconds at each size. A peer that is far behind is dropped before `patience` ends."""
    times = []
    for stock in stocks:
        rivals["veduta"](stock)  # makes the stock's arrays and files, untimed
        seconds = best_times(list(rivals.values()), lambda _, stock=stock: [stock], patience / 25)
        times.append(dict(zip(rivals, seconds, strict=True)))
        slowest = max(patience / 10, 2 * times[-1]["veduta"])
        rivals = {name: call for name, call in rivals.items() if times[-1][name] <= slowest}
    return times


def _compared(times):
    """A cell of the table, and how many times faster veduta is than the fastest peer, if there is one."""
    ours, peers = times["veduta"], {name: time for name, time in times.items() if name != "veduta"}
    best = min(peers, key=peers.get, default=None)
    ratio = peers[best] / ours if best else math.inf
    return f"{ours * 1e3:10.3f} ms" + (f"{ratio:8.2f}x {best:<9}" if best else " " * 19), ratio
