"""MTL material libraries, translated to the metallic-roughness model."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from veduta.errors import FileError
from veduta.files import read_bytes
from veduta.images import Image
from veduta.io.obj.scan import split_line
from veduta.io.source import Source
from veduta.scene import Material, Texture
from veduta.scene.materials import LIGHT_GREY
from veduta.scene.textures import FILE_ANISOTROPY

# The keyword of each map that is read, and its argument of `Material`.
_MAPS = {"map_kd": "base_color_texture", "map_ke": "emissive_texture", "norm": "normal_texture"}
_UNREAD_MAPS = {
    **dict.fromkeys(("bump", "map_bump", "disp"), "bump maps"),
    **dict.fromkeys(("map_ks", "map_ns", "map_pr", "map_pm"), "specular, roughness and metalness maps"),
}

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_MAP_OPTION = re.compile(
    rf"-(s|o|t|mm)((?:\s+{_NUMBER}){{1,3}})\s+"
    r"|-(blendu|blendv|bm|boost|cc|clamp|colorspace|imfchan|texres|type)\s+(\S+)\s+",
    re.IGNORECASE,
)


class _Definition(NamedTuple):
    """A `newmtl` block: the rest of each line by its keyword, in lower case, and the file it is in."""

    name: str
    lines: dict[str, str]
    library: Path

    def numbers(self, keyword: str) -> list[float]:
        """The numbers on a line; none if it is absent, or gives a spectrum or CIE XYZ."""
        words = self.lines.get(keyword, "").partition("#")[0].split()
        if words and words[0].lower() in ("spectral", "xyz"):
            return []
        if not all(re.fullmatch(_NUMBER, word, re.IGNORECASE) for word in words if word != "-halo"):
            raise ValueError(
                f"{keyword} is {self.lines[keyword][:80]!r}; expected numbers, with decimal points"
            )
        return [max(float(word), 0.0) for word in words if word != "-halo"]

    def number(self, keyword: str, default: float) -> float:
        return next(iter(self.numbers(keyword)), default)

    def color(self, keyword: str) -> list[float] | None:
        """Linear RGB; one number is a grey."""
        numbers = self.numbers(keyword)
        return numbers[:3] if len(numbers) >= 3 else numbers[:1] * 3 or None


def material_name(argument: str) -> str:
    """The name that a `newmtl` or `usemtl` line gives, however it is spaced."""
    return " ".join(argument.split())


def read_materials(source: Source, libraries: Iterable[str], names: Iterable[str]) -> dict[str, Material]:
    """Those of the named materials that the libraries, given as `mtllib` lines, define."""
    paths = [path for line in dict.fromkeys(libraries) for path in _find_libraries(source, line)]
    defined = {each.name: each for path in dict.fromkeys(paths) if path for each in _parse(path)}
    wanted = dict.fromkeys(names)
    used = [defined[name] for name in wanted if name in defined]
    # Without a library, or with one missing, that is the cause: naming each material would add nothing.
    if paths and all(paths) and (undefined := [name for name in wanted if name not in defined]):
        source.warn(f"no material library defines {', '.join(undefined)}")

    maps = [(each, keyword) for each in used for keyword in _MAPS if each.lines.get(keyword)]
    images = source.read_images(
        (_split_map(each.lines[keyword])[1], each.library.parent) for each, keyword in maps
    )
    textures: dict[str, dict[str, Texture]] = {each.name: {} for each in used}
    for (each, keyword), image in zip(maps, images, strict=True):
        if image is not None:
            textures[each.name][keyword] = _texture(image, _split_map(each.lines[keyword])[0])

    materials = {}
    for each in used:
        try:
            materials[each.name] = _material(source, each, textures[each.name])
        except ValueError as error:
            raise ValueError(f"material {each.name} in {each.library.name}: {error}") from error
    return materials


def _find_libraries(source: Source, line: str) -> list[Path | None]:
    """The files on an `mtllib` line, which is one name with spaces or several. None is a missing one."""
    try:
        return [source.find(line.strip('"'))]
    except FileError as error:
        names = line.split()
        if len(names) > 1 and all(name.lower().endswith(".mtl") for name in names):
            return [path for name in names for path in _find_libraries(source, name)]
        source.warn(f"left out the materials of {error}")
        return [None]


def _parse(library: Path) -> list[_Definition]:
    definitions = []
    for line in read_bytes(library).decode("utf-8-sig", "replace").splitlines():
        keyword, argument = split_line(line)
        if keyword == "newmtl":
            definitions.append(_Definition(material_name(argument), {}, library))
        elif definitions:
            definitions[-1].lines[keyword] = argument
    return definitions


def _split_map(argument: str) -> tuple[dict[str, list[str]], str]:
    """A map's options, and the file name after them, which may hold spaces."""
    options, at = {}, 0
    while option := _MAP_OPTION.match(argument, at):
        options[(option[1] or option[3]).lower()] = (option[2] or option[4]).lower().split()
        at = option.end()
    return options, argument[at:].strip('"')


def _texture(image: Image, options: dict[str, list[str]]) -> Texture:
    scale_u, scale_v = map(float, [*options.get("s", ()), "1", "1"][:2])
    offset_u, offset_v = map(float, [*options.get("o", ()), "0", "0"][:2])
    # The options apply to a v that points up, and the mesh's points down.
    transform = [[scale_u, 0.0, offset_u], [0.0, scale_v, 1 - scale_v - offset_v], [0.0, 0.0, 1.0]]
    return Texture(
        image,
        wrap="clamp" if options.get("clamp") == ["on"] else "repeat",
        anisotropy=FILE_ANISOTROPY,
        transform=None if (scale_u, scale_v, offset_u, offset_v) == (1, 1, 0, 0) else transform,
    )


def _material(source: Source, definition: _Definition, textures: dict[str, Texture]) -> Material:
    diffuse = definition.color("kd")
    if "map_kd" in textures and not any(diffuse or ()):  # Maya writes black where a texture takes over
        diffuse = [1.0, 1.0, 1.0]
    # All reflection and no diffuse colour is how MTL spells a metal. Up to a half is a black plastic's gloss.
    is_metal = (
        diffuse == [0, 0, 0] and "pm" not in definition.lines and max(definition.color("ks") or [0]) > 0.5
    )
    if is_metal:
        diffuse = definition.color("ks")
    opacity = _opacity(definition)
    cutout = _split_map(definition.lines.get("map_d", ""))[1]
    if cutout and cutout != _split_map(definition.lines.get("map_kd", ""))[1]:
        source.leave_out("opacity maps apart from the colour's")
    for keyword in filter(definition.lines.get, _UNREAD_MAPS):
        source.leave_out(_UNREAD_MAPS[keyword])
    ior = definition.number("ni", 1)  # exporters write 0 or 1 for "not glass"
    return Material(
        base_color=[min(value, 1) for value in (*(diffuse or LIGHT_GREY[:3]), opacity)],
        metallic=min(definition.number("pm", is_metal), 1),
        roughness=min(definition.number("pr", _roughness(definition)), 1),
        specular=_specular(definition),
        emissive=_emission(definition, "map_ke" in textures),
        ior=ior if ior > 1 else 1.5,
        base_color_texture=textures.get("map_kd"),
        emissive_texture=textures.get("map_ke"),
        normal_texture=textures.get("norm"),
        alpha_mode="blend" if opacity < 1 or cutout else "opaque",
        name=definition.name,
    )


def _opacity(definition: _Definition) -> float:
    # Tr is 1 - d, except that MeshLab writes "Tr 1" for opaque. Nobody means a surface to be invisible.
    return definition.number("d", 1 - min(definition.number("tr", 0), 1) or 1)


def _roughness(definition: _Definition) -> float:
    """Blinn's exponent n matches a microfacet width of √(2 / (n + 2)), which is roughness squared."""
    return math.sqrt(math.sqrt(2 / (definition.number("ns", 30) + 2)))


def _specular(definition: _Definition) -> float:
    """Exporters write Ks 0.5 for an ordinary non-metal. Illumination models 0 and 1 have no highlight."""
    if definition.number("illum", 2) < 2:
        return 0.0
    return min(2 * max(definition.color("ks") or [0.5]), 1)


def _emission(definition: _Definition, has_map: bool) -> list[float] | None:
    emission, ambient = definition.color("ke"), definition.color("ka")
    # No surface reflects more than it gets: before there was Ke, this was how to write a lamp.
    if emission is None and ambient and min(ambient) > 1:
        return ambient
    return None if has_map and not any(emission or ()) else emission
