"""How well a frame divides between two threads."""

from statistics import geometric_mean, median

from benchmarks import scenes
from benchmarks.process import isolated
from benchmarks.report import at_least
from benchmarks.timing import take_turns

SIZE = (1920, 1080)
ROW = "{:<11}{:>8}{:>14}{:>14}{:>9}"


def run(options):
    """Two threads against one, at 1920x1080"""
    return [
        at_least(f"2 threads against 1, {shading}, geometric mean", geometric_mean(ratios), 1.7)
        for shading, ratios in isolated(measure, options).items()
    ]


def measure(options):
    from benchmarks.renderers import veduta

    shadings = {"Phong": (veduta.phong, 1), "PBR": (veduta.pbr, 4)}
    ratios = {shading: [] for shading in shadings}
    print(ROW.format("", "", "1 thread, ms", "2 threads, ms", "ratio"))
    for name in options.scenes:
        model = scenes.load(name, options)
        for shading, (materials, samples) in shadings.items():
            one, two = _times(veduta.drawing(veduta.build(model, materials), model, SIZE, samples), options)
            ratios[shading].append(one / two)
            print(ROW.format(name, shading, f"{1e3 * one:.3f}", f"{1e3 * two:.3f}", f"{one / two:.2f}x"))
    return ratios


def _times(draw, options):
    """Return the median seconds on one thread and on two. Changing the count is not timed."""
    import veduta as vd

    times = {1: [], 2: []}
    for _ in range(2 * options.least_turns - 1):
        for count, its_times in times.items():
            vd.set_threads(count)
            draw(0)
            its_times += take_turns([draw], seconds=0, least_turns=2)
    return [median(its_times) for its_times in times.values()]
