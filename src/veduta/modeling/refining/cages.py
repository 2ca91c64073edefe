"""Faces with any number of corners, and the edges between them. Side i runs from corner i to the next."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.mesh import Mesh
from veduta.geometry.welding import weld
from veduta.simd import Array, Byte, Int32, kernel

Indices = NDArray[np.int32]


class Cage(NamedTuple):
    """The faces of a control mesh."""

    corners: Indices  # (C,) the vertex at each corner, one face after another
    starts: Indices  # (F + 1,) where each face begins, and the last one ends

    def following(self) -> Indices:
        """(C,) the next corner of the same face."""
        result = np.arange(1, len(self.corners) + 1, dtype=np.int32)
        result[self.starts[1:] - 1] = self.starts[:-1]
        return result

    def face_of_corner(self) -> Indices:
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    def joined(self, places: Indices | None) -> "Cage":
        """The same faces on the first vertex in each place."""
        return self if places is None else Cage(places.take(self.corners), self.starts)


class CageEdges(NamedTuple):
    """Each pair of vertices that a side joins, once. A pair may be one vertex twice."""

    ends: Indices  # (E, 2) the lower vertex first
    of_side: Indices  # (C,)
    is_open: NDArray[np.uint8]  # (F,) whether a face has three sides of some length, or has collapsed

    def open_sides(self, cage: Cage) -> NDArray[np.bool_]:
        """(C,) the sides that have some length, of faces that have not collapsed."""
        has_length = self.ends[:, 0] != self.ends[:, 1]
        return np.asarray(np.repeat(self.is_open.view(bool), np.diff(cage.starts)) & has_length[self.of_side])

    def face_counts(self, cage: Cage) -> Indices:
        """(E,) how many faces meet on each edge, leaving out those that have collapsed."""
        counts = np.zeros(len(self.ends), np.int32)
        _count_faces(cage.starts, self.of_side, self.ends, self.is_open, counts)
        return counts


def even_cage(faces: NDArray[Any]) -> Cage:
    """The cage of (F, n) faces."""
    return Cage(faces.ravel(), np.arange(0, faces.size + 1, faces.shape[1], dtype=np.int32))


def polygon_cage(mesh: Mesh) -> Cage:
    """The cage of a mesh's faces as they were given."""
    polygons = mesh.polygons
    return Cage(polygons.indices, np.append(polygons.starts, len(polygons.indices)).astype(np.int32))


def edges_of(cage: Cage) -> CageEdges:
    """Number the edges in the order that they first appear."""
    pairs, is_open = np.empty((len(cage.corners), 2), np.int32), np.empty(len(cage.starts) - 1, np.uint8)
    _list_sides(cage.corners, cage.starts, pairs, is_open)
    return CageEdges(*weld(pairs), is_open)


def first_sides(edges: CageEdges) -> Indices:
    """(E,) the first side that lies on each edge."""
    # Edges are numbered as they appear, so the greatest number so far rises at each new one.
    return np.flatnonzero(np.diff(np.maximum.accumulate(edges.of_side), prepend=-1)).astype(np.int32)


@kernel
def _list_sides(
    corners: Array[Int32], starts: Array[Int32], pairs: Array[Int32], is_open: Array[Byte]
) -> None:
    for face in range(len(is_open)):
        first, end, long_sides = starts[face], starts[face + 1], 0
        for side in range(first, end):
            a, b = corners[side], corners[side + 1 if side + 1 < end else first]
            pairs[2 * side], pairs[2 * side + 1] = min(a, b), max(a, b)
            long_sides += a != b
        is_open[face] = 1 if long_sides >= 3 else 0


@kernel
def _count_faces(
    starts: Array[Int32],
    of_side: Array[Int32],
    ends: Array[Int32],
    is_open: Array[Byte],
    counts: Array[Int32],
) -> None:
    for face in range(len(is_open)):
        for side in range(starts[face], starts[face + 1]):
            edge = of_side[side]
            if is_open[face] and ends[2 * edge] != ends[2 * edge + 1]:
                counts[edge] += 1
