"""Finding the edges and faces that keep welded triangles from being a clean solid."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.rows import point_at
from veduta.geometry.topology import NONE, first_equal, following
from veduta.simd import Array, Byte, Exact3, Int32, cross, dot, inlined, kernel

_SEEN, _OPEN, _BRANCHING, _INCONSISTENT, _SUSPECT = 1, 2, 4, 8, 16
# A triangle whose sine is below this has an area that is only the rounding of its cross product.
_LEAST_SINE = 4 * float(np.finfo(np.float64).eps)


class Edges(NamedTuple):
    """Edges by kind, each as its first half-edge."""

    total: int
    open: NDArray[np.int32]
    branching: NDArray[np.int32]
    inconsistent: NDArray[np.int32]
    suspects: NDArray[np.int32]  # faces, among which are all that share their corners with another


def sort_edges(faces: NDArray[np.int32], rings: NDArray[np.int32]) -> Edges:
    """Count the faces round each ring, and which way they run."""
    flags = np.zeros(len(rings), np.uint8)
    total = _flag_edges(faces, rings, flags)
    marked = np.flatnonzero(flags > _SEEN).astype(np.int32)
    border, branching, inconsistent, suspects = (
        marked[flags[marked] & flag != 0] for flag in (_OPEN, _BRANCHING, _INCONSISTENT, _SUSPECT)
    )
    return Edges(total, border, branching, inconsistent, suspects[suspects % 3 == 0] // 3)


def find_duplicates(faces: NDArray[np.int32], suspects: NDArray[np.int32]) -> NDArray[np.int32]:
    """The suspects that have the same vertices as an earlier one."""
    return suspects.compress(first_equal(np.sort(faces[suspects], axis=1)) != np.arange(len(suspects)))


def measure_faces(
    vertices: NDArray[Any], faces: NDArray[np.int32], labels: NDArray[np.int32], total: int
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """A number with the sign of each component's volume, were it closed; and which faces have no area."""
    # A power of two changes no digit, and keeps products of coordinates within range.
    points = np.ldexp(vertices, -np.frexp(np.abs(vertices).max(initial=0))[1], dtype=np.float64)
    (volumes, sizes), is_flat = np.zeros((2, total)), np.ones(len(faces), np.uint8)
    _measure(points, faces, labels, np.full(total, NONE, np.int32), volumes, sizes, is_flat)
    volumes[np.abs(volumes) <= _LEAST_SINE * sizes] = 0  # a sheet with faces on both sides
    return volumes, is_flat.view(bool)


@inlined
def _apex(faces: Array[Int32], half_edge: int) -> int:
    return faces[following(following(half_edge))]


@kernel
def _flag_edges(faces: Array[Int32], rings: Array[Int32], flags: Array[Byte]) -> int:
    total = 0
    for first in range(len(rings)):
        if rings[first] == NONE or flags[first]:
            continue
        second = rings[first]
        is_suspect = second != first and (
            rings[second] != first or _apex(faces, first) == _apex(faces, second)
        )
        edge, count, net = first, 0, 0
        while not flags[edge]:
            flags[edge] = _SUSPECT if is_suspect else _SEEN
            edge, count, net = rings[edge], count + 1, net + (1 if faces[edge] == faces[first] else -1)
        flags[first] |= _OPEN if count == 1 else _BRANCHING if count > 2 else 0
        flags[first] |= _INCONSISTENT if abs(net) > 1 else 0
        total += 1
    return total


@inlined
def _size(vector: Exact3) -> float:
    return abs(vector.x) + abs(vector.y) + abs(vector.z)


@kernel
def _measure(
    points: Array[float],
    faces: Array[Int32],
    labels: Array[Int32],
    apexes: Array[Int32],
    volumes: Array[float],
    sizes: Array[float],
    is_flat: Array[Byte],
) -> None:
    for face in range(len(labels)):
        label = labels[face]
        if label == NONE:
            continue
        if apexes[label] == NONE:
            apexes[label] = faces[3 * face]
        a = point_at(points, faces[3 * face])
        u, v = point_at(points, faces[3 * face + 1]) - a, point_at(points, faces[3 * face + 2]) - a
        normal, arm = cross(u, v), a - point_at(points, apexes[label])
        is_flat[face] = 1 if _size(normal) <= _LEAST_SINE * _size(u) * _size(v) else 0
        volumes[label] += dot(arm, normal)
        sizes[label] += _size(arm) * _size(u) * _size(v)
