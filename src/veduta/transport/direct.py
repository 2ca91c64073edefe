"""Direct light: samples of each source, weighed against the chance that a bounce finds it too."""

from typing import Annotated

from veduta.shading.scattering.stages import Query, Scattering
from veduta.shading.sequences import stratified_pair, subkey
from veduta.shading.surface import BATCH_GROUPS, fetch_triangle
from veduta.shading.terminator import bulge, grazing_share
from veduta.shading.warps import power_heuristic
from veduta.simd import (
    Array,
    Floats,
    Ints,
    Mask,
    Struct,
    Vec3,
    bits,
    call_kernel,
    dot,
    inlined,
    kernel,
    largest,
    local,
    maximum,
    transform_direction,
    where,
)
from veduta.transport.lights.stages import Offer, Source
from veduta.transport.media import goes_within
from veduta.transport.shadows import PIERCES, Shadow, make_room, queue_shadow
from veduta.transport.spots import Desk, start_of
from veduta.transport.workshop import Setting, Workshop

#: A receiver's subkeys below this are its caller's to use.
FIRST_LIGHT_KEY = 2
# No offer stands for a folded bounce, so it must count fully for broad lights. Against the density of a small
# one it counts for next to nothing, which keeps sparkles and facets from the edge of that one's shadow.
_FOLDED_DENSITY = 2.0


class Receiver(Struct):
    """WIDTH points of a desk that ask for light."""

    throughput: Vec3  # what multiplies it; zero for none
    target: Ints  # the sum that it goes to
    index: Ints  # of the sample, in the sequences of `key`
    key: Ints
    glints: Floats  # see `Query`; for lights on the side that is seen
    glints_behind: Floats
    medium: Ints  # on the side that is seen
    medium_behind: Ints


class _Asking(Struct):
    offers: Annotated[Array[Offer], BATCH_GROUPS]
    queries: Annotated[Array[Query], BATCH_GROUPS]


@inlined
def gather_light(
    shop: Workshop, setting: Setting, scattering: Scattering, receivers: Array[Receiver], casts_shadows: bool
) -> None:
    """Queue the light that the workshop's desk scatters. The caller adds what its own bounces find."""
    if scattering.evaluate and len(setting.lights.sources):
        call_kernel(setting.connect, shop, setting, scattering, receivers, int(casts_shadows))


@inlined
def folded(direction: Vec3, density: Floats, face_normal: Vec3, is_astray: Mask) -> tuple[Vec3, Floats]:
    """A shading normal can send a bounce to the wrong side of the face. Folding it back loses no energy."""
    mirrored = direction - face_normal * (2 * dot(face_normal, direction))
    return where(is_astray, mirrored, direction), where(is_astray, maximum(density, _FOLDED_DENSITY), density)


@kernel
def connect(
    shop: Workshop, setting: Setting, scattering: Scattering, receivers: Array[Receiver], casts_shadows: int
) -> None:
    asking = local(_Asking)
    for number in range(len(setting.lights.sources)):
        source = setting.lights.sources[number]
        for sample in range(1 << source.doublings if source.stage.entry else 0):
            _ask(shop.desk, asking, source, FIRST_LIGHT_KEY + number, sample, scattering, receivers)
            make_room(shop, setting)
            for group in range(shop.desk.batch.groups):
                if not casts_shadows:
                    asking.offers[group].distance = Floats(-1)
                _queue(shop, asking, source, scattering, receivers[group], group)


@inlined
def _ask(
    desk: Desk,
    asking: _Asking,
    source: Source,
    key: int,
    sample: int,
    scattering: Scattering,
    receivers: Array[Receiver],
) -> None:
    """For an offer, and for what the surface makes of it."""
    batch = desk.batch
    for group in range(batch.groups):
        offer, receiver = asking.offers[group], receivers[group]
        index, offer.margin = (receiver.index << source.doublings) + sample, desk.spots[group].margin
        offer.random = stratified_pair(index, subkey(receiver.key, key))
    call_kernel(source.stage.entry, batch, asking.offers, source.stage.data)
    for group in range(batch.groups):
        query, receiver = asking.queries[group], receivers[group]
        query.direction = asking.offers[group].direction
        is_behind = dot(desk.matter[group].normal, query.direction) < 0
        query.glints = where(is_behind, receiver.glints_behind, receiver.glints)
    call_kernel(scattering.evaluate, batch, desk.matter, asking.queries, int(source.is_punctual))


@inlined
def _queue(
    shop: Workshop, asking: _Asking, source: Source, scattering: Scattering, receiver: Receiver, group: int
) -> None:
    desk, offer, query = shop.desk, asking.offers[group], asking.queries[group]
    weight = power_heuristic(offer.density, query.density) * (1 / (1 << source.doublings))
    light = receiver.throughput * query.value * offer.light * weight
    is_in_front = (dot(desk.matter[group].normal, offer.direction) > 0) | (not scattering.transmits)
    # A shading normal must not let light through the surface itself.
    is_fair = (dot(desk.batch.surfaces[group].face_normal, offer.direction) > 0) ^ ~is_in_front
    origin, target = start_of(desk, group, offer.direction), receiver.target
    if source.is_punctual:
        origin = _lifted(desk, group, offer.direction, origin, is_in_front & (largest(light) > 0))
        is_fair |= is_in_front
        # A solid shows what shines through it where the path comes out.
        target |= where(goes_within(scattering, desk.batch.surfaces[group].side, ~is_in_front), 0, PIERCES)
    shadow = Shadow(light, target, where(is_in_front, receiver.medium, receiver.medium_behind))
    queue_shadow(shop.shadows, origin, offer.direction, offer.distance, shadow, is_fair)


@inlined
def _lifted(desk: Desk, group: int, direction: Vec3, origin: Vec3, wanted: Mask) -> Vec3:
    """Under a hard light a coarse smooth mesh would show its facets, so grazing rays start above them."""
    surface, placed = desk.batch.surfaces[group], desk.batch.placed
    lift = grazing_share(surface, direction)
    if not bits(wanted & (lift > 0)):
        return origin
    step = bulge(fetch_triangle(placed.mesh, surface.triangle), surface.weights, surface.side) * lift
    above = start_of(desk, group, surface.face_normal) + transform_direction(placed.eye_from_local, step)
    return where(wanted, above, origin)
