"""The path tracer, the baker, lidar and the rigs on extreme models, in CPU time on one thread."""

from functools import cached_property

from benchmarks import extremes
from benchmarks.process import isolated
from benchmarks.report import Verdict
from benchmarks.suites.everyday import KEEP_MEMORY, ONE_THREAD
from benchmarks.survey import survey

# Each model's count at the largest size, and with --quick. The others are a tenth of that, and about ten.
MODELS = {
    "one mesh": (extremes.one_mesh, 1_000_000, 50_000),
    "shared nodes": (extremes.shared_nodes, 50_000, 2000),
    "distinct nodes": (extremes.distinct_nodes, 50_000, 1000),
    "textures": (extremes.textures, 500, 200),
    "fan": (extremes.fan, 20_000, 2000),
    "slivers": (extremes.slivers, 10_000, 1000),
    "inside": (extremes.inside, 200_000, 20_000),
}
SIZE, TINY = (64, 48), 12


class Inputs:
    largest_batch = 1

    def __init__(self, model, count):
        self.title, self._model, self.count = f"{count:,}", model(count), count

    @property
    def new_scene(self):
        from benchmarks.renderers import veduta

        return veduta.build(self._model, veduta.pbr)

    @cached_property
    def scene(self):
        """It has been traced already."""
        _trace(scene := self.new_scene, self.camera)
        return scene

    @cached_property
    def camera(self):
        import veduta as vd

        return vd.Camera.perspective(self._model.pose(0), self._model.yfov, SIZE)

    @property
    def moved_scene(self):
        """As in an animation, one node is elsewhere than in the last picture."""
        import veduta as vd

        node = self.scene.nodes[0]
        node.transform = node.transform @ vd.rotation((0, 1, 0), 0.01)
        return self.scene


def _trace(scene, camera):
    import veduta as vd

    return vd.render(scene, camera, method=vd.PathTracer(samples=4))


def run(options):
    """Path tracing, baking, lidar and rigs on extreme models, at three sizes"""
    return isolated(measure, options, environment=ONE_THREAD | KEEP_MEMORY)


def measure(options, names=tuple(MODELS)):
    import veduta as vd

    lidar, faults = vd.Lidar(32, 256), []
    calls = {
        "first traced picture": lambda new_scene, camera: _trace(new_scene, camera),
        "another": _trace,
        "after a move": lambda moved_scene, camera: _trace(moved_scene, camera),
        "bake": lambda scene, camera: vd.bake_radiosity(scene, 1000, rays=128, camera=camera),
        "lidar": lambda scene, camera: lidar.scan(scene, camera.pose).to_point_cloud(),
        "orbit of 100": lambda scene: vd.orbit_cameras(scene, 100),
    }
    for name in names:
        model, *counts = MODELS[name]
        sizes = [Inputs(model, count) for count in (TINY, counts[options.quick] // 10, counts[options.quick])]
        faults += survey([(f"{name}: {what}", call) for what, call in calls.items()], sizes, 0)
    rig = "sphere of so many cameras", lambda scene, count: vd.sphere_cameras(scene, count)
    faults += survey(
        [rig], [Inputs(lambda _: extremes.one_mesh(TINY), count) for count in (1, 1000, 10_000)], 0
    )
    count = len(names) * len(calls) + 1
    return [*faults, Verdict(f"{count} calls that follow light", f"{len(faults)} faults", "none", not faults)]
