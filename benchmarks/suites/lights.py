"""What many lights cost, and how long a panorama takes to prefilter."""

import numpy as np

from benchmarks.process import isolated
from benchmarks.report import at_least
from benchmarks.timing import take_turns, timed


def run(options):
    """1,000 lights of short range against 4, without shadows"""
    few, many, prefiltering = isolated(measure, options)
    print(f"4 lights {1e3 * few:.2f} ms, 1,000 lights {1e3 * many:.2f} ms")
    print(f"prefiltering a 1024x512 panorama {1e3 * prefiltering:.0f} ms")
    return [at_least("speed with 1,000 lights over that with 4", few / many, 0.5)]


def measure(options):
    import veduta as vd
    from veduta.shading.prefiltering import prefiltered

    rng, method = np.random.default_rng(0), vd.Raster(samples=1, shadows=None)
    floor = vd.Mesh([(-20, -12, 0), (20, -12, 0), (20, 12, 0), (-20, 12, 0)], [(0, 1, 2, 3)])
    camera = vd.Camera.perspective(vd.translation((0, 0, 25)), 0.85, (1920, 1080))

    def drawing(count):
        scene = vd.Scene()
        scene.add(floor)
        for position in rng.uniform((-20, -12, 0.2), (20, 12, 0.3), (count, 3)):
            scene.add(vd.PointLight(position, 0.1, range=0.5))
        vd.render(scene, camera, method=method)
        return lambda _: vd.render(scene, camera, method=method)

    few, many = take_turns([drawing(4), drawing(1000)], options.seconds, turn=3)
    images = [vd.Image(vd.linear(rng.random((512, 1024, 3)))) for _ in range(3)]
    return few, many, min(timed(lambda image=image: prefiltered(image))[0] for image in images)
