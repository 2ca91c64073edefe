"""Meshes, lines and point clouds, as the accessors of a glTF primitive."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Lines, Mesh, PointCloud
from veduta.geometry.attributes import linear_rgba
from veduta.geometry.base import Geometry
from veduta.io.gltf.vocabulary import BRIGHT_COLORS, MODES, POINT_SIZES, UNSPLIT_VERTICES, code_of
from veduta.io.gltf.writing.batches import alike, joined
from veduta.io.gltf.writing.builder import INDEX_DATA, VERTEX_DATA, Builder, Json, extras
from veduta.io.gltf.writing.placing import Point, far_origin
from veduta.io.gltf.writing.skins import Influences
from veduta.io.gltf.writing.vertices import Arrays, mesh_attributes, morph_targets, split, unit_directions
from veduta.scene import Morph

_EXACT_IN_FLOAT32 = 1 << 24


class Needs(NamedTuple):
    """What a mesh's vertices must have besides its own attributes."""

    morph: Morph | None = None
    skin: Influences | None = None
    tangent_set: int | None = None  # the UVs to make tangents for


class Primitive(NamedTuple):
    """The fields but for a material, and the point that was taken off the positions, if any."""

    fields: Json
    origin: Point | None
    vertex_count: int


def write_primitives(
    builder: Builder, wanted: Iterable[tuple[Geometry, Needs]]
) -> dict[tuple[Geometry, Needs], Primitive]:
    """Each is written once, however often it is wanted."""
    written: dict[tuple[Geometry, Needs], Primitive] = {}
    plain, nothing = [], Needs()
    for geometry, needs in dict.fromkeys(wanted):
        if not isinstance(geometry, Mesh):
            assert isinstance(geometry, Lines | PointCloud)
            written[geometry, needs] = _marks(builder, geometry)
        elif needs == nothing:
            plain.append(geometry)
        else:
            (written[geometry, needs],) = _triangles(builder, [geometry], needs)
    for meshes in alike(plain):
        primitives = _triangles(builder, meshes, nothing)
        written |= {(mesh, nothing): each for mesh, each in zip(meshes, primitives, strict=True)}
    return written


def _triangles(builder: Builder, meshes: list[Mesh], needs: Needs) -> list[Primitive]:
    """Only a mesh that is alone may have needs."""
    if any(mesh.face_data for mesh in meshes):
        builder.target.leave_out("face_data")
    if any(len(mesh.polygons) != len(mesh.faces) for mesh in meshes):
        builder.target.leave_out("polygons (cut into triangles)")
    (mesh, positions, starts, face_starts, bounds), (morph, skin, tangent_set) = joined(meshes), needs
    attributes = mesh_attributes(mesh, tangent_set)
    layout = split(mesh, attributes)
    given = {"POSITION": positions, **attributes, **(skin.attributes if skin else {})}
    arrays = {key: layout.rows(values) for key, values in given.items()}
    if layout.vertices is not None:
        starts = layout.vertices.searchsorted(starts.astype(np.int32))
    more: Json = {}
    # Unless a deformed mesh has normals, veduta computes them in every pose, from its whole vertices.
    if (
        (morph or skin)
        and mesh.normals is None
        and "NORMAL" in arrays
        and len(positions) <= _EXACT_IN_FLOAT32
    ):
        arrays[UNSPLIT_VERTICES] = layout.rows(np.arange(len(positions)))
        more = extras(smooth=mesh.crease_angle)
    if morph:
        targets = morph_targets(mesh, morph, attributes, layout)
        more["targets"] = [_attributes(builder, target, starts)[0] for target in targets]
    faces = layout.faces
    if len(meshes) > 1:
        faces = faces - starts[:-1].repeat(np.diff(face_starts))[:, None]
    primitives = _vertices(builder, arrays, starts, bounds)
    for primitive, indices in zip(primitives, _indices(builder, faces, face_starts, starts[-1]), strict=True):
        primitive.fields.update(more, indices=indices)
    return primitives


def _marks(builder: Builder, marks: Lines | PointCloud) -> Primitive:
    arrays, count = {"POSITION": marks.points}, len(marks.points)
    if marks.colors is not None:
        arrays["COLOR_0"] = linear_rgba(marks.colors)
    if marks.normals is not None:
        arrays["NORMAL"] = marks.normals
    if isinstance(marks, Lines):
        if marks.uv is not None:
            arrays["TEXCOORD_0"] = marks.uv
        (indices,) = _indices(builder, marks.segments, np.array([0, len(marks.segments)]), count)
        fields = {"mode": code_of("lines", MODES), "indices": indices, **extras(width=marks.width)}
    else:
        if isinstance(marks.size, np.ndarray):
            arrays[POINT_SIZES] = marks.size
        size = None if POINT_SIZES in arrays else marks.size
        fields = {"mode": code_of("points", MODES), **extras(size=size, units=marks.units, shape=marks.shape)}
    (primitive,) = _vertices(builder, arrays, np.array([0, count]), marks.bounds[None])
    primitive.fields.update(fields)
    return primitive


def _vertices(
    builder: Builder, arrays: Arrays, starts: NDArray[np.int_], bounds: NDArray[np.float64]
) -> list[Primitive]:
    """A primitive, with only its attributes, for the rows between each start and the next."""
    parts = [arrays["POSITION"][start:end] for start, end in pairwise(starts.tolist())]
    origins = list(map(far_origin, parts, bounds))
    if any(origin is not None for origin in origins):
        near = [
            part if origin is None else part - origin for part, origin in zip(parts, origins, strict=True)
        ]
        arrays["POSITION"] = np.concatenate(near)
    for key in ("NORMAL", "TANGENT"):
        if key in arrays:
            arrays[key] = unit_directions(arrays[key])
    if "COLOR_0" in arrays:
        arrays |= _color_attributes(arrays["COLOR_0"])
    return [
        Primitive({"attributes": attributes}, origin, len(part))
        for attributes, origin, part in zip(_attributes(builder, arrays, starts), origins, parts, strict=True)
    ]


def _attributes(builder: Builder, arrays: Arrays, starts: NDArray[np.int_]) -> list[Json]:
    accessors = [
        builder.accessors(
            values,
            starts,
            VERTEX_DATA,
            dtype="<u2" if key.startswith("JOINTS") else "<f4",
            is_bounded=key == "POSITION",
        )
        for key, values in arrays.items()
    ]
    return [dict(zip(arrays, own, strict=True)) for own in zip(*accessors, strict=True)]


def _indices(builder: Builder, elements: NDArray[Any], starts: NDArray[np.int_], vertex_count: int) -> range:
    # A type's greatest value is not an index: it would restart a strip.
    indices = elements.astype("<u2") if vertex_count < 1 << 16 else elements.view("<u4")
    return builder.accessors(indices.ravel(), elements.shape[1] * starts, INDEX_DATA, dtype=indices.dtype)


def _color_attributes(rgba: NDArray[Any]) -> Arrays:
    """glTF's colours end at 1. Brighter ones, such as baked light, are also kept as they are."""
    colors = rgba if (rgba[:, 3] < 1).any() else rgba[:, :3]
    return {"COLOR_0": colors.clip(0, 1), BRIGHT_COLORS: colors} if colors.max() > 1 else {"COLOR_0": colors}
