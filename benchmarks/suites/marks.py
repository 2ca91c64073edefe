"""Wireframes and point clouds, against pyrender."""

import numpy as np

from benchmarks import mesa, scenes
from benchmarks.model import YFOV, Model, orbit
from benchmarks.process import isolated
from benchmarks.race import Result, on_average
from benchmarks.timing import take_turns

POINTS = 5_000_000
ROW = "{:<11}{:>10}{:>11}{:>13}{:>9}{:>9}"

# Of the pixels that veduta covers, pyrender must cover this share too, or one next to each.
LEAST_OVERLAP = 0.9


def wireframes(options):
    """Edges alone, four samples, against pyrender"""
    results = isolated(measure_wireframes, options, environment=mesa.environment(options.mesa))
    return [on_average("Wireframes against pyrender", results, 5)]


def points(options):
    """Five million coloured points, four samples, against pyrender"""
    results = isolated(measure_points, options, environment=mesa.environment(options.mesa))
    return [on_average("Points against pyrender", results, 5)]


def measure_wireframes(options):
    """pyrender lights its lines and leaves hidden ones in. veduta draws the surfaces too, to remove them."""
    from pyrender import RenderFlags

    from benchmarks.renderers import pyrender, veduta

    def cases():
        for name in options.scenes:
            model = scenes.load(name, options)
            ours, theirs = veduta.build(model, veduta.pbr), pyrender.build(model)
            for size in options.sizes:
                yield (
                    name,
                    size,
                    veduta.drawing(ours, model, size, 4, wireframe="only"),
                    pyrender.drawing(theirs, model, size, RenderFlags.ALL_WIREFRAME),
                )

    return _race(cases(), options)


def measure_points(options):
    """A scanned torus: points in no order, each one pixel wide and unlit."""
    from pyrender import Mesh, Node, RenderFlags, Scene

    import veduta as vd
    from benchmarks.renderers import pyrender, veduta

    random = np.random.default_rng(0)
    around, across = random.uniform(0, 2 * np.pi, (2, POINTS))
    thickness = random.normal(0.4, 0.004, POINTS)
    radius = 1 + thickness * np.cos(across)
    positions = np.stack(
        [radius * np.cos(around), radius * np.sin(around), thickness * np.sin(across)], axis=1
    )
    positions = positions.astype(np.float32)
    colors = (positions / 3 + 0.5).clip(0, 1)
    model = Model([], orbit(np.zeros(3), 3.8), YFOV, 1.0, 6.0)
    ours = vd.Scene()
    ours.add(vd.PointCloud(positions, colors=colors, size=1))
    theirs = pyrender.staged(Scene([Node(mesh=Mesh.from_points(positions, colors))]), model)
    cases = (
        (
            "5M points",
            size,
            veduta.drawing(ours, model, size, 4),
            pyrender.drawing(theirs, model, size, RenderFlags.FLAT),
        )
        for size in options.sizes
    )
    return _race(cases, options, turn=2)


def _race(cases, options, **timing):
    """Points and lines take other samples on each side, so only where they lie is compared."""
    from scipy.ndimage import maximum_filter

    print(ROW.format("", "size", "veduta ms", "pyrender ms", "ratio", "overlap"))
    results = []
    for name, (width, height), *rivals in cases:
        our_cover, their_cover = (draw(0)[0][..., 3] > 0 for draw in rivals)
        overlap = maximum_filter(their_cover, 3)[our_cover].mean() if our_cover.any() else 0.0
        ours, theirs = take_turns(rivals, options.seconds, options.least_turns, **timing)
        size = f"{width}x{height}"
        results.append(Result(f"{name} {size}", theirs / ours, overlap >= LEAST_OVERLAP))
        times = f"{1e3 * ours:.3f}", f"{1e3 * theirs:.3f}", f"{theirs / ours:.2f}x"
        print(ROW.format(name, size, *times, f"{overlap:.1%}"), flush=True)
    return results
