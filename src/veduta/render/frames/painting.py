"""The kernels that turn a label's numbers into colours. `previews` chooses among them."""

import math
from typing import Any

from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Doubles,
    Floats,
    Int32,
    Ints,
    Mask,
    Single,
    Struct,
    Task,
    after,
    arccos,
    floor,
    greatest,
    inlined,
    kernel,
    lane_index,
    least,
    load,
    maximum,
    minimum,
    saturate,
    share,
    sqrt,
    store,
    where,
)

_OPAQUE = -(1 << 24)
_TURN = 2 * math.pi
_TINY = 1e-30


class Canvas(Struct):
    """Pixels of `channels` numbers, each of which is mapped to 0-1 as (number − low) × scale.

    A pixel is empty where `cover` holds `nothing`; without a cover, where all its numbers are 0.
    """

    pixels: int
    channels: int
    cover: Array[Int32]
    nothing: int
    low: Array[float]
    scale: Array[float]
    table: Array[Int32]
    colors: Array[Int32]


@inlined
def _lanes(start: int, end: int) -> Ints:
    """Offsets from `start`. Those past the end repeat the last."""
    return minimum(lane_index(), min(end - start, WIDTH) - 1)


@inlined
def _channel(canvas: Canvas, values: Array[Any], start: int, lanes: Ints, channel: int) -> Doubles:
    if canvas.channels == 1 and start + WIDTH <= canvas.pixels:  # depth: a load is quicker than a gather
        return Doubles(load(values, start))
    return Doubles(after(values, start * canvas.channels + channel)[lanes * canvas.channels])


@inlined
def _is_covered(canvas: Canvas, values: Array[Any], start: int, lanes: Ints) -> Mask:
    if len(canvas.cover):
        if start + WIDTH <= canvas.pixels:
            return (load(canvas.cover, start) != canvas.nothing) & (lanes == lane_index())
        return after(canvas.cover, start)[lanes] != canvas.nothing
    covered = lanes < 0
    for channel in range(canvas.channels):
        covered |= Floats(_channel(canvas, values, start, lanes, channel)) != 0
    return covered


@inlined
def _mapped(canvas: Canvas, values: Array[Any], start: int, lanes: Ints, channel: int) -> Floats:
    numbers = _channel(canvas, values, start, lanes, channel)
    return Floats((numbers - canvas.low[channel]) * canvas.scale[channel])


@inlined
def _look_up(table: Array[Int32], place: Floats) -> Ints:
    """Without a table, the byte that stands for `place` itself."""
    if not len(table):
        return Ints(saturate(place) * 255 + 0.5)
    return table[Ints(saturate(place) * (len(table) - 1) + 0.5)]


@inlined
def _paint(task: Task, canvas: Canvas, values: Array[Any], color_of: Any) -> None:
    first, end = share(task, canvas.pixels)
    for start in range(first, end, WIDTH):
        lanes = _lanes(start, end)
        color = where(_is_covered(canvas, values, start, lanes), color_of(canvas, values, start, lanes), 0)
        store(canvas.colors, start, color, lanes == lane_index())


@inlined
def _ramp_color(canvas: Canvas, values: Array[Any], start: int, lanes: Ints) -> Ints:
    return _look_up(canvas.table, _mapped(canvas, values, start, lanes, 0))


@inlined
def _id_color(canvas: Canvas, values: Array[Int32], start: int, lanes: Ints) -> Ints:
    ids, count = Doubles(after(values, start)[lanes]), len(canvas.table)
    # Doubles hold every id, and divide in lanes. Half a step keeps the quotient clear of whole numbers.
    quotient = (ids + 0.5) * (1 / count)
    return canvas.table[Ints(Floats((quotient - floor(quotient)) * count))]


@inlined
def _channels_color(canvas: Canvas, values: Array[Any], start: int, lanes: Ints) -> Ints:
    color = Ints(_OPAQUE)
    for channel in range(canvas.channels):
        color |= _look_up(canvas.table, _mapped(canvas, values, start, lanes, channel)) << (8 * channel)
    return color


@inlined
def _repeating_color(canvas: Canvas, values: Array[Single], start: int, lanes: Ints) -> Ints:
    color = Ints(_OPAQUE)
    for channel in range(canvas.channels):
        place = _mapped(canvas, values, start, lanes, channel)
        color |= _look_up(canvas.table, where(place == 1, place, place - floor(place))) << (8 * channel)
    return color


@inlined
def _wheel_color(canvas: Canvas, values: Array[Single], start: int, lanes: Ints) -> Ints:
    x, y = _mapped(canvas, values, start, lanes, 0), _mapped(canvas, values, start, lanes, 1)
    length = sqrt(x * x + y * y)
    turn = arccos(x / (length + _TINY)) * (1 / _TURN)
    hue, strength = _look_up(canvas.table, where(y < 0, 1 - turn, turn)), saturate(length)
    color = Ints(_OPAQUE)
    for shift in range(0, 24, 8):
        color |= Ints(255.5 - strength * Floats(255 - ((hue >> shift) & 255))) << shift
    return color


@kernel
def paint_ramp(task: Task, canvas: Canvas, values: Array[Single]) -> None:
    _paint(task, canvas, values, _ramp_color)


@kernel
def paint_ids(task: Task, canvas: Canvas, values: Array[Int32]) -> None:
    _paint(task, canvas, values, _id_color)


@kernel
def paint_singles(task: Task, canvas: Canvas, values: Array[Single]) -> None:
    _paint(task, canvas, values, _channels_color)


@kernel
def paint_doubles(task: Task, canvas: Canvas, values: Array[float]) -> None:
    _paint(task, canvas, values, _channels_color)


@kernel
def paint_repeats(task: Task, canvas: Canvas, values: Array[Single]) -> None:
    _paint(task, canvas, values, _repeating_color)


@kernel
def paint_wheel(task: Task, canvas: Canvas, values: Array[Single]) -> None:
    _paint(task, canvas, values, _wheel_color)


@inlined
def _measure(task: Task, canvas: Canvas, values: Array[Any], ranges: Array[float]) -> None:
    """For each task and channel, the least and the greatest finite number that is covered."""
    first, end = share(task, canvas.pixels)
    for channel in range(canvas.channels):
        low, high = Doubles(INFINITY), Doubles(-INFINITY)
        for start in range(first, end, WIDTH):
            lanes = _lanes(start, end)
            numbers = _channel(canvas, values, start, lanes, channel)
            counts = _is_covered(canvas, values, start, lanes) & (abs(numbers) < INFINITY)
            low, high = where(counts, minimum(low, numbers), low), where(counts, maximum(high, numbers), high)
        slot = 2 * (task.number * canvas.channels + channel)
        ranges[slot], ranges[slot + 1] = least(low), greatest(high)


@kernel
def measure_singles(task: Task, canvas: Canvas, values: Array[Single], ranges: Array[float]) -> None:
    _measure(task, canvas, values, ranges)


@kernel
def measure_doubles(task: Task, canvas: Canvas, values: Array[float], ranges: Array[float]) -> None:
    _measure(task, canvas, values, ranges)


@kernel
def measure_lengths(task: Task, canvas: Canvas, values: Array[Single], lengths: Array[float]) -> None:
    """For each task, the greatest finite length of a pair."""
    first, end = share(task, canvas.pixels)
    longest = Floats(0)
    for start in range(first, end, WIDTH):
        lanes = _lanes(start, end)
        x, y = _channel(canvas, values, start, lanes, 0), _channel(canvas, values, start, lanes, 1)
        square = Floats(x * x + y * y)
        longest = maximum(longest, where(square < INFINITY, square, 0.0))
    lengths[task.number] = greatest(sqrt(longest))
