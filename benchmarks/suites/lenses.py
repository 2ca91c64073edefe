"""What a lens that bends straight lines costs, beside a pinhole."""

import math

import numpy as np

from benchmarks import scenes
from benchmarks.process import isolated
from benchmarks.report import at_most
from benchmarks.timing import take_turns

SIZE = (1280, 720)
BARREL = (-0.28, 0.09, 0.002, -0.001, -0.011)
FISHEYE = (0.02, -0.006, 0.001, -0.0001)
SCENES, QUICK_SCENES = ("cube", "cubes", "helmet", "bunny", "staircase", "million", "lamp"), ("bunny", "lamp")


def run(options):
    """Distorted, fisheye and panoramic cameras against a pinhole: colour and depth, four samples"""
    ratios = [isolated(measure, name, options) for name in (QUICK_SCENES if options.quick else SCENES)]
    return [at_most("a distorted camera against a pinhole, on the worst scene", max(ratios), 3, "x")]


def measure(name, options):
    """The panorama sees much more than the others, so it is shown but not judged."""
    import veduta as vd
    from benchmarks.renderers import veduta

    model = scenes.load(name, options)
    scene, focal = veduta.build(model, veduta.pbr), SIZE[1] / 2 / math.tan(model.yfov / 2)
    K = [[focal, 0, SIZE[0] / 2], [0, focal, SIZE[1] / 2], [0, 0, 1]]

    def calibrated(distortion, kind):
        def camera(pose):
            R = np.diag([1, -1, -1]) @ pose[:3, :3].T
            return vd.Camera.from_opencv(K, R, -R @ pose[:3, 3], SIZE, distortion, model=kind)

        return camera

    def drawing(camera):
        method = vd.Raster(samples=4, shadows=None)
        return lambda frame: vd.render(scene, camera(model.pose(frame)), method=method, lighting="scene")

    cameras = {
        "pinhole": calibrated(None, "pinhole"),
        "distorted": calibrated(BARREL, "pinhole"),
        "fisheye": calibrated(FISHEYE, "fisheye"),
        "panorama": lambda pose: vd.Camera.equirectangular(pose, SIZE),
    }
    rivals = [drawing(camera) for camera in cameras.values()]
    for rival in rivals:
        rival(0)
    plain, *times = take_turns(rivals, options.seconds)
    others = ", ".join(
        f"{kind} {time / plain:.2f}x" for kind, time in zip([*cameras][1:], times, strict=True)
    )
    print(f"{name:<11}pinhole {plain * 1e3:.2f} ms; {others}")
    return max(times[:2]) / plain
