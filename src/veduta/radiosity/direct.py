"""Direct light, from the same sources and shadow rays as the path tracer's."""

import numpy as np
from numpy.typing import NDArray

from veduta.radiosity.benches import Bakery, Bench, run_waves
from veduta.radiosity.sites import BUNDLE, Plan, Sampling
from veduta.radiosity.visits import visit
from veduta.shading.scattering.matt import matt_scattering
from veduta.shading.scattering.stages import Scattering
from veduta.simd import Array, Floats, Task, Uniform4, Vec3, inlined, kernel, splat
from veduta.transport.direct import gather_light
from veduta.transport.parts import Part
from veduta.transport.shadows import settle_shadows
from veduta.transport.workshop import open_workshop


def offered_light(bakery: Bakery, plan: Plan) -> NDArray[np.float64]:
    """(N, 3) the radiance of a white surface at each site, by samples of the lights.

    Of a light that has a size, this is only a share. The rays of `gathering` find the rest.
    """
    light, matt = np.zeros((len(plan.counts), 3)), matt_scattering()
    for sampling, site in plan.jobs() if len(bakery.setting.lights.sources) else ():
        sums = np.zeros((len(site), 4), np.float32)
        run_waves(_ask_lights, len(site) * BUNDLE, bakery, sampling, matt, sums)
        plan.add_up(light, site, sums[:, :3])
    return light


@kernel
def _ask_lights(
    task: Task, bakery: Bakery, sampling: Sampling, matt: Scattering, sums: Array[Uniform4]
) -> None:
    shop = bakery.benches[task.worker].shop
    open_workshop(shop, bakery.setting, task.worker, sums)
    visit(task, bakery, sampling, _receive, matt)
    settle_shadows(shop, bakery.setting)


@inlined
def _receive(bench: Bench, bakery: Bakery, part: Part, matt: Scattering) -> None:
    desk = bench.shop.desk
    for group in range(desk.batch.groups):
        matter, receiver = desk.matter[group], bench.receivers[group]
        matter.albedo = receiver.throughput = splat(Vec3(1, 1, 1))
        matter.normal = desk.batch.surfaces[group].normal
        receiver.glints = receiver.glints_behind = Floats(0)
    gather_light(bench.shop, bakery.setting, matt, bench.receivers, True)
