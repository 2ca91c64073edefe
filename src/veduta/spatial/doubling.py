"""Merging faces that lie on each other: equal triangles, and polygons that are cut into triangles twice."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.topology import (
    NONE,
    edge_rings,
    find_patches,
    first_equal,
    following,
    has_three_vertices,
    manifold_partners,
)
from veduta.simd import Array, Exact3, Int32, Struct, Uniform3, cross, dot, inlined, kernel, sqrt
from veduta.spatial.dipoles import exact

# Two faces are folded onto each other if the cosine between their normals is below minus this, and a
# polygon is flat if its area vector keeps this share of its area.
_ALIGNED = 0.8
_IS_CROWDED, _IS_PILLOW = 1, 2
_MIXER = 0x2545F4914F6CDD1D  # any large odd number with well-mixed bits


class Surface(NamedTuple):
    """Welded faces, of which one stands for each set that coincide."""

    faces: NDArray[np.int32]  # (F, 3)
    is_kept: NDArray[np.bool_]  # (F,)
    counts: NDArray[np.int32]  # (F,) copies wound like the face, less those wound against it
    rings: NDArray[np.int32]  # `edge_rings` of the kept faces


class _Piece(Struct):
    area_vector: Exact3
    area: float
    outline: int  # a hash of its border, which changes sign with the border's direction
    excess: int  # edges on its border, less faces: 2 if it is a polygon with no vertex inside


def merge_doubles(points: NDArray[np.float32], faces: NDArray[np.int32]) -> Surface:
    """`faces` are welded."""
    surface = _surface(faces, has_three_vertices(faces), np.ones(len(faces), np.int32))
    if flaws := _find_flaws(faces, surface.rings):
        a, b, c = faces.T
        signs = np.where((a < b) ^ (b < c) ^ (c < a), 1, -1)
        is_first, counts = _merge(np.sort(faces, axis=1), signs, surface.counts)
        surface = _surface(faces, surface.is_kept & is_first, counts)
        flaws = _find_flaws(faces, surface.rings)
    return _merge_polygons(points, surface) if flaws & _IS_CROWDED else surface


@inlined
def face_corners(points: Array[Uniform3], faces: Array[Int32], face: int) -> tuple[Exact3, Exact3, Exact3]:
    a, b, c = faces[3 * face], faces[3 * face + 1], faces[3 * face + 2]
    return exact(points[a]), exact(points[b]), exact(points[c])


def _surface(faces: NDArray[np.int32], is_kept: NDArray[np.bool_], counts: NDArray[np.int32]) -> Surface:
    return Surface(faces, is_kept, counts, edge_rings(faces, is_kept))


def _merge(
    keys: NDArray[np.integer], signs: NDArray[np.integer], counts: NDArray[np.int32]
) -> tuple[NDArray[np.bool_], NDArray[np.int32]]:
    """Which rows of `keys` are the first of their kind, and the net counts of those."""
    first = first_equal(keys)
    net = np.bincount(first, signs * counts, len(first)) * signs
    return first == np.arange(len(first)), net.astype(np.int32)


def _merge_polygons(points: NDArray[np.float32], surface: Surface) -> Surface:
    """The two layers of a doubled polygon are flat pieces with the same outline."""
    faces, is_kept, counts, rings = surface
    partners = manifold_partners(rings)
    _cut_creases(points, faces, counts, partners)
    patches = find_patches(faces, is_kept, partners)
    pieces = np.zeros(patches.total, _Piece.dtype)
    _measure_pieces(points, faces, partners, patches.of_face, pieces)
    is_flat = np.linalg.norm(pieces["area_vector"], axis=1) > _ALIGNED * pieces["area"]
    polygons = np.flatnonzero(is_flat & (pieces["excess"] == 2))
    # Each array has a spare last row, for the faces that are in no piece.
    is_first, net = np.ones(patches.total + 1, bool), np.zeros(patches.total + 1, np.int32)
    net[patches.of_face], outlines = counts, pieces["outline"][polygons]
    is_first[polygons], net[polygons] = _merge(np.abs(outlines)[:, None], np.sign(outlines), net[polygons])
    if is_first.all():
        return surface
    return _surface(faces, is_kept & is_first[patches.of_face], net[patches.of_face])


@kernel
def _find_flaws(faces: Array[Int32], rings: Array[Int32]) -> int:
    """Whether any edge has over two faces, and whether any has two equal ones. If not, none is doubled."""
    flaws = 0
    for edge in range(len(rings)):
        other = rings[edge]
        if other > edge:
            if rings[other] != edge:
                flaws |= _IS_CROWDED
            elif faces[following(following(edge))] == faces[following(following(other))]:
                flaws |= _IS_PILLOW
    return flaws


@inlined
def _area_vector(points: Array[Uniform3], faces: Array[Int32], face: int) -> Exact3:
    a, b, c = face_corners(points, faces, face)
    return cross(b - a, c - a) / 2


@kernel
def _cut_creases(
    points: Array[Uniform3], faces: Array[Int32], counts: Array[Int32], partners: Array[Int32]
) -> None:
    """Part the faces that differ in winding or count, or are folded onto each other."""
    for edge in range(len(partners)):
        other = partners[edge]
        if other > edge:
            p, q = _area_vector(points, faces, edge // 3), _area_vector(points, faces, other // 3)
            is_folded = dot(p, q) < -_ALIGNED * sqrt(dot(p, p) * dot(q, q))
            if is_folded or faces[edge] == faces[other] or counts[edge // 3] != counts[other // 3]:
                partners[edge], partners[other] = NONE, NONE


@kernel
def _measure_pieces(
    points: Array[Uniform3],
    faces: Array[Int32],
    partners: Array[Int32],
    of_face: Array[Int32],
    pieces: Array[_Piece],
) -> None:
    for face in range(len(of_face)):
        if of_face[face] != NONE:
            piece, vector = pieces[of_face[face]], _area_vector(points, faces, face)
            piece.area_vector = piece.area_vector + vector
            piece.area += sqrt(dot(vector, vector))
            piece.excess -= 1
            for edge in range(3 * face, 3 * face + 3):
                if partners[edge] == NONE:
                    start, end = faces[edge], faces[following(edge)]
                    piece.outline += _hash(start, end) - _hash(end, start)
                    piece.excess += 1


@inlined
def _hash(start: int, end: int) -> int:
    digest = start << 32 | end
    for _ in range(3):
        digest = (digest ^ (digest >> 29)) * _MIXER
    return digest
