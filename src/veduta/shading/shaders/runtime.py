"""What the kernels written for shaders call."""

from typing import Annotated

from veduta.shading.lights import Lighting, diffuse_ambient, illuminate, openness, specular_ambient
from veduta.shading.materials import PackedMaterial
from veduta.shading.surface import Batch, Footprint, Surface, bend_normal, emit, emit_alpha
from veduta.shading.textures import PackedTexture, sample
from veduta.simd import (
    Array,
    Floats,
    Ints,
    Single,
    Struct,
    Vec2,
    Vec3,
    Vec4,
    clamp,
    direction_of,
    inlined,
    local,
    log2,
    maximum,
    minimum,
    power,
    rint,
    saturate,
    splat,
    subroutine,
    where,
)

# Far past any display, and small enough that tone mapping can square it.
_BRIGHTEST = 1e18
# Steps across a texture, per pixel, beyond which only its average is left to see.
_LONGEST_STEP = 1e3


class PackedShader(PackedMaterial):
    """A material, followed by its arguments in the order that its kernels read them."""

    numbers: Array[Single]
    textures: Array[PackedTexture]


class _Probe(Struct):
    footprints: Annotated[Array[Footprint], 1]
    values: Annotated[Array[Vec3], 1]


@inlined
def find_lights(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    """Shadows look up each surface's triangle, but an unlit point or line has its own number there."""
    for group in range(0 if material.is_lit else batch.groups):
        surface = batch.surfaces[group]
        surface.triangle = minimum(surface.triangle, len(batch.placed.mesh.rows) // 6 - 1)
    illuminate(batch, lighting)


@inlined
def emit_color(batch: Batch, group: int, color: Vec3) -> None:
    """NaN and negative light become black."""
    emit(batch, group, clamp(color, 0.0, _BRIGHTEST))


@inlined
def emit_coverage(batch: Batch, material: PackedMaterial, group: int, alpha: Floats) -> None:
    emit_alpha(
        batch, group, where(alpha >= material.cutoff, 1.0, 0.0) if material.is_masked else saturate(alpha)
    )


@inlined
def vertex_color(batch: Batch, group: int) -> Vec4:
    return batch.surfaces[group].color if len(batch.placed.mesh.colors) else splat(Vec4(1, 1, 1, 1))


@inlined
def tangent_of(surface: Surface) -> Vec3:
    return bend_normal(surface, splat(Vec3(1, 0, 0)))


@inlined
def bitangent_of(surface: Surface) -> Vec3:
    return bend_normal(surface, splat(Vec3(0, 1, 0)))


@inlined
def ambient(batch: Batch, lighting: Lighting, group: int) -> Vec3:
    if not lighting.has_ambient:
        return splat(Vec3(0, 0, 0))
    return diffuse_ambient(lighting, batch.surfaces[group].normal) * openness(batch, group)


@inlined
def environment(lighting: Lighting, direction: Vec3, roughness: Floats) -> Vec3:
    if not lighting.has_ambient:
        return splat(Vec3(0, 0, 0))
    return specular_ambient(lighting, direction_of(clamp(direction, -1e30, 1e30)), saturate(roughness))


@subroutine
def look_up(texture: PackedTexture, uv: Vec2, by_x: Vec2, by_y: Vec2) -> Vec3:
    """The texture at coordinates that may be anything, NaN included."""
    if not texture.is_present:
        return splat(Vec3(1, 1, 1))
    probe = local(_Probe)
    footprint = probe.footprints[0]
    footprint.uv = clamp(uv, -1e9, 1e9)
    footprint.by_x = clamp(by_x, -_LONGEST_STEP, _LONGEST_STEP)
    footprint.by_y = clamp(by_y, -_LONGEST_STEP, _LONGEST_STEP)
    sample(texture, probe.footprints, 1, probe.values)
    return probe.values[0]


@inlined
def whole(x: Floats) -> Ints:
    """Converting a number that does not fit would leave the result undefined."""
    return Ints(clamp(x, -2e9, 2e9))


@inlined
def any_power(x: Floats, exponent: Floats) -> Floats:
    """`x ** exponent` for any signs. A negative number to a fractional power gives 0."""
    parity = abs(exponent - 2 * rint(0.5 * exponent))
    if_negative = where(parity == 0, 1.0, where(parity == 1, -1.0, 0.0))
    if_zero = where(exponent > 0, 0.0, 1.0)
    return power(abs(x), exponent) * where(x > 0, 1.0, where(x < 0, if_negative, if_zero))


@inlined
def any_log2(x: Floats) -> Floats:
    """A negative number gives what zero does, -127."""
    return log2(maximum(x, 0.0))
