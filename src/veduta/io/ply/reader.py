"""From PLY's tables to a mesh. The format fixes no property names; these are the customary ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh, PerCorner, PerFace, Polygons
from veduta.io.parts import from_top_left, unit_colors
from veduta.io.ply.body import Table, read_tables
from veduta.io.ply.header import parse_header
from veduta.io.source import Source
from veduta.scene import Material, Scene


def read(source: Source) -> Scene:
    """One mesh, with the file's vertices in the file's order."""
    header = parse_header(source.data)
    tables = read_tables(source.data, header)
    vertex, face = tables.get("vertex", {}), tables.get("face", {})
    if (vertices := _columns(vertex, "x y z")) is None:
        raise ValueError("it has no vertices with x, y and z")
    faces = _faces(face)
    if "edge" in tables:
        source.leave_out("lines")
    uv = _uv(vertex, face)
    material = None if uv is None else _textured_material(source, header.texture_files)
    # Beside a texture, colours are a coarse copy of it for viewers that have none: not a tint.
    colors = None if material else _chosen_colors(_colors(vertex), _colors(face))
    normals = _columns(vertex, "nx ny nz")
    if normals is not None and not (np.isfinite(normals).all() and normals.any()):
        normals = None  # scanners write NaN or zero for "unknown"
    scene = Scene()
    scene.add(
        Mesh(vertices, faces, normals=normals, uv=uv, colors=colors), material=material, name=source.name
    )
    return scene


def _columns(table: Table, *spellings: str) -> NDArray[Any] | None:
    """(rows, n): the properties of the first spelling that the table has in full."""
    for names in map(str.split, spellings):
        if all(name in table and table[name].lengths is None for name in names):
            return np.stack([table[name].values for name in names], axis=1)
    return None


def _faces(face: Table) -> NDArray[Any] | Polygons:
    column = face.get("vertex_indices") or face.get("vertex_index")
    if column is None or column.lengths is None:
        raise ValueError("it has no faces with vertex_indices; point clouds are not supported")
    if column.values.dtype.kind == "f":
        raise ValueError(f"vertex_indices is a list of {column.values.dtype.name}; expected integers")
    if (column.lengths == 3).all():
        return column.values.reshape(-1, 3)
    return Polygons(column.values, column.lengths)


def _uv(vertex: Table, face: Table) -> NDArray[Any] | PerCorner | None:
    if "texcoord" in face and (values := face["texcoord"].values).size:
        return PerCorner(from_top_left(values.reshape(-1, 2)))
    uv = _columns(vertex, "s t", "u v", "texture_u texture_v")
    return None if uv is None else from_top_left(uv)


def _colors(table: Table) -> NDArray[Any] | None:
    colors = _columns(
        table, "red green blue alpha", "red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b"
    )
    if colors is None:
        return None
    if colors.shape[1] == 4 and not colors[:, 3].any():  # an alpha that was declared and never filled in
        colors = colors[:, :3]
    return unit_colors(colors) if colors.dtype.kind == "f" else colors


def _chosen_colors(
    of_vertices: NDArray[Any] | None, of_faces: NDArray[Any] | None
) -> NDArray[Any] | PerFace | None:
    """Exporters that write both kinds fill the one that was not painted with a single colour."""
    if of_faces is None or (of_vertices is not None and (of_vertices != of_vertices[0]).any()):
        return of_vertices
    return PerFace(of_faces)


def _textured_material(source: Source, files: list[str]) -> Material | None:
    if len(files) != 1:
        if files:
            source.leave_out("multiple textures")
        return None
    (image,) = source.read_images([(files[0], source.folder)])
    return None if image is None else Material(base_color_texture=image, alpha_mode="opaque")
