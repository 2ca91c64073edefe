"""Materials as BSDFs that can be evaluated and sampled, for methods that follow light as it bounces."""

from veduta.scene.materials import BaseMaterial, Material, Phong
from veduta.shading.layered import is_layered
from veduta.shading.packed import PackedMaterial
from veduta.shading.scattering.core import core_scattering
from veduta.shading.scattering.layered import layered_scattering
from veduta.shading.scattering.matt import matt_scattering, no_scattering
from veduta.shading.scattering.phong import phong_scattering
from veduta.shading.scattering.stages import Scattering


def scattering_of(material: BaseMaterial, packed: PackedMaterial) -> Scattering:
    """The cheapest stages that are right for a lit `Material` or `Phong`, to be run with `packed`."""
    if isinstance(material, Phong):
        is_matt = not any(material.specular) and material.shading != "flat"
        return matt_scattering() if is_matt else phong_scattering(material)
    if not isinstance(material, Material):
        raise TypeError(f"a {type(material).__name__} cannot scatter light")
    has_layers = material.transmission or material.clearcoat or any(material.sheen_color)
    if material.specular or material.metallic or has_layers:
        return layered_scattering(material) if is_layered(material) else core_scattering()
    return matt_scattering() if any(material.base_color[:3]) else no_scattering()
