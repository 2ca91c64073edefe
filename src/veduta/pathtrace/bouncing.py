"""Shading the paths that have met one part: what it gives off, the light it receives, and the way on."""

from typing import Annotated

from veduta.pathtrace.paths import (
    ALBEDO,
    BOUNCES,
    COUNTED_STEPS,
    GLINTED,
    HIT_ROW,
    MISSED,
    NORMAL,
    SHARP,
    STEP_BITS,
    THROUGH_GLASS,
    UNBENT,
    Bench,
    Job,
    Path,
    push_path,
    sample_index,
    show_unlit,
    target_in,
)
from veduta.shading.scattering.stages import MIRRORED, SPREAD, STRAIGHT
from veduta.shading.sequences import stratified_pair, subkey
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Mask,
    Struct,
    Vec2,
    Vec3,
    Vec4,
    bits,
    call_kernel,
    dot,
    extend,
    float_bits,
    gather_rows,
    inlined,
    kernel,
    largest,
    load,
    local,
    lowest_bit,
    minimum,
    shift_down,
    splat,
    sqrt,
    store,
    where,
)
from veduta.transport.direct import folded, gather_light
from veduta.transport.lights.glow import found_share
from veduta.transport.media import goes_within, medium_behind
from veduta.transport.parts import Part
from veduta.transport.spots import alpha_of, examine, start_of, valid_lanes
from veduta.transport.workshop import deposit

_DIRECTION_KEY, _CHANCE_KEY = range(2)

# Russian roulette begins with the second bounce, for paths whose throughput has fallen below this.
_FAINT = 0.5
# Past this many it takes its toll of even the brightest paths, so that a white room ends.
_MANY_BOUNCES, _MOST_SURVIVAL = 32, 0.95


class _Turns(Struct):
    counters: Annotated[Array[Int32], WIDTH]
    indices: Annotated[Array[Int32], WIDTH]


@kernel
def bounce(bench: Bench, job: Job, number: int) -> None:
    """The workshop's sorter has taken `desk.count` hits on the part with this number."""
    shop, setting, desk = bench.shop, job.setting, bench.shop.desk
    part = setting.scenery.parts[number]
    for first in range(0, desk.count, WIDTH):
        _fetch(bench, job, first // WIDTH, load(shop.sorter.taken, first))
    examine(setting.examiner, desk, setting.scenery, part)
    for group in range(desk.batch.groups):
        _arrive(bench, job, part, number, group)
    gather_light(shop, setting, part.scattering, bench.receivers, True)
    if part.scattering.sample:
        call_kernel(part.scattering.sample, desk.batch, desk.matter, bench.bounces)
    for group in range(desk.batch.groups):
        passes = valid_lanes(desk, group) & (bench.held[group].passes != 0)
        if bits(passes):
            _pass_by(bench, group, passes)
        if job.layers > ALBEDO:
            _guide(bench, job, part, group, valid_lanes(desk, group) & ~passes)
        if part.scattering.sample:
            _scatter(bench, job, part, group, valid_lanes(desk, group) & ~passes)


@inlined
def _fetch(bench: Bench, job: Job, group: int, rays: Ints) -> None:
    spot, held, receiver = bench.shop.desk.spots[group], bench.held[group], bench.receivers[group]
    row = gather_rows(bench.hits, rays * HIT_ROW, HIT_ROW)
    x, y, z, u, v, face, red, green, blue, density, travelled, remaining, slot, key, history, medium = row
    spot.direction, spot.weights, spot.face = Vec3(x, y, z), Vec2(u, v), float_bits(face)
    held.throughput, held.density, held.travelled = Vec3(red, green, blue), density, travelled
    held.remaining, held.key, held.history = remaining, float_bits(key), float_bits(history)
    receiver.medium, receiver.target = float_bits(medium), float_bits(slot)
    # The count may run into the sign, and then start again.
    step, valid = shift_down(held.history, STEP_BITS), valid_lanes(bench.shop.desk, group)
    receiver.index = _next_indices(bench, job, receiver.target, step, valid)
    receiver.key = subkey(held.key, step)


@inlined
def _next_indices(bench: Bench, job: Job, slot: Ints, step: Ints, valid: Mask) -> Ints:
    """The paths of a pixel that get this far take the samples of the step's sequences in turn.

    By their own numbers they would take a random subset, which is not stratified. Nothing is biased, since
    they all get here in one wave, before any has seen a sample of this step.
    """
    turns, pending = local(_Turns), bits(valid & (step < COUNTED_STEPS))
    store(turns.indices, 0, sample_index(job, slot))
    store(turns.counters, 0, bench.pixels[slot >> job.doublings] * COUNTED_STEPS + step)
    while pending:
        lane = lowest_bit(pending)
        turns.indices[lane] = job.visits[turns.counters[lane]]
        job.visits[turns.counters[lane]] += 1
        pending &= pending - 1
    return load(turns.indices, 0)


@inlined
def _arrive(bench: Bench, job: Job, part: Part, number: int, group: int) -> None:
    """Decide which paths stop here, give them what the surface emits, and draw their random numbers."""
    desk, held, receiver = bench.shop.desk, bench.held[group], bench.receivers[group]
    surface, is_unbent = desk.batch.surfaces[group], (held.history & UNBENT) != 0
    is_turned_away = (surface.side < 0) & (not part.is_double_sided)
    random = stratified_pair(receiver.index, subkey(receiver.key, _CHANCE_KEY))
    # Behind a see-through mark that the near plane cuts, a path may still be short of that plane.
    is_clipped = (held.travelled < 0) & (held.travelled + desk.spots[group].inset < 0)
    passes = ((is_turned_away | is_clipped) & is_unbent) | (random.y >= alpha_of(desk, part, group))
    stops = valid_lanes(desk, group) & ~passes
    held.passes, held.chance = where(passes, 1, 0), random.x

    shows = stops & ~is_turned_away
    if not part.material.is_lit:
        if part.is_unseen:
            deposit(
                bench.sums,
                target_in(job, MISSED, receiver.target),
                splat(Vec4(0, 0, 0, 1)),
                stops & is_unbent,
            )
        else:
            show_unlit(bench, job, receiver.target, desk.matter[group].emission, stops & is_unbent)
        shows &= ~is_unbent & (not part.is_unseen)
    shows &= largest(desk.matter[group].emission) > 0
    if bits(shows):
        direction, length = desk.spots[group].direction, held.travelled
        origin, slant = surface.position - direction * length, dot(surface.face_normal, direction)
        share = found_share(job.setting.lights, Ints(number), origin, length, slant, held.density)
        light = held.throughput * desk.matter[group].emission * share
        deposit(bench.sums, receiver.target, extend(light, 0.0), shows)

    receiver.throughput = where(stops & ((held.history & BOUNCES) < job.bounces), held.throughput, 0.0)
    receiver.glints = where((held.history & SHARP) != 0, 1.0, 0.0)
    receiver.glints_behind = where((held.history & GLINTED) == 0, receiver.glints, 0.0)
    bench.bounces[group].random = stratified_pair(receiver.index, subkey(receiver.key, _DIRECTION_KEY))
    receiver.medium_behind = medium_behind(part, number, surface.side, receiver.medium)


@inlined
def _pass_by(bench: Bench, group: int, wanted: Mask) -> None:
    desk, held = bench.shop.desk, bench.held[group]
    direction, history = desk.spots[group].direction, held.history + (1 << STEP_BITS)
    slot, medium = bench.receivers[group].target, bench.receivers[group].medium
    path = Path(held.throughput, held.density, held.travelled, slot, held.key, history, medium)
    push_path(bench.paths, start_of(desk, group, direction), direction, held.remaining, path, wanted)


@inlined
def _guide(bench: Bench, job: Job, part: Part, group: int, stops: Mask) -> None:
    """The guides show the first surface that blurs what it reflects."""
    held, matter, slot = bench.held[group], bench.shop.desk.matter[group], bench.receivers[group].target
    stops &= ((held.history & SHARP) != 0) & (((held.history & UNBENT) == 0) | part.material.is_lit)
    if part.scattering.sample:
        stops &= bench.bounces[group].kind == SPREAD
    albedo = minimum(held.throughput * (matter.albedo + matter.emission), 1.0)
    deposit(bench.sums, target_in(job, ALBEDO, slot), extend(albedo, 0.0), stops)
    deposit(bench.sums, target_in(job, NORMAL, slot), extend(matter.normal, 0.0), stops)


@inlined
def _scatter(bench: Bench, job: Job, part: Part, group: int, wanted: Mask) -> None:
    desk, held, bounce = bench.shop.desk, bench.held[group], bench.bounces[group]
    surface, bounces = desk.batch.surfaces[group], held.history & BOUNCES
    is_straight, is_spread = bounce.kind == STRAIGHT, bounce.kind == SPREAD
    crosses = is_straight | (
        (dot(desk.matter[group].normal, bounce.direction) < 0) & part.scattering.transmits
    )

    is_folded = ((dot(surface.face_normal, bounce.direction) < 0) ^ crosses) & ~is_straight
    direction, density = folded(bounce.direction, bounce.density, surface.face_normal, is_folded)
    density = where(is_straight, held.density, density)

    throughput = held.throughput * bounce.weight
    survival = _survival(throughput, bounces, is_spread)
    wanted &= (held.chance < survival) & (largest(throughput) > 0) & (is_straight | (bounces < job.bounces))

    lost = where(is_spread, SHARP | THROUGH_GLASS, where(bounce.kind == MIRRORED, THROUGH_GLASS, 0)) | UNBENT
    history = (held.history & ~lost) + where(is_straight, 0, 1) + (1 << STEP_BITS)
    is_within = goes_within(part.scattering, surface.side, crosses)
    history = where(is_within, where(crosses, history, history & ~GLINTED), history | GLINTED)
    receiver = bench.receivers[group]
    medium = where(crosses, receiver.medium_behind, receiver.medium)
    travelled, slot = where(is_straight, held.travelled, 0.0), receiver.target
    path = Path(throughput * (1 / survival), density, travelled, slot, held.key, history, medium)
    end = where(is_straight, held.remaining, INFINITY)
    push_path(bench.paths, start_of(desk, group, direction), direction, end, path, wanted)


@inlined
def _survival(throughput: Vec3, bounces: Ints, is_spread: Mask) -> Floats:
    """The chance that a path goes on."""
    strength = sqrt(dot(throughput, throughput) * (1 / 3))
    survival = where(is_spread & (bounces > 0), minimum(sqrt(strength * (1 / _FAINT)), 1.0), 1.0)
    return where(bounces >= _MANY_BOUNCES, minimum(survival, _MOST_SURVIVAL), survival)
