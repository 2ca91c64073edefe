"""Writing materials as an MTL library, with their textures beside it."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from veduta.images import Image
from veduta.io.obj.maps import GREATEST_EXPONENT, has_alpha
from veduta.io.obj.mtl import GLOSSY, MATT, NO_MATERIAL, SOLID_GLASS, THIN_GLASS, is_lamp
from veduta.io.obj.naming import Names, inert
from veduta.io.target import Target, digest, receipt
from veduta.scene import Material, Phong, Texture
from veduta.scene.materials import BaseMaterial

_NOT_QUITE_BLACK = 1e-6  # readers take black under a map for white

# What MTL has no place for, by the arguments of `Material` that ask for it.
_LOST = {
    "unlit materials": ("unlit",),
    "decals": ("decal",),
    "occlusion textures": ("occlusion_texture",),
    "specular tints": ("specular_color", "specular_texture", "glossiness_texture"),
    "absorption in glass": ("attenuation_distance",),
    "sheen": ("sheen_color",),
    "textures of glass": ("transmission_texture", "thickness_texture"),
    "textures of clear coats": (
        "clearcoat_texture",
        "clearcoat_roughness_texture",
        "clearcoat_normal_texture",
    ),
}
_DEFAULTS = vars(Material())


class Library:
    """The materials of one OBJ file, each written once."""

    def __init__(self, target: Target) -> None:
        self._target = target
        # A leading dash would read as a map's option. The digest keeps two such models' libraries apart.
        stem = target.path.stem
        plain = inert(stem).replace('"', "_").lstrip("- ")
        self._stem = stem if plain == stem else f"{plain or 'model'}-{digest(ascii(stem).encode())}"
        self._names, self._lines = Names(NO_MATERIAL), list[str]()
        self._materials: dict[BaseMaterial | None, str] = {None: NO_MATERIAL}
        self._files: dict[tuple[Image, int | str], str] = {}
        self._written: dict[str, str] = {}
        self._has_alpha = functools.cache(has_alpha)

    def add(self, material: BaseMaterial | None) -> str:
        """What a `usemtl` line should say."""
        if material is not None and material not in self._materials:
            name = NO_MATERIAL
            if not self._target.has_folder:
                self._target.leave_out("materials, without a folder for their library")
            elif isinstance(material, Material | Phong):
                name = self._names.unique(material.name, "material")
                self._lines += f"newmtl {name}", *self._definition(material), ""
            else:
                self._target.leave_out("shaders and colour maps")
            self._materials[material] = name
        return self._materials[material]

    def write(self) -> str:
        """The lines by which the OBJ file names the library; none if there was no material to put in one."""
        if not self._lines:
            return ""
        data = "\n".join(self._lines).encode()
        return f"mtllib {self._target.write_beside(self._stem, 'mtl', data)}\n# {receipt(data)}\n"

    def _definition(self, material: Material | Phong) -> Iterator[str]:
        own = vars(material)
        for feature, arguments in _LOST.items():
            if any(own.get(name, _DEFAULTS[name]) != _DEFAULTS[name] for name in arguments):
                self._target.leave_out(feature)
        shines = (
            isinstance(material, Material) and not material.emissive_texture and is_lamp(material.emissive)
        )
        if material.double_sided == shines:
            self._target.leave_out("the backs of lamps" if shines else "back-face culling")
        if isinstance(material, Material):
            yield from self._color(material, material.base_color, material.base_color_texture)
            yield from self._factors(material)
            yield from self._maps(material)
        else:
            if material.shading != "phong":
                self._target.leave_out("Gouraud and flat shading")
            yield from self._color(material, material.diffuse, material.diffuse_texture)
            yield from (_line("Ks", *material.specular), _line("Ns", material.shininess), f"illum {GLOSSY}")

    def _color(
        self, material: BaseMaterial, color: tuple[float, ...], texture: Texture | None
    ) -> Iterator[str]:
        if texture and not any(color[:3]):
            yield _line("Kd", *[_NOT_QUITE_BLACK] * 3)
        elif texture or material.has_base_color:
            yield _line("Kd", *color[:3])
        yield from self._map("map_Kd", texture)
        if material.alpha_mode == "mask":
            self._target.leave_out("alpha cut-offs, which become blending")
        if material.alpha_mode != "opaque":
            yield _line("d", color[3])
            if texture and self._has_alpha(texture.image):
                yield from self._map("map_d", texture)

    def _factors(self, material: Material) -> Iterator[str]:
        """Those of the PBR extension, and classic ones for readers without it."""
        # The inverse of `roughness_of`.
        exponent = min(2 / max(material.roughness**4, 1e-9) - 2, GREATEST_EXPONENT)
        yield _line("Ks", *[material.specular / 2] * 3)
        yield _line("Ns", round(exponent, 3))
        yield _line("Ke", *material.emissive)
        yield _line("Ni", max(material.ior, 1))
        yield _line("Pr", material.roughness)
        yield _line("Pm", material.metallic)
        if material.ior <= 1:
            self._target.leave_out("an ior of 1 or less")
        if material.clearcoat:
            yield from (_line("Pc", material.clearcoat), _line("Pcr", material.clearcoat_roughness))
        if material.transmission:
            if material.thickness:
                self._target.leave_out("the thickness of glass")
            yield _line("Tf", *[material.transmission] * 3)
            yield f"illum {THIN_GLASS if material.thickness == 0 else SOLID_GLASS}"
        else:
            yield f"illum {GLOSSY if material.specular or material.metallic else MATT}"

    def _maps(self, material: Material) -> Iterator[str]:
        """Those that show: readers take a factor of 0 under a map for 1."""
        if any(material.emissive):
            yield from self._map("map_Ke", material.emissive_texture)
        if material.specular:
            yield from self._map("map_Ks", material.specular_color_texture)
        if material.roughness:
            yield from self._map("map_Pr", material.metallic_roughness_texture, 1)
        if material.metallic:
            yield from self._map("map_Pm", material.metallic_roughness_texture, 2)
        keyword = "norm" if material.normal_scale == 1 else _line("norm -bm", material.normal_scale)
        yield from self._map(keyword, material.normal_texture, "data")

    def _map(self, keyword: str, texture: Texture | None, content: int | str = "color") -> Iterator[str]:
        """`content` is "color", "data", or the number of the one channel that is wanted."""
        if texture is None:
            return
        if texture.uv_set:
            self._target.leave_out("textures on the second UV set")
            return
        words = [keyword]
        if texture.wrap == ("clamp", "clamp"):
            words.append("-clamp on")
        elif texture.wrap != ("repeat", "repeat"):
            self._target.leave_out("mirrored and mixed texture wrapping")
        if texture.filter == "nearest":
            self._target.leave_out("unfiltered textures")
        if texture.transform is not None:
            (scale_u, shear_u, offset_u), (shear_v, scale_v, offset_v) = texture.transform[:2].tolist()
            if shear_u or shear_v:
                self._target.leave_out("the rotation of textures")
            words += _line("-s", scale_u, scale_v, 1), _line("-o", offset_u, 1 - scale_v - offset_v, 0)
        yield " ".join([*words, self._file(texture.image, content)])

    def _file(self, image: Image, content: int | str) -> str:
        """Named for its contents, so that it never replaces another picture."""
        if (image, content) not in self._files:
            if image.pixels.dtype.kind == "f" and image.pixels.max() > 1:
                self._target.leave_out("texels brighter than white")
            extension, data = _picture(image, content).encoded()
            if (stem := f"{self._stem}-{digest(data)}") not in self._written:
                self._written[stem] = self._target.write_beside(stem, extension, data)
            self._files[image, content] = self._written[stem]
        return self._files[image, content]


def _picture(image: Image, content: int | str) -> Image:
    """Numbers that are not colours must not be encoded as sRGB."""
    if content == "color" or (content == "data" and not image.is_linear):
        return image
    pixels = image.pixels[..., content] if isinstance(content, int) else image.pixels
    return Image(np.clip(pixels, 0, 1) if pixels.dtype.kind == "f" else pixels)


def _line(keyword: str, *numbers: Any) -> str:
    return " ".join([keyword, *(repr(float(number)).removesuffix(".0") for number in numbers)])
