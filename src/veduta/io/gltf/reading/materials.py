"""glTF's materials, with their textures and images."""

import functools
import math
from collections.abc import Iterable
from typing import Any

from veduta import checks
from veduta.images import Image
from veduta.io.gltf.reading.document import Document, uri_target
from veduta.io.gltf.reading.record import Record
from veduta.io.gltf.vocabulary import (
    COMMON_TEXTURES,
    LAYER_TEXTURES,
    MAG_FILTERS,
    MIN_FILTERS,
    SURFACE_TEXTURES,
    WRAPS,
    argument_for,
)
from veduta.scene import Material, Texture
from veduta.scene.textures import FILE_ANISOTROPY

_ALPHA_MODES = {"OPAQUE": "opaque", "MASK": "mask", "BLEND": "blend"}
_SPECULAR_GLOSSINESS = "KHR_materials_pbrSpecularGlossiness"

MATERIAL_EXTENSIONS = {
    *LAYER_TEXTURES,
    _SPECULAR_GLOSSINESS,
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_unlit",
}


def read_materials(document: Document, records: Iterable[Record | None]) -> dict[Record | None, Material]:
    """A `Material` for each record; None gets glTF's default. Only images that these use are decoded."""
    used = dict.fromkeys(records)
    slots = {material: _texture_slots(material) for material in used if material is not None}
    image_of = {info: _image(document, info) for infos in slots.values() for info in infos.values()}
    images = _read_images(document, [image for image in dict.fromkeys(image_of.values()) if image])
    result: dict[Record | None, Material] = {None: _default_material()} if None in used else {}
    for material, infos in slots.items():
        textures = {
            slot: _texture(document, info, images[image])
            for slot, info in infos.items()
            if (image := image_of[info]) in images
        }
        for name in material.child("extensions").names():
            if name.startswith("KHR_materials_") and name not in MATERIAL_EXTENSIONS:
                document.source.leave_out(name)
        with material.blamed():
            result[material] = _material(material, document.extras(material), textures)
    return result


@functools.cache
def _default_material() -> Material:
    return _material(Record({}), Record({}), {})


def _material(material: Record, extras: Record, textures: dict[str, Texture]) -> Material:
    """`textures` are by the names of the arguments that they are for."""
    strength = material.extension("KHR_materials_emissive_strength").number("emissiveStrength", 1)
    common: dict[str, Any] = dict(
        emissive=[strength * value for value in material.numbers("emissiveFactor", (0, 0, 0))],
        unlit="KHR_materials_unlit" in material.child("extensions"),
        double_sided=material.flag("doubleSided"),
        normal_scale=material.child("normalTexture").number("scale", 1),
        occlusion_strength=_unit(material.child("occlusionTexture").number("strength", 1)),
        alpha_mode=material.choice("alphaMode", _ALPHA_MODES, "OPAQUE"),
        alpha_cutoff=material.number("alphaCutoff", 0.5),
        baked_radiance=extras.number("baked_radiance") if "baked_radiance" in extras else None,
        decal=extras.flag("decal"),
        name=material.name,
        **textures,
    )
    if _SPECULAR_GLOSSINESS in material.child("extensions"):
        surface = material.extension(_SPECULAR_GLOSSINESS)
        return Material.specular_glossiness(
            _color(surface, "diffuseFactor", (1, 1, 1, 1)),
            _color(surface, "specularFactor", (1, 1, 1)),
            _unit(surface.number("glossinessFactor", 1)),
            **common,
        )
    surface = material.child("pbrMetallicRoughness")
    return Material(
        base_color=_color(surface, "baseColorFactor", (1, 1, 1, 1)),
        metallic=_unit(surface.number("metallicFactor", 1)),
        roughness=_unit(surface.number("roughnessFactor", 1)),
        ior=extras.number("ior", material.extension("KHR_materials_ior").number("ior", 1.5)),
        **_layers(material),
        **common,
    )


def _layers(material: Record) -> dict[str, Any]:
    """The factors of the extensions to the metallic-roughness model."""
    coat, sheen, specular, transmission, volume = map(material.extension, LAYER_TEXTURES)
    return {
        "clearcoat": _unit(coat.number("clearcoatFactor", 0)),
        "clearcoat_roughness": _unit(coat.number("clearcoatRoughnessFactor", 0)),
        "clearcoat_normal_scale": coat.child("clearcoatNormalTexture").number("scale", 1),
        "sheen_color": _color(sheen, "sheenColorFactor", (0, 0, 0)),
        "sheen_roughness": _unit(sheen.number("sheenRoughnessFactor", 0)),
        "specular": _unit(specular.number("specularFactor", 1)),
        "specular_color": specular.numbers("specularColorFactor", (1, 1, 1)),
        "transmission": _unit(transmission.number("transmissionFactor", 0)),
        "thickness": volume.number("thicknessFactor", 0),
        "attenuation_color": _color(volume, "attenuationColor", (1, 1, 1)),
        "attenuation_distance": _attenuation_distance(volume),
    }


def _attenuation_distance(volume: Record) -> float | None:
    """Exporters spell "no attenuation" as nothing, as zero, or as the largest float."""
    distance = volume.number("attenuationDistance", 0)
    return distance if distance and distance < checks.MAX_MAGNITUDE else None


def _color(record: Record, key: str, default: tuple[float, ...]) -> list[float]:
    return [_unit(value) for value in record.numbers(key, default)]


def _unit(factor: float) -> float:
    """Exporters overshoot 0-1, and viewers forgive them."""
    return min(max(factor, 0.0), 1.0)


def _texture_slots(material: Record) -> dict[str, Record]:
    """The material's references to textures. `normalTexture` is under "normal_texture", and so on."""
    owners: dict[Record, tuple[str, ...]] = {material: COMMON_TEXTURES}
    if _SPECULAR_GLOSSINESS in material.child("extensions"):
        owners[material.extension(_SPECULAR_GLOSSINESS)] = "diffuseTexture", "specularGlossinessTexture"
    else:
        owners[material.child("pbrMetallicRoughness")] = SURFACE_TEXTURES
        owners |= {material.extension(name): keys for name, keys in LAYER_TEXTURES.items()}
    return {
        argument_for(key): owner.child(key) for owner, keys in owners.items() for key in keys if key in owner
    }


def _image(document: Document, info: Record) -> Record | None:
    """The image behind a reference to a texture, unless the texture cannot be used."""
    texture = document.follow(info, "index", "textures")
    if _uv_set(info) > 1:
        document.source.leave_out("textures on a third UV set")
        return None
    for holder in (texture, texture.extension("EXT_texture_webp")):
        if "source" in holder:
            return document.follow(holder, "source", "images")
    document.source.leave_out("textures without a PNG, JPEG or WebP image")
    return None


def _read_images(document: Document, records: list[Record]) -> dict[Record, Image]:
    """Decode images side by side. A bad one inside the file is an error; one beside it, a warning."""
    if not records:
        return {}
    targets = {
        record: uri_target(record) if "uri" in record else document.view_bytes(record) for record in records
    }
    embedded = [(record, target) for record, target in targets.items() if not isinstance(target, str)]
    embedded.sort(key=lambda pair: -len(pair[1]))  # the slowest first, so that the threads end together
    references = {record: target for record, target in targets.items() if isinstance(target, str)}
    found = document.source.read_images((name, document.source.folder) for name in references.values())
    images = {record: image for record, image in zip(references, found, strict=True) if image}
    decoded = document.source.decode_images([data for _, data in embedded])
    for (record, _), result in zip(embedded, decoded, strict=True):
        if not isinstance(result, Image):
            raise ValueError(f"{record.place}: {result.cause}")
        images[record] = result
    return images


def _texture(document: Document, info: Record, image: Image) -> Texture:
    texture = document.follow(info, "index", "textures")
    sampler = document.follow(texture, "sampler", "samplers") if "sampler" in texture else Record({})
    transform = info.extension("KHR_texture_transform")
    shear = document.extras(transform).number("shear", 0)
    filter = MAG_FILTERS.get(sampler.integer("magFilter", 0), "linear")
    min_filter, mipmaps = MIN_FILTERS.get(sampler.integer("minFilter", 0), (filter, True))
    return Texture(
        image,
        wrap=(sampler.choice("wrapS", WRAPS, 10497), sampler.choice("wrapT", WRAPS, 10497)),
        filter=filter,
        min_filter=min_filter,
        mipmaps=mipmaps,
        anisotropy=document.extras(sampler).integer("anisotropy", FILE_ANISOTROPY),
        uv_set=_uv_set(info),
        transform=_image_from_uv(transform, shear) if transform.names() else None,
    )


def _uv_set(info: Record) -> int:
    return info.extension("KHR_texture_transform").integer("texCoord", info.integer("texCoord", 0))


def _image_from_uv(transform: Record, shear: float) -> list[list[float]]:
    """Scale, then rotate, then offset. As v points down, counter-clockwise has the sines' signs swapped."""
    scale_u, scale_v = transform.numbers("scale", (1, 1))
    offset_u, offset_v = transform.numbers("offset", (0, 0))
    angle = transform.number("rotation", 0)
    cos, sin = math.cos(angle), math.sin(angle)
    return [
        [cos * scale_u, sin * scale_v + cos * shear, offset_u],
        [-sin * scale_u, cos * scale_v - sin * shear, offset_v],
        [0, 0, 1],
    ]
