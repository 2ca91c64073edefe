"""Blurring a panorama by GGX lobes, for the split sum of Karis (2013).

Every texel is summed and no weight is negative, so a tiny bright sun makes neither noise nor rings. That is
affordable because far from its peak a lobe has the shape of one twice as wide. A level is therefore the
next rougher one, scaled, plus a blur by the difference, which spans few texels.
"""

import functools
import math
import weakref
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.checks import Vector
from veduta.geometry import rotation
from veduta.images import Image
from veduta.images.resampling import Pixels, linear_pixels, resample
from veduta.scene.lights import Environment
from veduta.shading.panoramas import SHARP, Levels, Panorama, sample_level
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Ints,
    Single,
    Struct,
    Task,
    Uniform2,
    Vec2,
    Vec3,
    after,
    bits,
    count_bits,
    dot,
    inlined,
    kernel,
    lane_index,
    load,
    load_vec3,
    local,
    minimum,
    run_tasks,
    splat,
    sqrt,
    store,
    store_rows,
    sum_lanes,
    where,
)

_WIDTHS = 128, 128, 128, 128, 256, 256, 512  # of the blurred levels: a texel spans less than α
_WIDEST_SHARP = 4096
_BAND = 4  # rows that are made together, so that each load from the source serves them all
_HALF_ROW = max(_WIDTHS) // 2 + WIDTH

# Lobes are tabulated by the sine of half the angle from their axis, out to where the difference of two
# is a five-thousandth of its peak, or to the horizon.
_STEPS, _REACH_IN_ALPHAS, _HORIZON = 1024, 5, math.sqrt(0.5)


class Prefiltered(NamedTuple):
    levels: Levels
    mean: list[float]  # radiance over the sphere
    sharp_height: int


class _Blur(Struct):
    """The making of one level."""

    level: int
    width: int
    source: Array[Single]  # [row][channel][column], with half a turn more on either side
    latitudes: Array[Uniform2]  # for each row, the sine and cosine of its angle from the pole
    turns: Array[Single]  # for each offset in columns, the squared sine of half its angle
    reach: Single
    profile: Array[Single]  # the weight at `_STEPS` + 1 even steps up to `reach`, per texel of the equator
    inherited: Single  # the weight of the level before


class _Band(Struct):
    weights: Annotated[Array[Single], _BAND * _HALF_ROW]  # [row][offset]
    totals: Annotated[Array[Floats], _BAND]
    sums: Annotated[Array[Vec3], _BAND * max(_WIDTHS) // WIDTH]  # [group][row]


_prefiltered: weakref.WeakKeyDictionary[Image, Prefiltered] = weakref.WeakKeyDictionary()


def prefiltered(image: Image) -> Prefiltered:
    """Made on first use, and kept as long as the image lives."""
    return _prefiltered.get(image) or _prefiltered.setdefault(image, _prefilter(image))


def place_panorama(environment: Environment, up: Vector) -> Panorama:
    """An environment that has an image, stood upright in the world and turned."""
    assert environment.image is not None
    return Panorama(
        levels=prefiltered(environment.image).levels,
        panorama_from_world=world_from_panorama(up, environment.rotation).T[:3].tolist(),
        intensity=environment.intensity,
    )


def world_from_panorama(up: Vector, turn: float) -> NDArray[np.float64]:
    """The rotation that stands a panorama upright, and turns it about `up`."""
    axis = np.cross((0, 1, 0), up)
    upright = rotation(axis if axis.any() else (1, 0, 0), math.atan2(math.hypot(*axis), up[1]))
    return rotation(up, turn) @ upright


def sharp_pixels(image: Image) -> Pixels:
    """(H, W, 3): the level that is not blurred, without its border."""
    size = min(image.size[0], _WIDEST_SHARP), min(image.size[1], _WIDEST_SHARP // 2)
    return resample(linear_pixels(image)[..., :3], size, is_panorama=True)


def _prefilter(image: Image) -> Prefiltered:
    sharp = sharp_pixels(image)
    size = sharp.shape[1], sharp.shape[0]
    shapes = [*((width, width // 2) for width in _WIDTHS), size]
    starts = np.cumsum([0] + [(width + 2) * (height + 2) for width, height in shapes])
    texels = np.zeros((starts[-1] + 1, 3), np.float32)  # one more, as rows are read past their ends
    maps = [texels[starts[i] : starts[i + 1]].reshape(h + 2, w + 2, 3) for i, (w, h) in enumerate(shapes)]
    levels = Levels(texels=texels, shapes=np.array(shapes, np.float32), starts=starts.astype(np.int32))
    maps[SHARP][1:-1, 1:-1] = sharp
    fill_border(maps[SHARP])

    finest = resample(sharp, shapes[SHARP - 1], is_panorama=True)
    sources = {
        width: _wrapped(resample(finest, (width, width // 2), is_panorama=True)) for width in {*_WIDTHS}
    }
    for level, width in enumerate(_WIDTHS):
        run_tasks(_blur, width // 2 // _BAND, levels, _plan(level).replace(source=sources[width]))
        fill_border(maps[level])
    rows = maps[0][1:-1, 1:-1].mean(axis=1)
    return Prefiltered(levels, np.average(rows, 0, np.sin(_from_pole(len(rows)))).tolist(), size[1])


def fill_border(texels: Pixels) -> None:
    """Give the outermost texels of a map what lies across each edge."""
    texels[[0, -1], 1:-1] = np.roll(texels[[1, -2], 1:-1], texels.shape[1] // 2 - 1, axis=1)
    texels[:, [0, -1]] = texels[:, [-2, 1]]


def _wrapped(pixels: Pixels) -> Pixels:
    planes, half = pixels.swapaxes(1, 2).copy(), pixels.shape[1] // 2
    return np.concatenate([planes[..., half:], planes, planes[..., :half]], axis=2)


def _from_pole(rows: int) -> NDArray[np.float64]:
    return (np.arange(rows) + 0.5) * (math.pi / rows)


def _lobe(alpha: float, half_sine: NDArray[np.float64]) -> NDArray[np.float64]:
    """GGX times the cosine, for a surface seen head on. It is scaled so that all α < 1 have one tail."""
    cosine = np.maximum(1 - 2 * half_sine**2, 0)
    return cosine if alpha == 1 else cosine / (alpha**2 / (1 - alpha**2) + half_sine**2) ** 2


def _mass(alpha: float) -> float:
    """A lobe's integral over the sphere."""
    half_sine = np.linspace(0, _HORIZON, _STEPS)
    return float(np.trapezoid(_lobe(alpha, half_sine) * 8 * math.pi * half_sine, half_sine))


@functools.cache
def _plan(level: int) -> _Blur:
    alpha, width, inherits = 0.5**level, _WIDTHS[level], level >= 2
    reach = min(_REACH_IN_ALPHAS * alpha, _HORIZON)
    half_sine, from_pole = np.linspace(0, reach, _STEPS + 1), _from_pole(width // 2)
    profile = _lobe(alpha, half_sine) - inherits * _lobe(2 * alpha, half_sine)
    return _Blur(
        level=level,
        width=width,
        latitudes=np.stack([np.sin(from_pole), np.cos(from_pole)], axis=1).astype(np.float32),
        turns=(np.sin(np.arange(_HALF_ROW) * (math.pi / width)) ** 2).astype(np.float32),
        reach=reach,
        profile=((profile - profile[-1]) * (2 * math.pi / width) ** 2 / _mass(alpha)).astype(np.float32),
        inherited=_mass(2 * alpha) / _mass(alpha) if inherits else 0,
    )


@kernel
def _blur(task: Task, levels: Levels, blur: _Blur) -> None:
    """A band of rows. A row's texels share their weights; dividing by the sum keeps a constant constant."""
    top, width, height, band = task.number * _BAND, blur.width, task.total * _BAND, local(_Band)
    for i in range(_BAND):
        band.totals[i] = Floats(0)
        for group in range(width // WIDTH):
            band.sums[_BAND * group + i] = splat(Vec3(0, 0, 0))
            if blur.inherited:
                uv = Vec2((Floats(group * WIDTH + lane_index()) + 0.5) / width, (top + i + 0.5) / height)
                band.sums[_BAND * group + i] = sample_level(levels, Ints(blur.level - 1), uv) * blur.inherited
    for row in range(height):
        count, source = _weigh(blur, top, row, band), after(blur.source, row * 6 * width)
        for group in range(width // WIDTH if count else 0):
            sums, x = after(band.sums, _BAND * group), width // 2 + group * WIDTH
            a, b, c, d = sums[0], sums[1], sums[2], sums[3]
            for offset in range(count):
                pair = load_vec3(source, x - offset, 2 * width) + load_vec3(source, x + offset, 2 * width)
                weights = after(band.weights, offset)
                a, b = a + pair * weights[0], b + pair * weights[_HALF_ROW]
                c, d = c + pair * weights[2 * _HALF_ROW], d + pair * weights[3 * _HALF_ROW]
            sums[0], sums[1], sums[2], sums[3] = a, b, c, d
    for i in range(_BAND):
        result = after(levels.texels, levels.starts[blur.level] + (top + i + 1) * (width + 2) + 1)
        scale = 1 / (blur.inherited + 2 * sum_lanes(band.totals[i]))
        for group in range(width // WIDTH):
            store_rows(after(result, group * WIDTH), 0, (band.sums[_BAND * group + i] * scale,))


@inlined
def _weigh(blur: _Blur, top: int, row: int, band: _Band) -> int:
    """Weights for the pairs of texels in `row` that lie 0, 1, ... columns from one in the band: how many."""
    there, opposite, count = blur.latitudes[row], blur.width // 2, 0
    for start in range(0, opposite + 1, WIDTH):
        offsets, turns, near_any = start + lane_index(), load(blur.turns, start), 0
        is_single = (offsets == 0) | (offsets == opposite)  # such a pair is one texel twice
        for i in range(_BAND):
            here, weights = blur.latitudes[top + i], Floats(0)
            square = 0.25 * dot(here - there, here - there) + here.x * there.x * turns  # a haversine
            is_near = (square < blur.reach * blur.reach) & (offsets <= opposite)
            if bits(is_near):
                step = Ints(minimum(sqrt(square) / blur.reach, 1.0) * _STEPS + 0.5)
                weights = where(is_near, blur.profile[step] * where(is_single, 0.5, 1.0) * there.x, 0.0)
            store(band.weights, i * _HALF_ROW + start, weights)
            band.totals[i] += weights
            near_any |= bits(is_near)
        if not near_any:
            break
        count += count_bits(near_any)
    return count
