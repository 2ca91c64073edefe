"""Materials as stages: kernels, called by address, that turn a batch of surface points into radiance."""

import weakref
from typing import Annotated

from veduta.scene import Material, Phong
from veduta.scene.snapshot import Layout
from veduta.shading.brdf import ambient_grazing, finish_of, layered, reflectance
from veduta.shading.lights import Lighting, arrival, dome
from veduta.shading.surface import (
    BATCH_GROUPS,
    CHANNEL,
    NEEDS_HIT,
    NEEDS_TANGENTS,
    NEEDS_UV,
    Batch,
    bend_normal,
    face_normal,
    fetch_triangle,
    footprints_of,
    normal_at,
    position_at,
)
from veduta.shading.textures import PackedTexture, pack_texture, sample
from veduta.simd import (
    WIDTH,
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
    store_vec3,
    where,
)


class PackedMaterial(Struct):
    stage: int  # the address of a kernel (batch, material, lighting)
    needs: int  # what it reads of a `Surface`
    is_lit: bool  # if not, it skips exposure and tone mapping too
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
_packed: weakref.WeakKeyDictionary[Material | Phong, PackedMaterial] = weakref.WeakKeyDictionary()


def pack_materials(layout: Layout) -> Materials:
    """Use as `layout.derived(pack_materials)`."""
    materials = [material or _DEFAULT for material in layout.materials]
    return Materials(rows=[_packed.get(each) or _packed.setdefault(each, _pack(each)) for each in materials])


def _pack(material: Material | Phong) -> PackedMaterial:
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
    tint = color[:3] if material.has_base_color else (1, 1, 1)
    packed.update(
        stage=stage.address, needs=needs, is_lit=stage is not _shade_unlit, color=color[:3], tint=tint
    )
    return packed


class _Texels(Struct):
    groups: Annotated[Array[Vec3], BATCH_GROUPS]


@inlined
def _sample(texels: _Texels, batch: Batch, texture: PackedTexture) -> Array[Vec3]:
    """A texture's values across the batch, if there is a texture."""
    if texture.is_present:
        sample(texture, footprints_of(batch, texture.uv_set), batch.groups, texels.groups)
    return texels.groups


@inlined
def _or_white(texels: Array[Vec3], group: int, texture: PackedTexture) -> Vec3:
    return texels[group] if texture.is_present else splat(Vec3(1, 1, 1))


@inlined
def _base_color(batch: Batch, material: PackedMaterial, texels: Array[Vec3], group: int) -> Vec3:
    color = splat(material.color)
    if len(batch.placed.mesh.colors):
        color = batch.surfaces[group].color * material.tint
    return color * texels[group] if material.color_texture.is_present else color


@inlined
def _emit(batch: Batch, group: int, radiance: Vec3) -> None:
    store_vec3(batch.radiance, group * WIDTH, CHANNEL, radiance)


@kernel
def _shade_unlit(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    colors = _sample(local(_Texels), batch, material.color_texture)
    for group in range(batch.groups):
        _emit(batch, group, _base_color(batch, material, colors, group))


@kernel
def _shade_physical(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    finishes = _sample(local(_Texels), batch, material.metallic_roughness_texture)
    bumps = _sample(local(_Texels), batch, material.normal_texture)
    shelters = _sample(local(_Texels), batch, material.occlusion_texture)
    glows = _sample(local(_Texels), batch, material.emissive_texture)
    colors = _sample(local(_Texels), batch, material.color_texture)
    for group in range(batch.groups):
        surface = batch.surfaces[group]
        color = _base_color(batch, material, colors, group)
        texel = _or_white(finishes, group, material.metallic_roughness_texture)
        metallic, roughness = material.metallic * texel.z, material.roughness * texel.y
        radiance = material.emissive * _or_white(glows, group, material.emissive_texture)
        normal, view = surface.normal, surface.view
        if material.normal_texture.is_present:
            bump = 2 * bumps[group] - 1
            normal = bend_normal(surface, bump * Vec3(material.normal_scale, material.normal_scale, 1))

        finish = finish_of(color, metallic, roughness, material.reflectance, material.specular)
        if lighting.has_dome:
            occlusion = 1 + material.occlusion_strength * (
                _or_white(shelters, group, material.occlusion_texture).x - 1
            )
            diffuse, mirrored = dome(lighting, normal, 1.0), dome(lighting, reflect(view, normal), roughness)
            radiance += (
                layered(finish, ambient_grazing(finish, dot(normal, view)), diffuse, mirrored) * occlusion
            )
        for i in range(len(lighting.lights)):
            light = lighting.lights[i]
            towards, strength = arrival(light, surface.position, batch.eye)
            radiance += reflectance(finish, normal, view, towards, light.softness) * strength
        _emit(batch, group, radiance)


@inlined
def _blinn_phong(
    batch: Batch,
    material: PackedMaterial,
    lighting: Lighting,
    color: Vec3,
    position: Vec3,
    normal: Vec3,
    view: Vec3,
) -> Vec3:
    radiance = splat(Vec3(0, 0, 0))
    if lighting.has_dome:
        radiance = color * dome(lighting, normal, 1.0)
    for i in range(len(lighting.lights)):
        towards, strength = arrival(lighting.lights[i], position, batch.eye)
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
    colors = _sample(local(_Texels), batch, material.color_texture)
    for group in range(batch.groups):
        surface = batch.surfaces[group]
        color = _base_color(batch, material, colors, group)
        _emit(
            batch,
            group,
            _blinn_phong(batch, material, lighting, color, surface.position, surface.normal, surface.view),
        )


@inlined
def _blinn_phong_at(
    batch: Batch, material: PackedMaterial, lighting: Lighting, color: Vec3, position: Vec3, normal: Vec3
) -> Vec3:
    """The same at some other point of the triangle than the one in the pixel."""
    view = direction_of(batch.viewer.xyz - position * batch.viewer.w)
    return _blinn_phong(batch, material, lighting, color, position, normal, view)


@kernel
def _shade_gouraud(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    """Light is found at the corners and blended. The colour, and so a texture, stays the pixel's own."""
    placed = batch.placed
    colors = _sample(local(_Texels), batch, material.color_texture)
    for group in range(batch.groups):
        surface = batch.surfaces[group]
        color, corners = (
            _base_color(batch, material, colors, group),
            fetch_triangle(placed.mesh, surface.triangle),
        )
        weights = Vec3(1 - surface.weights.x - surface.weights.y, surface.weights.x, surface.weights.y)
        radiance = splat(Vec3(0, 0, 0))
        for corner in range(3):
            at = splat(Vec2(corner == 1, corner == 2))
            position, normal = position_at(placed, corners, at), normal_at(placed, corners, at, surface.side)
            radiance += _blinn_phong_at(batch, material, lighting, color, position, normal) * weights[corner]
        _emit(batch, group, maximum(radiance, 0.0))


@kernel
def _shade_flat(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    """Light is found once for each triangle: at its centroid, with its own normal."""
    placed = batch.placed
    colors = _sample(local(_Texels), batch, material.color_texture)
    for group in range(batch.groups):
        surface = batch.surfaces[group]
        color, corners = (
            _base_color(batch, material, colors, group),
            fetch_triangle(placed.mesh, surface.triangle),
        )
        position, normal = (
            position_at(placed, corners, Vec2(1 / 3, 1 / 3)),
            face_normal(placed, corners, surface.side),
        )
        _emit(batch, group, _blinn_phong_at(batch, material, lighting, color, position, normal))
