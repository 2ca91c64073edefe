"""How faces are joined: by coincident vertices, along edges, and into patches.

Half-edge 3f + k runs from corner k of face f to its next corner. Everything here takes linear time.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.welding import weld
from veduta.simd import Array, Byte, Int32, inlined, kernel

#: In place of a half-edge or a patch.
NONE = -1
_STEPS_TO_ENDS = np.array([(0, 1), (0, 1), (0, -2)], np.int32)


class Patches(NamedTuple):
    """Sets of faces that can reach each other across edges, numbered in the order of their first faces."""

    of_face: NDArray[np.int32]  # (F,); NONE for a face that is left out
    is_reversed: NDArray[np.bool_]  # (F,) whether a face is wound against the first of its patch
    total: int


def first_coincident(vertices: NDArray[Any]) -> NDArray[np.int32]:
    """For each of (V, 3) vertices, the first that lies in the same place. Indexing by faces welds them."""
    return first_equal(vertices.copy())


def first_equal(rows: NDArray[Any]) -> NDArray[np.int32]:
    """For each of (N, n) rows, which it overwrites, the first that equals it."""
    distinct, labels = weld(rows)
    _name_by_first(labels, np.empty(len(distinct), np.int32))
    return labels


def edge_rings(faces: NDArray[np.int32], is_kept: NDArray[np.bool_]) -> NDArray[np.int32]:
    """(3F,) the next half-edge between the same two vertices, in either direction, round a ring.

    One on a border is its own next. Those of faces that are not kept get NONE.
    """
    vertices = int(faces.max(initial=0)) + 1
    rings, (heads, latest) = np.empty(faces.size, np.int32), np.full((2, vertices), NONE, np.int32)
    _link_rings(faces, is_kept.view(np.uint8), heads, latest, rings)
    return rings


def has_three_vertices(faces: NDArray[np.int32]) -> NDArray[np.bool_]:
    """(F,) False for the faces that have collapsed to an edge or a point."""
    a, b, c = faces.T
    return (a != b) & (b != c) & (c != a)  # type: ignore[no-any-return]


def manifold_partners(rings: NDArray[np.int32]) -> NDArray[np.int32]:
    """(3F,) the other half-edge where an edge has exactly two, and NONE elsewhere."""
    partners = np.empty_like(rings)
    _pair(rings, partners)
    return partners


def find_patches(
    faces: NDArray[np.int32], is_kept: NDArray[np.bool_], partners: NDArray[np.int32]
) -> Patches:
    """Join the kept faces across partners. A one-sided patch is left with a seam where windings disagree."""
    of_face, is_reversed = np.full(len(faces), NONE, np.int32), np.zeros(len(faces), np.uint8)
    total = _flood(faces, is_kept.view(np.uint8), partners, of_face, is_reversed, np.empty_like(of_face))
    return Patches(of_face, is_reversed.view(bool), total)


def end_corners(half_edges: NDArray[np.int32]) -> NDArray[np.int32]:
    """(N, 2) places in the flat faces where half-edges start and stop."""
    return half_edges[:, None] + _STEPS_TO_ENDS.take(half_edges % 3, axis=0)


def find_components(rings: NDArray[np.int32]) -> tuple[NDArray[np.int32], int]:
    """(F,) labels that join faces across edges of any kind, NONE for faces left out; and their number."""
    labels = np.arange(len(rings) // 3, dtype=np.int32)
    return labels, _label_components(rings, labels)


def find_groups(count: int, links: NDArray[np.int32]) -> tuple[NDArray[np.int32], int]:
    """Labels for `count` items that (N, 2) links hold together; and their number."""
    labels = np.arange(count, dtype=np.int32)
    return labels, _label_groups(links, labels)


def find_fans(faces: NDArray[np.int32], rings: NDArray[np.int32]) -> NDArray[np.int32]:
    """(3F,) for each corner, the first that it can reach by crossing edges that meet at its vertex."""
    fans = np.arange(faces.size, dtype=np.int32)
    _join_fans(faces, rings, fans)
    return fans


@inlined
def following(half_edge: int) -> int:
    """The next half-edge of the same face, which starts where this one ends."""
    return half_edge - 2 if half_edge % 3 == 2 else half_edge + 1


@kernel
def _name_by_first(labels: Array[Int32], firsts: Array[Int32]) -> None:
    """The labels count up in order of first appearance."""
    seen = 0
    for i in range(len(labels)):
        if labels[i] == seen:
            firsts[seen], seen = i, seen + 1
        labels[i] = firsts[labels[i]]


@kernel
def _link_rings(
    faces: Array[Int32], is_kept: Array[Byte], heads: Array[Int32], latest: Array[Int32], rings: Array[Int32]
) -> None:
    """List the half-edges by their lower vertex, then relink each list by the higher one."""
    for face in range(len(is_kept)):
        for k in range(3):
            edge = 3 * face + k
            rings[edge] = NONE
            if is_kept[face]:
                low = min(faces[edge], faces[3 * face + (k + 1) % 3])
                rings[edge], heads[low] = heads[low], edge
    for low in range(len(heads)):
        edge = heads[low]
        while edge != NONE:
            rest, high = rings[edge], faces[edge] + faces[following(edge)] - low
            other = latest[high]
            if other != NONE and faces[other] + faces[following(other)] == low + high:
                rings[edge], rings[other] = rings[other], edge
            else:
                rings[edge], latest[high] = edge, edge
            edge = rest


@kernel
def _pair(rings: Array[Int32], partners: Array[Int32]) -> None:
    for edge in range(len(rings)):
        other = rings[edge]
        partners[edge] = other if other != NONE and other != edge and rings[other] == edge else NONE


@kernel
def _flood(
    faces: Array[Int32],
    is_kept: Array[Byte],
    partners: Array[Int32],
    of_face: Array[Int32],
    is_reversed: Array[Byte],
    pending: Array[Int32],
) -> int:
    total = 0
    for seed in range(len(of_face)):
        if not is_kept[seed] or of_face[seed] != NONE:
            continue
        of_face[seed], pending[0], size = total, seed, 1
        while size:
            size -= 1
            face = pending[size]
            for edge in range(3 * face, 3 * face + 3):
                other = partners[edge]
                if other != NONE and of_face[other // 3] == NONE:
                    # Faces that agree run along their common edge in opposite directions.
                    is_reversed[other // 3] = is_reversed[face] ^ (1 if faces[other] == faces[edge] else 0)
                    of_face[other // 3], pending[size] = total, other // 3
                    size += 1
        total += 1
    return total


@inlined
def _root(parents: Array[Int32], item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@inlined
def _unite(parents: Array[Int32], one: int, other: int) -> None:
    """A parent always comes before its child, so that one pass in order can flatten the trees."""
    a, b = _root(parents, one), _root(parents, other)
    parents[max(a, b)] = min(a, b)


@kernel
def _label_components(rings: Array[Int32], labels: Array[Int32]) -> int:
    for edge in range(len(rings)):
        if rings[edge] > edge or (rings[edge] != NONE and rings[rings[edge]] != edge):
            _unite(labels, edge // 3, rings[edge] // 3)
    total = 0
    for face in range(len(labels)):
        if rings[3 * face] == NONE:
            labels[face] = NONE
        elif labels[face] == face:
            labels[face], total = total, total + 1
        else:
            labels[face] = labels[labels[face]]
    return total


@kernel
def _label_groups(links: Array[Int32], labels: Array[Int32]) -> int:
    for end in range(0, len(links), 2):
        _unite(labels, links[end], links[end + 1])
    total = 0
    for item in range(len(labels)):
        if labels[item] == item:
            labels[item], total = total, total + 1
        else:
            labels[item] = labels[labels[item]]
    return total


@kernel
def _join_fans(faces: Array[Int32], rings: Array[Int32], fans: Array[Int32]) -> None:
    for edge in range(len(rings)):
        other = rings[edge]
        if other > edge or (other != NONE and rings[other] != edge):
            is_parallel = faces[other] == faces[edge]
            _unite(fans, edge, other if is_parallel else following(other))
            _unite(fans, following(edge), following(other) if is_parallel else other)
    for corner in range(len(fans)):
        fans[corner] = fans[fans[corner]]
