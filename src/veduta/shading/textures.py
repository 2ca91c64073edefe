"""Texture look-ups: wrapped, transformed, and filtered trilinearly in linear light."""

import copy
import weakref
from typing import Annotated

from veduta.images import Image
from veduta.scene import Texture
from veduta.shading.mipmaps import MAX_LEVELS, decode, full_scale, mip_maps
from veduta.shading.surface import BATCH_GROUPS, Footprint
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Single,
    Struct,
    Uniform3,
    Vec2,
    Vec3,
    bits,
    clamp,
    dot,
    floor,
    gather_rows,
    inlined,
    load,
    local,
    log2,
    maximum,
    minimum,
    mix,
    permute,
    prefetch,
    rint,
    saturate,
    splat,
    subroutine,
    where,
)

_REPEAT, _CLAMP, _MIRROR = range(3)
_WRAPS = {"repeat": _REPEAT, "clamp": _CLAMP, "mirror": _MIRROR}


class PackedTexture(Struct):
    """All zero, it stands for no texture."""

    is_present: bool
    is_color: bool
    is_nearest: bool
    uv_set: int
    texels: Array[Int32]
    starts: Annotated[Array[Int32], MAX_LEVELS]
    width: int
    height: int
    last_level: Single
    peak: float
    wrap: tuple[int, int]
    u_from_uv: Uniform3
    v_from_uv: Uniform3


def pack_texture(texture: Texture | None, *, is_color: bool) -> PackedTexture:
    """A colour texture is decoded from sRGB, unless its image is linear. Others are used as they are."""
    if texture is None:
        return PackedTexture()
    levels = mip_maps(texture.image, is_color, (texture.wrap[0] == "repeat", texture.wrap[1] == "repeat"))
    u_from_uv, v_from_uv = ((1, 0, 0), (0, 1, 0)) if texture.transform is None else texture.transform[:2]
    return PackedTexture(
        is_present=True,
        is_color=is_color,
        is_nearest=texture.filter == "nearest",
        uv_set=texture.uv_set,
        texels=levels.texels,
        starts=levels.starts + (0,) * (MAX_LEVELS - len(levels.starts)),
        width=texture.image.size[0],
        height=texture.image.size[1],
        last_level=len(levels.starts) - 1 if texture.mipmaps else 0,
        peak=levels.peak,
        wrap=[_WRAPS[mode] for mode in texture.wrap],
        u_from_uv=u_from_uv,
        v_from_uv=v_from_uv,
    )


_alphas: weakref.WeakKeyDictionary[Image, Image] = weakref.WeakKeyDictionary()


def pack_alpha(texture: Texture | None) -> PackedTexture:
    """A texture's alpha, as a grey data texture."""
    if texture is None or texture.image.pixels.shape[2] < 4:
        return PackedTexture()
    if texture.image not in _alphas:
        _alphas[texture.image] = Image(texture.image.pixels[..., 3])
    twin = copy.copy(texture)
    vars(twin)["image"] = _alphas[texture.image]
    return pack_texture(twin, is_color=False)


@inlined
def _transform_step(texture: PackedTexture, step: Vec2) -> Vec2:
    """A difference of texture coordinates, under the texture's transform."""
    return Vec2(dot(texture.u_from_uv, step), dot(texture.v_from_uv, step))


class _Taps(Struct):
    """Four texels of one level."""

    upper: Ints  # where the upper pair begins
    lower: Ints
    weights: Vec2  # of the right and of the lower ones


class _Plan(Struct):
    finer: _Taps
    coarser: _Taps
    blend: Floats


class _Plans(Struct):
    groups: Annotated[Array[_Plan], BATCH_GROUPS]


@subroutine
def sample(texture: PackedTexture, footprints: Array[Footprint], groups: int, values: Array[Vec3]) -> None:
    """Filter the texture under a batch's footprints. Values are linear, and nominally in 0-1.

    All the texels are asked for before any is used, so that their cache misses overlap.
    """
    plans = local(_Plans).groups
    for group in range(groups):
        _plan(plans[group], texture, footprints[group])
    scale = splat(texture.peak / full_scale(texture.is_color))
    for group in range(groups):
        plan = plans[group]
        value = _bilinear(texture, plan.finer)
        if bits(plan.blend > 0):
            value = mix(value, _bilinear(texture, plan.coarser), plan.blend)
        values[group] = value * scale


@inlined
def _plan(plan: _Plan, texture: PackedTexture, footprint: Footprint) -> None:
    uv = _transform_step(texture, footprint.uv) + Vec2(texture.u_from_uv.z, texture.v_from_uv.z)
    uv = Vec2(_wrap(uv.x, texture.wrap[0]), _wrap(uv.y, texture.wrap[1]))

    # The level whose texels are as large as the footprint's longer side, as OpenGL chooses it.
    size = Vec2(texture.width, texture.height)
    by_x, by_y = (
        _transform_step(texture, footprint.by_x) * size,
        _transform_step(texture, footprint.by_y) * size,
    )
    level = clamp(0.5 * log2(maximum(dot(by_x, by_x), dot(by_y, by_y))), 0.0, texture.last_level)
    finer = Ints(level)
    plan.blend = level - Floats(finer)
    _find_taps(plan.finer, texture, uv, finer)
    if bits(plan.blend > 0):
        _find_taps(plan.coarser, texture, uv, finer + where(plan.blend > 0, 1, 0))
        # A magnified texture is mostly in cache already, but here each pixel needs texels of its own.
        prefetch(texture.texels, plan.finer.upper)
        prefetch(texture.texels, plan.finer.lower)
        prefetch(texture.texels, plan.coarser.lower)


@inlined
def _wrap(u: Floats, mode: int) -> Floats:
    """A coordinate in 0-1, even from NaN or infinity."""
    if mode == _REPEAT:
        u = u - floor(u)
    elif mode == _MIRROR:
        u = abs(u - 2 * rint(0.5 * u))
    return saturate(u)


@inlined
def _find_taps(taps: _Taps, texture: PackedTexture, uv: Vec2, level: Ints) -> None:
    width, height = maximum(texture.width >> level, 1), maximum(texture.height >> level, 1)
    size = Vec2(Floats(width), Floats(height))
    position = uv * size + 0.5  # texel centres at integers, border included
    if texture.is_nearest:
        position = minimum(floor(position + 0.5), size)
    corner = floor(position)
    start = Ints(0)
    for first in range(0, MAX_LEVELS, WIDTH):
        start = where(level >= first, permute(load(texture.starts, first), level), start)
    taps.upper = start + Ints(corner.y) * (width + 2) + Ints(corner.x)
    taps.lower, taps.weights = taps.upper + width + 2, position - corner


@inlined
def _bilinear(texture: PackedTexture, taps: _Taps) -> Vec3:
    (a, b), (c, d) = gather_rows(texture.texels, taps.upper, 2), gather_rows(texture.texels, taps.lower, 2)
    if texture.is_color:
        return _blend(a, b, c, d, taps.weights, True)
    return _blend(a, b, c, d, taps.weights, False)


@inlined
def _blend(a: Ints, b: Ints, c: Ints, d: Ints, weights: Vec2, is_color: bool) -> Vec3:
    upper = mix(decode(a, is_color), decode(b, is_color), weights.x)
    return mix(upper, mix(decode(c, is_color), decode(d, is_color), weights.x), weights.y)
