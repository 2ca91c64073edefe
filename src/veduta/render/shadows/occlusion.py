"""Ambient occlusion: the share of the sky that a point sees, weighted by the cosine.

The directions are the same for every point, so the result has no noise and neighbours' rays are parallel.
"""

import numpy as np

from veduta.render.shadows.fans import DIRECTIONS, Fan, trace_fan
from veduta.render.shadows.lamps import cap_directions
from veduta.render.shadows.probes import Probe, place
from veduta.scene.snapshot import Snapshot
from veduta.shading.surface import Batch
from veduta.simd import (
    Array,
    Floats,
    Mask,
    Reference,
    Single,
    Stage,
    Struct,
    Uniform3,
    bits,
    dot,
    kernel,
    local,
    maximum,
    where,
    widen,
)
from veduta.spatial.index import SceneIndex
from veduta.spatial.placing import World

SKY = cap_directions(DIRECTIONS, -1).astype(np.float32)


class _Occlusion(Struct):
    world: Reference[World]
    directions: Array[Uniform3]
    steps: Array[Single]  # see `Fan`


def occlusion_stage(casters: Snapshot, reach: float) -> Stage:
    """For `Surroundings.occlusion`. Casters count up to `reach` away."""
    steps = np.ascontiguousarray(SKY.T * np.float32(reach))
    return Stage(
        _look_around, _Occlusion(world=casters.derived(SceneIndex).world, directions=SKY, steps=steps)
    )


@kernel
def _look_around(batch: Batch, occlusion: _Occlusion) -> None:
    fan, probe = local(Fan), local(Probe)
    fan.world, fan.steps = occlusion.world, occlusion.steps
    for group in range(batch.groups):
        surface, count = batch.surfaces[group], 0
        place(probe, surface, batch.placed, ~Mask(0), Floats(1))
        # Off both the face and the smooth surface, so that rounding puts the point under neither.
        start = probe.position + (surface.face_normal + surface.normal) * probe.margin
        fan.origin = widen(start) + widen(batch.eye)
        for number in range(DIRECTIONS):
            lanes = fan.clear[number] = bits(dot(surface.normal, occlusion.directions[number]) > 0)
            fan.bundle.numbers[count] = number
            count += lanes != 0
        fan.bundle.count = count
        trace_fan(fan)
        whole, seen = Floats(0), Floats(0)
        for i in range(count):
            number = fan.bundle.numbers[i]
            weight = maximum(dot(surface.normal, occlusion.directions[number]), 0.0)
            whole, seen = whole + weight, seen + where(Mask(fan.clear[number]), weight, 0.0)
        batch.openness[group] = where(whole > 0, seen / whole, 0.0)
