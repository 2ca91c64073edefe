"""One node's geometry and material, as what PLY can say of vertices and faces."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from veduta.geometry import Lines, Mesh, PointCloud
from veduta.geometry.attributes import linear_rgba
from veduta.geometry.corners import triangle_corners
from veduta.geometry.welding import weld
from veduta.images import Image, Linear
from veduta.images.srgb import rgba_bytes
from veduta.io.equivalents import leave_out_finish
from veduta.io.flattening import leave_out_style
from veduta.io.indexed import Cells, Lists, Values, Vertices
from veduta.io.target import Target
from veduta.scene import Material
from veduta.scene.textures import from_top_left


class Piece(NamedTuple):
    """Colours are RGBA bytes, and UVs start at the bottom left. `element` is the name for its cells."""

    element: str
    vertices: Vertices
    cells: Cells
    image: Image | None = None


def piece_of(geometry: Mesh | Lines | PointCloud, material: Material | None, target: Target) -> Piece:
    """Reports what it leaves behind."""
    if material:
        leave_out_finish(material, target)
    if isinstance(geometry, Mesh):
        return _surface(geometry, material, target)
    if material and material.base_color_texture:
        target.leave_out("textures on points and lines")
    count, data = len(geometry.points), dict(geometry.vertex_data)
    vertices = Vertices(geometry.points, colors=_colors(geometry.colors, material, count), data=data)
    leave_out_style(geometry, target)
    if isinstance(geometry, Lines):
        return Piece("edge", vertices, Cells(Lists.of_rows(geometry.segments)))
    points = Cells(Lists.of_rows(np.arange(count, dtype=np.int32)[:, None]))
    return Piece("point", replace(vertices, normals=geometry.normals), points)


def with_vertex_colors(piece: Piece) -> Piece:
    """With any colours of faces moved to their vertices."""
    if (colors := piece.cells.colors) is None:
        return piece
    at_corners = np.repeat(colors, piece.cells.corners.lengths, axis=0)
    return _split(piece._replace(cells=replace(piece.cells, colors=None)), {"colors": at_corners})


def _surface(mesh: Mesh, material: Material | None, target: Target) -> Piece:
    if mesh.tangents is not None:
        target.leave_out("tangents")
    if mesh.smooth is not None and mesh.normals is None:
        target.leave_out("the choice of smooth edges")
    uv, image = _mapping(mesh, material, target)
    attributes = {
        "normals": mesh.normals,
        "uv": uv,
        "colors": _colors(mesh.colors, material, len(mesh.vertices)),
    }
    if image and attributes["colors"] is not None and (attributes["colors"] < 255).any():
        target.leave_out("the tint of colours on a texture")
    polygons = mesh.polygons
    corners = Lists(polygons.indices, polygons.sizes)
    at_vertices = {name: each for name, each in attributes.items() if each is not None and each.ndim == 2}
    at_corners = {name: each for name, each in attributes.items() if each is not None and each.ndim == 3}
    if at_corners:
        places = mesh.shared(triangle_corners)
        at_corners = {name: each.reshape(-1, each.shape[2])[places] for name, each in at_corners.items()}
    face_colors = None
    if "colors" in at_corners:
        firsts = at_corners["colors"][polygons.starts]
        if (np.repeat(firsts, polygons.sizes, axis=0) == at_corners["colors"]).all():
            face_colors = firsts
            del at_corners["colors"]
    face_data = {
        name: values[polygons.starts - 2 * np.arange(len(polygons))]
        for name, values in mesh.face_data.items()
    }
    vertices = Vertices(mesh.vertices, **at_vertices, data=dict(mesh.vertex_data))
    cells = Cells(corners, at_corners.pop("uv", None), face_colors, face_data)
    return _split(Piece("face", vertices, cells, image), at_corners)


def _mapping(mesh: Mesh, material: Material | None, target: Target) -> tuple[Values | None, Image | None]:
    """The UVs to write, and the image that they map."""
    if mesh.uv is not None and mesh.uv1 is not None:
        target.leave_out("a second UV set")
    texture, image = material.base_color_texture if material else None, None
    uv = mesh.uv1 if mesh.uv is None or (texture and texture.uv_set and mesh.uv1 is not None) else mesh.uv
    if material and texture:
        if uv is None:
            target.leave_out("textures on meshes without UVs")
        elif not target.has_folder:
            target.leave_out("textures, without a folder to put them in")
        else:
            image = texture.image
            if texture.wrap != ("repeat", "repeat") or texture.filter != "linear":
                target.leave_out("the wrapping and filtering of textures")
            if material.alpha_mode != "opaque":
                target.leave_out("the alpha of textures")
    if uv is None:
        return None, None
    if texture and texture.transform is not None:
        uv = (uv @ texture.transform[:2, :2].T + texture.transform[:2, 2]).astype(np.float32)
    return from_top_left(uv.reshape(-1, 2)).reshape(uv.shape).astype(np.float32), image  # its own inverse


def _colors(colors: Values | Linear | None, material: Material | None, count: int) -> Values | None:
    """A geometry's colours times its material's, or else the material's for each of `count` vertices."""
    tint = np.array(material.base_color, np.float32) if material and material.has_base_color else None
    if colors is None:
        return None if tint is None else np.broadcast_to(rgba_bytes(tint), (count, 4))
    if tint is None and isinstance(colors, np.ndarray) and colors.dtype == np.uint8:
        opaque = np.full((*colors.shape[:-1], 4 - colors.shape[-1]), 255, np.uint8)
        return np.concatenate([colors, opaque], axis=-1)
    return rgba_bytes(linear_rgba(colors) if tint is None else linear_rgba(colors) * tint)


def _split(piece: Piece, at_corners: dict[str, Values]) -> Piece:
    """Move attributes from corners to vertices. Where a vertex's corners differ, copies of it go last."""
    if not at_corners:
        return piece
    corners, count = piece.cells.corners, len(piece.vertices.positions)
    words = [np.ascontiguousarray(values).view(np.int32) for values in at_corners.values()]
    distinct, kinds = weld(np.column_stack([corners.values.astype(np.int32), *words]))
    owners, numbers = distinct[:, 0], np.arange(len(distinct))
    first_kind = np.full(count, len(distinct))
    np.minimum.at(first_kind, owners, numbers)
    is_copy = first_kind[owners] != numbers
    indices = np.where(is_copy, count + np.cumsum(is_copy) - 1, owners)[kinds]
    vertices = piece.vertices.take(np.concatenate([np.arange(count), owners[is_copy]]))
    moved = {}
    for name, values in at_corners.items():
        unused = 255 if name == "colors" else 0
        moved[name] = np.full((len(vertices.positions), values.shape[1]), unused, values.dtype)
        moved[name][indices] = values
    cells = replace(piece.cells, corners=Lists(indices, corners.lengths))
    return piece._replace(vertices=replace(vertices, **moved), cells=cells)  # type: ignore[arg-type]
