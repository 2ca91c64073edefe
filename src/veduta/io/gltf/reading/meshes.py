"""glTF's mesh primitives, as meshes, lines and point clouds."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Lines, Mesh, PointCloud
from veduta.geometry.immutable import Unshared
from veduta.images import Linear, linear
from veduta.io.gltf.reading.document import Document
from veduta.io.gltf.reading.draco import read_draco
from veduta.io.gltf.reading.record import Record
from veduta.io.gltf.vocabulary import BRIGHT_COLORS, MODES, MORPHED, POINT_SIZES, UNSPLIT_VERTICES
from veduta.io.parts import used_vertices
from veduta.scene import Morph

# The name in `Mesh` of each attribute besides POSITION, and the widths that it may have.
_ATTRIBUTES = {
    "NORMAL": ("normals", (3,)),
    "TANGENT": ("tangents", (4,)),
    "TEXCOORD_0": ("uv", (2,)),
    "TEXCOORD_1": ("uv1", (2,)),
    "COLOR_0": ("colors", (3, 4)),
    BRIGHT_COLORS: ("colors", (3, 4)),  # later, so that it wins
    POINT_SIZES: ("size", (1,)),
}
_CORNERS = {"points": 1, "lines": 2, "triangles": 3}
_UNITS = {"pixels": "pixels", "world": "world"}
_SHAPES = {"disc": "disc", "square": "square"}


class Part(NamedTuple):
    """A primitive. Its material is None if it has glTF's default."""

    geometry: Mesh | Lines | PointCloud
    morph: Morph | None = None
    influences: tuple[NDArray[Any], ...] = ()  # (V, n) joints and their weights
    material: Record | None = None


class _Vertices(NamedTuple):
    """Reads arrays that have a row for each of a primitive's vertices."""

    document: Document
    attributes: Record
    unpacked: dict[str, NDArray[Any]]  # from Draco, in place of accessors
    total: int
    kept: NDArray[Any] | slice = slice(None)

    def read(self, owner: Record, key: str, widths: tuple[int, ...]) -> NDArray[Any]:
        values = _array(self.document, owner, key, widths, self.unpacked if owner is self.attributes else {})
        if len(values) != self.total:
            raise ValueError(f"{owner.place} has {self.total} of POSITION but {len(values)} of {key}")
        return values[self.kept]


def _array(
    document: Document, owner: Record, key: str, widths: tuple[int, ...], unpacked: dict[str, NDArray[Any]]
) -> NDArray[Any]:
    if key not in unpacked:
        return document.array(owner, key, widths)
    if (width := unpacked[key].shape[1]) not in widths:
        raise ValueError(f"{owner.place} has {width} numbers in each {key}; expected {widths[0]}")
    return unpacked[key]


def read_meshes(document: Document, meshes: list[Record]) -> dict[Record, list[Part]]:
    """The primitives of each mesh that have positions."""
    attributes = {each: each.child("attributes") for mesh in meshes for each in mesh.children("primitives")}
    key_of = {each: each.text_without("material") for each, own in attributes.items() if "POSITION" in own}
    distinct = {key: primitive for primitive, key in key_of.items()}
    positions_of = {primitive: attributes[primitive].integer("POSITION") for primitive in distinct.values()}
    users = Counter(positions_of.values())
    unpacked = read_draco(document, list(distinct.values()))
    built = {
        key: _read_primitive(
            document,
            primitive,
            attributes[primitive],
            unpacked.get(primitive, {}),
            shares_vertices=users[positions_of[primitive]] > 1,
        )
        for key, primitive in distinct.items()
    }
    return {
        mesh: [
            Part(*built[key_of[each]][:-1], _material(document, each))
            for each in mesh.children("primitives")
            if each in key_of
        ]
        for mesh in meshes
    }


def _joint_sets(attributes: Record) -> list[tuple[str, str]]:
    sets: list[tuple[str, str]] = []
    while (joints := f"JOINTS_{len(sets)}") in attributes:
        sets.append((joints, f"WEIGHTS_{len(sets)}"))
    return sets


def _material(document: Document, primitive: Record) -> Record | None:
    return document.follow(primitive, "material", "materials") if "material" in primitive else None


def _read_primitive(
    document: Document,
    primitive: Record,
    attributes: Record,
    unpacked: dict[str, NDArray[Any]],
    *,
    shares_vertices: bool,
) -> Part:
    extras = document.extras(primitive)
    positions = _array(document, attributes, "POSITION", (3,), unpacked)
    vertices = _Vertices(document, attributes, unpacked, len(positions))
    elements = _elements(document, primitive, unpacked.get("indices"), vertices.total)
    if elements.shape[1] == 1:
        if "indices" in primitive:
            vertices = vertices._replace(kept=elements[:, 0])
        # Depth cameras mark so a pixel where they saw nothing.
        if np.isnan((points := positions[vertices.kept]).min(initial=0)):
            document.source.leave_out("vertices at NaN")
            vertices = vertices._replace(kept=elements[~np.isnan(points).any(axis=1), 0])
    elif shares_vertices:
        used, elements = used_vertices(elements)
        vertices = vertices._replace(kept=used)
    arrays: dict[str, Any] = {"vertices": positions[vertices.kept]}
    if len(given := attributes.names()) > 1:
        for key, (name, widths) in _ATTRIBUTES.items():
            if key in given:
                arrays[name] = vertices.read(attributes, key, widths)
        _zero_undefined(document, arrays)
    # Primitives may all draw on the same accessors, and each makes its own copy.
    document.charge(8 * sum([each.size for each in arrays.values()], elements.size), primitive)
    sizes = arrays.pop("size", None)
    if elements.shape[1] < 3:
        if "targets" in primitive or "JOINTS_0" in attributes:
            document.source.leave_out("skins and morph targets of points and lines")
        with primitive.blamed():
            return Part(_marks(arrays, elements, sizes, extras))
    if "smooth" in extras:
        vertices, elements = _rejoin(vertices, elements, arrays)
        arrays.update(smooth=extras.number("smooth"), normals=None)
    elif "normals" not in arrays:  # glTF then asks for flat shading, and for any tangents to be ignored
        arrays.update(smooth=False, tangents=None)
    arrays["colors"] = _colors(arrays)
    with primitive.blamed():
        mesh = Mesh(faces=elements.astype(np.int32, copy=False).view(Unshared), **arrays)
    return Part(mesh, _morph(primitive, vertices, len(mesh.vertices)), _influences(attributes, vertices))


def _rejoin(
    vertices: _Vertices, faces: NDArray[Any], arrays: dict[str, Any]
) -> tuple[_Vertices, NDArray[Any]]:
    """Undo veduta's splitting at seams, so that it can compute the mesh's normals in each pose again."""
    originals = vertices.read(vertices.attributes, UNSPLIT_VERTICES, (1,))[:, 0]
    _, firsts, joined = np.unique(originals, return_index=True, return_inverse=True)
    arrays.update({name: each[firsts if name == "vertices" else faces] for name, each in arrays.items()})
    return vertices._replace(kept=np.arange(vertices.total)[vertices.kept][firsts]), joined[faces]


def _zero_undefined(document: Document, arrays: dict[str, Any]) -> None:
    """Exporters divide by zero on faces without area, and viewers show the rest of the model."""
    for name in ("normals", "tangents", "uv", "uv1", "colors"):
        if name in arrays and not checks.is_moderate(arrays[name]):
            document.source.warn("some normals, tangents, UVs or colours are not finite, and count as zero")
            arrays[name] = np.where(np.abs(arrays[name]) <= checks.MAX_MAGNITUDE, arrays[name], 0)


def _colors(arrays: dict[str, Any]) -> Linear | None:
    return linear(np.maximum(arrays["colors"], 0)) if "colors" in arrays else None


def _marks(
    arrays: dict[str, Any], elements: NDArray[Any], sizes: NDArray[Any] | None, extras: Record
) -> Lines | PointCloud:
    style: dict[str, Any] = {"colors": _colors(arrays), "normals": arrays.get("normals")}
    if elements.shape[1] == 2:
        if "width" in extras:
            style["width"] = extras.number("width")
        return Lines(arrays["vertices"], elements, uv=arrays.get("uv"), **style)
    if "units" in extras:
        style["units"] = extras.choice("units", _UNITS)
        style["size"] = extras.number("size") if sizes is None else sizes[:, 0]
    if "shape" in extras:
        style["shape"] = extras.choice("shape", _SHAPES)
    return PointCloud(arrays["vertices"], **style)


def _morph(primitive: Record, vertices: _Vertices, count: int) -> Morph | None:
    if not (targets := primitive.children("targets")):
        return None
    if any(key not in MORPHED for target in targets for key in target.names()):
        vertices.document.source.leave_out("morph targets of colours and UVs")
    offsets = {}
    for key, name in MORPHED.items():
        if key == "POSITION" or any(key in target for target in targets):
            vertices.document.charge(12 * len(targets) * count, primitive)
            offsets[name] = np.zeros((len(targets), count, 3), np.float32)
            for row, target in zip(offsets[name], targets, strict=True):
                if key in target:
                    row[:] = vertices.read(target, key, (3,))
                    vertices.document.release(target, key)
    with primitive.blamed():
        return Morph(**offsets)


def _influences(attributes: Record, vertices: _Vertices) -> tuple[NDArray[Any], ...]:
    if "JOINTS_0" not in attributes:
        return ()
    columns = []
    for names in zip(*_joint_sets(attributes), strict=True):
        sets = []
        for name in names:
            sets.append(vertices.read(attributes, name, (4,)))
            vertices.document.charge(sets[-1].nbytes, attributes)
        columns.append(np.hstack(sets))
    return tuple(columns)


def _elements(
    document: Document, primitive: Record, unpacked: NDArray[Any] | None, vertex_count: int
) -> NDArray[Any]:
    """(N, 1) points, (N, 2) segments or (N, 3) triangles, as new indices, all below `vertex_count`."""
    if unpacked is not None or "indices" in primitive:
        stored = (document.array(primitive, "indices", (1,)) if unpacked is None else unpacked)[:, 0]
        if stored.dtype.kind != "u":
            raise primitive.error("indices", "an accessor of unsigned integers")
        if not checks.are_indices(indices := stored.astype(np.int32), vertex_count):
            raise ValueError(f"{primitive.place} uses vertex {stored.max()}, but has {vertex_count} vertices")
    else:
        indices = np.arange(vertex_count, dtype=np.int32)
    mode = primitive.choice("mode", MODES, 4) if unpacked is None else "triangles"  # Draco has no strips
    if width := _CORNERS.get(mode):
        if len(indices) % width:
            raise ValueError(f"{primitive.place} has {len(indices)} corners; expected a multiple of {width}")
        return indices.reshape(-1, width)
    if mode in ("loop", "path"):
        return np.stack([indices, np.roll(indices, -1)], axis=1)[: None if mode == "loop" else -1]
    i = np.arange(len(indices) - 2)
    # Every second triangle of a strip runs the other way round.
    corners = (i, i + 1 + i % 2, i + 2 - i % 2) if mode == "strip" else (i + 1, i + 2, 0 * i)
    return indices.take(np.stack(corners, axis=1))
