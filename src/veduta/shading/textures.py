"""Texture look-ups: wrapped, transformed, and filtered trilinearly or anisotropically in linear light."""

import copy
import weakref
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from veduta.images import Image
from veduta.scene import Texture
from veduta.scene.textures import MAX_ANISOTROPY
from veduta.shading.mipmaps import MAX_LEVELS, MipMaps, decode, full_scale, mip_maps, radiance_mip_maps
from veduta.shading.surface import BATCH_GROUPS, BATCH_SIZE, Footprint
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Mask,
    Single,
    Struct,
    Uniform3,
    Vec2,
    Vec3,
    bits,
    call_kernel,
    clamp,
    compress,
    count_bits,
    dot,
    expand,
    floor,
    gather_rows,
    inlined,
    kernel,
    load,
    load_vec3,
    local,
    log2,
    maximum,
    minimum,
    mix,
    permute,
    prefetch,
    rint,
    rsqrt,
    saturate,
    splat,
    sqrt,
    store_vec3,
    subroutine,
    where,
)

_REPEAT, _CLAMP, _MIRROR = range(3)
_WRAPS = {"repeat": _REPEAT, "clamp": _CLAMP, "mirror": _MIRROR}


class PackedTexture(Struct):
    """All zero, it stands for no texture."""

    is_present: bool
    is_color: bool
    is_nearest: tuple[bool, bool]  # where it is magnified, and minified
    takes_one_level: bool
    anisotropy: Single
    sampler: int  # the address of a kernel that takes the place of `_trilinear`, or 0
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


_NO_TEXTURE = PackedTexture()


def pack_texture(texture: Texture | None, *, is_color: bool) -> PackedTexture:
    """A colour texture is decoded from sRGB, unless its image is linear. Others are used as they are."""
    if texture is None:
        return _NO_TEXTURE
    levels = mip_maps(texture.image, is_color, (texture.wrap[0] == "repeat", texture.wrap[1] == "repeat"))
    u_from_uv, v_from_uv = ((1, 0, 0), (0, 1, 0)) if texture.transform is None else texture.transform[:2]
    is_anisotropic = texture.mipmaps and texture.anisotropy > 1
    return PackedTexture(
        is_present=True,
        is_color=is_color,
        is_nearest=(texture.filter == "nearest", texture.min_filter == "nearest"),
        takes_one_level=texture.mipmaps == "nearest",
        anisotropy=texture.anisotropy,
        sampler=_anisotropic.address if is_anisotropic else 0,
        uv_set=texture.uv_set,
        **_fields_of(levels, texture.image.size),
        last_level=len(levels.starts) - 1 if texture.mipmaps else 0,
        wrap=[_WRAPS[mode] for mode in texture.wrap],
        u_from_uv=u_from_uv,
        v_from_uv=v_from_uv,
    )


def pack_radiance(radiance: NDArray[np.float32], brightest: float) -> PackedTexture:
    """A rendered (H, W, 3) picture as a clamped texture, with values held to `brightest`."""
    levels = radiance_mip_maps(radiance, brightest)
    return PackedTexture(
        is_present=True,
        is_color=True,
        **_fields_of(levels, (radiance.shape[1], radiance.shape[0])),
        last_level=len(levels.starts) - 1,
        wrap=(_CLAMP, _CLAMP),
        u_from_uv=(1, 0, 0),
        v_from_uv=(0, 1, 0),
    )


def _fields_of(levels: MipMaps, size: tuple[int, int]) -> dict[str, object]:
    starts = levels.starts + (0,) * (MAX_LEVELS - len(levels.starts))
    return {
        "texels": levels.texels,
        "starts": starts,
        "width": size[0],
        "height": size[1],
        "peak": levels.peak,
    }


_alphas: weakref.WeakKeyDictionary[Image, Image] = weakref.WeakKeyDictionary()


def pack_alpha(texture: Texture | None) -> PackedTexture:
    """A texture's alpha, as a grey data texture."""
    if texture is None or texture.image.pixels.shape[2] < 4:
        return _NO_TEXTURE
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


@inlined
def sample(texture: PackedTexture, footprints: Array[Footprint], groups: int, values: Array[Vec3]) -> None:
    """Filter the texture under a batch's footprints. Values are linear, and nominally in 0-1."""
    if texture.sampler:
        call_kernel(texture.sampler, texture, footprints, groups, values)
    else:
        _trilinear(texture, footprints, groups, values)


@subroutine
def _trilinear(
    texture: PackedTexture, footprints: Array[Footprint], groups: int, values: Array[Vec3]
) -> None:
    plans = local(_Plans).groups
    for group in range(groups):
        uv, by_x, by_y = _transformed(texture, footprints[group])
        # The level whose texels are as large as the footprint's longer side, as OpenGL chooses it.
        _plan(plans[group], texture, uv, 0.5 * log2(maximum(dot(by_x, by_x), dot(by_y, by_y))))
    _fetch(texture, plans, groups, values)


@inlined
def _transformed(texture: PackedTexture, footprint: Footprint) -> tuple[Vec2, Vec2, Vec2]:
    """The footprint's centre, under the texture's transform, and its two sides in texels."""
    uv = _transform_step(texture, footprint.uv) + Vec2(texture.u_from_uv.z, texture.v_from_uv.z)
    size = Vec2(texture.width, texture.height)
    return (
        uv,
        _transform_step(texture, footprint.by_x) * size,
        _transform_step(texture, footprint.by_y) * size,
    )


@inlined
def _fetch(texture: PackedTexture, plans: Array[_Plan], groups: int, values: Array[Vec3]) -> None:
    """All the texels were asked for before any is used, so that their cache misses overlap."""
    scale = splat(texture.peak / full_scale(texture.is_color))
    for group in range(groups):
        plan = plans[group]
        value = _bilinear(texture, plan.finer)
        if bits(plan.blend > 0):
            value = mix(value, _bilinear(texture, plan.coarser), plan.blend)
        values[group] = value * scale


_QUEUE = MAX_ANISOTROPY * BATCH_SIZE + WIDTH


class _Probes(Struct):
    """Round footprints, queued end to end, so that no lane idles while its neighbour takes more."""

    counts: Annotated[Array[Floats], BATCH_GROUPS]
    queue: Annotated[Array[Single], 3 * _QUEUE]  # u, v and level, which then give way to the colours
    values: Annotated[Array[Vec3], BATCH_GROUPS]
    plans: _Plans


@kernel
def _anisotropic(
    texture: PackedTexture, footprints: Array[Footprint], groups: int, values: Array[Vec3]
) -> None:
    """Average trilinear probes along each footprint's long axis (McCormack et al., Feline, 1999)."""
    probes, queued = local(_Probes), 0
    for group in range(groups):
        probe, stride, count = _first_probe(texture, footprints[group])
        store_vec3(probes.queue, queued, _QUEUE, probe)
        probes.counts[group], queued, taken = count, queued + WIDTH, 1
        while bits(count > taken):
            probe += stride
            store_vec3(probes.queue, queued, _QUEUE, compress(probe, count > taken))
            queued, taken = queued + count_bits(bits(count > taken)), taken + 1
    store_vec3(probes.queue, queued, _QUEUE, splat(Vec3(0, 0, 0)))

    for first in range(0, queued, BATCH_SIZE):
        plans, size = probes.plans.groups, min((queued - first + WIDTH - 1) // WIDTH, BATCH_GROUPS)
        for i in range(size):
            probe = load_vec3(probes.queue, first + i * WIDTH, _QUEUE)
            _plan(plans[i], texture, probe.xy, probe.z)
        _fetch(texture, plans, size, probes.values)
        for i in range(size):
            store_vec3(probes.queue, first + i * WIDTH, _QUEUE, probes.values[i])

    queued = 0
    for group in range(groups):
        count, total = probes.counts[group], load_vec3(probes.queue, queued, _QUEUE)
        queued, taken = queued + WIDTH, 1
        while bits(count > taken):
            lanes = count > taken
            total += where(lanes, expand(load_vec3(probes.queue, queued, _QUEUE), lanes), 0.0)
            queued, taken = queued + count_bits(bits(lanes)), taken + 1
        values[group] = total * (1 / count)


@inlined
def _first_probe(texture: PackedTexture, footprint: Footprint) -> tuple[Vec3, Vec3, Floats]:
    """A footprint's first probe as (u, v, level), the step to each next one, and how many it needs."""
    uv, by_x, by_y = _transformed(texture, footprint)
    xx, xy, yy = dot(by_x, by_x), dot(by_x, by_y), dot(by_y, by_y)
    # The ellipse's squared axes are the eigenvalues of that symmetric matrix.
    mean, gap = 0.5 * (xx + yy), sqrt(0.25 * (xx - yy) * (xx - yy) + xy * xy)
    longer, shorter = mean + gap, mean - gap
    count = clamp(rint(sqrt(longer / maximum(shorter, 1.0))), 1.0, texture.anisotropy)

    axis = where(xx > yy, Vec2(longer - yy, xy), Vec2(xy, longer - xx))  # on the screen
    is_long, part = count > 1, 1 / count
    in_texels = (by_x * axis.x + by_y * axis.y) * (rsqrt(dot(axis, axis)) * part)
    stride = where(is_long, in_texels * Vec2(1 / texture.width, 1 / texture.height), 0.0)
    level = 0.5 * log2(where(is_long, maximum(longer * part * part, shorter), maximum(xx, yy)))
    first = uv - stride * (0.5 * (count - 1))
    return Vec3(first.x, first.y, level), Vec3(stride.x, stride.y, 0), count


@inlined
def _plan(plan: _Plan, texture: PackedTexture, uv: Vec2, level: Floats) -> None:
    uv = Vec2(_wrap(uv.x, texture.wrap[0]), _wrap(uv.y, texture.wrap[1]))
    is_minified, level = level > 0, clamp(level, 0.0, texture.last_level)
    if texture.takes_one_level:
        level = rint(level)
    finer = Ints(level)
    plan.blend = level - Floats(finer)
    _find_taps(plan.finer, texture, uv, finer, is_minified)
    if bits(plan.blend > 0):
        _find_taps(plan.coarser, texture, uv, finer + where(plan.blend > 0, 1, 0), is_minified)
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
def _find_taps(taps: _Taps, texture: PackedTexture, uv: Vec2, level: Ints, is_minified: Mask) -> None:
    width, height = maximum(texture.width >> level, 1), maximum(texture.height >> level, 1)
    size = Vec2(Floats(width), Floats(height))
    position = uv * size + 0.5  # texel centres at integers, border included
    if texture.is_nearest[0]:
        position = where(is_minified, position, minimum(floor(position + 0.5), size))
    if texture.is_nearest[1]:
        position = where(is_minified, minimum(floor(position + 0.5), size), position)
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
