"""Sharing a few shadow rays between many lights: each point chooses one as they go by."""

from collections.abc import Sequence
from typing import TypeVar

from veduta.shading.scattering.choice import brightness
from veduta.shading.sequences import fraction, subkey
from veduta.shading.warps import ALMOST_ONE
from veduta.simd import (
    Floats,
    Ints,
    Mask,
    Struct,
    Vec2,
    Vec3,
    clamp,
    float_bits,
    floor,
    inlined,
    maximum,
    where,
)

#: Up to this many lights of one kind each have a source of their own.
MAX_SOURCES = 4
_LEAST_FACING = 0.1  # a normal map may turn a surface towards a light that is behind it
_DITHER = 2.0**-14

_Light = TypeVar("_Light")


class Reservoir(Struct):
    random: Floats  # stays uniform whatever has been chosen, so it can be used again
    key: Ints
    total: Floats
    weight: Floats  # of the light that is chosen


def dealt(lights: Sequence[_Light]) -> list[list[_Light]]:
    """Shared out between the sources. Neighbours in a list tend to light the same points, and are parted."""
    return [list(lights[first::MAX_SOURCES]) for first in range(min(len(lights), MAX_SOURCES))]


@inlined
def begin(reservoir: Reservoir, random: Vec2) -> None:
    reservoir.random, reservoir.key = random.x, float_bits(random.y)
    reservoir.total = reservoir.weight = Floats(0)


@inlined
def worth(strength: Vec3, cosine: Floats, lights_backs: bool) -> Floats:
    """The weight of a light that arrives at an angle to the normal."""
    return clamp(brightness(strength) * facing_share(cosine, lights_backs), 0.0, 1e33)


@inlined
def facing_share(cosine: Floats, lights_backs: bool) -> Floats:
    return (abs(cosine) if lights_backs else maximum(cosine, 0.0)) + _LEAST_FACING


@inlined
def takes(reservoir: Reservoir, number: int, weight: Floats) -> Mask:
    """Where the `number`th light replaces the one chosen so far."""
    total = reservoir.total + weight
    point = reservoir.random * total
    is_taken = (point >= reservoir.total) & (weight > 0)
    rest = where(is_taken, point - reservoir.total, point) / where(is_taken, weight, reservoir.total)
    # Each choice uses up some of the number's bits, so new ones come in far below the strata.
    rest = where(total > 0, rest, reservoir.random) + fraction(subkey(reservoir.key, number)) * _DITHER
    reservoir.random = clamp(rest - floor(rest), 0.0, ALMOST_ONE)
    reservoir.total, reservoir.weight = total, where(is_taken, weight, reservoir.weight)
    return is_taken


@inlined
def boost(reservoir: Reservoir) -> Floats:
    """One over the chance of the choice; 0 if no light had any weight."""
    return where(reservoir.weight > 0, reservoir.total / reservoir.weight, 0.0)
