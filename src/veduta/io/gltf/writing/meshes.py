"""Meshes, lines and point clouds, each as a glTF mesh of one primitive."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Lines, Mesh, PointCloud
from veduta.geometry.attributes import linear_rgba
from veduta.geometry.base import Geometry
from veduta.io.equivalents import Equivalents
from veduta.io.gltf.vocabulary import BRIGHT_COLORS, MODES, POINT_SIZES, UNSPLIT_VERTICES, code_of
from veduta.io.gltf.writing.builder import INDEX_DATA, VERTEX_DATA, Builder, Json, extras, present
from veduta.io.gltf.writing.materials import Materials
from veduta.io.gltf.writing.placing import Point, far_origin
from veduta.io.gltf.writing.skins import Influences
from veduta.io.gltf.writing.vertices import Arrays, mesh_attributes, morph_targets, split, unit_directions
from veduta.scene import Morph, Texture
from veduta.scene.materials import BaseMaterial

_EXACT_IN_FLOAT32 = 1 << 24


class Shown(NamedTuple):
    """A glTF mesh, and the point that was taken off its positions, if any."""

    mesh: int
    origin: Point | None


class _Primitive(NamedTuple):
    fields: Json
    origin: Point | None
    vertex_count: int


class Meshes:
    """Writes each geometry's arrays once, whatever the materials that it is shown with."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._equivalents, self._materials = Equivalents(builder.target), Materials(builder)
        self.show = functools.cache(self._show)
        self._primitive = functools.cache(self._write_primitive)
        self._zero_uv = functools.cache(lambda count: builder.accessor(np.zeros((count, 2)), VERTEX_DATA))

    def _show(
        self, geometry: Geometry, given: BaseMaterial | None, morph: Morph | None, skin: Influences | None
    ) -> Shown:
        if geometry.vertex_data:
            self._builder.target.leave_out("vertex_data")
        geometry, material = self._equivalents.of(geometry, given)
        # Viewers make tangents for the normal texture, but not for that of a clear coat alone.
        coat = None if material.normal_texture else material.clearcoat_normal_texture
        fields, origin, count = self._primitive(geometry, morph, skin, coat.uv_set if coat else None)
        # Sets of coordinates are numbered without gaps, and every one that a texture reads must be there.
        attributes = fields["attributes"].copy()
        read = [each.uv_set for each in vars(material).values() if isinstance(each, Texture)]
        for uv_set in range(2 if "TEXCOORD_1" in attributes else max(read, default=-1) + 1):
            if f"TEXCOORD_{uv_set}" not in attributes:
                attributes[f"TEXCOORD_{uv_set}"] = self._zero_uv(count)
        primitive = fields | {"attributes": attributes, "material": self._materials.index(material)}
        return Shown(self._builder.add("meshes", {"primitives": [primitive]}), origin)

    def _write_primitive(
        self, geometry: Geometry, morph: Morph | None, skin: Influences | None, tangent_set: int | None
    ) -> _Primitive:
        if isinstance(geometry, Mesh):
            arrays, fields = self._triangles(geometry, morph, skin, tangent_set)
        else:
            assert isinstance(geometry, Lines | PointCloud)
            arrays, fields = self._marks(geometry)
        if (origin := far_origin(arrays["POSITION"], geometry.bounds)) is not None:
            arrays["POSITION"] = arrays["POSITION"] - origin
        for key in ("NORMAL", "TANGENT"):
            if key in arrays:
                arrays[key] = unit_directions(arrays[key])
        if "COLOR_0" in arrays:
            arrays |= _color_attributes(arrays["COLOR_0"])
        return _Primitive({"attributes": self._accessors(arrays), **fields}, origin, len(arrays["POSITION"]))

    def _triangles(
        self, mesh: Mesh, morph: Morph | None, skin: Influences | None, tangent_set: int | None
    ) -> tuple[Arrays, Json]:
        if mesh.face_data:
            self._builder.target.leave_out("face_data")
        if len(mesh.polygons) != len(mesh.faces):
            self._builder.target.leave_out("polygons (cut into triangles)")
        attributes = mesh_attributes(mesh, tangent_set)
        layout = split(mesh, attributes)
        given = {"POSITION": mesh.vertices, **attributes, **(skin.attributes if skin else {})}
        arrays = {key: layout.rows(values) for key, values in given.items()}
        targets = morph_targets(mesh, morph, attributes, layout) if morph else []
        # Unless a deformed mesh has normals, veduta computes them in every pose, from its whole vertices.
        has_live_normals = (morph or skin) and mesh.normals is None and "NORMAL" in arrays
        if has_live_normals := has_live_normals and len(mesh.vertices) <= _EXACT_IN_FLOAT32:
            arrays[UNSPLIT_VERTICES] = layout.rows(np.arange(len(mesh.vertices)))
        return arrays, present(
            indices=self._indices(layout.faces, len(arrays["POSITION"])),
            targets=[self._accessors(target) for target in targets],
            **extras(smooth=mesh.crease_angle if has_live_normals else None),
        )

    def _marks(self, marks: Lines | PointCloud) -> tuple[Arrays, Json]:
        arrays = {"POSITION": marks.points}
        if marks.colors is not None:
            arrays["COLOR_0"] = linear_rgba(marks.colors)
        if marks.normals is not None:
            arrays["NORMAL"] = marks.normals
        if isinstance(marks, Lines):
            if marks.uv is not None:
                arrays["TEXCOORD_0"] = marks.uv
            indices = self._indices(marks.segments, len(marks.points))
            return arrays, {"mode": code_of("lines", MODES), "indices": indices, **extras(width=marks.width)}
        if isinstance(marks.size, np.ndarray):
            arrays[POINT_SIZES] = marks.size
        size = None if POINT_SIZES in arrays else marks.size
        style = extras(size=size, units=marks.units, shape=marks.shape)
        return arrays, {"mode": code_of("points", MODES), **style}

    def _accessors(self, arrays: Arrays) -> Json:
        return {
            key: self._builder.accessor(
                values,
                VERTEX_DATA,
                dtype="<u2" if key.startswith("JOINTS") else "<f4",
                is_bounded=key == "POSITION",
            )
            for key, values in arrays.items()
        }

    def _indices(self, elements: NDArray[Any], vertex_count: int) -> int:
        # A type's greatest value is not an index: it would restart a strip.
        dtype = "<u2" if vertex_count < 1 << 16 else "<u4"
        return self._builder.accessor(elements.ravel(), INDEX_DATA, dtype=dtype)


def _color_attributes(rgba: NDArray[Any]) -> Arrays:
    """glTF's colours end at 1. Brighter ones, such as baked light, are also kept as they are."""
    colors = rgba if (rgba[:, 3] < 1).any() else rgba[:, :3]
    return {"COLOR_0": colors.clip(0, 1), BRIGHT_COLORS: colors} if colors.max() > 1 else {"COLOR_0": colors}
