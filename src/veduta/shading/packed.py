"""A material as kernels see it, and what every material's stage shares: colour, alpha and textures."""

from typing import Annotated

from veduta.scene import Texture
from veduta.scene.colors import RGBA
from veduta.scene.materials import BaseMaterial
from veduta.shading.lights import Lighting
from veduta.shading.surface import BATCH_GROUPS, NEEDS_UV, Batch, emit, emit_alpha, footprints_of
from veduta.shading.textures import PackedTexture, pack_alpha, pack_texture, sample
from veduta.simd import (
    Array,
    Kernel,
    Single,
    Stage,
    Struct,
    Uniform3,
    Vec3,
    inlined,
    kernel,
    local,
    minimum,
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
    layers: Stage  # glTF's extensions: see `layered`

    highlight: Uniform3
    half_shininess: Single
    highlight_edge: Single  # the squared cosine below which the highlight is lost in rounding


def pack_base(material: BaseMaterial, color: RGBA, texture: Texture | None, stage: Kernel) -> PackedMaterial:
    """A lit material with its colour and alpha filled in."""
    packed = PackedMaterial(
        stage=stage.address,
        needs=needs_of(texture),
        is_lit=True,
        color=color[:3],
        tint=color[:3] if material.has_base_color else (1, 1, 1),
        color_texture=pack_texture(texture, is_color=True),
    )
    if material.alpha_mode != "opaque":
        packed.update(
            alpha_stage=_find_alpha.address,
            alpha=color[3],
            is_masked=material.alpha_mode == "mask",
            cutoff=material.alpha_cutoff,
            alpha_texture=pack_alpha(texture),
        )
    return packed


def pack_unlit(material: BaseMaterial, color: RGBA, texture: Texture | None) -> PackedMaterial:
    packed = pack_base(material, color, texture, _shade_unlit)
    packed.is_lit = False
    return packed


def needs_of(*textures: Texture | None) -> int:
    """The sets of texture coordinates that some textures read."""
    return sum({NEEDS_UV << texture.uv_set for texture in textures if texture is not None})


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
