"""glTF's mesh primitives, as `Mesh` objects."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.images import linear
from veduta.io.gltf.document import Document
from veduta.io.gltf.record import Record
from veduta.io.parts import used_vertices

_MODES = dict(enumerate(["points", "lines", "lines", "lines", "triangles", "strip", "fan"]))

# Each attribute's name in `Mesh`, and the widths that it may have.
_ATTRIBUTES = {
    "POSITION": ("vertices", (3,)),
    "NORMAL": ("normals", (3,)),
    "TANGENT": ("tangents", (4,)),
    "TEXCOORD_0": ("uv", (2,)),
    "TEXCOORD_1": ("uv1", (2,)),
    "COLOR_0": ("colors", (3, 4)),
}


class Part(NamedTuple):
    """A primitive: its triangles, and its material's record unless it has glTF's default."""

    mesh: Mesh
    material: Record | None


# Primitives with equal keys differ at most in material: the mode, the indices, and then the attributes.
_Key = tuple[str, int, tuple[int, ...]]


def read_meshes(document: Document, meshes: list[Record]) -> dict[Record, list[Part]]:
    """The triangle primitives of each mesh."""
    drawn = {
        mesh: [each for each in mesh.children("primitives") if _is_drawn(document, each)] for mesh in meshes
    }
    key_of = {primitive: _key(primitive) for primitives in drawn.values() for primitive in primitives}
    distinct = {key: primitive for primitive, key in key_of.items()}
    users_of_positions = Counter(accessors[0] for _, _, accessors in distinct)
    built = {
        key: _read_primitive(document, primitive, shares_vertices=users_of_positions[key[2][0]] > 1)
        for key, primitive in distinct.items()
    }
    return {
        mesh: [Part(built[key_of[primitive]], _material(document, primitive)) for primitive in primitives]
        for mesh, primitives in drawn.items()
    }


def _is_drawn(document: Document, primitive: Record) -> bool:
    if "targets" in primitive:
        document.source.leave_out("morph targets")
    if (mode := _mode(primitive)) in ("points", "lines"):
        document.source.leave_out(mode)
        return False
    return "POSITION" in primitive.child("attributes")


def _mode(primitive: Record) -> str:
    return primitive.choice("mode", _MODES, 4)


def _key(primitive: Record) -> _Key:
    attributes = primitive.child("attributes")
    accessors = tuple(attributes.integer(name) if name in attributes else -1 for name in _ATTRIBUTES)
    return _mode(primitive), primitive.integer("indices") if "indices" in primitive else -1, accessors


def _material(document: Document, primitive: Record) -> Record | None:
    return document.follow(primitive, "material", "materials") if "material" in primitive else None


def _read_primitive(document: Document, primitive: Record, *, shares_vertices: bool) -> Mesh:
    attributes = primitive.child("attributes")
    count = len(document.array(attributes, "POSITION", (3,)))
    arrays: dict[str, Any] = {}
    for key, (name, widths) in _ATTRIBUTES.items():
        if key in attributes:
            arrays[name] = document.array(attributes, key, widths)
            if len(arrays[name]) != count:
                raise ValueError(
                    f"{attributes.place} has {count} of POSITION but {len(arrays[name])} of {key}"
                )
    faces = _triangles(document, primitive, count)
    if shares_vertices:
        used, faces = used_vertices(faces)
        arrays = {name: values[used] for name, values in arrays.items()}
    if "colors" in arrays:
        arrays["colors"] = linear(np.maximum(arrays["colors"], 0))
    if "normals" not in arrays:  # glTF then asks for flat shading, and for any tangents to be ignored
        arrays.update(smooth=False, tangents=None)
    with primitive.blamed():
        return Mesh(faces=faces, **arrays)


def _triangles(document: Document, primitive: Record, vertex_count: int) -> NDArray[Any]:
    """(F, 3) indices, all below `vertex_count`."""
    if "indices" in primitive:
        indices = document.array(primitive, "indices", (1,))[:, 0]
        if indices.dtype.kind != "u":
            raise primitive.error("indices", "an accessor of unsigned integers")
        if len(indices) and indices.max() >= vertex_count:
            raise ValueError(
                f"{primitive.place} uses vertex {indices.max()}, but has {vertex_count} vertices"
            )
    else:
        indices = np.arange(vertex_count)
    mode = _mode(primitive)
    if mode == "triangles":
        if len(indices) % 3:
            raise ValueError(f"{primitive.place} has {len(indices)} corners; expected a multiple of 3")
        return indices.reshape(-1, 3)
    i = np.arange(len(indices) - 2)
    # Every second triangle of a strip runs the other way round.
    corners = (i, i + 1 + i % 2, i + 2 - i % 2) if mode == "strip" else (i + 1, i + 2, 0 * i)
    return indices.take(np.stack(corners, axis=1))
