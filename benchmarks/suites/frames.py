"""Each way of rendering, and all that a frame works out, in CPU time on one thread."""

from benchmarks.process import isolated
from benchmarks.report import Verdict
from benchmarks.suites.everyday import KEEP_MEMORY, ONE_THREAD
from benchmarks.survey import survey

SIZES = (64, 48), (640, 480), (2024, 1518)


def run(options):
    """Rendering's options and a frame's methods at three sizes, against OpenCV, Open3D, Pillow and NumPy"""
    return isolated(measure, options, environment=ONE_THREAD | KEEP_MEMORY)


def measure(options):
    from benchmarks.everyday.frames import ROWS, Inputs

    faults = survey(ROWS, [Inputs(*size) for size in SIZES], options.seconds / 25)
    return [*faults, Verdict(f"{len(ROWS)} calls on frames", f"{len(faults)} faults", "none", not faults)]
