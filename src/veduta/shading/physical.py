"""The stage of glTF's core metallic-roughness material."""

from typing import NamedTuple

from veduta.scene import Material
from veduta.shading.brdf import ambient_shares, finish_of, reflectance
from veduta.shading.lights import Lighting, diffuse_ambient, illuminate, incident, openness, specular_ambient
from veduta.shading.packed import (
    PackedMaterial,
    Texels,
    base_color,
    needs_of,
    or_white,
    pack_base,
    sample_batch,
)
from veduta.shading.surface import NEEDS_TANGENTS, Batch, Surface, bend_normal, emit
from veduta.shading.textures import PackedTexture, pack_texture
from veduta.simd import Floats, Kernel, Struct, Vec3, bits, dot, inlined, kernel, local, reflect, splat


class Maps(Struct):
    """The core textures' values across a batch."""

    color: Texels
    finish: Texels
    bump: Texels
    shelter: Texels
    glow: Texels


class Point(NamedTuple):
    """The core parameters at WIDTH points."""

    color: Vec3
    metallic: Floats
    roughness: Floats
    normal: Vec3
    emission: Vec3


def pack_physical(material: Material, stage: Kernel | None = None) -> PackedMaterial:
    """The core parameters, for this module's stage or for one that builds on it."""
    packed = pack_base(material, material.base_color, material.base_color_texture, stage or _shade_physical)
    data = {
        name: getattr(material, name)
        for name in ("metallic_roughness_texture", "normal_texture", "occlusion_texture")
    }
    packed.update(
        needs=packed.needs
        | needs_of(material.emissive_texture, *data.values())
        | (NEEDS_TANGENTS if material.normal_texture else 0),
        metallic=material.metallic,
        roughness=material.roughness,
        reflectance=((material.ior - 1) / (material.ior + 1)) ** 2,
        specular=material.specular,
        emissive=material.emissive,
        normal_scale=material.normal_scale,
        occlusion_strength=material.occlusion_strength,
        emissive_texture=pack_texture(material.emissive_texture, is_color=True),
        **{name: pack_texture(texture, is_color=False) for name, texture in data.items()},
    )
    return packed


@inlined
def sample_maps(maps: Maps, batch: Batch, material: PackedMaterial) -> None:
    sample_batch(maps.finish, batch, material.metallic_roughness_texture)
    sample_batch(maps.bump, batch, material.normal_texture)
    sample_batch(maps.shelter, batch, material.occlusion_texture)
    sample_batch(maps.glow, batch, material.emissive_texture)
    sample_batch(maps.color, batch, material.color_texture)


@inlined
def point_at(maps: Maps, batch: Batch, material: PackedMaterial, group: int) -> Point:
    finish = or_white(maps.finish.groups, group, material.metallic_roughness_texture)
    return Point(
        base_color(batch, material, maps.color.groups, group),
        material.metallic * finish.z,
        material.roughness * finish.y,
        mapped_normal(
            batch.surfaces[group], maps.bump, group, material.normal_texture, material.normal_scale
        ),
        material.emissive * or_white(maps.glow.groups, group, material.emissive_texture),
    )


@inlined
def mapped_normal(surface: Surface, bumps: Texels, group: int, texture: PackedTexture, scale: float) -> Vec3:
    if not texture.is_present:
        return surface.normal
    return bend_normal(surface, (2 * bumps.groups[group] - 1) * Vec3(scale, scale, 1))


@inlined
def exposed(maps: Maps, batch: Batch, material: PackedMaterial, group: int) -> Floats:
    """The share of ambient light that neither the occlusion map nor the scene keeps out."""
    shelter = or_white(maps.shelter.groups, group, material.occlusion_texture).x
    return (1 + material.occlusion_strength * (shelter - 1)) * openness(batch, group)


@kernel
def _shade_physical(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    maps = local(Maps)
    sample_maps(maps, batch, material)
    illuminate(batch, lighting)
    if (
        material.metallic_roughness_texture.is_present
        or material.color_texture.is_present
        or len(batch.placed.mesh.colors)
    ):
        for group in range(batch.groups):
            _shade_point(point_at(maps, batch, material, group), maps, batch, material, lighting, group)
        return
    # The same work, but the compiler can lift what follows from the colour and finish out of the loop.
    color, metallic, roughness = splat(material.color), Floats(material.metallic), Floats(material.roughness)
    for group in range(batch.groups):
        _, _, _, normal, glow = point_at(maps, batch, material, group)
        _shade_point(Point(color, metallic, roughness, normal, glow), maps, batch, material, lighting, group)


@inlined
def _shade_point(
    point: Point, maps: Maps, batch: Batch, material: PackedMaterial, lighting: Lighting, group: int
) -> None:
    color, metallic, roughness, normal, radiance = point
    view, coat = batch.surfaces[group].view, splat(Vec3(1, 1, 1)) * material.reflectance
    finish = finish_of(color, metallic, roughness, coat, Floats(material.specular), dot(normal, view))
    if lighting.has_ambient:
        passed, mirrored = ambient_shares(finish, dot(normal, view))
        ambient = finish.diffuse * passed * diffuse_ambient(lighting, normal)
        ambient += mirrored * specular_ambient(lighting, reflect(view, normal), roughness)
        radiance += ambient * exposed(maps, batch, material, group)
    for i in range(batch.light_count):
        towards, strength, softness = incident(batch, lighting, i, group)
        if bits(dot(normal, towards) > 0):
            radiance += reflectance(finish, normal, view, towards, softness) * strength
    emit(batch, group, radiance)
