"""A moving light that casts shadows, against pyrender."""

import numpy as np

from benchmarks import mesa, scenes
from benchmarks.model import GOLDEN_ANGLE, look_at, on_a_floor
from benchmarks.process import isolated
from benchmarks.race import on_average, race


def run(options):
    """PBR, four samples, a moving sun with a shadow map, against pyrender"""
    results = isolated(measure, options, environment=mesa.environment(options.mesa))
    return [on_average("Moving shadows against pyrender", results, 5)]


def measure(options):
    from benchmarks.renderers import pyrender

    return race("shadows", "pyrender", cases(options), pyrender.TOLERANCE, options)


def cases(options):
    for name in options.scenes:
        model = on_a_floor(scenes.load(name, options))
        for size in options.sizes:
            yield name, size, ours(model, size), theirs(model, size)


def sun_pose(number):
    azimuth = 1.5 + 2 * number * GOLDEN_ANGLE
    return look_at(np.array([np.sin(azimuth), 1.2, np.cos(azimuth)]), np.zeros(3))


def ours(model, size):
    import veduta as vd
    from benchmarks.renderers import veduta

    scene = veduta.build(model, veduta.pbr)
    fixed = scene.nodes[-1]
    sun = scene.add(vd.DirectionalLight(intensity=fixed.light.intensity))
    scene.remove(fixed)
    draw = veduta.drawing(scene, model, size, 4, shadows="map")

    def frame(number):
        sun.transform = sun_pose(number)
        return draw(number)

    return frame


def theirs(model, size):
    """pyrender's map is made as large as veduta's, in place of its fixed 2048²."""
    from pyrender import RenderFlags, light, renderer

    from benchmarks.renderers import pyrender
    from veduta.render.shadows.surroundings import map_side

    light.SHADOW_TEX_SZ = renderer.SHADOW_TEX_SZ = map_side(size)
    scene = pyrender.build(model)
    (sun,) = scene.directional_light_nodes
    draw = pyrender.drawing(scene, model, size, RenderFlags.SHADOWS_DIRECTIONAL)

    def frame(number):
        scene.set_pose(sun, sun_pose(number))
        return draw(number)

    return frame
