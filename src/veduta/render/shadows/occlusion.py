"""Ambient occlusion: the share of the sky that a point sees, weighted by the cosine.

The directions are the same for every point, so the result has no noise and neighbours' rays are parallel.
"""

from typing import Annotated

import numpy as np

from veduta.render.shadows.fans import DIRECTIONS, Fan, trace_fan
from veduta.render.shadows.lamps import cap_directions
from veduta.render.shadows.probes import Probe, place
from veduta.scene.snapshot import Snapshot
from veduta.shading.surface import BATCH_SIZE, Batch
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Mask,
    Reference,
    Single,
    Stage,
    Struct,
    Uniform3,
    Vec3,
    bits,
    dot,
    inlined,
    kernel,
    lane_index,
    largest,
    load,
    local,
    maximum,
    minimum,
    saturate,
    store,
    store_vec3,
    where,
    widen,
)
from veduta.spatial.building import extremes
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


class _Points(Struct):
    """Those of a batch."""

    starts: Annotated[Array[Single], 3 * BATCH_SIZE]  # of their rays, in eye space: [axis][point]
    normals: Annotated[Array[Single], 3 * BATCH_SIZE]
    order: Annotated[Array[Int32], BATCH_SIZE]
    keys: Annotated[Array[Int32], BATCH_SIZE]
    openness: Annotated[Array[Single], BATCH_SIZE]


@kernel
def _look_around(batch: Batch, occlusion: _Occlusion) -> None:
    fan, probe, points, count = local(Fan), local(Probe), local(_Points), batch.groups * WIDTH
    fan.world, fan.steps = occlusion.world, occlusion.steps
    for first in range(0, count, WIDTH):
        surface = batch.surfaces[first // WIDTH]
        place(probe, surface, batch.placed, ~Mask(0), Floats(1))
        # Off both the face and the smooth surface, so that rounding puts the point under neither.
        start = probe.position + (surface.face_normal + surface.normal) * probe.margin
        store_vec3(points.starts, first, BATCH_SIZE, start)
        store_vec3(points.normals, first, BATCH_SIZE, surface.normal)
        store(points.order, first, first + lane_index())
    _regroup(points, count)
    for first in range(0, count, WIDTH):
        chosen = load(points.order, first)
        fan.origin = widen(_taken(points.starts, chosen)) + widen(batch.eye)
        points.openness[chosen] = _openness(fan, _taken(points.normals, chosen), occlusion.directions)
    for group in range(batch.groups):
        batch.openness[group] = load(points.openness, group * WIDTH)


@inlined
def _regroup(points: _Points, count: int) -> None:
    """Order the points as a k-d tree would. The closer a fan's origins lie, the fewer faces it touches."""
    size = BATCH_SIZE
    while size > WIDTH:
        for first in range(0, count - size // 2, size):
            _sort_lengthwise(points, first, min(first + size, count))
        size //= 2


@inlined
def _sort_lengthwise(points: _Points, first: int, end: int) -> None:
    """Sort part of the order along its longest axis. A key's place is the number of lesser keys."""
    low = high = _taken(points.starts, load(points.order, first))
    for at in range(first + WIDTH, end, WIDTH):
        start = _taken(points.starts, load(points.order, at))
        low, high = minimum(start, low), maximum(start, high)
    corner, opposite = extremes(low, high, ~Mask(0))
    sides = opposite - corner
    axis = 0 if sides.x == largest(sides) else 1 if sides.y == largest(sides) else 2
    for at in range(first, end, WIDTH):
        chosen = load(points.order, at)
        along = saturate((points.starts[chosen + axis * BATCH_SIZE] - corner[axis]) / sides[axis])
        store(points.keys, at, Ints(along * 65536) * BATCH_SIZE + chosen)  # no two are equal
    for at in range(first, end, WIDTH):
        keys, places = load(points.keys, at), Ints(first)
        for other in range(first, end):
            places += where(keys > points.keys[other], 1, 0)
        points.order[places] = keys & (BATCH_SIZE - 1)


@inlined
def _taken(vectors: Array[Single], chosen: Ints) -> Vec3:
    return Vec3(vectors[chosen], vectors[chosen + BATCH_SIZE], vectors[chosen + 2 * BATCH_SIZE])


@inlined
def _openness(fan: Fan, normal: Vec3, directions: Array[Uniform3]) -> Floats:
    count = 0
    for number in range(DIRECTIONS):
        lanes = fan.clear[number] = bits(dot(normal, directions[number]) > 0)
        fan.bundle.numbers[count] = number
        count += lanes != 0
    fan.bundle.count = count
    trace_fan(fan)
    whole, seen = Floats(0), Floats(0)
    for i in range(count):
        number = fan.bundle.numbers[i]
        weight = maximum(dot(normal, directions[number]), 0.0)
        whole, seen = whole + weight, seen + where(Mask(fan.clear[number]), weight, 0.0)
    return where(whole > 0, seen / whole, 0.0)
