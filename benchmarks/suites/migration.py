"""Programs written for pyrender, run unchanged on the real one and on veduta.pyrender."""

import gc
import importlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from statistics import median
from time import perf_counter

import numpy as np

from benchmarks import mesa, pictures
from benchmarks.process import isolated
from benchmarks.report import Verdict, at_least, at_most
from benchmarks.timing import TURN, timed

ROW = "{:<15}{:>10}{:>13}{:>9}{:>9}{:>10}{:>9}"
MOST_LEVELS, LEAST_OVERLAP = 2, 0.99


@dataclass(frozen=True)
class Result:
    name: str
    rebuilds: bool
    ratio: float  # pyrender's median time over veduta's
    levels: float  # the mean colour difference where either drew anything, of 255
    overlap: float  # the masks' intersection over their union
    depth_error: float  # the largest, away from edges, as a share of the depth


def run(options, names=None):
    """pyrender programs, unchanged, against pyrender on llvmpipe"""
    results = isolated(measure, options, names, environment=mesa.environment(options.mesa))
    color = max(results, key=lambda result: result.levels)
    mask = min(results, key=lambda result: result.overlap)
    depth = max(results, key=lambda result: result.depth_error)
    verdicts = [
        at_most(f"pyrender programs, worst colour ({color.name})", color.levels, MOST_LEVELS, "levels"),
        Verdict(
            f"pyrender programs, worst mask ({mask.name})",
            f"{mask.overlap:.2%}",
            f">= {LEAST_OVERLAP:.0%}",
            mask.overlap >= LEAST_OVERLAP,
        ),
        at_most(
            f"pyrender programs, worst depth ({depth.name})",
            100 * depth.depth_error,
            100 * pictures.DEPTH_TOLERANCE,
            "%",
        ),
    ]
    for rebuilds, subject, target in (False, "pyrender programs", 5), (True, "Those that rebuild all", 10):
        if group := [result for result in results if result.rebuilds == rebuilds]:
            worst = min(group, key=lambda result: result.ratio)
            verdicts.append(at_least(f"{subject}, worst case ({worst.name})", worst.ratio, target))
    return verdicts


def measure(options, names):
    """The real pyrender gets a process of its own.

    It collects garbage whenever a renderer is deleted, and should not pay for Numba's objects.
    """
    from benchmarks.programs import PROGRAMS, REBUILDING

    print(ROW.format("", "veduta ms", "pyrender ms", "ratio", "colour", "masks", "depth"))
    results = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as peer:
        for name in names or PROGRAMS:
            started = peer.submit(Running.start, "pyrender", name, options)
            ours, theirs = Running.start("veduta.pyrender", name, options), started.result()
            if options.pictures:
                pictures.save(options.pictures / f"migration-{name}.png", ours[0], theirs[0])
            levels, overlaps, errors = zip(*map(differences, ours, theirs), strict=True)
            our_time, their_time = take_turns(peer, options)
            result = Result(
                name, name in REBUILDING, their_time / our_time, max(levels), min(overlaps), max(errors)
            )
            times = f"{1e3 * our_time:.2f}", f"{1e3 * their_time:.2f}", f"{result.ratio:.2f}x"
            agreement = f"{result.levels:.2f}", f"{result.overlap:.2%}", f"{result.depth_error:.3%}"
            print(ROW.format(name, *times, *agreement), flush=True)
            results.append(result)
    return results


def take_turns(peer, options):
    """Return veduta's median seconds and the peer's. Each side times itself, so messages cost nothing."""
    ours, theirs, deadline = [], [], perf_counter() + options.seconds
    while len(ours) < options.least_turns * TURN or perf_counter() < deadline:
        frames = range(len(ours), len(ours) + TURN)
        ours += Running.times(frames)
        theirs += peer.submit(Running.times, frames).result()
    return median(ours), median(theirs)


class Running:
    """The one program that this process is running."""

    draw = None

    @classmethod
    def start(cls, module, name, options):
        """Set a program up, and return its first pictures as (colour, depth)."""
        from benchmarks.programs import PROGRAMS

        is_real = module == "pyrender"
        if is_real:
            np.infty = np.inf  # noqa: NPY201 - pyrender uses this name, which NumPy 2 dropped
        # A real renderer takes the whole EGL display with it, so it must go before the next one is made.
        cls.draw = None
        gc.collect()
        cls.draw = PROGRAMS[name](importlib.import_module(module), options.corpus)
        drawn = [with_color(cls.draw(frame)) for frame in range(1 if options.quick else 3)]
        if is_real and (correct := getattr(cls.draw, "corrected_peer_depth", None)):
            return [(color, correct(depth)) for color, depth in drawn]
        return drawn

    @classmethod
    def times(cls, frames):
        return [timed(cls.draw, frame)[0] for frame in frames]


def with_color(picture):
    """A render of depth alone counts as black."""
    return picture if isinstance(picture, tuple) else (np.zeros((*picture.shape, 3), np.uint8), picture)


def differences(ours, theirs):
    """Return the three measures of agreement that a Result holds."""
    (our_color, our_depth), (their_color, their_depth) = ours, theirs
    either, both = (our_depth > 0) | (their_depth > 0), (our_depth > 0) & (their_depth > 0)
    if our_color.shape != their_color.shape or not both.any():
        return 255.0, 0.0, 1.0
    # A plain background would dilute the mean, so it is judged apart.
    gaps = np.abs(our_color.astype(np.int16) - their_color)
    levels = max(gaps[either].mean(), gaps.mean())
    inner = both & ~near_edges(their_depth)
    error = np.abs(our_depth[inner] / their_depth[inner] - 1).max(initial=0)
    return float(levels), both.sum() / either.sum(), float(error)


def near_edges(depth):
    """Return the pixels beside a silhouette, a step or a crease: where the depth's slope jumps."""
    from scipy.ndimage import binary_dilation, correlate1d

    bends = [np.abs(correlate1d(depth, [1, -2, 1], axis)) for axis in (0, 1)]
    return binary_dilation(np.maximum(*bends) > pictures.DEPTH_TOLERANCE * depth, np.ones((3, 3)))
