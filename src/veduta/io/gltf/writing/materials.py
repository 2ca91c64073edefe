"""`Material`, as glTF's metallic-roughness model and its extensions."""

from veduta.io.gltf.vocabulary import COMMON_TEXTURES, LAYER_TEXTURES, SURFACE_TEXTURES, argument_for
from veduta.io.gltf.writing.builder import Builder, Json, extras, present
from veduta.io.gltf.writing.textures import Textures
from veduta.scene import Material

# Each extension's factors, with glTF's defaults.
_LAYER_FACTORS: dict[str, Json] = {
    "KHR_materials_clearcoat": {"clearcoatFactor": 0, "clearcoatRoughnessFactor": 0},
    "KHR_materials_sheen": {"sheenColorFactor": (0, 0, 0), "sheenRoughnessFactor": 0},
    "KHR_materials_specular": {"specularFactor": 1, "specularColorFactor": (1, 1, 1)},
    "KHR_materials_transmission": {"transmissionFactor": 0},
    "KHR_materials_volume": {
        "thicknessFactor": 0,
        "attenuationColor": (1, 1, 1),
        "attenuationDistance": None,
    },
}
# The factors that lie inside a reference to a texture: their keys there, and their names in `Material`.
_TEXTURE_FACTORS = {
    "normalTexture": ("scale", "normal_scale"),
    "occlusionTexture": ("strength", "occlusion_strength"),
    "clearcoatNormalTexture": ("scale", "clearcoat_normal_scale"),
}


class Materials:
    """Writes each material once. They are those that `Equivalents` gives."""

    def __init__(self, builder: Builder) -> None:
        self._builder, self._textures = builder, Textures(builder)
        self._indices: dict[Material, int] = {}

    def index(self, material: Material) -> int:
        if material not in self._indices:
            self._indices[material] = self._builder.add("materials", self._fields(material))
        return self._indices[material]

    def _fields(self, material: Material) -> Json:
        strength = max(*material.emissive, 1)
        is_ior_allowed = not 0 < material.ior < 1
        fields = present(
            name=material.name,
            pbrMetallicRoughness={
                "baseColorFactor": material.base_color,
                "metallicFactor": material.metallic,
                "roughnessFactor": material.roughness,
                **self._references(material, SURFACE_TEXTURES),
            },
            emissiveFactor=[each / strength for each in material.emissive if any(material.emissive)],
            alphaMode=material.alpha_mode.upper(),
            alphaCutoff=material.alpha_cutoff if material.alpha_mode == "mask" else None,
            doubleSided=material.double_sided,
            **self._references(material, COMMON_TEXTURES),
            **extras(
                decal=material.decal or None,
                ior=None if is_ior_allowed else material.ior,
                baked_radiance=material.baked_radiance,
            ),
        )
        if material.unlit:
            self._builder.extend(fields, "KHR_materials_unlit", {})
        if strength > 1:
            self._builder.extend(fields, "KHR_materials_emissive_strength", {"emissiveStrength": strength})
        if material.ior != 1.5:
            # The inverse ratio reflects as much, which is the best that other programs can be told.
            ior = material.ior if is_ior_allowed else 1 / max(material.ior, 1e-6)
            self._builder.extend(fields, "KHR_materials_ior", {"ior": ior})
        for extension, defaults in _LAYER_FACTORS.items():
            factors = {key: getattr(material, argument_for(key)) for key in defaults}
            layer = {key: value for key, value in factors.items() if value != defaults[key]}
            if layer := layer | self._references(material, LAYER_TEXTURES[extension]):
                self._builder.extend(fields, extension, layer)
        return fields

    def _references(self, material: Material, keys: tuple[str, ...]) -> Json:
        references = {}
        for key in keys:
            if texture := getattr(material, argument_for(key)):
                is_color = "Color" in key or key == "emissiveTexture"
                references[key] = self._textures.reference(texture, is_color=is_color)
                if key in _TEXTURE_FACTORS:
                    factor, argument = _TEXTURE_FACTORS[key]
                    references[key][factor] = getattr(material, argument)
        return references
