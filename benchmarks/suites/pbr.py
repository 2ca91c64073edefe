"""Metallic-roughness shading with anti-aliasing, against pyrender."""

from benchmarks import mesa
from benchmarks.process import isolated
from benchmarks.race import on_average, race, scene_cases


def run(options):
    """PBR, four samples, one light, against pyrender"""
    results = isolated(measure, options, environment=mesa.environment(options.mesa))
    return [on_average("PBR against pyrender", results, 5)]


def measure(options):
    from benchmarks.renderers import pyrender, veduta

    cases = scene_cases(veduta.pbr, 4, pyrender, options)
    return race("pbr", "pyrender", cases, pyrender.TOLERANCE, options)
