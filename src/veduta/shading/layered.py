"""The stage of a `Material` that uses glTF's extensions: tinted specular, transmission, sheen and clearcoat.

From the bottom up: light that is diffused or let through, the specular coat, the sheen, and the varnish.
Each layer dims those beneath by what it reflects, so none adds energy.
"""

import math
from typing import Annotated, NamedTuple

from veduta.scene import Material, Texture
from veduta.shading.brdf import (
    Finish,
    ambient_shares,
    facet_grazing,
    finish_of,
    intercepted,
    lobe,
    reflectance,
    refract,
    schlick,
    sheen_albedo,
    sheen_lobe,
)
from veduta.shading.lights import Lighting, diffuse_ambient, illuminate, incident, specular_ambient
from veduta.shading.packed import PackedMaterial, Texels, needs_of, or_white, sample_batch
from veduta.shading.physical import Maps, Point, exposed, mapped_normal, pack_physical, point_at, sample_maps
from veduta.shading.surface import BATCH_GROUPS, NEEDS_POSITION, NEEDS_TANGENTS, Batch, Sightline, emit
from veduta.shading.textures import PackedTexture, pack_alpha, pack_texture
from veduta.simd import (
    Array,
    Exact3,
    Floats,
    Single,
    Stage,
    Struct,
    Uniform3,
    Vec3,
    call_kernel,
    direction_of,
    dot,
    exp2,
    inlined,
    kernel,
    largest,
    local,
    minimum,
    reflect,
    saturate,
    splat,
    sqrt,
    where,
)

# The textures, by their names in `Material`, and which of their channels hold what kind of value.
_TEXTURES = {
    "specular_texture": "alpha",
    "specular_color_texture": "color",
    "glossiness_texture": "alpha",
    "transmission_texture": "data",
    "thickness_texture": "data",
    "sheen_color_texture": "color",
    "sheen_roughness_texture": "alpha",
    "clearcoat_texture": "data",
    "clearcoat_roughness_texture": "data",
    "clearcoat_normal_texture": "data",
}
_TEXTURE_COUNT = len(_TEXTURES)
(
    _SPECULAR,
    _SPECULAR_COLOR,
    _GLOSSINESS,
    _TRANSMISSION,
    _THICKNESS,
    _SHEEN_COLOR,
    _SHEEN_ROUGHNESS,
    _CLEARCOAT,
    _CLEARCOAT_ROUGHNESS,
    _CLEARCOAT_NORMAL,
) = range(_TEXTURE_COUNT)

_VARNISH_F0 = 0.04  # glTF fixes its index of refraction at 1.5


class Layers(Struct):
    specular_color: Uniform3
    transmission: Single
    index_ratio: Single  # of the air to the inside
    frosting: Single  # how much of the roughness blurs what is seen through: none at an index of 1
    thickness: float  # in the mesh's own units; negative to take it from the mesh's size
    absorption: Exact3  # how many times light halves in a unit of length
    has_sheen: bool
    sheen_color: Uniform3
    sheen_roughness: Single
    clearcoat: Single
    clearcoat_roughness: Single
    clearcoat_normal_scale: Single
    textures: Array[PackedTexture]  # in the order of `_TEXTURES`


class Work(Struct):
    maps: Maps
    texels: Annotated[Array[Texels], _TEXTURE_COUNT]
    sightlines: Annotated[Array[Sightline], BATCH_GROUPS]


class Layer(NamedTuple):
    """The sheen or the varnish, at WIDTH points."""

    color: Vec3
    roughness: Floats
    normal: Vec3
    cover: Floats  # the share of light from beneath that it stops


def is_layered(material: Material) -> bool:
    """Whether the core stage would leave something out."""
    return bool(
        material.transmission
        or material.clearcoat
        or any(material.sheen_color)
        or material.specular_color != (1, 1, 1)
        or material.specular_texture
        or material.specular_color_texture
        or material.glossiness_texture
    )


def _textures_of(material: Material) -> list[Texture | None]:
    return [getattr(material, name) for name in _TEXTURES]


def pack_layers(material: Material) -> Layers:
    ior, distance = max(material.ior or math.inf, 1), material.attenuation_distance or math.inf
    return Layers(
        specular_color=material.specular_color,
        transmission=material.transmission,
        index_ratio=1 / ior,
        frosting=min(2 * ior - 2, 1),
        thickness=-1 if material.thickness is None else material.thickness,
        absorption=[
            min(-math.log2(max(each, 1e-30)) / distance, 1e30) for each in material.attenuation_color
        ],
        has_sheen=any(material.sheen_color),
        sheen_color=material.sheen_color,
        sheen_roughness=material.sheen_roughness,
        clearcoat=material.clearcoat,
        clearcoat_roughness=material.clearcoat_roughness,
        clearcoat_normal_scale=material.clearcoat_normal_scale,
        textures=[
            pack_alpha(texture) if kind == "alpha" else pack_texture(texture, is_color=kind == "color")
            for texture, kind in zip(_textures_of(material), _TEXTURES.values(), strict=True)
        ],
    )


def pack_layered(material: Material) -> PackedMaterial:
    packed = pack_physical(material, _shade_layered)
    packed.layers = Stage(_shade_layers, pack_layers(material))
    packed.needs |= needs_of(*_textures_of(material)) | (NEEDS_POSITION if material.transmission else 0)
    if material.clearcoat_normal_texture and not material.normal_texture:  # then tangents follow this one
        packed.needs |= NEEDS_TANGENTS
        packed.normal_texture = PackedTexture(uv_set=material.clearcoat_normal_texture.uv_set)
    return packed


@kernel
def _shade_layered(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    call_kernel(material.layers.entry, batch, material, lighting, material.layers.data)


@kernel
def _shade_layers(batch: Batch, material: PackedMaterial, lighting: Lighting, layers: Layers) -> None:
    work = local(Work)
    sample_layers(work, batch, material, layers)
    illuminate(batch, lighting)
    if layers.transmission > 0:
        _look_through(work, batch, material, lighting, layers)
    for group in range(batch.groups):
        emit(batch, group, _radiance(work, batch, material, lighting, layers, group))


@inlined
def sample_layers(work: Work, batch: Batch, material: PackedMaterial, layers: Layers) -> None:
    sample_maps(work.maps, batch, material)
    for slot in range(_TEXTURE_COUNT):
        sample_batch(work.texels[slot], batch, layers.textures[slot])


@inlined
def _texel(work: Work, layers: Layers, slot: int, group: int) -> Vec3:
    return or_white(work.texels[slot].groups, group, layers.textures[slot])


@inlined
def layered_point_at(work: Work, batch: Batch, material: PackedMaterial, layers: Layers, group: int) -> Point:
    color, metallic, roughness, normal, emission = point_at(work.maps, batch, material, group)
    glossiness = (1 - roughness) * _texel(work, layers, _GLOSSINESS, group).x
    return Point(color, metallic, 1 - glossiness, normal, emission)


@inlined
def coat_at(work: Work, material: PackedMaterial, layers: Layers, group: int) -> tuple[Vec3, Floats, Floats]:
    """The non-metal's reflectance head on, the strength of its coat, and its transmission."""
    coat = layers.specular_color * _texel(work, layers, _SPECULAR_COLOR, group) * material.reflectance
    specular = material.specular * _texel(work, layers, _SPECULAR, group).x
    transmission = layers.transmission * _texel(work, layers, _TRANSMISSION, group).x
    return minimum(coat, 1.0), specular, transmission


@inlined
def _look_through(
    work: Work, batch: Batch, material: PackedMaterial, lighting: Lighting, layers: Layers
) -> None:
    """Bend each ray once, and see what lies behind the place where it is a thickness further on."""
    placed, behind = batch.placed, batch.surroundings.behind
    x, y, z = placed.eye_from_local
    depth = layers.thickness / placed.mesh.unit if layers.thickness >= 0 else _least_half_size(batch)
    for group in range(batch.groups):
        point, surface = layered_point_at(work, batch, material, layers, group), batch.surfaces[group]
        ray, line = refract(surface.view, point.normal, layers.index_ratio), work.sightlines[group]
        stretched = splat(x.xyz) * ray.x + splat(y.xyz) * ray.y + splat(z.xyz) * ray.z  # by the node's scale
        line.length = (
            dot(stretched, direction_of(stretched)) * depth * _texel(work, layers, _THICKNESS, group).y
        )
        line.origin = surface.position + ray * line.length
        line.direction = where(line.length > 0, ray, -surface.view)
        line.roughness = point.roughness * layers.frosting
        line.radiance = splat(Vec3(0, 0, 0))
    if behind.entry:
        call_kernel(behind.entry, batch, lighting, work.sightlines, behind.data)


@inlined
def _least_half_size(batch: Batch) -> float:
    size = batch.placed.mesh.half_size
    return min(min(size.x, size.y), size.z)


@inlined
def _radiance(
    work: Work, batch: Batch, material: PackedMaterial, lighting: Lighting, layers: Layers, group: int
) -> Vec3:
    color, metallic, roughness, normal, emission = layered_point_at(work, batch, material, layers, group)
    view, line = batch.surfaces[group].view, work.sightlines[group]
    coat, specular, transmission = coat_at(work, material, layers, group)
    finish = finish_of(color, metallic, roughness, coat, specular, dot(normal, view))
    tint, finish = finish.diffuse * transmission, with_diffuse(finish, finish.diffuse * (1 - transmission))
    sheen, varnish = sheen_at(work, layers, group, normal, view), varnish_at(work, batch, layers, group)
    passed, mirrored = ambient_shares(finish, dot(normal, view))

    # The light that leaves each layer, before those above dim it.
    base = of_sheen = of_varnish = splat(Vec3(0, 0, 0))
    if layers.transmission > 0:
        halvings = splat(layers.absorption) * line.length
        tint *= Vec3(exp2(-halvings.x), exp2(-halvings.y), exp2(-halvings.z))
        base = line.radiance * tint * passed
    if lighting.has_ambient:
        bare, mirror = exposed(work.maps, batch, material, group), reflect(view, normal)
        diffuse = diffuse_ambient(lighting, normal) * bare
        base += (
            finish.diffuse * passed * diffuse
            + mirrored * specular_ambient(lighting, mirror, roughness) * bare
        )
        if layers.has_sheen:  # its lobe is a wide ring, which gathers light much as a matt surface does
            of_sheen = diffuse * sheen_albedo(dot(normal, view), sheen.roughness)
        if layers.clearcoat > 0:
            of_varnish = specular_ambient(lighting, reflect(view, varnish.normal), varnish.roughness) * bare
    for i in range(batch.light_count):
        towards, strength, softness = incident(batch, lighting, i, group)
        base += reflectance(finish, normal, view, towards, softness) * strength
        if layers.transmission > 0:  # a light behind shows as its mirror image in front would
            image = -reflect(towards, normal)
            glint = lobe(normal, view, image, roughness * sqrt(Floats(layers.frosting)), softness)
            base += tint * strength * (glint * (1 - intercepted(finish, facet_grazing(view, image))))
        if layers.has_sheen:
            of_sheen += strength * sheen_lobe(normal, view, towards, sheen.roughness)
        if layers.clearcoat > 0:
            of_varnish += strength * lobe(varnish.normal, view, towards, varnish.roughness, softness)
    beneath = base * (1 - sheen.cover) + sheen.color * of_sheen + emission
    return beneath * (1 - varnish.cover) + varnish.color * of_varnish


@inlined
def with_diffuse(finish: Finish, diffuse: Vec3) -> Finish:
    _, f0, f90, coat_f0, coat_f90, roughness, albedo = finish
    return Finish(diffuse, f0, f90, coat_f0, coat_f90, roughness, albedo)


@inlined
def sheen_at(work: Work, layers: Layers, group: int, normal: Vec3, view: Vec3) -> Layer:
    color = layers.sheen_color * _texel(work, layers, _SHEEN_COLOR, group)
    roughness = layers.sheen_roughness * _texel(work, layers, _SHEEN_ROUGHNESS, group).x
    return Layer(color, roughness, normal, largest(color) * sheen_albedo(dot(normal, view), roughness))


@inlined
def varnish_at(work: Work, batch: Batch, layers: Layers, group: int) -> Layer:
    surface, bumps = batch.surfaces[group], work.texels[_CLEARCOAT_NORMAL]
    normal = mapped_normal(
        surface, bumps, group, layers.textures[_CLEARCOAT_NORMAL], layers.clearcoat_normal_scale
    )
    fresnel = _VARNISH_F0 + (1 - _VARNISH_F0) * schlick(saturate(dot(normal, surface.view)))
    cover = layers.clearcoat * _texel(work, layers, _CLEARCOAT, group).x * fresnel
    roughness = layers.clearcoat_roughness * _texel(work, layers, _CLEARCOAT_ROUGHNESS, group).y
    return Layer(Vec3(cover, cover, cover), roughness, normal, cover)
