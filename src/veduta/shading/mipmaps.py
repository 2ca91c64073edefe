"""Mip maps, in a texel format that is quick to filter in linear light.

A texel is one 32-bit word with fields of 11, 11 and 10 bits. A field holds a data value as it is, or the
square root of a linear colour: as fine as sRGB's 8 bits everywhere, but decoded by one multiplication.
Each level has a border of one texel that already obeys the wrap mode, so a filter never looks around.
"""

import weakref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.images import Image, srgb_to_linear
from veduta.simd import (
    WIDTH,
    Array,
    Byte,
    Exact3,
    Floats,
    Int32,
    Ints,
    Kernel,
    Single,
    Struct,
    Task,
    Vec3,
    after,
    deinterleave,
    inlined,
    kernel,
    lane_index,
    load,
    minimum,
    run_tasks,
    saturate,
    share,
    splat,
    sqrt,
    store,
    tasks_for,
)

MAX_LEVELS = 16

# A field's full scale is a multiple of 255, so that 8-bit data is kept exactly.
_RED_FULL, _GREEN_FULL, _BLUE_FULL = 2040, 2040, 1020
_GREEN_SHIFT, _BLUE_SHIFT = 11, 22
_FIELD = (1 << 11) - 1


class MipMaps(NamedTuple):
    texels: NDArray[np.int32]
    starts: tuple[int, ...]  # where each level's border begins
    peak: float  # the value of a full field: above 1 only for a high dynamic range


_built: weakref.WeakKeyDictionary[Image, dict[object, MipMaps]] = weakref.WeakKeyDictionary()


def mip_maps(image: Image, is_color: bool, repeats: tuple[bool, bool]) -> MipMaps:
    """All levels of an image, down to one texel. They are kept as long as the image lives."""
    variants, key = _built.setdefault(image, {}), (is_color, repeats)
    if key not in variants:
        samples, texel_of, peak = _samples(image, is_color)
        source = samples.view(np.uint8), samples.shape[2], samples.itemsize, texel_of
        variants[key] = MipMaps(*_build(image.size, is_color, repeats, _convert, *source), peak)
    return variants[key]


def radiance_mip_maps(radiance: NDArray[np.float32], brightest: float) -> MipMaps:
    """All levels of an (H, W, 3) picture in linear light, with values held to `brightest`."""
    size, peak = (radiance.shape[1], radiance.shape[0]), max(min(brightest, float(radiance.max())), 1e-30)
    return MipMaps(*_build(size, True, (False, False), _convert_radiance, radiance, 1 / peak), peak)


@inlined
def decode(texel: Ints, is_color: bool) -> Vec3:
    """A texel's linear values, in units that `full_scale` gives. Filter first and divide once."""
    fields = Vec3(
        Floats(texel & _FIELD),
        Floats(texel & (_FIELD << _GREEN_SHIFT)),
        Floats((texel >> _BLUE_SHIFT) & (_FIELD >> 1)),
    )
    return fields * fields if is_color else fields


@inlined
def full_scale(is_color: bool) -> Exact3:
    fields = Exact3(_RED_FULL, _GREEN_FULL << _GREEN_SHIFT, _BLUE_FULL)
    return fields * fields if is_color else fields


@inlined
def _pack(fields: Vec3) -> Ints:
    """A texel from three fields in 0-1."""
    whole = fields * Vec3(_RED_FULL, _GREEN_FULL, _BLUE_FULL) + 0.5
    return Ints(whole.x) | Ints(whole.y) << _GREEN_SHIFT | Ints(whole.z) << _BLUE_SHIFT


class _Level(Struct):
    texels: Array[Int32]  # from the border's first corner on
    width: int
    height: int


def _build(
    size: tuple[int, int], is_color: bool, repeats: tuple[bool, bool], convert: Kernel, *source: object
) -> tuple[NDArray[np.int32], tuple[int, ...]]:
    """The texels, and the levels' starts. `convert(task, *source, level)` fills the first level."""
    width, height = size
    sizes = [(max(width >> n, 1), max(height >> n, 1)) for n in range(max(width, height).bit_length())]
    starts = np.cumsum([0, *((w + 2) * (h + 2) for w, h in sizes)]).tolist()
    texels = np.zeros(starts[-1] + 4 * WIDTH, np.int32)  # reads run past the end of a row
    above = None
    for (w, h), start in zip(sizes, starts, strict=False):
        level, tasks = _Level(texels=texels[start:], width=w, height=h), tasks_for(w * h, 1 << 14)
        if above is None:
            run_tasks(convert, tasks, *source, level)
        else:
            run_tasks(_halve, tasks, above, level, is_color)
        grid = texels[start : start + (w + 2) * (h + 2)].reshape(h + 2, w + 2)
        for lines, repeat in zip((grid.T, grid), repeats, strict=True):
            lines[0], lines[-1] = (lines[-2], lines[1]) if repeat else (lines[1], lines[-2])
        above = level
    return texels, tuple(starts[:-1])


def _samples(image: Image, is_color: bool) -> tuple[NDArray[Any], NDArray[np.int32], float]:
    """The pixels as 8- or 16-bit integers, the grey texel that each value makes, and the peak."""

    def as_fields(values: NDArray[Any]) -> NDArray[Any]:
        return np.sqrt(values if image.is_linear else srgb_to_linear(values)) if is_color else values

    pixels, peak = image.pixels, 1.0
    if pixels.dtype.kind == "f":
        peak = max(peak, float(pixels[..., :3].max()))
        pixels = np.rint(as_fields(np.clip(pixels / peak, 0, 1)) * 0xFFFF).astype(np.uint16)
        fields = np.linspace(0, 1, 1 << 16)
    else:
        fields = as_fields(np.linspace(0, 1, 1 << 8 * pixels.itemsize))
    texel_of = np.empty(len(fields), np.int32)
    _pack_greys(fields.astype(np.float32), texel_of)
    return pixels, texel_of, peak


@kernel
def _pack_greys(fields: Array[Single], texels: Array[Int32]) -> None:
    for i in range(0, len(fields), WIDTH):
        grey = load(fields, i)
        store(texels, i, _pack(Vec3(grey, grey, grey)))


@kernel
def _convert(
    task: Task, pixels: Array[Byte], channels: int, size: int, texel_of: Array[Int32], level: _Level
) -> None:
    first, end = share(task, level.height)
    for y in range(first, end):
        source, row = after(pixels, y * level.width * channels * size), _row(level, y)
        for x in range(level.width):
            red = texel_of[_sample(source, x * channels, size)] & _FIELD
            green = texel_of[_sample(source, x * channels + 1, size)] & (_FIELD << _GREEN_SHIFT)
            blue = texel_of[_sample(source, x * channels + 2, size)] & (-1 << _BLUE_SHIFT)
            row[x] = red | green | blue


@kernel
def _convert_radiance(task: Task, radiance: Array[Single], scale: float, level: _Level) -> None:
    first, end = share(task, level.height)
    for y in range(first, end):
        row = after(radiance, 3 * y * level.width)
        for x in range(0, level.width, WIDTH):
            at = 3 * minimum(x + lane_index(), level.width - 1)
            color = saturate(Vec3(row[at], row[at + 1], row[at + 2]) * scale)
            store(_row(level, y), x, _pack(sqrt(color)), x + lane_index() < level.width)


@inlined
def _sample(pixels: Array[Byte], index: int, size: int) -> int:
    return pixels[index] if size == 1 else pixels[2 * index] | pixels[2 * index + 1] << 8


@inlined
def _row(level: _Level, y: int) -> Array[Int32]:
    return after(level.texels, (y + 1) * (level.width + 2) + 1)


@kernel
def _halve(task: Task, above: _Level, level: _Level, is_color: bool) -> None:
    """An exact box filter. Along an odd side, a texel covers parts of three above it."""
    first, end = share(task, level.height)
    for y in range(first, end):
        for x in range(0, level.width, WIDTH):
            columns, total = x + lane_index(), splat(Vec3(0, 0, 0))
            for j in range(2 + _is_odd(above.height)):
                row, weight = _row(above, 2 * y + j), _overlap(Ints(y), j, above.height)
                for i in range(2 + _is_odd(above.width)):
                    texels, _ = deinterleave(load(row, 2 * x + i), load(row, 2 * x + i + WIDTH))
                    total += decode(texels, is_color) * (weight * _overlap(columns, i, above.width))
            mean = total * splat(1 / full_scale(is_color))
            store(_row(level, y), x, _pack(sqrt(mean) if is_color else mean), columns < level.width)


@inlined
def _is_odd(size: int) -> bool:
    """A side of one is not: its border stands in for the second texel."""
    return size > 1 and size & 1 == 1


@inlined
def _overlap(index: Ints, tap: int, size: int) -> Floats:
    """The weight of texel `2 * index + tap`, of a side of `size`, in texel `index` of the halved side."""
    if not _is_odd(size):
        return Floats(0.5)
    half = size >> 1
    return Floats((half - index, Ints(half), index + 1)[tap]) / size
