"""Making meshes printable. To a slicer, faces are joined only if they share vertices by index."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.topology import edge_rings, first_coincident, has_three_vertices
from veduta.geometry.welding import weld


class Solid(NamedTuple):
    vertices: NDArray[Any]
    faces: NDArray[np.int32]  # one for each of the meshes' faces, even if it has collapsed


def sewn(meshes: Sequence[Mesh]) -> Solid:
    """The meshes as one, with their seams closed. Other vertices keep their order.

    Only vertices on a border are joined, so closed shells that touch each other stay manifold.
    """
    vertices, faces = meshes[0].vertices, meshes[0].faces
    if len(meshes) > 1:
        offsets = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])], dtype=np.int32)
        vertices = np.concatenate([mesh.vertices for mesh in meshes])
        faces = np.concatenate([mesh.faces + offset for mesh, offset in zip(meshes, offsets, strict=True)])
    distinct, _ = weld(vertices.copy())
    if len(distinct) == len(vertices):
        return Solid(vertices, faces)
    own = np.arange(len(vertices))
    border, joined = _border_vertices(faces), own.copy()
    if len(border):
        joined[border] = border[first_coincident(vertices[border])]
    is_kept = joined == own
    return Solid(vertices[is_kept], (np.cumsum(is_kept, dtype=np.int32) - 1)[joined][faces])


def are_one_solid(meshes: Sequence[Mesh]) -> bool:
    """Whether each mesh is open but all together are closed, as when a model is split by material."""
    return not any(_is_closed([mesh]) for mesh in meshes) and _is_closed(meshes)


def _is_closed(meshes: Sequence[Mesh]) -> bool:
    return not len(_border_vertices(sewn(meshes).faces))


def _border_vertices(faces: NDArray[np.int32]) -> NDArray[np.intp]:
    is_border = (edge_rings(faces, has_three_vertices(faces)) == np.arange(faces.size)).reshape(-1, 3)
    return np.flatnonzero(np.bincount(faces[is_border | np.roll(is_border, 1, axis=1)]))
