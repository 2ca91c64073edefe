"""The rim of a set of faces: a silhouette, if they are those that face a lamp."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.topology import first_coincident, has_three_vertices
from veduta.render.shadows.lamps import Values


class Triangles(NamedTuple):
    vertices: Values  # (V, 3)
    faces: NDArray[np.int32]  # (F, 3)


def welded(mesh: Mesh) -> Triangles:
    """Use as `mesh.derived(welded)`. Seams are closed, so that they are not taken for silhouettes."""
    faces = first_coincident(mesh.vertices)[mesh.faces]
    return Triangles(mesh.vertices.astype(np.float64), faces[has_three_vertices(faces)])


def rim(faces: NDArray[np.int32], count: int) -> NDArray[np.int64]:
    """(2, E) starts and ends of the edges that no edge the other way cancels. There are `count` vertices."""
    start, end = faces.ravel().astype(np.int64), np.roll(faces, -1, axis=1).ravel()
    edges, which = np.unique(np.minimum(start, end) * count + np.maximum(start, end), return_inverse=True)
    surplus = np.bincount(which, np.sign(end - start), len(edges)).astype(np.int64)
    ends = np.array(np.divmod(edges, count))
    return np.where(surplus > 0, ends, ends[::-1]).repeat(np.abs(surplus), axis=1)


def is_closed(mesh: Mesh) -> bool:
    """Whether its faces are wound alike and leave no hole."""
    return not rim(mesh.derived(welded).faces, len(mesh.vertices)).size
