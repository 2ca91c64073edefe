"""glTF's materials, with their textures and images."""

import math
from collections.abc import Iterable

from veduta.errors import FileError
from veduta.images import Image, read_image
from veduta.images.threads import map_in_threads
from veduta.io.gltf.document import Document, uri_target
from veduta.io.gltf.record import Record
from veduta.scene import Material, Texture

_ALPHA_MODES = {"OPAQUE": "opaque", "MASK": "mask", "BLEND": "blend"}
_WRAPS = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_NEAREST, _LINEAR = 9728, 9729

# What an extension's texture would vary across the surface, where only its factor is read.
_UNREAD_TEXTURES = {
    "KHR_materials_transmission": ("transmissionTexture",),
    "KHR_materials_specular": ("specularTexture", "specularColorTexture"),
}


def read_materials(document: Document, records: Iterable[Record | None]) -> dict[Record | None, Material]:
    """A `Material` for each record; None gets glTF's default. Only images that these use are decoded."""
    materials = {record: record or Record({}) for record in records}
    slots = {record: _texture_slots(material) for record, material in materials.items()}
    image_of = {info: _image(document, info) for infos in slots.values() for info in infos.values()}
    images = _read_images(document, [image for image in dict.fromkeys(image_of.values()) if image])
    result = {}
    for record, material in materials.items():
        textures = {
            slot: _texture(document, info, images[image])
            for slot, info in slots[record].items()
            if (image := image_of[info]) in images
        }
        if any(key in material.extension(name) for name, keys in _UNREAD_TEXTURES.items() for key in keys):
            document.source.leave_out("transmission and specular textures")
        with material.blamed():
            result[record] = _material(material, textures)
    return result


def _material(material: Record, textures: dict[str, Texture]) -> Material:
    surface, extension = material.child("pbrMetallicRoughness"), material.extension
    strength = extension("KHR_materials_emissive_strength").number("emissiveStrength", 1)
    return Material(
        base_color=[_unit(value) for value in surface.numbers("baseColorFactor", (1, 1, 1, 1))],
        metallic=_unit(surface.number("metallicFactor", 1)),
        roughness=_unit(surface.number("roughnessFactor", 1)),
        specular=_unit(extension("KHR_materials_specular").number("specularFactor", 1)),
        emissive=[strength * value for value in material.numbers("emissiveFactor", (0, 0, 0))],
        transmission=_unit(extension("KHR_materials_transmission").number("transmissionFactor", 0)),
        ior=extension("KHR_materials_ior").number("ior", 1.5),
        unlit="KHR_materials_unlit" in material.child("extensions"),
        double_sided=material.flag("doubleSided"),
        base_color_texture=textures.get("baseColorTexture"),
        metallic_roughness_texture=textures.get("metallicRoughnessTexture"),
        normal_texture=textures.get("normalTexture"),
        normal_scale=material.child("normalTexture").number("scale", 1),
        occlusion_texture=textures.get("occlusionTexture"),
        occlusion_strength=_unit(material.child("occlusionTexture").number("strength", 1)),
        emissive_texture=textures.get("emissiveTexture"),
        alpha_mode=material.choice("alphaMode", _ALPHA_MODES, "OPAQUE"),
        alpha_cutoff=material.number("alphaCutoff", 0.5),
        name=material.name,
    )


def _unit(factor: float) -> float:
    """Exporters overshoot 0-1, and viewers forgive them."""
    return min(max(factor, 0.0), 1.0)


def _texture_slots(material: Record) -> dict[str, Record]:
    """The material's references to textures, by key."""
    owners = {
        **dict.fromkeys(
            ("baseColorTexture", "metallicRoughnessTexture"), material.child("pbrMetallicRoughness")
        ),
        **dict.fromkeys(("normalTexture", "occlusionTexture", "emissiveTexture"), material),
    }
    return {key: owner.child(key) for key, owner in owners.items() if key in owner}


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
    targets = {
        record: uri_target(record) if "uri" in record else document.view_bytes(record) for record in records
    }
    embedded = [(record, target) for record, target in targets.items() if not isinstance(target, str)]
    embedded.sort(key=lambda pair: -len(pair[1]))  # the slowest first, so that the threads end together
    references = {record: target for record, target in targets.items() if isinstance(target, str)}
    found = document.source.read_images((name, document.source.folder) for name in references.values())
    images = {record: image for record, image in zip(references, found, strict=True) if image}
    return images | dict(map_in_threads(_decode, embedded))


def _decode(embedded: tuple[Record, bytes | memoryview]) -> tuple[Record, Image]:
    record, data = embedded
    try:
        return record, read_image(data)
    except FileError as error:
        raise ValueError(f"{record.place}: {error.cause}") from error


def _texture(document: Document, info: Record, image: Image) -> Texture:
    texture = document.follow(info, "index", "textures")
    sampler = document.follow(texture, "sampler", "samplers") if "sampler" in texture else Record({})
    is_transformed = "KHR_texture_transform" in info.child("extensions")
    return Texture(
        image,
        wrap=(sampler.choice("wrapS", _WRAPS, 10497), sampler.choice("wrapT", _WRAPS, 10497)),
        filter="nearest" if sampler.integer("magFilter", _LINEAR) == _NEAREST else "linear",
        mipmaps=sampler.integer("minFilter", 0) not in (_NEAREST, _LINEAR),
        uv_set=_uv_set(info),
        transform=_image_from_uv(info.extension("KHR_texture_transform")) if is_transformed else None,
    )


def _uv_set(info: Record) -> int:
    return info.extension("KHR_texture_transform").integer("texCoord", info.integer("texCoord", 0))


def _image_from_uv(transform: Record) -> list[list[float]]:
    """Scale, then rotate, then offset. As v points down, counter-clockwise has the sines' signs swapped."""
    scale_u, scale_v = transform.numbers("scale", (1, 1))
    offset_u, offset_v = transform.numbers("offset", (0, 0))
    angle = transform.number("rotation", 0)
    cos, sin = math.cos(angle), math.sin(angle)
    return [[cos * scale_u, sin * scale_v, offset_u], [-sin * scale_u, cos * scale_v, offset_v], [0, 0, 1]]
