"""Materials as BSDFs that can be evaluated and sampled, for methods that follow light as it bounces."""

from veduta.scene.materials import BaseMaterial, Material
from veduta.shading.packed import PackedMaterial
from veduta.shading.scattering.core import core_scattering
from veduta.shading.scattering.matt import matt_scattering, no_scattering
from veduta.shading.scattering.stages import Scattering


def scattering_of(material: BaseMaterial, packed: PackedMaterial) -> Scattering:
    """The stages of a lit `Material` or `Phong`. They point into `packed`, which must outlive them."""
    if isinstance(material, Material) and (material.specular or material.metallic):
        return core_scattering()
    is_black = isinstance(material, Material) and not any(material.base_color[:3])
    return no_scattering() if is_black else matt_scattering()
