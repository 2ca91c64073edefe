"""Shadow rays: light that is queued, and added to its sum if it gets through."""

from typing import NamedTuple

from veduta.shading.surface import BATCH_SIZE
from veduta.simd import (
    WIDTH,
    Floats,
    Ints,
    Mask,
    Vec2,
    Vec3,
    bits,
    call_kernel,
    compress,
    extend,
    inlined,
    kernel,
    lane_index,
    largest,
    load,
    load_vec3,
    splat,
    store,
    store_vec3,
    where,
)
from veduta.transport.media import medium_behind, transmittance, unbent_share
from veduta.transport.parts import Scenery
from veduta.transport.sorting import sort_hits, take_batch
from veduta.transport.spots import alpha_of, examine, start_of, valid_lanes
from veduta.transport.streams import NO_PART, ROOM, find_blocked, find_hits, of_rays, push
from veduta.transport.workshop import Setting, ShadowQueue, Workshop, deposit

#: A flag on a target. No bounce can find a punctual light, so its shadow rays pass smooth solids, unbent.
PIERCES = 1 << 30


class Shadow(NamedTuple):
    light: Vec3
    target: Ints  # the sum that it goes to
    medium: Ints


@inlined
def make_room(shop: Workshop, setting: Setting) -> None:
    """For a batch more of shadow rays."""
    if shop.shadows.stream.count > ROOM - WIDTH - BATCH_SIZE:
        settle_shadows(shop, setting)


@inlined
def queue_shadow(
    queue: ShadowQueue, origin: Vec3, direction: Vec3, end: Floats, shadow: Shadow, wanted: Mask
) -> None:
    """A ray with a negative `end` always gets through."""
    wanted &= largest(shadow.light) > 0
    first = push(queue.stream, origin, direction, end, wanted)
    store_vec3(queue.light, first, ROOM, compress(shadow.light, wanted))
    store(queue.targets, first, compress(shadow.target, wanted))
    store(queue.media, first, compress(shadow.medium, wanted))


@inlined
def settle_shadows(shop: Workshop, setting: Setting) -> None:
    """Empty the queue."""
    if shop.shadows.stream.count:
        call_kernel(setting.settle, shop, setting)


@kernel
def settle_among_opaque(shop: Workshop, setting: Setting) -> None:
    queue, stream = shop.shadows, shop.shadows.stream
    find_blocked(shop.tracer, setting.scenery, stream)
    for first in range(0, stream.count, WIDTH):
        _deliver(shop, setting.scenery, queue, first, load(stream.blocked, first) == 0)
    stream.count = 0


@kernel
def settle_among_see_through(shop: Workshop, setting: Setting) -> None:
    """Rays go from surface to surface, dimmed by each."""
    queue, onward, sorter, scenery = shop.shadows, shop.onward, shop.shadow_sorter, setting.scenery
    onward.stream.count = 0
    while queue.stream.count:
        find_hits(shop.tracer, scenery, queue.stream, queue.stream.count)
        for first in range(0, queue.stream.count, WIDTH):
            _deliver(shop, setting.scenery, queue, first, load(queue.stream.parts, first) == NO_PART)
        sort_hits(sorter, queue.stream)
        while sorter.waiting:
            number, shop.shadow_desk.count = take_batch(sorter)
            if scenery.parts[number].is_see_through or scenery.parts[number].scattering.is_solid:
                _pass_through(shop, setting, number, queue, onward)
        queue.stream.count = 0
        queue, onward = onward, queue


@inlined
def _deliver(shop: Workshop, scenery: Scenery, queue: ShadowQueue, first: int, is_open: Mask) -> None:
    is_open &= first + lane_index() < queue.stream.count
    if bits(is_open):
        light = load_vec3(queue.light, first, ROOM)
        if scenery.has_absorption:
            medium = where(is_open, load(queue.media, first), NO_PART)
            light *= transmittance(scenery, medium, load(queue.stream.ends, first))
        deposit(shop.sums, load(queue.targets, first) & ~PIERCES, extend(light, 0.0), is_open)


@inlined
def _pass_through(
    shop: Workshop, setting: Setting, number: int, queue: ShadowQueue, onward: ShadowQueue
) -> None:
    desk, stream, taken = shop.shadow_desk, queue.stream, shop.shadow_sorter.taken
    part = setting.scenery.parts[number]
    for first in range(0, desk.count, WIDTH):
        spot, rays = desk.spots[first // WIDTH], load(taken, first)
        spot.direction, spot.face = of_rays(stream.directions, rays), stream.faces[rays]
        spot.weights = Vec2(stream.weights[rays], stream.weights[ROOM + rays])
    examine(setting.examiner, desk, setting.scenery, part)
    for group in range(desk.batch.groups):
        rays, spot, alpha = load(taken, group * WIDTH), desk.spots[group], alpha_of(desk, part, group)
        light, target, medium = of_rays(queue.light, rays), queue.targets[rays], queue.media[rays]
        if setting.scenery.has_absorption:
            light *= transmittance(setting.scenery, medium, stream.distances[rays])
        clear = desk.matter[group].straight if part.scattering.is_clear else splat(Vec3(0, 0, 0))
        if part.scattering.is_solid:
            pierces, side = (target & PIERCES) != 0, desk.batch.surfaces[group].side
            clear = where(pierces, unbent_share(desk.matter[group]), 0.0)
            medium = where(pierces, medium_behind(part, number, side, medium), medium)
        end = stream.ends[rays] - stream.distances[rays] - 2 * spot.margin
        shadow = Shadow(light * (1 - alpha + clear * alpha), target, medium)
        origin = start_of(desk, group, spot.direction)
        queue_shadow(onward, origin, spot.direction, end, shadow, valid_lanes(desk, group))
