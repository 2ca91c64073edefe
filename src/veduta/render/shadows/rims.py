"""The rim of a set of faces: a silhouette, if they are those that face a lamp."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.topology import edge_rings, first_coincident, following, has_three_vertices
from veduta.render.shadows.lamps import Values
from veduta.simd import Array, Byte, Int32, kernel


class Joined(NamedTuple):
    """Triangles that know their neighbours."""

    vertices: Values  # (V, 3)
    faces: NDArray[np.int32]  # (F, 3)
    rings: NDArray[np.int32]  # see `edge_rings`


def joined(vertices: Values, faces: NDArray[np.int32]) -> Joined:
    return Joined(vertices, faces, edge_rings(faces, np.ones(len(faces), bool)))


def welded(mesh: Mesh) -> Joined:
    """Use as `mesh.derived(welded)`. Seams are closed, so that they are not taken for silhouettes."""
    faces = first_coincident(mesh.vertices).take(mesh.faces)
    return joined(mesh.vertices.astype(np.float64), faces.compress(has_three_vertices(faces), axis=0))


def rim(surface: Joined, turns: NDArray[np.int32]) -> NDArray[np.int32]:
    """(E, 3): the start and end of each edge that no edge the other way cancels, and how often it is left.

    `turns` says for each face how it counts: 1 as it is, −1 turned over, and 0 not at all.
    """
    edges = np.empty((surface.faces.size, 3), np.int32)
    return edges[: _find_rim(surface.faces, surface.rings, turns, np.zeros(len(edges), np.uint8), edges)]


def is_closed(mesh: Mesh) -> bool:
    """Use as `mesh.derived(is_closed)`. Whether its faces are wound alike and leave no hole."""
    surface = mesh.derived(welded)
    return not len(rim(surface, np.ones(len(surface.faces), np.int32)))


@kernel
def _find_rim(
    faces: Array[Int32], rings: Array[Int32], turns: Array[Int32], is_done: Array[Byte], edges: Array[Int32]
) -> int:
    size = 0
    for first in range(len(rings)):
        edge, surplus = first, 0
        while not is_done[edge]:
            surplus += turns[edge // 3] if faces[edge] == faces[first] else -turns[edge // 3]
            is_done[edge], edge = 1, rings[edge]
        if surplus:
            edges[size], edges[size + 1], edges[size + 2] = faces[first], faces[following(first)], surplus
            size += 3
    return size // 3
