"""Metallic-roughness shading with anti-aliasing, against pyrender."""

from benchmarks import mesa, scenes
from benchmarks.process import isolated
from benchmarks.race import on_average, race


def run(options):
    """PBR, four samples, one light, against pyrender"""
    results = isolated(measure, options, environment=mesa.environment(options.mesa))
    return [on_average("PBR against pyrender", results, 5)]


def measure(options):
    from benchmarks.renderers import pyrender, veduta

    def cases():
        for name in options.scenes:
            model = scenes.load(name, options)
            ours, theirs = veduta.build(model, veduta.pbr), pyrender.build(model)
            for size in options.sizes:
                yield name, size, veduta.drawing(ours, model, size, 4), pyrender.drawing(theirs, model, size)

    return race("pbr", "pyrender", cases(), pyrender.TOLERANCE, options)
