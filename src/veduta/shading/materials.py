"""Materials as stages: kernels, called by address, that turn a batch of surface points into radiance."""

import functools
import weakref
from typing import Annotated

from veduta.scene import Material, Phong
from veduta.scene.materials import BaseMaterial
from veduta.scene.snapshot import Layout
from veduta.shading.brdf import ambient_grazing, finish_of, layered, reflectance
from veduta.shading.lights import (
    Lighting,
    aim_lights,
    diffuse_ambient,
    illuminate,
    incident,
    openness,
    specular_ambient,
)
from veduta.shading.surface import (
    BATCH_GROUPS,
    NEEDS_HIT,
    NEEDS_TANGENTS,
    NEEDS_UV,
    Batch,
    bend_normal,
    emit,
    emit_alpha,
    face_normal,
    fetch_triangle,
    footprints_of,
    normal_at,
    position_at,
)
from veduta.shading.textures import PackedTexture, pack_alpha, pack_texture, sample
from veduta.simd import (
    Array,
    Floats,
    Reference,
    Single,
    Struct,
    Uniform3,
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
    reflect,
    splat,
    where,
)


class PackedMaterial(Struct):
    stage: int  # the address of a kernel (batch, material, lighting)
    needs: int  # what it reads of a `Surface`
    is_lit: bool  # if not, it skips exposure and tone mapping too
    is_phantom: bool  # a see-through one that leaves no mark in depth and ids
    parameters: int  # the address of a struct of the stage's own, if it has one
    alpha_stage: int  # like `stage`, and before it: writes alpha, if the material is see-through
    alpha: Single
    is_masked: bool
    cutoff: Single
    alpha_texture: PackedTexture

    color: Uniform3
    tint: Uniform3  # what multiplies vertex colours, where a mesh has them
    color_texture: PackedTexture

    metallic: Single
    roughness: Single
    reflectance: Single
    specular: Single
    emissive: Uniform3
    normal_scale: Single
    occlusion_strength: Single
    metallic_roughness_texture: PackedTexture
    normal_texture: PackedTexture
    occlusion_texture: PackedTexture
    emissive_texture: PackedTexture

    highlight: Uniform3
    half_shininess: Single
    highlight_edge: Single  # the squared cosine below which the highlight is lost in rounding


class Materials(Struct):
    """In the order of a layout's."""

    rows: Array[Reference[PackedMaterial]]


_DEFAULT = Material()
_packed: weakref.WeakKeyDictionary[BaseMaterial, PackedMaterial] = weakref.WeakKeyDictionary()


def pack_materials(layout: Layout) -> Materials:
    """Use as `layout.derived(pack_materials)`."""
    materials = [material or _DEFAULT for material in layout.materials]
    return Materials(
        rows=[_packed.get(each) or _packed.setdefault(each, pack_material(each)) for each in materials]
    )


@functools.singledispatch
def pack_material(material: BaseMaterial) -> PackedMaterial:
    """Each kind of material registers its own way."""
    raise TypeError(f"a {type(material).__name__} cannot be drawn")


@pack_material.register
def _pack_standard(material: Material | Phong) -> PackedMaterial:
    if isinstance(material, Phong):
        color, textures = material.diffuse, {"color_texture": material.diffuse_texture}
        stage = {"phong": _shade_phong, "gouraud": _shade_gouraud, "flat": _shade_flat}[material.shading]
        packed = PackedMaterial(
            highlight=material.specular,
            half_shininess=material.shininess / 2,
            highlight_edge=2 ** (-48 / max(material.shininess, 0.1)),
        )
    elif material.unlit:
        color, textures = material.base_color, {"color_texture": material.base_color_texture}
        stage, packed = _shade_unlit, PackedMaterial()
    else:
        color, stage = material.base_color, _shade_physical
        names = "metallic_roughness_texture", "normal_texture", "occlusion_texture", "emissive_texture"
        textures = {"color_texture": material.base_color_texture} | {n: getattr(material, n) for n in names}
        packed = PackedMaterial(
            metallic=material.metallic,
            roughness=material.roughness,
            reflectance=((material.ior - 1) / (material.ior + 1)) ** 2,
            specular=material.specular,
            emissive=material.emissive,
            normal_scale=material.normal_scale,
            occlusion_strength=material.occlusion_strength,
        )
    needs = NEEDS_HIT if stage in (_shade_gouraud, _shade_flat) else 0
    for name, texture in textures.items():
        if texture is not None:
            packed.update(
                **{name: pack_texture(texture, is_color=name in ("color_texture", "emissive_texture"))}
            )
            needs |= NEEDS_UV << texture.uv_set | (NEEDS_TANGENTS if name == "normal_texture" else 0)
    if material.alpha_mode != "opaque":
        packed.update(
            alpha_stage=_find_alpha.address,
            alpha=color[3],
            is_masked=material.alpha_mode == "mask",
            cutoff=material.alpha_cutoff,
            alpha_texture=pack_alpha(textures["color_texture"]),
        )
    tint = color[:3] if material.has_base_color else (1, 1, 1)
    packed.update(
        stage=stage.address, needs=needs, is_lit=stage is not _shade_unlit, color=color[:3], tint=tint
    )
    return packed


class Texels(Struct):
    groups: Annotated[Array[Vec3], BATCH_GROUPS]


@inlined
def sample_batch(texels: Texels, batch: Batch, texture: PackedTexture) -> Array[Vec3]:
    """A texture's values across the batch, if there is a texture."""
    if texture.is_present:
        sample(texture, footprints_of(batch, texture.uv_set), batch.groups, texels.groups)
    return texels.groups


@inlined
def or_white(texels: Array[Vec3], group: int, texture: PackedTexture) -> Vec3:
    return texels[group] if texture.is_present else splat(Vec3(1, 1, 1))


@inlined
def base_color(batch: Batch, material: PackedMaterial, texels: Array[Vec3], group: int) -> Vec3:
    color = splat(material.color)
    if len(batch.placed.mesh.colors):
        color = batch.surfaces[group].color.xyz * material.tint
    return color * texels[group] if material.color_texture.is_present else color


@kernel
def _find_alpha(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    texels = sample_batch(local(Texels), batch, material.alpha_texture)
    for group in range(batch.groups):
        alpha = material.alpha * or_white(texels, group, material.alpha_texture).x
        if len(batch.placed.mesh.colors):
            alpha *= batch.surfaces[group].color.w
        emit_alpha(
            batch,
            group,
            where(alpha >= material.cutoff, 1.0, 0.0) if material.is_masked else minimum(alpha, 1.0),
        )


@kernel
def _shade_unlit(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    colors = sample_batch(local(Texels), batch, material.color_texture)
    for group in range(batch.groups):
        emit(batch, group, base_color(batch, material, colors, group))


@kernel
def _shade_physical(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    finishes = sample_batch(local(Texels), batch, material.metallic_roughness_texture)
    bumps = sample_batch(local(Texels), batch, material.normal_texture)
    shelters = sample_batch(local(Texels), batch, material.occlusion_texture)
    glows = sample_batch(local(Texels), batch, material.emissive_texture)
    colors = sample_batch(local(Texels), batch, material.color_texture)
    illuminate(batch, lighting)
    for group in range(batch.groups):
        surface = batch.surfaces[group]
        color = base_color(batch, material, colors, group)
        texel = or_white(finishes, group, material.metallic_roughness_texture)
        metallic, roughness = material.metallic * texel.z, material.roughness * texel.y
        radiance = material.emissive * or_white(glows, group, material.emissive_texture)
        normal, view = surface.normal, surface.view
        if material.normal_texture.is_present:
            bump = 2 * bumps[group] - 1
            normal = bend_normal(surface, bump * Vec3(material.normal_scale, material.normal_scale, 1))

        finish = finish_of(color, metallic, roughness, material.reflectance, material.specular)
        if lighting.has_ambient:
            shelter = or_white(shelters, group, material.occlusion_texture).x
            occlusion = (1 + material.occlusion_strength * (shelter - 1)) * openness(batch, group)
            diffuse = diffuse_ambient(lighting, normal)
            mirrored = specular_ambient(lighting, reflect(view, normal), roughness)
            radiance += (
                layered(finish, ambient_grazing(finish, dot(normal, view)), diffuse, mirrored) * occlusion
            )
        for i in range(batch.light_count):
            towards, strength, softness = incident(batch, lighting, i, group)
            radiance += reflectance(finish, normal, view, towards, softness) * strength
        emit(batch, group, radiance)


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
        half = view + towards
        aligned, peak = dot(normal, half), Floats(0)
        aligned_squared = minimum(aligned * aligned / dot(half, half), 1.0)
        shines = (cosine > 0) & (aligned > 0) & (aligned_squared > material.highlight_edge)
        if bits(shines):
            peak = where(shines, power(aligned_squared, material.half_shininess), 0.0)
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
