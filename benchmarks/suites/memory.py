"""The memory of a process that loads the helmet with its own loader, and draws it."""

import re
from pathlib import Path

from benchmarks import mesa
from benchmarks.model import YFOV, Model, orbit
from benchmarks.process import isolated
from benchmarks.report import Verdict, at_most
from benchmarks.scenes import HELMET

SIZE = (1920, 1080)
PEAK_FRAMES = 10
MB = 1e6

_pose = orbit(centre=(0, 0, -0.2), distance=3.3)


def run(options):
    """Peak memory against pyrender, and growth over many frames"""
    path, size = options.corpus / HELMET, options.sizes[0]
    frames = 1000 if options.quick else 10_000
    isolated(peak, with_veduta, path)  # so that the next finds its kernels compiled
    ours = isolated(peak, with_veduta, path)
    theirs = isolated(peak, with_pyrender, path, environment=mesa.environment(options.mesa))
    growth = isolated(growth_over, frames, path, size)
    return [
        Verdict(
            "Peak memory, helmet at 1080p", f"{ours:.0f} MB", f"< {theirs:.0f} MB (pyrender)", ours < theirs
        ),
        at_most("Growth over {:,} frames at {}x{}".format(frames, *size), growth, 2, "MB"),
    ]


def over_samples(options):
    """The path tracer's peak memory at many samples, over that at few"""
    few, many = 16, 256 if options.quick else 1024
    low, high = isolated(peaks_of_tracing, options.corpus / HELMET, (few, many))
    print(f"peak MB: {low:.1f} at {few} samples, {high:.1f} at {many}")
    return [at_most(f"Growth from {few} to {many:,} samples, helmet at 256x256", high - low, 2, "MB")]


def peaks_of_tracing(path, sample_counts):
    """All in one process, since what decoding the textures leaves behind differs from one to the next."""
    import veduta as vd

    scene, camera = vd.load(path), vd.Camera.perspective(_pose(0), YFOV, (256, 256))
    vd.render(scene, camera, method=vd.PathTracer(samples=1))
    peaks = []
    for samples in sample_counts:
        reset_peak()  # which loading has set
        vd.render(scene, camera, method=vd.PathTracer(samples=samples))
        peaks.append(peak_since_reset())
    return peaks


def reset_peak():
    Path("/proc/self/clear_refs").write_text("5")


def peak_since_reset():
    """In MB."""
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) * 1024 / MB


def peak(drawing, path):
    draw = drawing(path, SIZE)
    for number in range(PEAK_FRAMES):
        draw(number)
    return peak_megabytes()


def peak_megabytes():
    """This process's own. `getrusage` would count its parent's size from before it began."""
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) * 1024 / MB


def growth_over(frames, path, size):
    """Return how much the resident size rises over `frames` frames, once buffers have had time to grow."""
    import psutil

    draw, process, sizes = with_veduta(path, size), psutil.Process(), []
    for number in range(frames + 101):
        draw(number)
        if number >= 100 and (number - 100) % (frames // 5) == 0:
            sizes.append(process.memory_info().rss / MB)
    print("resident MB, at even steps:", *(f"{megabytes:.1f}" for megabytes in sizes))
    return sizes[-1] - sizes[0]


def with_veduta(path, size):
    import veduta as vd

    scene = vd.load(path)
    return lambda number: vd.render(scene, vd.Camera.perspective(_pose(number), YFOV, size))


def with_pyrender(path, size):
    import trimesh
    from pyrender import Scene

    from benchmarks.renderers import pyrender

    scene = Scene.from_trimesh_scene(trimesh.load_scene(path))
    model = Model([], _pose, YFOV, near=0.1, far=10.0)
    return pyrender.drawing(pyrender.staged(scene, model), model, size)
