"""From an OBJ file's arrays to a scene, with a node for each object, material and kind of element."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Lines, Mesh, PerCorner, PointCloud, Polygons
from veduta.geometry.base import Geometry
from veduta.geometry.immutable import Unshared
from veduta.io.indexed import runs
from veduta.io.obj.definitions import material_name
from veduta.io.obj.mtl import NO_MATERIAL, read_materials
from veduta.io.obj.scan import ABSENT, FACE, LINE, STUB, Contents, scan
from veduta.io.obj.smoothing import smoothed
from veduta.io.parts import places_by_key, unit_colors, used_vertices_of_runs
from veduta.io.source import Source
from veduta.scene import Node, Scene
from veduta.scene.textures import from_top_left

_KINDS = STUB + 1


class _Part(NamedTuple):
    """What the elements of one node share. The names are empty before any `o` or `usemtl`."""

    object: str
    material: str
    kind: int


def read(source: Source) -> Scene:
    """A file that makes one mesh keeps every vertex, used or not, in the file's order."""
    contents = scan(source.data)
    _check_last_element(source.data, contents)
    contents = _cleaned(contents)
    scene = Scene()
    if not len(contents.sizes):
        scene.add(_bare_vertices(contents), name=source.name)
        return scene
    if contents.has_free_forms:
        source.leave_out("free-form shapes")
    if STUB in contents.kinds:
        source.leave_out("faces and lines with too few corners")

    parts = _elements_by_part(contents)
    libraries = [argument for keyword, argument, _ in contents.statements if keyword == "mtllib"]
    materials = read_materials(source, libraries, [part.material for part in parts if part.material])
    contents, smooth = smoothed(contents, is_one_mesh=sum(part.kind == FACE for part in parts) == 1)
    is_whole = len(parts) == 1 and STUB not in contents.kinds
    subsets = [contents] if is_whole else _subsets(contents, list(parts.values()))
    parts_of_object = Counter(part.object for part in parts)
    groups: dict[str, Node] = {}
    for part, own in zip(parts, subsets, strict=True):
        name, parent = part.object or source.name, None
        if parts_of_object[part.object] > 1:
            if part.object not in groups:
                groups[part.object] = scene.add(name=name)
            name, parent = part.material or name, groups[part.object]
        scene.add(
            _geometry(part.kind, own, smooth), material=materials.get(part.material), parent=parent, name=name
        )
    return scene


def _cleaned(contents: Contents) -> Contents:
    """In veduta's conventions, and without the NaN that exporters write for faces that have no area."""
    index, is_finite = contents.normal_index, np.isfinite(contents.normals)
    if not is_finite.all():
        index = np.where(np.take(is_finite.all(axis=1), index), index, np.int32(ABSENT))
    return contents._replace(
        uv=from_top_left(np.where(np.isfinite(contents.uv), contents.uv, 0)),
        colors=np.where(np.isnan(contents.colors), np.nan, unit_colors(contents.colors)),
        normals=np.where(is_finite, contents.normals, 0),
        normal_index=index,
    )


def _bare_vertices(contents: Contents) -> PointCloud:
    """A file without elements is a point cloud, unless it shows signs of a mesh that has lost its faces."""
    count = len(contents.positions)
    if contents.has_free_forms:
        raise ValueError("it has only free-form shapes, which are not supported; export it as polygons")
    if not count:
        raise ValueError("it has no vertices; is it an OBJ file, in UTF-8 or ASCII?")
    if len(contents.uv) or len(contents.normals) not in (0, count):
        raise ValueError(
            f"it has {count} v, {len(contents.uv)} vt and {len(contents.normals)} vn lines but no faces; "
            "is it cut off?"
        )
    normals = contents.normals if len(contents.normals) else None
    return PointCloud(contents.positions, colors=_colors(contents.colors), normals=normals)


def _check_last_element(data: bytes, contents: Contents) -> None:
    """OBJ has no end mark, but a cut in the middle of the last corner leaves it unlike its neighbour."""
    if len(contents.sizes) and contents.sizes[-1] > 1 and not data[-1:].isspace():
        for index in (contents.uv_index, contents.normal_index):
            if len(index) and index[-1] == ABSENT != index[-2]:
                raise ValueError("cut off in the middle of its last face")


def _elements_by_part(contents: Contents) -> dict[_Part, NDArray[np.intp]]:
    """Which elements make up each part."""
    numbers: dict[tuple[str, str], int] = {}
    owners, lengths = [], []
    name, material, start = "", "", 0
    for keyword, argument, first in [*contents.statements, ("end", "", len(contents.sizes))]:
        if first > start:
            owners.append(numbers.setdefault((name, material), len(numbers)))
            lengths.append(first - start)
            start = first
        if keyword == "o":
            name = argument
        elif keyword == "usemtl":
            material = "" if argument == NO_MATERIAL else material_name(argument)
    keys = np.repeat(np.array(owners, np.int32) * _KINDS, lengths) + contents.kinds
    names, parts = list(numbers), {}
    for elements in places_by_key(keys):
        number, kind = divmod(int(keys[elements[0]]), _KINDS)
        if kind != STUB:
            parts[_Part(*names[number], kind)] = elements
    if not parts:
        raise ValueError("none of its faces and lines has corners enough")
    return parts


def _subsets(contents: Contents, parts: list[NDArray[np.intp]]) -> Iterator[Contents]:
    """The elements of each part, with the vertices that they use; with all, if there is only one part."""
    elements, element_starts = np.concatenate(parts), np.cumsum([0, *map(len, parts)])
    sizes = contents.sizes.take(elements)
    corners = runs((np.cumsum(contents.sizes) - contents.sizes).take(elements), sizes)
    corner_starts = np.concatenate([[0], np.cumsum(sizes)])[element_starts]
    positions, colors, index = contents.positions, contents.colors, contents.position_index.take(corners)
    uv_index, normal_index = _rows(contents.uv_index, corners), _rows(contents.normal_index, corners)
    vertex_starts = np.array([0, len(positions)])
    if len(parts) > 1:
        used, index, vertex_starts = used_vertices_of_runs(index, corner_starts)
        positions, colors = _rows(positions, used), _rows(colors, used)
    for ends in pairwise(np.column_stack([element_starts, corner_starts, vertex_starts]).tolist()):
        own_elements, own_corners, own_vertices = map(slice, *ends)
        yield contents._replace(
            positions=positions[own_vertices],
            colors=colors[own_vertices],
            sizes=sizes[own_elements],
            position_index=index[own_corners],
            uv_index=uv_index[own_corners],
            normal_index=normal_index[own_corners],
        )


def _rows(values: NDArray[Any], chosen: NDArray[Any]) -> NDArray[Any]:
    """What the file does not have stays empty."""
    return values.take(chosen, axis=0) if len(values) else values


def _geometry(kind: int, contents: Contents, smooth: bool | None) -> Geometry:
    if kind == FACE:
        return _mesh(contents, smooth)
    return _lines(contents) if kind == LINE else _points(contents)


def _mesh(contents: Contents, smooth: bool | None) -> Mesh:
    corners = contents.position_index
    is_triangles = len(corners) == 3 * len(contents.sizes)
    uv = None
    if len(contents.uv_index) and contents.uv_index.max() != ABSENT:
        # Corners without a texture coordinate get the file's first.
        uv = _attribute(contents, contents.uv, np.maximum(contents.uv_index, 0))
    return Mesh(
        contents.positions,
        corners.astype(np.int32).reshape(-1, 3).view(Unshared)
        if is_triangles
        else Polygons(corners, contents.sizes),
        uv=uv,
        normals=_attribute(contents, contents.normals, contents.normal_index)
        if _has_normals(contents)
        else None,
        colors=_colors(contents.colors),
        smooth=smooth,
    )


def _lines(contents: Contents) -> Lines:
    """Each corner but the last of its line begins a segment."""
    firsts = np.delete(np.arange(len(contents.position_index)), np.cumsum(contents.sizes) - 1)
    segments = contents.position_index[firsts[:, None] + (0, 1)]
    return Lines(contents.positions, segments, colors=_colors(contents.colors))


def _points(contents: Contents) -> PointCloud:
    chosen, corners = np.unique(contents.position_index, return_index=True)
    return PointCloud(
        contents.positions[chosen],
        colors=_colors(_rows(contents.colors, chosen)),
        normals=contents.normals[contents.normal_index[corners]] if _has_normals(contents) else None,
    )


def _colors(colors: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """A vertex without a colour is white among others that have one."""
    if not len(colors):
        return None
    is_absent = np.isnan(colors)
    return None if is_absent.all() else np.where(is_absent, 1.0, colors)


def _has_normals(contents: Contents) -> bool:
    return bool(len(contents.normal_index) and contents.normal_index.min() != ABSENT)


def _attribute(contents: Contents, values: NDArray[Any], index: NDArray[Any]) -> NDArray[Any] | PerCorner:
    """`values[index]` at the corners: per vertex, which is far smaller, if each vertex's corners agree."""
    at_vertex = np.zeros(len(contents.positions), index.dtype)
    at_vertex[contents.position_index] = index
    if np.array_equal(at_vertex.take(contents.position_index), index):
        return values.take(at_vertex, axis=0)
    return PerCorner(values.take(index, axis=0))
