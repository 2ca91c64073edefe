"""Directional, point and spot lights as sources, through the rasterizer's own stages."""

from math import pi
from typing import Annotated

from veduta.shading.lamps import PackedLight, offset_to
from veduta.shading.surface import BATCH_GROUPS, Arrival, Batch
from veduta.simd import (
    INFINITY,
    Array,
    Exact3,
    Floats,
    Stage,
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
    splat,
    where,
)
from veduta.transport.lights.reservoirs import Reservoir, begin, boost, dealt, takes, worth
from veduta.transport.lights.stages import Offer, Source
from veduta.transport.parts import Scenery

# A shadow ray stops this share of the way short, so that a surface on which the lamp sits does not hide it.
_SHORT = 1e-4


class Lamp(Struct):
    light: PackedLight
    casts_shadows: bool


class _Lamps(Struct):
    lamps: Array[Lamp]
    eye: Exact3
    lights_backs: bool


class _Workings(Struct):
    arrivals: Annotated[Array[Arrival], BATCH_GROUPS]
    reservoirs: Annotated[Array[Reservoir], BATCH_GROUPS]


def lamp_sources(lamps: list[Lamp], scenery: Scenery) -> list[Source]:
    return [
        Source(
            stage=Stage(
                _offer_one if len(hand) == 1 else _offer_any,
                _Lamps(lamps=hand, eye=scenery.eye, lights_backs=scenery.has_transmission),
            ),
            is_punctual=True,
        )
        for hand in dealt(lamps)
    ]


@inlined
def _aim(batch: Batch, lamps: _Lamps, lamp: Lamp, arrivals: Array[Arrival]) -> None:
    batch.eye = lamps.eye
    if lamp.light.stage:
        call_kernel(lamp.light.stage, batch, lamp.light, arrivals)


@inlined
def _arrival(
    batch: Batch, lamp: Lamp, arrival: Arrival, offer: Offer, group: int
) -> tuple[Vec3, Vec3, Floats]:
    """After `_aim`: an offer's direction, light and distance."""
    towards, strength, distance = splat(lamp.light.towards), splat(lamp.light.intensity), Floats(INFINITY)
    if lamp.light.stage:
        towards, strength = arrival.towards, arrival.strength
        whole = dot(offset_to(batch, lamp.light, group), towards)
        # The ray starts off the surface, so it passes the lamp by as much: that tells most at a slant.
        distance = maximum(whole * (1 - _SHORT) - 16 * offer.margin, 0.0)
    return towards, strength * pi, distance if lamp.casts_shadows else Floats(-1)


@kernel
def _offer_one(batch: Batch, offers: Array[Offer], lamps: _Lamps) -> None:
    lamp, arrivals = lamps.lamps[0], local(_Workings).arrivals
    _aim(batch, lamps, lamp, arrivals)
    for group in range(batch.groups):
        offer = offers[group]
        offer.direction, offer.light, offer.distance = _arrival(batch, lamp, arrivals[group], offer, group)
        offer.density = Floats(INFINITY)


@kernel
def _offer_any(batch: Batch, offers: Array[Offer], lamps: _Lamps) -> None:
    workings = local(_Workings)
    for group in range(batch.groups):
        offer = offers[group]
        begin(workings.reservoirs[group], offer.random)
        offer.direction, offer.light = batch.surfaces[group].normal, splat(Vec3(0, 0, 0))
        offer.distance, offer.density = Floats(0), Floats(INFINITY)
    for number in range(len(lamps.lamps)):
        lamp = lamps.lamps[number]
        _aim(batch, lamps, lamp, workings.arrivals)
        for group in range(batch.groups):
            offer = offers[group]
            towards, light, distance = _arrival(batch, lamp, workings.arrivals[group], offer, group)
            if bits(largest(light) > 0):
                weight = worth(light, dot(towards, batch.surfaces[group].normal), lamps.lights_backs)
                is_taken = takes(workings.reservoirs[group], number, weight)
                offer.direction = where(is_taken, towards, offer.direction)
                offer.light = where(is_taken, light, offer.light)
                offer.distance = where(is_taken, distance, offer.distance)
    for group in range(batch.groups):
        offers[group].light *= boost(workings.reservoirs[group])
