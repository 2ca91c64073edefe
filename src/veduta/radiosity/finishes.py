"""What each patch is made of, on average: textures and vertex colours, boiled down."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.radiosity.benches import Bakery, Bench, run_waves
from veduta.radiosity.patches import Patches
from veduta.radiosity.sites import BUNDLE, WHOLE_PATCH, Plan, Sampling, Sites
from veduta.radiosity.visits import visit
from veduta.scene import Material
from veduta.simd import Array, Single, Task, inlined, kernel, sum_lanes
from veduta.transport.parts import Part
from veduta.transport.spots import alpha_of

_CHANNELS = 7  # albedo, emission and alpha


class Finishes(NamedTuple):
    albedo: NDArray[np.float32]  # (P, 3)
    emission: NDArray[np.float32]  # (P, 3)
    opacity: NDArray[np.float32]  # (P,)


def finishes_of(patches: Patches, bakery: Bakery, seed: int) -> Finishes:
    contents, sides = patches.faces.scenery.contents, patches["side"]
    part = patches.faces.part[sides >> 1]
    # One patch speaks for all of a part that is the same everywhere.
    varies = np.array([mesh.colors is not None or _is_textured(material) for mesh, material, _ in contents])
    spokesman = np.empty(len(contents), np.intp)
    spokesman[part] = np.arange(len(part))
    spokesman = np.where(varies[part], np.arange(len(part)), spokesman[part])
    asked = np.flatnonzero(spokesman == np.arange(len(part)))
    asked = asked[np.argsort(part[asked], kind="stable")]
    plan = Plan(Sites.each(3 * asked), np.full(len(asked), BUNDLE, np.int32), WHOLE_PATCH, seed)
    means = np.zeros((len(asked), _CHANNELS))
    for sampling, site in plan.jobs():
        sums = np.zeros((len(site), _CHANNELS), np.float32)
        run_waves(_look, len(site) * BUNDLE, bakery, sampling, sums)
        plan.add_up(means, site, sums)
    # The colour of what is cut away does not count.
    np.divide(means[:, :6], means[:, 6:], out=means[:, :6], where=means[:, 6:] > 0)
    position = np.empty(len(part), np.intp)
    position[asked] = np.arange(len(asked))
    found = means.astype(np.float32)[position[spokesman]]
    reflects = np.array([not getattr(material, "unlit", False) for _, material, _ in contents])
    return Finishes(
        np.minimum(found[:, :3], 1) * reflects[part, None],
        found[:, 3:6] * patches.is_shown[sides, None],
        found[:, 6].copy(),
    )


def _is_textured(material: object) -> bool:
    return isinstance(material, Material) and bool(material.base_color_texture or material.emissive_texture)


@kernel
def _look(task: Task, bakery: Bakery, sampling: Sampling, sums: Array[Single]) -> None:
    visit(task, bakery, sampling, _note, sums)


@inlined
def _note(bench: Bench, bakery: Bakery, part: Part, sums: Array[Single]) -> None:
    desk = bench.shop.desk
    for group in range(desk.batch.groups):
        matter, alpha = desk.matter[group], alpha_of(desk, part, group)
        at = _CHANNELS * bench.receivers[group].target[0]
        for channel in range(3):
            sums[at + channel] += sum_lanes(matter.albedo[channel] * alpha)
            sums[at + 3 + channel] += sum_lanes(matter.emission[channel] * alpha)
        sums[at + 6] += sum_lanes(alpha)
