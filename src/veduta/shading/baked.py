"""The stage of an unlit material whose colours are baked light."""

from veduta.scene import Material
from veduta.shading.lights import Lighting
from veduta.shading.packed import (
    PackedMaterial,
    Texels,
    base_color,
    needs_of,
    or_white,
    pack_base,
    sample_batch,
)
from veduta.shading.surface import Batch, emit
from veduta.shading.textures import pack_texture
from veduta.simd import kernel, local


def pack_baked(material: Material, radiance: float) -> PackedMaterial:
    """It counts as lit, because it goes through exposure and tone mapping."""
    red, green, blue, alpha = material.base_color
    color = red * radiance, green * radiance, blue * radiance, alpha
    packed = pack_base(material, color, material.base_color_texture, _shade_baked)
    packed.update(
        needs=packed.needs | needs_of(material.emissive_texture),
        tint=color[:3] if material.has_base_color else (radiance,) * 3,
        emissive=material.emissive,
        emissive_texture=pack_texture(material.emissive_texture, is_color=True),
    )
    return packed


@kernel
def _shade_baked(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    colors = sample_batch(local(Texels), batch, material.color_texture)
    glows = sample_batch(local(Texels), batch, material.emissive_texture)
    for group in range(batch.groups):
        emission = material.emissive * or_white(glows, group, material.emissive_texture)
        emit(batch, group, base_color(batch, material, colors, group) + emission)
