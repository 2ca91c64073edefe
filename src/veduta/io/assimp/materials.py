"""assimp's Phong materials, translated to the metallic-roughness model."""

from typing import Any

import numpy as np

from veduta.images import Image
from veduta.io.assimp.copy import Copy, Picture
from veduta.io.assimp.worker import Imported
from veduta.io.source import Source
from veduta.scene import Material, Texture
from veduta.scene.materials import LIGHT_GREY, roughness_of
from veduta.scene.textures import FILE_ANISOTROPY

# Each map that is read, and its values of aiTextureType: the physically based one, then the classic one.
_MAPS = {"base_color": (12, 1), "emissive": (14, 4), "normal": (13, 6), "occlusion": (17,)}
_OPACITY, _AMBIENT = 8, 3
_KNOWN = {_OPACITY, _AMBIENT, *(kind for kinds in _MAPS.values() for kind in kinds)}
_WRAPS = {1: "clamp", 2: "mirror"}
_HAS_NO_HIGHLIGHT = (2, 9)  # aiShadingMode's Gouraud, which stands for Lambert, and NoShading

Properties = dict[str, Any]


def read_materials(imported: Imported, copy: Copy, source: Source) -> dict[int, Material | None]:
    """The materials that meshes use, by their number. Those that assimp made up are None."""
    numbers = dict.fromkeys(mesh.material for mesh in imported.meshes)
    used = {n: imported.materials[n] for n in numbers if imported.materials[n].get("NAME") in copy.names}
    pictures = {number: _pictures(properties, copy, source) for number, properties in used.items()}
    images = _read_images([picture for maps in pictures.values() for picture in maps.values()], source)
    lacking_uv1 = {mesh.material for mesh in imported.meshes if len(mesh.uv_sets) < 2}

    materials: dict[int, Material | None] = dict.fromkeys(numbers)
    for number, properties in used.items():
        name = copy.names[properties["NAME"]]
        # The binding reports the UV set of just one of a material's textures.
        uv_set = int(
            properties.get("UVWSRC_BASE") == 1
            and len(properties.get("TEXTURES", ())) == 1
            and number not in lacking_uv1
        )
        try:
            textures = {
                role: _texture(image, properties, uv_set)
                for role, picture in pictures[number].items()
                if (image := images[picture]) is not None
            }
            materials[number] = _material(name, properties, textures)
        except ValueError as error:
            raise ValueError(f"material {name!r}: {error}") from error
    return materials


def _pictures(properties: Properties, copy: Copy, source: Source) -> dict[str, Picture]:
    layers = {
        kind: [copy.pictures[key] for key in keys if key in copy.pictures]
        for kind, keys in properties.get("TEXTURES", {}).items()
    }
    first = {kind: pictures[0] for kind, pictures in layers.items() if pictures}
    maps = {role: first[kind] for role, kinds in _MAPS.items() for kind in reversed(kinds) if kind in first}
    if any(len(pictures) > 1 for pictures in layers.values()):
        source.leave_out("texture layers after the first")
    if _OPACITY in first and first[_OPACITY] != maps.get("base_color"):
        source.leave_out("opacity maps apart from the colour's")
    if first.keys() - _KNOWN:
        source.leave_out("specular, roughness, metalness, bump and other maps")
    if maps and properties.get("UVTRANSFORM_BASE", [0])[-1]:
        source.leave_out("rotations of textures")
    return maps


def _read_images(pictures: list[Picture], source: Source) -> dict[Picture, Image | None]:
    outside = [picture for picture in pictures if picture.contents is None]
    found = source.read_images((picture.reference, source.folder) for picture in outside)
    images = dict(zip(outside, found, strict=True))
    embedded = {picture: picture.contents for picture in pictures if picture.contents is not None}
    for picture, result in zip(embedded, source.decode_images(list(embedded.values())), strict=True):
        if isinstance(result, Image):
            images[picture] = result
        else:
            images[picture] = None
            source.warn(f"left out the embedded texture {picture.reference}: {result.cause}")
    return images


def _texture(image: Image, properties: Properties, uv_set: int) -> Texture:
    offset_u, offset_v, scale_u, scale_v = placement = properties.get("UVTRANSFORM_BASE", [0, 0, 1, 1])[:4]
    # The placement applies to a v that points up, and the mesh's points down.
    transform = [[scale_u, 0, offset_u], [0, scale_v, 1 - scale_v - offset_v], [0, 0, 1]]
    wrap_u, wrap_v = (_WRAPS.get(properties.get(f"MAPPINGMODE_{axis}_BASE", 0), "repeat") for axis in "UV")
    return Texture(
        image,
        wrap=(wrap_u, wrap_v),
        anisotropy=FILE_ANISOTROPY,
        uv_set=uv_set,
        transform=None if placement == [0, 0, 1, 1] else transform,
    )


def _material(name: str | None, properties: Properties, textures: dict[str, Texture]) -> Material:
    maps = properties.get("TEXTURES", {})
    # In both formats a texture takes the place of a colour, rather than multiplying it.
    diffuse = (1, 1, 1) if "base_color" in textures else properties.get("COLOR_DIFFUSE", LIGHT_GREY)[:3]
    # A colour that gave way to a texture may be anything, so it must not glow when that is missing.
    is_glow_mapped = any(kind in maps for kind in _MAPS["emissive"])
    emission = None if is_glow_mapped else np.maximum(properties.get("COLOR_EMISSIVE", (0, 0, 0))[:3], 0)
    # Exporters disagree on which end of "transparency" is opaque, but nobody means a surface to be invisible.
    opacity = properties.get("OPACITY", 1) or 1
    roughness = roughness_of(max(properties.get("SHININESS", 30), 0))
    # Exporters write a specular colour of 0.5 for an ordinary non-metal.
    specular = 2 * max(properties.get("COLOR_SPECULAR", [0.5])[:3]) * properties.get("SHININESS_STRENGTH", 1)
    return Material(
        base_color=np.clip([*diffuse, opacity], 0, 1).tolist(),
        roughness=roughness,
        specular=0 if properties.get("SHADING_MODEL") in _HAS_NO_HIGHLIGHT else min(max(specular, 0), 1),
        emissive=None if emission is None else emission.tolist(),
        base_color_texture=textures.get("base_color"),
        emissive_texture=textures.get("emissive"),
        normal_texture=textures.get("normal"),
        occlusion_texture=textures.get("occlusion"),
        alpha_mode=None if opacity < 1 or _OPACITY in maps else "opaque",
        name=name,
    )
