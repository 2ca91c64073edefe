"""Writing lanes into pictures whose pixels have several channels.

Labels are many times the size of any cache, so the stores are what they cost. Each is a whole register.
"""

from typing import Any

from veduta.render.labels.tables import Positions
from veduta.simd import (
    WIDTH,
    Array,
    Doubles,
    Floats,
    Ints,
    Single,
    Vec2,
    Vec3,
    inlined,
    lane_index,
    permute,
    store,
    where,
)


@inlined
def put(picture: Array[Any], start: int, count: int, values: Any) -> None:
    """Write the first `count` lanes, which may be more than there are, or fewer than none."""
    if count >= WIDTH:
        store(picture, start, values)
    elif count > 0:
        store(picture, start, values, lane_index() < count)


@inlined
def put_pairs(picture: Array[Single], pixel: int, count: int, values: Vec2) -> None:
    """Write `count` pixels from `pixel` on, if the picture is wanted."""
    if len(picture):
        for part in range(2):
            place = lane_index() + part * WIDTH
            run = where((place & 1) == 0, permute(values.x, place >> 1), permute(values.y, place >> 1))
            put(picture, 2 * pixel + part * WIDTH, 2 * count - part * WIDTH, run)


@inlined
def put_triples(picture: Array[Single], pixel: int, count: int, values: Vec3) -> None:
    """Likewise."""
    if len(picture):
        for part in range(3):
            put(picture, 3 * pixel + part * WIDTH, 3 * count - part * WIDTH, _interleaved(values, part))


@inlined
def put_positions(picture: Positions, pixel: int, count: int, base: Vec3, offset: Vec3) -> None:
    """Likewise, of `base` + `offset`."""
    put_triples(picture.narrow, pixel, count, base + offset)
    if len(picture.wide):
        for part in range(3):
            run = Doubles(_interleaved(base, part)) + Doubles(_interleaved(offset, part))
            put(picture.wide, 3 * pixel + part * WIDTH, 3 * count - part * WIDTH, run)


@inlined
def _interleaved(values: Vec3, part: int) -> Floats:
    """One third of x₀ y₀ z₀ x₁ y₁ z₁ and so on."""
    place = lane_index() + part * WIDTH
    lane = Ints((Floats(place) + 0.5) * (1 / 3))
    axis = place - 3 * lane
    x, y, z = permute(values.x, lane), permute(values.y, lane), permute(values.z, lane)
    return where(axis == 0, x, where(axis == 1, y, z))
