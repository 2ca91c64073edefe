"""A thousand small views in one call, against llvmpipe drawing them one after another."""

from functools import partial

import numpy as np

from benchmarks import mesa, pictures, scenes
from benchmarks.process import isolated
from benchmarks.report import at_least
from benchmarks.suites.phong import TOLERANCE
from benchmarks.timing import take_turns

VIEWS, SIZE = 1000, (128, 128)


def run(options):
    """1,000 views at 128², colour and depth, against llvmpipe"""
    measuring = partial(isolated, measure, environment=mesa.environment(options.mesa))
    ratio, agreed = measuring("bunny", options)
    measuring("spot", options)
    return [at_least("1,000 views of the bunny against llvmpipe", ratio, 6, valid=agreed)]


def measure(name, options):
    import veduta as vd
    from benchmarks.renderers import llvmpipe, veduta

    model = scenes.load(name, options)
    scene, draw = veduta.build(model, veduta.phong), llvmpipe.drawing(llvmpipe.build(model), model, SIZE)
    settings = {"method": vd.Raster(samples=1, shadows=None), "lighting": "scene", "tonemap": None}
    poses = [model.pose(view) for view in range(VIEWS)]

    def ours(_):
        frame = vd.render(
            scene, [vd.Camera.perspective(pose, model.yfov, SIZE) for pose in poses], **settings
        )
        return frame.color, frame.depth

    def theirs(_):
        color, depth = np.empty((VIEWS, *SIZE, 4), np.uint8), np.empty((VIEWS, *SIZE), np.float32)
        for view in range(VIEWS):
            color[view], depth[view] = draw(view)
        return color, depth

    # Each stack is compared as one tall picture.
    stacks = ([np.concatenate(array[::50]) for array in rival(0)] for rival in (ours, theirs))
    agreed, _, _ = pictures.compare(*stacks, TOLERANCE)
    our_time, their_time = take_turns([ours, theirs], options.seconds, least_turns=3, turn=1)
    print(f"{name:<11}veduta {our_time:.3f} s, llvmpipe {their_time:.3f} s: {their_time / our_time:.2f}x")
    return their_time / our_time, agreed
