"""Choosing among glowing triangles by what they give to a point: first a bunch, and then one of its sides.

A bunch is one lamp, or as few as the limit on bunches allows. A side is those of its triangles that face
most nearly along one half of an axis. See Conty Estevez and Kulla, "Importance Sampling of Many Lights with
Adaptive Tree Splitting", 2018. In lanes, one broad level costs less than their tree, and guesses better.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.shading.scattering.choice import reused
from veduta.simd import (
    Array,
    Floats,
    Ints,
    Single,
    Struct,
    Uniform3,
    Uniform4,
    Vec3,
    dot,
    gather_rows,
    inlined,
    local,
    maximum,
    minimum,
    padded,
    rsqrt,
    splat,
    where,
)
from veduta.transport.lights.reservoirs import facing_share

_MOST_BUNCHES, _SIDES = 64, 6
# A bunch is one lamp if it has this much area for each square of its radius. A square has 2, and a cube 8.
_COMPACT = 1.5
# Radiances that differ by more than this factor are bunched apart. A bulb would be lost among a sky's faces.
_ALIKE, _MOST_KINDS = 100, 8
# Added to the cosine at a lamp: all that glows must have a chance, also where it faces away on average.
_LEAST_COSINE = 0.02
_SMALLEST, _FARTHEST = 1e-9, 1e30  # a radius and a squared distance, in `Bunches.unit`


class _Bunch(Struct):
    centre: Uniform3
    radius: Single
    share: Single  # of all the power
    shine: Uniform4  # see `_shine`


class Bunches(Struct):
    """With none, there is nothing to choose: all triangles belong to side 0."""

    bunches: Array[_Bunch]
    unit: Single  # of their lengths
    blur: Single  # the mean square of their radii
    bright: Single  # a share of the power for each unit of area, far above that of the usual lamp
    lights_backs: bool
    # For each side of each bunch.
    shines: Array[Uniform4]
    shares: Array[Single]
    numbers: Array[Single]  # among the sides that have triangles


class _Totals(Struct):
    running: Annotated[Array[Floats], _MOST_BUNCHES]


class Choice(NamedTuple):
    side: Floats  # its number
    rest: Floats  # a random number to use again
    chance: Floats
    share: Floats  # the chance that it would have by its power alone


def bunched(
    corners: NDArray[np.float64],
    normals: NDArray[np.floating],
    areas: NDArray[np.float64],
    radiances: NDArray[np.float64],
    lights_backs: bool,
) -> tuple[Bunches, NDArray[np.intp]]:
    """The bunches, and each triangle's side. The normal of one that glows on both sides is zero."""
    lows, highs = corners.min(axis=1), corners.max(axis=1)
    shares = areas * radiances / (areas @ radiances)
    members = _split(lows, highs, areas * radiances, radiances)
    axes = np.abs(normals).argmax(axis=1)
    sides = 2 * axes + (normals[np.arange(len(axes)), axes] < 0)
    for number, own in enumerate(members):
        sides[own] += number * _SIDES
    used, numbered = np.unique(sides, return_inverse=True)
    if len(used) == 1:
        return Bunches(), numbered

    count = len(members) * _SIDES
    sums = np.array([np.bincount(sides, shares * each, count) for each in (*normals.T, 1)], np.float64).T
    wholes, unit = sums.reshape(-1, _SIDES, 4).sum(axis=1), _radius(lows, highs)
    bunches = np.zeros(len(members), _Bunch.dtype)
    bunches["centre"] = [(lows[own].min(axis=0) + highs[own].max(axis=0)) / (2 * unit) for own in members]
    bunches["radius"] = [max(_radius(lows[own], highs[own]) / unit, _SMALLEST) for own in members]
    bunches["share"], bunches["shine"] = wholes[:, 3], _shine(wholes)
    usual = np.exp(shares @ np.log(radiances)) / (areas @ radiances)
    return Bunches(
        bunches=bunches,
        unit=unit,
        blur=wholes[:, 3] @ np.square(bunches["radius"]),
        bright=np.clip(_ALIKE * usual, 1e-36, 1e36),
        lights_backs=lights_backs,
        shines=padded(_shine(sums / wholes[:, 3:].repeat(_SIDES, axis=0))),
        shares=sums[:, 3].astype(np.float32),
        numbers=np.searchsorted(used, np.arange(count)).astype(np.float32),
    ), numbered


def _radius(lows: NDArray[np.float64], highs: NDArray[np.float64]) -> float:
    return float(np.linalg.norm(highs.max(axis=0) - lows.min(axis=0))) / 2


def _split(
    lows: NDArray[np.float64],
    highs: NDArray[np.float64],
    powers: NDArray[np.float64],
    radiances: NDArray[np.float64],
) -> list[NDArray[np.intp]]:
    """The triangles of each bunch. The one that is widest for its power is split first."""

    def urgency(own: NDArray[np.intp]) -> float:
        power, squared = powers[own].sum(), _radius(lows[own], highs[own]) ** 2
        is_lamp = len(own) <= 2 or power / radiances[own].max() > _COMPACT * squared
        return 0.0 if is_lamp else float(power * squared)

    kinds = np.minimum(np.log(radiances.max() / radiances) // np.log(_ALIKE), _MOST_KINDS - 1)
    members = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]
    urgencies = list(map(urgency, members))
    while len(members) < _MOST_BUNCHES and max(urgencies) > 0:
        worst = int(np.argmax(urgencies))
        own = members[worst]
        middles = lows[own] + highs[own]
        along = middles[:, np.ptp(middles, axis=0).argmax()]
        order = along.argsort(kind="stable")
        along = along[order] - along[order[0]]
        # In a wide gap near the middle, so that no lamp is cut in two.
        cut = (np.diff(along) * along[1:] * (along[-1] - along[:-1])).argmax() + 1
        halves = [own[order[:cut]], own[order[cut:]]]
        members[worst : worst + 1], urgencies[worst : worst + 1] = halves, map(urgency, halves)
    return members


def _shine(sums: NDArray[np.float64]) -> NDArray[np.float32]:
    """From sums of (normal, 1) × power: the part of the light that has a direction, and the even rest.

    What faces all ways alike shows a quarter of its area to each.
    """
    spread = np.sqrt(np.maximum(sums[:, 3] ** 2 - np.vecdot(sums[:, :3], sums[:, :3]), 0))
    return np.column_stack([sums[:, :3], spread / 4 + _LEAST_COSINE * sums[:, 3]]).astype(np.float32, "C")


@inlined
def _offset(bunch: _Bunch, point: Vec3) -> tuple[Vec3, Floats]:
    """To the centre, and one over that distance, eased by the radius."""
    offset = splat(bunch.centre) - point
    return offset, rsqrt(minimum(dot(offset, offset), _FARTHEST) + bunch.radius * bunch.radius)


@inlined
def choose_side(bunches: Bunches, position: Vec3, normal: Vec3, random: Floats) -> Choice:
    if not len(bunches.bunches):
        return Choice(Floats(0), random, Floats(1), Floats(1))
    running, point, total = local(_Totals).running, position * (1 / bunches.unit), Floats(0)
    for i in range(len(bunches.bunches)):
        bunch = bunches.bunches[i]
        offset, nearness = _offset(bunch, point)
        # The nearer a bunch is for its size, the less its centre says about either cosine.
        doubt = nearness * (0.5 * bunch.radius)
        sent = maximum(dot(offset, bunch.shine.xyz) * -nearness, 0.0) + (bunch.shine.w + doubt * bunch.share)
        received = facing_share(dot(offset, normal) * nearness, bunches.lights_backs) + doubt
        total = running[i] = total + sent * received * (nearness * nearness)
    number, rest, chance = _pick(running, len(bunches.bunches), random)

    offset, nearness = _offset(bunches.bunches[number], point)
    doubt, total = nearness * bunches.bunches[number].radius, Floats(0)
    shines = gather_rows(bunches.shines, number * _SIDES, _SIDES)
    for i in range(_SIDES):
        shine = shines[i]
        size = abs(shine.x) + abs(shine.y) + abs(shine.z)
        sent = maximum(dot(offset, shine.xyz) * -nearness, 0.0) + shine.w + size * doubt * doubt
        total = running[i] = total + sent
    side, rest, its_chance = _pick(running, _SIDES, rest)
    side += number * _SIDES
    return Choice(bunches.numbers[side], rest, chance * its_chance, bunches.shares[side])


@inlined
def _pick(running: Array[Floats], count: int, random: Floats) -> tuple[Ints, Floats, Floats]:
    """By running totals of weights: a choice, a number to use again, and the choice's chance."""
    total = running[count - 1]
    point, choice, start, end = random * total, Ints(0), Floats(0), running[0]
    for i in range(1, count):
        is_past = (running[i - 1] <= point) & (running[i - 1] < total)
        choice = where(is_past, i, choice)
        start, end = where(is_past, running[i - 1], start), where(is_past, running[i], end)
    return choice, reused(point, start, end - start), (end - start) / total


@inlined
def favour(bunches: Bunches, position: Vec3, distance: Floats, per_area: Floats) -> Floats:
    """About how much more often than by its power a point draws light from so far away.

    `per_area` is that light's share of the power in a unit of area.
    Weights need only be the same for both ways of finding a light, and a bounce does not keep its normal.
    """
    if not len(bunches.bunches):
        return Floats(1)
    point, reach, usual = position * (1 / bunches.unit), distance * (1 / bunches.unit), Floats(0)
    for i in range(len(bunches.bunches)):
        _, nearness = _offset(bunches.bunches[i], point)
        usual += nearness * nearness * bunches.bunches[i].share
    # What is far brighter than the usual lamp is smaller too.
    blur = maximum(bunches.blur * (bunches.bright / maximum(per_area, bunches.bright)), _SMALLEST * _SMALLEST)
    return 2 / (usual * (minimum(reach * reach, _FARTHEST) + blur))  # half of a lamp faces away
