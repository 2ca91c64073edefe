"""What each index gains over having none."""

from functools import partial

import numpy as np

from benchmarks import questions
from benchmarks.process import isolated
from benchmarks.report import at_least
from benchmarks.timing import take_turns, timed

INDEXES = "bvh", "octree", "bsp"
RAYS = 100_000
FEW = 2000  # of them, for testing every triangle
ROW = "{:<14}{:<16}{:>14}{:>12}{:>10}"


def run(options):
    """The BVH, octree and BSP on the bunny, against testing every triangle"""
    return [
        at_least(f"{index} against every triangle, {work}", ratio, 100, valid=agreed)
        for work, index, ratio, agreed in isolated(measure, options)
    ]


def measure(options):
    import veduta as vd
    from benchmarks.tracers import veduta

    (bunny,) = questions.subjects(["bunny"], options)
    scene, results = veduta.build(bunny.model.parts), []
    every_triangle = partial(veduta.first_hit, scene, index=vd.spatial.Octree(leaf_size=len(bunny.faces)))
    works = {
        "camera rays": questions.flat_camera_rays(bunny, 0),
        "random rays": questions.random_rays(bunny, 0, RAYS),
    }
    print(ROW.format("", "", "first call, ms", "µs per ray", "ratio"))
    for work, rays in works.items():
        count = len(rays[0])
        few = np.linspace(0, count - 1, FEW).astype(int)
        casts = {"every triangle": partial(every_triangle, [each[few] for each in rays])}
        casts |= {index: partial(veduta.first_hit, scene, rays, index) for index in INDEXES}
        first_times, (expected, *answers) = zip(*map(timed, casts.values()), strict=True)
        rivals = [lambda _, cast=cast: cast() for cast in casts.values()]
        per_ray = np.divide(take_turns(rivals, 2 * options.seconds, turn=3), [FEW] + [count] * len(INDEXES))
        for name, first, each in zip(casts, first_times, per_ray, strict=True):
            print(
                ROW.format(work, name, f"{1e3 * first:.1f}", f"{1e6 * each:.3f}", f"{per_ray[0] / each:.0f}x")
            )
        for index, each, answer in zip(INDEXES, per_ray[1:], answers, strict=True):
            agreed = questions.share_differing(bunny, answer[few], expected) == 0
            results.append((work, index, per_ray[0] / each, agreed))
    return results
