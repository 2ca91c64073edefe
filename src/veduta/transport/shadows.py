"""Shadow rays: light that is queued, and added to its sum if it gets through."""

from veduta.shading.surface import BATCH_SIZE
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Ints,
    Mask,
    Single,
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
)
from veduta.transport.parts import Part
from veduta.transport.sorting import sort_hits, take_batch
from veduta.transport.spots import alpha_of, examine, start_of, valid_lanes
from veduta.transport.streams import NO_PART, ROOM, find_blocked, find_hits, push
from veduta.transport.workshop import Setting, ShadowQueue, Workshop, deposit


@inlined
def make_room(shop: Workshop, setting: Setting) -> None:
    """For a batch more of shadow rays."""
    if shop.shadows.stream.count > ROOM - WIDTH - BATCH_SIZE:
        settle_shadows(shop, setting)


@inlined
def queue_shadow(
    queue: ShadowQueue, origin: Vec3, direction: Vec3, end: Floats, light: Vec3, target: Ints, wanted: Mask
) -> None:
    """A ray with a negative `end` always gets through."""
    wanted &= largest(light) > 0
    first = push(queue.stream, origin, direction, end, wanted)
    store_vec3(queue.light, first, ROOM, compress(light, wanted))
    store(queue.targets, first, compress(target, wanted))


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
        _deliver(shop, queue, first, load(stream.blocked, first) == 0)
    stream.count = 0


@kernel
def settle_among_see_through(shop: Workshop, setting: Setting) -> None:
    """Rays go from surface to surface, dimmed by each."""
    queue, onward, sorter, scenery = shop.shadows, shop.onward, shop.shadow_sorter, setting.scenery
    onward.stream.count = 0
    while queue.stream.count:
        find_hits(shop.tracer, scenery, queue.stream, queue.stream.count)
        for first in range(0, queue.stream.count, WIDTH):
            _deliver(shop, queue, first, load(queue.stream.parts, first) == NO_PART)
        sort_hits(sorter, queue.stream)
        while sorter.waiting:
            number, shop.shadow_desk.count = take_batch(sorter)
            if scenery.parts[number].is_see_through:
                _pass_through(shop, setting, scenery.parts[number], queue, onward)
        queue.stream.count = 0
        queue, onward = onward, queue


@inlined
def _deliver(shop: Workshop, queue: ShadowQueue, first: int, is_open: Mask) -> None:
    is_open &= first + lane_index() < queue.stream.count
    if bits(is_open):
        deposit(
            shop.sums, load(queue.targets, first), extend(load_vec3(queue.light, first, ROOM), 0.0), is_open
        )


@inlined
def _pass_through(
    shop: Workshop, setting: Setting, part: Part, queue: ShadowQueue, onward: ShadowQueue
) -> None:
    desk, stream, taken = shop.shadow_desk, queue.stream, shop.shadow_sorter.taken
    for first in range(0, desk.count, WIDTH):
        spot, rays = desk.spots[first // WIDTH], load(taken, first)
        spot.direction, spot.face = _of_rays(stream.directions, rays), stream.faces[rays]
        spot.weights = Vec2(stream.weights[rays], stream.weights[ROOM + rays])
    examine(setting.examiner, desk, setting.scenery, part)
    for group in range(desk.batch.groups):
        rays, direction, alpha = (
            load(taken, group * WIDTH),
            desk.spots[group].direction,
            alpha_of(desk, part, group),
        )
        clear = desk.matter[group].straight if part.scattering.is_clear else splat(Vec3(0, 0, 0))
        light = _of_rays(queue.light, rays) * (1 - alpha + clear * alpha)
        end = stream.ends[rays] - stream.distances[rays] - 2 * desk.spots[group].margin
        origin = start_of(desk, group, direction)
        queue_shadow(onward, origin, direction, end, light, queue.targets[rays], valid_lanes(desk, group))


@inlined
def _of_rays(values: Array[Single], rays: Ints) -> Vec3:
    return Vec3(values[rays], values[ROOM + rays], values[2 * ROOM + rays])
