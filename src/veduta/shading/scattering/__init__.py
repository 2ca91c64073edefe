"""Materials as BSDFs that can be evaluated and sampled, for methods that follow light as it bounces."""

from veduta.scene.materials import BaseMaterial
from veduta.shading.packed import PackedMaterial
from veduta.shading.scattering.matt import matt_scattering
from veduta.shading.scattering.stages import Scattering


def scattering_of(material: BaseMaterial, packed: PackedMaterial) -> Scattering:
    """The stages of a lit `Material` or `Phong`. They point into `packed`, which must outlive them."""
    return matt_scattering()
