"""From an OBJ file's arrays to a scene, with a node for each object and material."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh, PerCorner, Polygons
from veduta.io.obj.mtl import material_name, read_materials
from veduta.io.obj.scan import ABSENT, Contents, scan
from veduta.io.parts import from_top_left, unit_colors, used_vertices
from veduta.io.source import Source
from veduta.scene import Node, Scene


class _Part(NamedTuple):
    """The names that faces fall under; empty before any `o` or `usemtl`."""

    object: str
    material: str


def read(source: Source) -> Scene:
    """A file with one object and one material keeps every vertex, used or not, in the file's order."""
    contents = scan(source.data)
    if not len(contents.sizes):
        what = "point clouds and lines are not supported" if len(contents.positions) else "is it an OBJ file?"
        raise ValueError(f"it has no faces; {what}")
    _check_last_face(source.data, contents)
    for kind in contents.undrawn:
        source.leave_out(kind)
    contents = contents._replace(
        uv=from_top_left(contents.uv),
        colors=unit_colors(contents.colors),
        normal_index=_usable_normal_index(contents),
    )

    parts = _face_ranges(contents)
    libraries = [argument for keyword, argument, _ in contents.statements if keyword == "mtllib"]
    materials = read_materials(source, libraries, [part.material for part in parts if part.material])
    corner_starts = np.concatenate([[0], np.cumsum(contents.sizes)]) if len(parts) > 1 else None

    scene = Scene()
    parts_of_object = Counter(part.object for part in parts)
    groups: dict[str, Node] = {}
    for part, ranges in parts.items():
        name, parent = part.object or source.name, None
        if parts_of_object[part.object] > 1:
            if part.object not in groups:
                groups[part.object] = scene.add(name=name)
            name, parent = part.material or name, groups[part.object]
        mesh = _mesh(contents if corner_starts is None else _subset(contents, ranges, corner_starts))
        scene.add(mesh, material=materials.get(part.material), parent=parent, name=name)
    return scene


def _check_last_face(data: bytes, contents: Contents) -> None:
    """OBJ has no end mark, but a cut in the middle of the last corner leaves it unlike its neighbour."""
    for index in (contents.uv_index, contents.normal_index):
        if len(index) and index[-1] == ABSENT != index[-2] and not data[-1:].isspace():
            raise ValueError("cut off in the middle of its last face")


def _usable_normal_index(contents: Contents) -> NDArray[np.int32]:
    """`normal_index`, in which normals that are not finite count as absent."""
    index, is_finite = contents.normal_index, np.isfinite(contents.normals)
    if is_finite.all():
        return index
    return np.where(np.take(is_finite.all(axis=1), index), index, np.int32(ABSENT))


def _face_ranges(contents: Contents) -> dict[_Part, list[slice]]:
    """The runs of faces that make up each part."""
    ranges: dict[_Part, list[slice]] = {}
    part, start = _Part("", ""), 0
    for keyword, argument, first_face in [*contents.statements, ("end", "", len(contents.sizes))]:
        if first_face > start:
            ranges.setdefault(part, []).append(slice(start, first_face))
            start = first_face
        if keyword == "o":
            part = part._replace(object=argument)
        elif keyword == "usemtl":
            part = part._replace(material=material_name(argument))
    return ranges


def _subset(contents: Contents, faces: list[slice], corner_starts: NDArray[Any]) -> Contents:
    """Some runs of faces, with only the vertices that they use."""
    corners = [slice(corner_starts[run.start], corner_starts[run.stop]) for run in faces]
    used, position_index = used_vertices(_gather(contents.position_index, corners))
    return contents._replace(
        positions=contents.positions.take(used, axis=0),
        colors=contents.colors.take(used, axis=0) if len(contents.colors) else contents.colors,
        sizes=_gather(contents.sizes, faces),
        position_index=position_index,
        uv_index=_gather(contents.uv_index, corners),
        normal_index=_gather(contents.normal_index, corners),
    )


def _gather(values: NDArray[Any], runs: list[slice]) -> NDArray[Any]:
    return np.concatenate([values[run] for run in runs])


def _mesh(contents: Contents) -> Mesh:
    corners = contents.position_index
    is_triangles = len(corners) == 3 * len(contents.sizes)
    return Mesh(
        contents.positions,
        corners.reshape(-1, 3) if is_triangles else Polygons(corners, contents.sizes),
        uv=_uv(contents),
        normals=_normals(contents),
        colors=contents.colors if len(contents.colors) else None,
    )


def _uv(contents: Contents) -> NDArray[Any] | PerCorner | None:
    """Corners without a texture coordinate get the file's first."""
    if (contents.uv_index == ABSENT).all():
        return None
    return _attribute(contents, contents.uv, np.maximum(contents.uv_index, 0))


def _normals(contents: Contents) -> NDArray[Any] | PerCorner | None:
    """None, so that they are computed, unless every corner has a usable one."""
    index = contents.normal_index
    if not len(index) or index.min() == ABSENT:
        return None
    return _attribute(contents, contents.normals, index)


def _attribute(contents: Contents, values: NDArray[Any], index: NDArray[Any]) -> NDArray[Any] | PerCorner:
    """`values[index]` at the corners: per vertex, which is far smaller, if each vertex's corners agree."""
    at_vertex = np.zeros(len(contents.positions), index.dtype)
    at_vertex[contents.position_index] = index
    if np.array_equal(at_vertex.take(contents.position_index), index):
        return values.take(at_vertex, axis=0)
    return PerCorner(values.take(index, axis=0))
