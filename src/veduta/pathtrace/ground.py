"""A plane that only the camera meets, and that measures how much of its light the scene hides."""

from typing import cast

import numpy as np

from veduta.checks import Vector
from veduta.pathtrace.escaping import Sightings
from veduta.pathtrace.paths import GROUND, MISSED, UNBENT, Bench, Job, load_path, sample_index, target_in
from veduta.scene.marks import no_triangles
from veduta.scene.snapshot import Snapshot
from veduta.shading.scattering.matt import matt_scattering
from veduta.shading.scattering.stages import Scattering
from veduta.shading.sequences import stratified_pair, subkey
from veduta.shading.surface import PlacedMesh
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Floats,
    Ints,
    Mask,
    Reference,
    Single,
    Stage,
    Struct,
    Uniform3,
    Vec2,
    Vec3,
    Vec4,
    bits,
    call_kernel,
    dot,
    inlined,
    kernel,
    lane_index,
    largest,
    load,
    load_vec3,
    local,
    splat,
    where,
)
from veduta.transport.direct import gather_light
from veduta.transport.lights.stages import Source
from veduta.transport.scenery import glowing_scenery_of
from veduta.transport.setting import set_up
from veduta.transport.shadows import Shadow, make_room, queue_shadow, settle_shadows
from veduta.transport.spots import ROUNDING, start_of
from veduta.transport.streams import NO_PART, ROOM
from veduta.transport.workshop import Setting, deposit


class _Ground(Struct):
    up: Uniform3
    height: Single  # in the scenery's space
    placed: Reference[PlacedMesh]
    matt: Scattering
    # What would reach it without shadows. A lamp's near side hides its far side even then.
    unhindered: Reference[Setting]
    among_lamps: Array[Setting]  # one, if parts glow: their light, with only themselves in its way


def ground_stage(up: Vector, height: float, snapshot: Snapshot, setting: Setting) -> Stage:
    placed, lights = PlacedMesh(mesh=no_triangles()), setting.lights
    ground = _Ground(up=up, height=height, placed=placed, matt=matt_scattering(), unhindered=setting)
    if np.asarray(lights.glow_densities).any():
        # Each source keeps its place in the list, and with it its random numbers.
        glow, *others = cast(list[Source], lights.sources)
        ground.update(
            unhindered=setting.replace(lights=lights.replace(sources=[Source(), *others])),
            among_lamps=[set_up(snapshot.derived(glowing_scenery_of), lights.replace(sources=[glow]), 0)],
        )
    return Stage(_shade, ground)


@kernel
def _shade(bench: Bench, job: Job, start: int, groups: int, ground: _Ground) -> None:
    """The same samples of the lights are summed twice, with their shadows and without."""
    shop, batch, meets = bench.shop, bench.shop.desk.batch, 0
    batch.placed, batch.eye, batch.groups = ground.placed, job.setting.scenery.eye, groups
    for group in range(groups):
        meets |= _meet(bench, job, ground, group, start + group * WIDTH)
    if not meets:
        return
    call_kernel(ground.matt.sample, batch, shop.desk.matter, bench.bounces)
    for layer in range(MISSED, GROUND + 1):
        if layer == MISSED:
            gather_light(shop, job.setting, ground.matt, bench.receivers, True)
        else:
            _gather_without_shadows(bench, job, ground)
        make_room(shop, job.setting)
        for group in range(groups):
            _look_around(bench, job, group, Floats(INFINITY if layer == MISSED else -1))
            bench.receivers[group].target += GROUND - MISSED


@inlined
def _gather_without_shadows(bench: Bench, job: Job, ground: _Ground) -> None:
    gather_light(bench.shop, ground.unhindered, ground.matt, bench.receivers, False)
    if len(ground.among_lamps):
        settle_shadows(bench.shop, job.setting)  # the queue holds the rays of one scenery at a time
        gather_light(bench.shop, ground.among_lamps[0], ground.matt, bench.receivers, True)
        settle_shadows(bench.shop, ground.among_lamps[0])


@inlined
def _meet(bench: Bench, job: Job, ground: _Ground, group: int, first: int) -> int:
    """Describe a white surface where the rays meet the plane, and return the lanes that do."""
    stream, path, up = bench.paths.stream, load_path(bench.paths, first), splat(ground.up)
    origin, direction = load_vec3(stream.origins, first, ROOM), load_vec3(stream.directions, first, ROOM)
    distance = (ground.height - dot(origin, up)) / dot(direction, up)
    meets = (first + lane_index() < stream.count) & (load(stream.parts, first) == NO_PART)
    meets &= ((path.history & UNBENT) != 0) & (dot(direction, up) < 0)
    meets &= (distance > 0) & (distance < load(stream.ends, first))
    deposit(bench.sums, target_in(job, GROUND, path.slot), splat(Vec4(0, 0, 0, 1)), meets)

    desk, receiver, white = bench.shop.desk, bench.receivers[group], splat(Vec3(1, 1, 1))
    surface, matter = desk.batch.surfaces[group], desk.matter[group]
    point = origin + direction * distance  # which rounding has moved off the plane
    surface.position = where(meets, point + up * (ground.height - dot(point, up)), 0.0)
    surface.normal = surface.face_normal = surface.view = matter.normal = matter.view = up
    surface.triangle, surface.weights, surface.side = Ints(0), splat(Vec2(0, 0)), Floats(1)
    desk.spots[group].margin, matter.albedo = largest(abs(surface.position)) * ROUNDING, white
    receiver.throughput, receiver.target = where(meets, white, 0.0), target_in(job, MISSED, path.slot)
    receiver.index, receiver.key = sample_index(job, path.slot), subkey(path.key, -3)
    receiver.medium = receiver.medium_behind = Ints(NO_PART)
    bench.bounces[group].random = stratified_pair(receiver.index, receiver.key)
    return bits(meets)


@inlined
def _look_around(bench: Bench, job: Job, group: int, end: Floats) -> None:
    """What a bounce finds of the sky and of area lights."""
    lights, bounce, receiver = job.setting.lights, bench.bounces[group], bench.receivers[group]
    sightings, light = local(Sightings).groups, splat(Vec3(0, 0, 0))
    sighting, origin = sightings[0], start_of(bench.shop.desk, group, bounce.direction)
    sighting.origin, sighting.direction, sighting.density = origin, bounce.direction, bounce.density
    sighting.distance, sighting.travelled = Floats(INFINITY), Floats(0)
    for kind in range(2):
        stage = lights.panels if kind else lights.sky
        if stage.entry:
            call_kernel(stage.entry, sightings, 1, stage.data)
            light += sighting.radiance
    light *= receiver.throughput
    shadow = Shadow(light, receiver.target, receiver.medium)
    queue_shadow(bench.shop.shadows, origin, bounce.direction, end, shadow, Mask(-1))
