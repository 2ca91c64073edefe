"""Joining several meshes into one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.mesh import Mesh
from veduta.images import Linear


def merge(meshes: Sequence[Mesh]) -> Mesh:
    """One mesh with the vertices and triangles of all, in order. Nothing is welded.

    An attribute is kept if every mesh has it, and `smooth` if they all agree.
    """
    if len(meshes) <= 1:
        return meshes[0] if meshes else Mesh([], [])
    offsets = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    attributes: dict[str, Any] = {
        name: _join(meshes, name) for name in ("normals", "uv", "uv1", "tangents", "colors")
    }
    if attributes["colors"] is None and (light := _join(meshes, "linear_colors")) is not None:
        attributes["colors"] = Linear(light)
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + offset for mesh, offset in zip(meshes, offsets, strict=True)]),
        smooth=meshes[0].smooth if len({mesh.crease_angle for mesh in meshes}) == 1 else None,
        vertex_data=join_named([mesh.vertex_data for mesh in meshes]),
        face_data=join_named([mesh.face_data for mesh in meshes]),
        **attributes,
    )


def _join(meshes: Sequence[Mesh], name: str) -> NDArray[Any] | None:
    """An attribute of all the meshes, per corner if any has it so; None if they are not alike."""
    parts = [getattr(mesh, name) for mesh in meshes]
    if not all(isinstance(part, np.ndarray) for part in parts):
        return None
    if len({(part.dtype, part.shape[-1]) for part in parts}) > 1:
        return None
    if any(part.ndim == 3 for part in parts):
        parts = [
            part if part.ndim == 3 else part[mesh.faces] for part, mesh in zip(parts, meshes, strict=True)
        ]
    return np.concatenate(parts)


def join_named(tables: list[Any]) -> dict[str, NDArray[Any]]:
    """The named arrays that are in every table, with rows of one shape and kind."""
    return {
        key: np.concatenate([table[key] for table in tables])
        for key, first in tables[0].items()
        if all(
            key in table
            and (table[key].shape[1:], table[key].dtype.kind) == (first.shape[1:], first.dtype.kind)
            for table in tables
        )
    }
