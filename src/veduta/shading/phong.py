"""The stages of `Phong`: Blinn's highlight, found for each pixel, corner or face."""

from veduta.scene import Phong
from veduta.shading.lights import Lighting, aim_lights, diffuse_ambient, illuminate, incident, openness
from veduta.shading.packed import PackedMaterial, Texels, base_color, pack_base, sample_batch
from veduta.shading.surface import NEEDS_HIT, Batch, emit, face_normal, fetch_triangle, normal_at, position_at
from veduta.simd import (
    Array,
    Floats,
    Vec2,
    Vec3,
    bits,
    direction_of,
    dot,
    inlined,
    kernel,
    local,
    maximum,
    minimum,
    power,
    splat,
    where,
)


def pack_phong(material: Phong) -> PackedMaterial:
    stage = {"phong": _shade_phong, "gouraud": _shade_gouraud, "flat": _shade_flat}[material.shading]
    packed = pack_base(material, material.diffuse, material.diffuse_texture, stage)
    packed.update(
        needs=packed.needs | (0 if stage is _shade_phong else NEEDS_HIT),
        highlight=material.specular,
        half_shininess=material.shininess / 2,
        highlight_edge=2 ** (-48 / max(material.shininess, 0.1)),
    )
    return packed


@inlined
def blinn_peak(normal: Vec3, view: Vec3, towards: Vec3, half_shininess: float, edge: float) -> Floats:
    """The highlight's strength, from 0 to 1."""
    half = view + towards
    aligned, peak = dot(normal, half), Floats(0)
    aligned_squared = minimum(aligned * aligned / dot(half, half), 1.0)
    shines = (dot(normal, towards) > 0) & (aligned > 0) & (aligned_squared > edge)
    if bits(shines):
        peak = where(shines, power(aligned_squared, half_shininess), 0.0)
    return peak


@inlined
def _blinn_phong(
    batch: Batch, material: PackedMaterial, lighting: Lighting, colors: Array[Vec3], group: int
) -> Vec3:
    color, normal, view = (
        base_color(batch, material, colors, group),
        batch.surfaces[group].normal,
        batch.surfaces[group].view,
    )
    radiance = splat(Vec3(0, 0, 0))
    if lighting.has_ambient:
        radiance = color * diffuse_ambient(lighting, normal) * openness(batch, group)
    for i in range(batch.light_count):
        towards, strength, _ = incident(batch, lighting, i, group)
        cosine = dot(normal, towards)
        peak = blinn_peak(normal, view, towards, material.half_shininess, material.highlight_edge)
        radiance += (color * maximum(cosine, 0.0) + material.highlight * peak) * strength
    return radiance


@kernel
def _shade_phong(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    colors = sample_batch(local(Texels), batch, material.color_texture)
    illuminate(batch, lighting)
    for group in range(batch.groups):
        emit(batch, group, _blinn_phong(batch, material, lighting, colors, group))


@inlined
def _move_surfaces(batch: Batch, lighting: Lighting, weights: Vec2, is_flat: bool) -> None:
    """Make each surface another point of its triangle. Colours and shadows stay the pixel's own."""
    for group in range(batch.groups):
        surface, placed = batch.surfaces[group], batch.placed
        corners = fetch_triangle(placed.mesh, surface.triangle)
        surface.position = position_at(placed, corners, weights)
        surface.view = direction_of(batch.viewer.xyz - surface.position * batch.viewer.w)
        surface.normal = (
            face_normal(placed, corners, surface.side)
            if is_flat
            else normal_at(placed, corners, weights, surface.side)
        )
    aim_lights(batch, lighting)


@kernel
def _shade_gouraud(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    """Light is found at the corners, and blended."""
    colors, sums = sample_batch(local(Texels), batch, material.color_texture), local(Texels).groups
    illuminate(batch, lighting)
    for corner in range(3):
        _move_surfaces(batch, lighting, splat(Vec2(corner == 1, corner == 2)), False)
        for group in range(batch.groups):
            u, v = batch.surfaces[group].weights.x, batch.surfaces[group].weights.y
            part = _blinn_phong(batch, material, lighting, colors, group) * Vec3(1 - u - v, u, v)[corner]
            sums[group] = sums[group] + part if corner else part
            emit(batch, group, maximum(sums[group], 0.0))


@kernel
def _shade_flat(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    """Light is found once for each triangle: at its centroid, with its own normal."""
    colors = sample_batch(local(Texels), batch, material.color_texture)
    illuminate(batch, lighting)
    _move_surfaces(batch, lighting, splat(Vec2(1 / 3, 1 / 3)), True)
    for group in range(batch.groups):
        emit(batch, group, _blinn_phong(batch, material, lighting, colors, group))
