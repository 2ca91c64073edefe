"""The matt material that radiosity sees in place of each of a scene's."""

from typing import Any

import numpy as np

from veduta.scene import Material, Phong
from veduta.scene.materials import BaseMaterial
from veduta.shading.shaders.material import ShaderMaterial

_DEFAULT = Material()
_GLASS_PASSES = 0.92  # what two reflections of 4% leave


def is_lit(material: BaseMaterial | None) -> bool:
    """Whether light changes how it looks. Other materials are left as they are."""
    if isinstance(material, Material | ShaderMaterial):
        return not material.unlit
    return material is None or isinstance(material, Phong)


def matt_stand_in(given: BaseMaterial | None) -> Material:
    """A Lambertian material of the same colour, alpha and emission. Glass becomes a faint veil."""
    material = given or _DEFAULT
    common: dict[str, Any] = {key: getattr(material, key) for key in ("double_sided", "decal", "name")}
    if isinstance(material, ShaderMaterial):
        material = material.fallback.replace(unlit=material.unlit)
    common |= {"alpha_mode": material.alpha_mode, "alpha_cutoff": material.alpha_cutoff}
    if isinstance(material, Phong):
        color = material.diffuse if material.has_base_color else None
        return Material.matt(color, base_color_texture=material.diffuse_texture, **common)
    if not isinstance(material, Material):  # a colour map
        return Material.matt(0, double_sided=material.double_sided, decal=material.decal)
    if material.unlit:
        return material.replace(double_sided=common["double_sided"], decal=common["decal"])
    color = material.base_color if material.has_base_color else None
    if passing := material.transmission * (1 - material.metallic) * _GLASS_PASSES:
        *tint, alpha = material.base_color
        color = (tint[0], tint[1], tint[2], alpha * (1 - passing * float(np.mean(tint))))
        common["alpha_mode"] = "blend"
    return Material.matt(
        color,
        base_color_texture=material.base_color_texture,
        emissive=material.emissive,
        emissive_texture=material.emissive_texture,
        **common,
    )
