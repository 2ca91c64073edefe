"""From an `<object>` to meshes: one for each material, texture or group of colours on its triangles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.images import srgb_to_linear
from veduta.io.parts import places_by_key, used_vertices
from veduta.io.threemf.document import Element
from veduta.io.threemf.properties import Group, Properties, check_indices
from veduta.io.threemf.rows import ABSENT
from veduta.scene import Material

Piece = tuple[Mesh, Material | None]


def read_pieces(object: Element, properties: Properties) -> list[Piece]:
    """An object that is all one piece keeps every vertex, used or not."""
    lists = object.all("mesh", "vertices"), object.all("mesh", "triangles")
    if not any(lists):
        return []
    if any(len(each) != 1 for each in lists):
        raise ValueError(f"{object} needs one <vertices> and one <triangles>")
    vertices, triangles = (each[0].rows for each in lists)
    if not len(triangles):
        return []
    faces = triangles[:, :3]
    _check(object, vertices, faces)
    default = object.integer("pid") if "pid" in object.attributes else ABSENT
    index = object.integer("pindex") if "pindex" in object.attributes else 0
    if triangles[:, 3:5].max() == ABSENT:
        group = None if default == ABSENT else properties.group(default)
        if group is None or group.uv is not None:  # one point of a texture is no look at all
            return [(Mesh(vertices, faces), None)]
        check_indices(object, np.array([index]), default, group)
        return [(Mesh(vertices, faces), _plain_material(group, index))]

    ids = np.where(triangles[:, 3] == ABSENT, default, triangles[:, 3])
    first = np.where(triangles[:, 4] != ABSENT, triangles[:, 4], np.where(ids == default, index, 0))
    corners = np.where(triangles[:, 4:] == ABSENT, first[:, None], triangles[:, 4:])
    pieces = []
    for rows in places_by_key(ids):
        id = int(ids[rows[0]])
        if group := None if id == ABSENT else properties.group(id):
            check_indices(object, corners[rows], id, group)
        is_by_material = group and group.materials
        for part in map(rows.take, places_by_key(first[rows])) if is_by_material else [rows]:
            if len(part) == len(faces):
                pieces.append(_piece(vertices, faces, group, corners))
            else:
                used, renumbered = used_vertices(faces[part])
                pieces.append(_piece(vertices[used], renumbered, group, corners[part]))
    return pieces


def _check(object: Element, vertices: NDArray[Any], faces: NDArray[Any]) -> None:
    if not checks.are_indices(faces, len(vertices)):
        row = ((faces < 0) | (faces >= len(vertices))).any(axis=1).argmax()
        raise ValueError(
            f"{object}: triangle {row} uses vertices {faces[row].tolist()}, but there are {len(vertices)}"
        )
    if not np.isfinite(vertices).all():
        raise ValueError(f"{object}: vertex {np.isfinite(vertices).all(axis=1).argmin()} is not finite")


def _plain_material(group: Group, index: int) -> Material:
    return (
        group.materials[index]
        if group.colors is None
        else Material(srgb_to_linear(group.colors[index, :3] / 255))
    )


def _piece(vertices: NDArray[Any], faces: NDArray[Any], group: Group | None, corners: NDArray[Any]) -> Piece:
    if group is None or group.materials:
        return Mesh(vertices, faces), group.materials[corners[0, 0]] if group else None
    # Values per vertex are far smaller, and will do if each vertex's corners agree.
    at_vertex = np.full(len(vertices), corners[0, 0])
    at_vertex[faces] = corners
    indices = at_vertex if np.array_equal(at_vertex.take(faces), corners) else corners
    colors = None if group.colors is None else group.colors.take(indices, axis=0)[..., :3]
    uv = None if group.uv is None else group.uv.take(indices, axis=0)
    return Mesh(vertices, faces, colors=colors, uv=uv), group.textured
