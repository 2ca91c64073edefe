"""MTL material libraries, translated to the metallic-roughness model."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from veduta.errors import FileError
from veduta.io.obj.definitions import Definition, read_definitions
from veduta.io.obj.maps import Maps
from veduta.io.source import Source
from veduta.scene import Material
from veduta.scene.materials import LIGHT_GREY, roughness_of

#: What a `usemtl` line says to go back to no material, as Blender spells it.
NO_MATERIAL = "(null)"

#: Illumination models.
MATT, GLOSSY, THIN_GLASS, SOLID_GLASS = 1, 2, 4, 7
_REFLECTING, _REFRACTING, _SEE_THROUGH = (3, 5, 8), (6, 7), (4, 6, 7, 9)

_WHITE = [1.0, 1.0, 1.0]
_NEARLY_BLACK = 0.1


def read_materials(source: Source, libraries: Iterable[str], names: Iterable[str]) -> dict[str, Material]:
    """Those of the named materials that the libraries, given as `mtllib` lines, define."""
    paths = [path for line in dict.fromkeys(libraries) if line for path in _find_libraries(source, line)]
    defined = {each.name: each for path in dict.fromkeys(paths) if path for each in read_definitions(path)}
    wanted = dict.fromkeys(names)
    used = [defined[name] for name in wanted if name in defined]
    # Without a library, or with one missing, that is the cause: naming each material would add nothing.
    if paths and all(paths) and (undefined := [name for name in wanted if name not in defined]):
        source.warn(f"no material library defines {', '.join(undefined)}")

    maps, materials = Maps(source, used), {}
    for each in used:
        try:
            materials[each.name] = Material(**_factors(each, maps.keywords(each)), **maps.arguments(each))
            if each.number("aniso", 0):
                source.leave_out("anisotropic materials")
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


def _factors(definition: Definition, maps: set[str]) -> dict[str, Any]:
    """The arguments of `Material` apart from its textures. `maps` are the keywords of those."""

    def color(keyword: str) -> list[float] | None:
        # Maya and others write black where a map takes over.
        given = definition.color(keyword)
        return _WHITE if f"map_{keyword}" in maps and not any(given or ()) else given

    model = definition.number("illum", GLOSSY)
    ior = definition.number("ni", 1)  # exporters write 0 or 1 for "not glass"
    factors: dict[str, Any] = {
        "base_color": color("kd"),
        "metallic": definition.share("pm", 0) or float("map_pm" in maps),
        "roughness": definition.share("pr", roughness_of(definition.number("ns", 30))),
        # Exporters write Ks 0.5 for an ordinary non-metal.
        "specular": min(2 * max(color("ks") or [0.5]), 1) if model > MATT else 0,
        "emissive": color("ke") or _ambient_lamp(definition),
        "ior": ior if ior > 1 else 1.5,
        "clearcoat": definition.share("pc", 0),
        "clearcoat_roughness": definition.share("pcr", 0),
        "name": definition.name,
    }
    factors["double_sided"] = "map_ke" in maps or not is_lamp(factors["emissive"] or [0])
    if sheen := color("ps"):
        factors.update(sheen_color=[min(value, 1) for value in sheen], sheen_roughness=0.5 * any(sheen))
    if maps & {"map_pr", "map_ns"}:
        factors["roughness"] = (definition.share("pr", 1) or 1) if "map_pr" in maps else 1
    is_physical = {"pr", "pm", "map_pr", "map_pm"} & definition.lines.keys()
    factors |= _transmission(definition, model) if is_physical else _glass_or_metal(definition, model, maps)

    # In classic glass, d only stands in for the transmission where rays cannot be traced.
    opacity = _opacity(definition) if is_physical or "transmission" not in factors else 1
    if factors["base_color"] or opacity < 1:
        rgb = factors["base_color"] or LIGHT_GREY[:3]
        factors["base_color"] = [min(value, 1) for value in (*rgb, opacity)]
    return factors | {"alpha_mode": "blend" if opacity < 1 or "map_d" in maps else "opaque"}


def is_lamp(emissive: Sequence[float]) -> bool:
    """A plain glow brighter than white. The renderers that such files are for shine it from the front."""
    return max(emissive) > 1


def _transmission(definition: Definition, model: float) -> dict[str, Any]:
    """Among the PBR keywords, Tf is the share of light that passes."""
    if model not in _SEE_THROUGH:
        return {}
    passed = definition.color("tf") or [float(model in _REFRACTING)]
    return {"transmission": min(max(passed), 1), "thickness": None if model in _REFRACTING else 0}


def _glass_or_metal(definition: Definition, model: float, maps: set[str]) -> dict[str, Any]:
    """What classic MTL says with its illumination model, and by leaving out the diffuse colour."""
    diffuse = 1 if "map_kd" in maps else max(definition.color("kd") or LIGHT_GREY[:3])
    reflected = definition.color("ks") or [0]
    # Maya gives every material model 4, with an index of 1.
    if model in _REFRACTING or (
        model == THIN_GLASS and diffuse <= _NEARLY_BLACK and definition.number("ni", 1) > 1
    ):
        glass = {"transmission": 1, "thickness": None, "roughness": 0, "specular": 1}
        return glass | {"base_color": _tint(definition)}
    # A Ks of up to a half is only a plastic's gloss.
    if model > MATT and max(reflected) > 0.5:
        if model in _REFLECTING and max(reflected) > 2 * diffuse:
            return {"base_color": reflected, "metallic": 1, "roughness": 0}  # Ns shapes only the highlights
        if diffuse == 0:
            return {"base_color": reflected, "metallic": 1}
    return {}


def _tint(definition: Definition) -> list[float]:
    """Tf is what passes through glass, but a dark grey is the work of those who take it for what does not."""
    passed = definition.color("tf") or _WHITE
    return [1 - passed[0]] * 3 if min(passed) == max(passed) < 0.5 else passed


def _opacity(definition: Definition) -> float:
    # Tr is 1 - d, except that MeshLab writes "Tr 1" for opaque. Nobody means a surface to be invisible.
    return definition.number("d", 1 - definition.share("tr", 0) or 1)


def _ambient_lamp(definition: Definition) -> list[float] | None:
    """No surface reflects more than it gets: before there was Ke, this was how to write a lamp."""
    ambient = definition.color("ka")
    return ambient if ambient and min(ambient) > 1 else None
