"""Form factors by Malley's method: the share of cosine-weighted rays from one site that first meet another.

The same rays pick up their share of the light of the sky, area lights and emitters.
"""

from math import pi
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.radiosity.benches import Bakery, Bench, run_waves, wave_of
from veduta.radiosity.patches import face_normal_of, nearest_corner, patch_of, place_on
from veduta.radiosity.sites import BUNDLE, Plan, Sampling, sample_at
from veduta.radiosity.tallies import Counter, Tallies
from veduta.shading.sequences import stratified_pair, subkey
from veduta.shading.warps import cosine_direction
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Mask,
    Single,
    Stage,
    Struct,
    Task,
    Uniform3,
    Uniform4,
    Vec2,
    Vec3,
    bits,
    call_kernel,
    compress,
    dot,
    extend,
    gather_rows,
    inlined,
    kernel,
    lane_index,
    largest,
    load,
    load_vec3,
    local,
    maximum,
    padded,
    shift_down,
    store,
    where,
)
from veduta.transport.direct import folded
from veduta.transport.lights.glow import found_share
from veduta.transport.spots import ROUNDING
from veduta.transport.streams import NO_PART, ROOM, WAVE, find_hits, push
from veduta.transport.workshop import deposit

NOWHERE = -1
_MOST_LAYERS = 256  # of see-through surfaces, that a ray may pass
_MOST_GRAZING = 1e-3  # a cosine
_BUNDLE_BITS = BUNDLE.bit_length() - 1


class Targets(Struct):
    """What rays find. Without `emission` and `opacity`, nothing glows and all is opaque."""

    column: Array[Int32]  # for each corner, or NOWHERE
    emission: Array[Uniform3]  # for each patch
    opacity: Array[Single]
    prefers_fronts: bool  # where one-sided faces lie back to back. It is for opaque scenes only.


class Gathered(NamedTuple):
    tallies: Tallies
    light: NDArray[np.float64]  # (N, 3), to be added to `offered_light`


def gather(
    bakery: Bakery,
    plan: Plan,
    column: NDArray[np.int32],
    emission: NDArray[np.float32] | None = None,
    opacity: NDArray[np.float32] | None = None,
    prefers_fronts: bool = False,
) -> Gathered:
    """See `Targets` for the arguments."""
    targets = Targets(column=column, prefers_fronts=prefers_fronts)
    if emission is not None and emission.any():
        targets.update(emission=padded(emission))
    if opacity is not None and opacity.min() < 1:
        targets.update(opacity=opacity)
    counter, light = Counter(plan.counts, int(column.max()) + 1), np.zeros((len(plan.counts), 3))
    for sampling, site in plan.jobs():
        sums, met = np.zeros((len(site), 4), np.float32), np.empty(len(site) * BUNDLE, np.int32)
        run_waves(_cast, len(met), bakery, sampling, targets, met, sums)
        counter.add(site, met)
        plan.add_up(light, site, sums[:, :3])
    return Gathered(counter.finish(), light)


class _Flight(Struct):
    """One wave, by sample. The last of each array takes what idle lanes write."""

    first: int
    sums: Array[Uniform4]
    chance: Annotated[Array[Single], WAVE + 1]  # a surface stops the ray if its opacity is above this
    density: Annotated[Array[Single], WAVE + 1]
    travelled: Annotated[Array[Single], WAVE + 1]
    column: Annotated[Array[Int32], WAVE + 1]


@kernel
def _cast(
    task: Task, bakery: Bakery, sampling: Sampling, targets: Targets, met: Array[Int32], sums: Array[Uniform4]
) -> None:
    bench, flight, (first, end) = bakery.benches[task.worker], local(_Flight), wave_of(task, len(met))
    stream, flight.first, flight.sums = bench.stream, first, sums
    stream.count = 0
    for i in range(0, end - first, WIDTH):
        _launch(bakery, bench, flight, sampling, i)
    for layer in range(_MOST_LAYERS):
        if stream.count == 0:
            break
        blind_to_backs_from = 0 if targets.prefers_fronts and layer > 0 else stream.count
        find_hits(bench.shop.tracer, bakery.setting.scenery, stream, blind_to_backs_from)
        # Rays that pass through are pushed again, behind those that are still to be read.
        count, stream.count = stream.count, 0
        for i in range(0, count, WIDTH):
            _land(bakery, bench, flight, targets, i, i + lane_index() < count)
    for i in range(0, end - first, WIDTH):
        store(met, first + i, load(flight.column, i))


@inlined
def _launch(bakery: Bakery, bench: Bench, flight: _Flight, sampling: Sampling, i: int) -> None:
    place, number, key = sample_at(bakery.table, sampling, flight.first + i)
    direction = cosine_direction(place.normal, stratified_pair(number, subkey(key, 0)))
    density = maximum(dot(place.normal, direction), 1e-6) * (1 / pi)
    direction, density = folded(direction, density, place.face_normal, dot(place.face_normal, direction) < 0)
    push(
        bench.stream, place.position + place.face_normal * place.margin, direction, Floats(INFINITY), Mask(-1)
    )
    store(bench.owners, i, i + lane_index())
    store(flight.chance, i, stratified_pair(number, subkey(key, 1)).x)
    store(flight.density, i, density)
    store(flight.travelled, i, Floats(0))
    store(flight.column, i, Ints(NOWHERE))


@inlined
def _land(bakery: Bakery, bench: Bench, flight: _Flight, targets: Targets, i: int, valid: Mask) -> None:
    stream, table, lights = bench.stream, bakery.table, bakery.setting.lights
    owner, part = where(valid, load(bench.owners, i), WAVE), load(stream.parts, i)
    is_hit, bundle = valid & (part != NO_PART), shift_down(flight.first + owner, _BUNDLE_BITS)
    direction = where(valid, load_vec3(stream.directions, i, ROOM), Vec3(0, 0, 1))
    sighting = bench.sightings[0]
    sighting.origin, sighting.direction = where(valid, load_vec3(stream.origins, i, ROOM), 0.0), direction
    sighting.distance = load(stream.distances, i)
    sighting.travelled, sighting.density = flight.travelled[owner], flight.density[owner]
    _sight(bench, lights.panels, flight, bundle, valid)
    _sight(bench, lights.sky, flight, bundle, valid & ~is_hit)
    if not bits(is_hit):
        return

    face = where(is_hit, load(stream.faces, i), 0)
    weights = where(is_hit, Vec2(load(stream.weights, i), load(stream.weights, ROOM + i)), 0.0)
    slant = dot(face_normal_of(table, face), direction)
    side = 2 * face + where(slant > 0, 1, 0)
    corner = nearest_corner(table, side, weights)
    patch, stops, travelled = patch_of(corner), is_hit, sighting.travelled + sighting.distance
    if len(targets.opacity):
        chance, opacity = flight.chance[owner], targets.opacity[patch]
        stops &= (chance < opacity) | (opacity >= 1)
        flight.chance[owner] = (chance - opacity) / (1 - opacity)
        beyond = place_on(table, side ^ 1, weights)
        origin, passes = beyond.position + beyond.face_normal * beyond.margin, is_hit & ~stops
        store(
            bench.owners, push(stream, origin, direction, Floats(INFINITY), passes), compress(owner, passes)
        )
        flight.travelled[owner] = travelled
    elif targets.prefers_fronts and bits(is_hit & (slant > 0)):
        # Rounding chose which of two such faces was met, so look again around that point.
        on_back, margin = is_hit & (slant > 0), place_on(table, side, weights).margin
        doubt = (margin + ROUNDING * sighting.distance) / maximum(slant, _MOST_GRAZING)
        start = maximum(sighting.distance - doubt, 0.0)
        origin, length = sighting.origin + direction * start, sighting.distance + doubt - start
        store(bench.owners, push(stream, origin, direction, length, on_back), compress(owner, on_back))
    flight.column[where(stops, owner, WAVE)] = targets.column[corner]
    if len(targets.emission):
        (emission,) = gather_rows(targets.emission, patch, 1)
        glows = stops & (largest(emission) > 0)
        if bits(glows):
            origin, part = sighting.origin - direction * sighting.travelled, where(glows, part, 0)
            light = emission * found_share(lights, part, origin, travelled, slant, sighting.density)
            deposit(flight.sums, bundle, extend(light, 0.0), glows)


@inlined
def _sight(bench: Bench, stage: Stage, flight: _Flight, bundle: Ints, wanted: Mask) -> None:
    if stage.entry and bits(wanted):
        call_kernel(stage.entry, bench.sightings, 1, stage.data)
        radiance = bench.sightings[0].radiance
        deposit(flight.sums, bundle, extend(radiance, 0.0), wanted & (largest(radiance) > 0))
