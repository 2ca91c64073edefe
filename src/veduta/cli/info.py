"""`veduta info`."""

import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np

import veduta as vd
from veduta.cli import options
from veduta.cli.reporting import reporting
from veduta.errors import printable
from veduta.geometry.validity import FAULTS, Validity
from veduta.scene.materials import BaseMaterial
from veduta.scene.scene import UNITS

_LISTED = 50  # clips, materials or nodes; --json has them all
_MOST_COPIES = 10_000_000  # of triangles, to check: a small file can place one mesh many times
_PRIMITIVES = ("triangles", "segments", "points")


@click.command()
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print everything as one JSON object.")
@options.root_option
@reporting()
def info(file: str, as_json: bool, root: str | None) -> None:
    """Describe the model in FILE: counts, bounds, validity, clips, materials, nodes, and what is missing."""
    with warnings.catch_warnings(record=True, action="always", category=vd.FileWarning) as caught:
        scene = vd.load(file, root=root)
        summary = _summary(scene)
    validity = _validity(scene, summary["triangles"])
    summary["validity"] = validity and _validity_summary(validity)
    for each in caught:
        warnings.warn(each.message, stacklevel=1)
    problems = (str(each.message) for each in caught if each.category is vd.FileWarning)
    summary["missing"] = [problem.removeprefix(printable(f"{Path(file)}: ")) for problem in problems]
    text = json.dumps(summary, indent=2) if as_json else "\n".join(map(printable, _lines(summary, validity)))
    encoding = sys.stdout.encoding  # which may not cover the names
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def _summary(scene: vd.Scene) -> dict[str, Any]:
    """Plain data about a scene. Geometry counts once for each node that shows it."""
    nodes = scene.nodes
    meshes = [node.base_geometry for node in nodes if isinstance(node.base_geometry, vd.Mesh)]
    counts = [_counts(node.base_geometry) for node in nodes]
    materials = {
        each: i for i, each in enumerate(dict.fromkeys(node.material for node in nodes if node.material))
    }
    return {
        **{kind: sum(count[kind] for count in counts) for kind in _PRIMITIVES},
        "vertices": sum(len(mesh.vertices) for mesh in meshes),
        "meshes": len(set(meshes)),
        "cameras": sum(node.camera is not None for node in nodes),
        "lights": sum(node.light is not None for node in nodes),
        "volumes": [_volume_summary(each.volume) for each in scene.snapshot().volumes],
        "bounds": scene.bounds.tolist(),
        "up": list(scene.up),
        "units": scene.units,
        "clips": [
            {"name": clip.name, "duration": clip.duration, "tracks": len(clip.tracks)} for clip in scene.clips
        ],
        "materials": [_material_summary(material) for material in materials],
        "nodes": [
            {
                "id": node.id,
                "name": node.name,
                "parent": node.parent.id if node.parent else None,
                **count,
                "joints": len(node.skin.joints) if node.skin else 0,
                "morph_targets": len(node.morph.positions) if node.morph else 0,
                "material": materials[node.material] if node.material else None,
                "camera": node.camera is not None,
                "light": node.light is not None,
            }
            for node, count in zip(nodes, counts, strict=True)
        ],
    }


def _validity(scene: vd.Scene, triangles: int) -> Validity | None:
    """Of the whole, since files often cut one surface into a mesh for each material."""
    stored = sum(_counts(each)["triangles"] for each in {node.base_geometry for node in scene.nodes})
    return scene.to_mesh().check() if triangles and triangles - stored <= _MOST_COPIES else None


def _validity_summary(validity: Validity) -> dict[str, Any]:
    facts = ("closed", "manifold", "oriented", "inward", "holes", "components", "genus", "euler_number")
    places = {name: getattr(validity, name) for name in FAULTS}
    return {
        **{name: getattr(validity, name) for name in facts},
        **{name: {"count": len(each), "first": each[:_LISTED].tolist()} for name, each in places.items()},
    }


def _volume_summary(volume: vd.Volume) -> dict[str, Any]:
    values = volume.values[np.isfinite(volume.values)] if volume.values.dtype.kind == "f" else volume.values
    return {
        "shape": list(volume.shape),
        "dtype": values.dtype.name,
        "spacing": [float(each) for each in volume.spacing],
        "range": [float(values.min()), float(values.max())] if values.size else [],
    }


def _counts(geometry: object) -> dict[str, int]:
    return {
        "triangles": len(geometry.faces) if isinstance(geometry, vd.Mesh) else 0,
        "segments": len(geometry.segments) if isinstance(geometry, vd.Lines) else 0,
        "points": len(geometry.points) if isinstance(geometry, vd.PointCloud) else 0,
    }


def _material_summary(material: BaseMaterial) -> dict[str, Any]:
    textures = {
        name.removesuffix("_texture"): list(value.image.size)
        for name, value in vars(material).items()
        if isinstance(value, vd.Texture)
    }
    color = material.diffuse if isinstance(material, vd.Phong) else getattr(material, "base_color", None)
    return {
        "name": material.name,
        "color": None if color is None else list(color),
        "alpha_mode": material.alpha_mode,
        "textures": textures,
    }


def _lines(summary: dict[str, Any], validity: Validity | None) -> Iterator[str]:
    for name in ("triangles", "vertices", "segments", "points", "meshes", "cameras", "lights"):
        if summary[name] or name not in ("segments", "points"):
            yield f"{name:<10} {summary[name]:,}"
    for each in summary["volumes"]:
        voxels, spacing = "x".join(map(str, each["shape"])) + f" {each['dtype']}", _numbers(each["spacing"])
        yield f"{'volume':<10} {voxels}, spacing {spacing}, range {_numbers(each['range'], 7)}"
    yield f"{'bounds':<10} {' to '.join(_numbers(corner, 7) for corner in summary['bounds'])}"
    yield f"{'up':<10} {_numbers(summary['up'])}"
    yield f"{'units':<10} {_unit_name(summary['units'])}"
    if summary["triangles"]:
        unchecked = f"not checked: instances add over {_MOST_COPIES:,} triangles"
        headline, *faults = str(validity or unchecked).splitlines()
        yield f"{'validity':<10} {headline}"
        yield from (f"  {fault}" for fault in faults)
    for name, lines in (("clips", _clip_lines), ("materials", _material_lines), ("nodes", _tree_lines)):
        items = summary[name]
        yield f"{name:<10} {len(items):,}"
        yield from lines(items[:_LISTED])
        if len(items) > _LISTED:
            yield f"  and {len(items) - _LISTED:,} more, which --json lists"
    for problem in summary["missing"]:
        yield f"{'missing':<10} {problem}"


def _unit_name(metres: float | None) -> str:
    names = {length: name for name, length in UNITS.items()}
    return "not stated" if metres is None else names.get(metres, f"{metres:g} m")


def _clip_lines(clips: list[dict[str, Any]]) -> Iterator[str]:
    for number, clip in enumerate(clips):
        yield _entry(1, number, clip["name"], [f"{clip['duration']:.4g} s", f"{clip['tracks']:,} tracks"])


def _material_lines(materials: list[dict[str, Any]]) -> Iterator[str]:
    for number, material in enumerate(materials):
        textures = [f"{name} {width}x{height}" for name, (width, height) in material["textures"].items()]
        color = [_numbers(material["color"])] if material["color"] else []
        yield _entry(1, number, material["name"], [*color, material["alpha_mode"], *textures])


def _tree_lines(nodes: list[dict[str, Any]]) -> Iterator[str]:
    depths: dict[int | None, int] = {None: 0}
    for node in nodes:
        depths[node["id"]] = depths[node["parent"]] + 1
        details = [
            f"{node[kind]:,} {kind.replace('_', ' ')}"
            for kind in (*_PRIMITIVES, "joints", "morph_targets")
            if node[kind]
        ]
        details += [] if node["material"] is None else [f"material {node['material']}"]
        details += [kind for kind in ("camera", "light") if node[kind]]
        yield _entry(depths[node["id"]], node["id"], node["name"], details)


def _entry(depth: int, number: int, name: str | None, details: list[str]) -> str:
    return f"{'  ' * depth}{number} {name or '(unnamed)'}{': ' if details else ''}{', '.join(details)}"


def _numbers(values: list[float], digits: int = 3) -> str:
    return f"({', '.join(f'{value:.{digits}g}' for value in values)})"
