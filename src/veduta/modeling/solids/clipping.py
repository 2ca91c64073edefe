"""Where a plane divides a mesh's faces, and the pieces that are left behind it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.mesh import Mesh
from veduta.geometry.rows import point_at
from veduta.modeling.shapes.outlines import SAME
from veduta.simd import Array, Byte, Exact3, Int32, dot, inlined, kernel

Indices = NDArray[np.int32]

_ROUNDING = 4 * float(np.finfo(float).eps)


class Crossings(NamedTuple):
    """Each divided face has a segment in the plane, counter-clockwise round a solid seen from the front."""

    heights: NDArray[np.float64]  # (V,) above the plane; a vertex on it counts as in front
    whole: int  # how many faces are wholly behind
    edges: Indices  # (2N, 2) for the start and end of each segment, the vertices in front and behind
    points: NDArray[np.float64]  # (2N, 3) where those edges meet the plane


class Clipped(NamedTuple):
    vertices: NDArray[np.float64]  # those that were added come first
    faces: Indices
    sources: Indices  # (F,) the face that each is part of


def find_crossings(
    mesh: Mesh, faces: Indices, point: checks.Vector, normal: checks.Vector, blur: float = SAME
) -> Crossings:
    """A vertex is on the plane if within `blur` of the mesh's size, since it would leave slivers."""
    vertices, (low, high) = np.asarray(mesh.vertices, np.float64), mesh.bounds
    reach = (np.maximum(high, -low) + np.abs(point)) @ np.abs(normal)
    noise = max(_ROUNDING * reach, blur * (high - low).max())
    heights, behind = np.empty(len(vertices)), np.empty(len(faces), np.uint8)
    count = _sort_faces(vertices, faces, point, normal, noise, heights, behind)
    edges, points = np.empty((2 * count, 2), np.int32), np.empty((2 * count, 3))
    return Crossings(heights, _cross_edges(vertices, faces, heights, behind, edges, points), edges, points)


def clip(
    mesh: Mesh,
    faces: Indices,
    crossings: Crossings,
    added: NDArray[np.float64],
    ends: Indices,
) -> Clipped:
    """The faces and pieces behind the plane. `ends` says which `added` vertex each crossing becomes."""
    vertices, most = np.asarray(mesh.vertices, np.float64), crossings.whole + len(ends)
    kept = Clipped(
        np.empty((len(added) + len(vertices), 3)), np.empty((most, 3), np.int32), np.empty(most, np.int32)
    )
    kept.vertices[: len(added)] = added
    count = _clip_faces(faces, crossings.heights, ends, len(added), kept.faces, kept.sources)
    used = _gather(vertices, len(added), np.zeros(len(vertices), np.int32), kept.faces[:count], kept.vertices)
    return Clipped(kept.vertices[:used], kept.faces[:count], kept.sources[:count])


@inlined
def _count_behind(heights: Array[float], faces: Array[Int32], face: int) -> int:
    a, b, c = heights[faces[3 * face]], heights[faces[3 * face + 1]], heights[faces[3 * face + 2]]
    return (1 if a < 0 else 0) + (1 if b < 0 else 0) + (1 if c < 0 else 0)


@inlined
def _from_tip(heights: Array[float], faces: Array[Int32], face: int) -> tuple[int, int, int]:
    """A divided face's vertices, from the one that is alone on its side."""
    a, b, c = faces[3 * face], faces[3 * face + 1], faces[3 * face + 2]
    if (heights[a] < 0) == (heights[b] < 0):
        return c, a, b
    return (b, c, a) if (heights[a] < 0) == (heights[c] < 0) else (a, b, c)


@kernel
def _sort_faces(
    vertices: Array[Exact3],
    faces: Array[Int32],
    point: Exact3,
    normal: Exact3,
    noise: float,
    heights: Array[float],
    behind: Array[Byte],
) -> int:
    """Count each face's corners that are behind the plane, and the faces that it divides."""
    for vertex in range(len(vertices)):
        height = dot(vertices[vertex] - point, normal)
        heights[vertex] = height if abs(height) > noise else 0.0
    count = 0
    for face in range(len(behind)):
        behind[face] = corners = _count_behind(heights, faces, face)
        count += 1 if corners == 1 or corners == 2 else 0
    return count


@kernel
def _cross_edges(
    vertices: Array[float],
    faces: Array[Int32],
    heights: Array[float],
    behind: Array[Byte],
    edges: Array[Int32],
    points: Array[Exact3],
) -> int:
    whole, filled = 0, 0
    for face in range(len(behind)):
        whole += 1 if behind[face] == 3 else 0
        if behind[face] == 1 or behind[face] == 2:
            tip, left, right = _from_tip(heights, faces, face)
            ends = (right, tip, left, tip) if behind[face] == 1 else (tip, left, tip, right)
            edges[filled], edges[filled + 1], edges[filled + 2], edges[filled + 3] = ends
            filled += 4
    # Always from the front end of an edge, so that both its faces get the same point.
    for i in range(len(points)):
        front, back = edges[2 * i], edges[2 * i + 1]
        start, share = point_at(vertices, front), heights[front] / (heights[front] - heights[back])
        points[i] = start + (point_at(vertices, back) - start) * share
    return whole


@inlined
def _put(faces: Array[Int32], sources: Array[Int32], count: int, source: int, a: int, b: int, c: int) -> int:
    """Add a piece, unless it has collapsed, as where a corner lies in the plane."""
    faces[3 * count], faces[3 * count + 1], faces[3 * count + 2], sources[count] = a, b, c, source
    return count + (1 if a != b and b != c and c != a else 0)


@kernel
def _clip_faces(
    faces: Array[Int32],
    heights: Array[float],
    ends: Array[Int32],
    added: int,
    pieces: Array[Int32],
    sources: Array[Int32],
) -> int:
    """The old vertices are numbered after the added ones."""
    count, crossed = 0, 0
    for face in range(len(faces) // 3):
        behind = _count_behind(heights, faces, face)
        if behind == 3:
            a, b, c = faces[3 * face], faces[3 * face + 1], faces[3 * face + 2]
            count = _put(pieces, sources, count, face, a + added, b + added, c + added)
        elif behind:
            tip, left, right = _from_tip(heights, faces, face)
            start, end, crossed = ends[crossed], ends[crossed + 1], crossed + 2
            if behind == 1:
                count = _put(pieces, sources, count, face, tip + added, end, start)
            else:
                count = _put(pieces, sources, count, face, start, left + added, right + added)
                count = _put(pieces, sources, count, face, start, right + added, end)
    return count


@kernel
def _gather(
    vertices: Array[Exact3], added: int, numbers: Array[Int32], faces: Array[Int32], kept: Array[Exact3]
) -> int:
    """Keep the old vertices that the faces use, in order, and renumber the faces to suit."""
    for corner in range(len(faces)):
        if faces[corner] >= added:
            numbers[faces[corner] - added] = 1
    count = added
    for vertex in range(len(vertices)):
        if numbers[vertex]:
            kept[count], numbers[vertex] = vertices[vertex], count
            count += 1
    for corner in range(len(faces)):
        if faces[corner] >= added:
            faces[corner] = numbers[faces[corner] - added]
    return count
