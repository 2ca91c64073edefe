"""Where a plane divides a mesh's faces, and the pieces that are left behind it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.mesh import Mesh
from veduta.geometry.rows import point_at
from veduta.modeling.shapes.outlines import SAME
from veduta.simd import INFINITY, Array, Byte, Exact3, Int32, dot, inlined, kernel, sqrt

Indices = NDArray[np.int32]

_ROUNDING = 4 * float(np.finfo(float).eps)
# A vertex this near the plane, for the mesh's size, would leave slivers that collapse in float32.
_NEAR = 2.0**-21
_MOST_SHIFT = 0.01  # of the shortest edge by the plane, so that fine detail keeps its shape
_BY_THE_PLANE = 4  # in place of a face's count of corners behind it


class Crossings(NamedTuple):
    """Each divided face has a segment in the plane, counter-clockwise round a solid seen from the front."""

    heights: NDArray[np.float64]  # (V,) above the plane; a vertex on it counts as in front
    blur: float  # the distance within which a vertex is moved onto the plane
    whole: int  # how many faces are wholly behind
    edges: Indices  # (2N, 2) for the start and end of each segment, the vertices in front and behind
    points: NDArray[np.float64]  # (2N, 3) where those edges meet the plane


class Clipped(NamedTuple):
    vertices: NDArray[np.float64]  # those that were added come first
    faces: Indices
    sources: Indices  # (F,) the face that each is part of


def find_crossings(
    mesh: Mesh, faces: Indices, point: checks.Vector, normal: checks.Vector, noise: float = SAME
) -> Crossings:
    """`noise` is how far astray the vertices may be, as a share of the mesh's size."""
    vertices, (low, high) = np.asarray(mesh.vertices, np.float64), mesh.bounds
    size, reach = (high - low).max(), np.maximum(high, -low) @ np.abs(normal)
    least = max(noise * size, _ROUNDING * (reach + np.abs(point) @ np.abs(normal)))
    most = max(least, _NEAR * size, 2 * float(np.finfo(mesh.vertices.dtype).eps) * reach)
    heights, behind, shortest = np.empty(len(vertices)), np.empty(len(faces), np.uint8), np.empty(1)
    _sort_faces(vertices, faces, point, normal, most, heights, behind, shortest)
    blur = float(min(max(_MOST_SHIFT * shortest[0], least), most))
    count = _settle_faces(faces, blur, heights, behind)
    edges, points = np.empty((2 * count, 2), np.int32), np.empty((2 * count, 3))
    whole = _cross_edges(vertices, faces, point, normal, heights, behind, edges, points)
    return Crossings(heights, blur, whole, edges, points)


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
    margin: float,
    heights: Array[float],
    behind: Array[Byte],
    shortest: Array[float],
) -> None:
    """Count the corners behind the plane of the faces that are clear of it, and measure the others' edges."""
    for vertex in range(len(vertices)):
        heights[vertex] = dot(vertices[vertex] - point, normal)
    least = INFINITY
    for face in range(len(behind)):
        a, b, c = faces[3 * face], faces[3 * face + 1], faces[3 * face + 2]
        if max(heights[a], heights[b], heights[c]) < -margin:
            behind[face] = 3
        elif min(heights[a], heights[b], heights[c]) > margin:
            behind[face] = 0
        else:
            behind[face] = _BY_THE_PLANE
            for edge in (vertices[b] - vertices[a], vertices[c] - vertices[b], vertices[a] - vertices[c]):
                least = min(least, dot(edge, edge)) if dot(edge, edge) > 0 else least
    shortest[0] = sqrt(least)


@kernel
def _settle_faces(faces: Array[Int32], blur: float, heights: Array[float], behind: Array[Byte]) -> int:
    """Do the same for the faces by the plane, and count those that it divides."""
    count = 0
    for face in range(len(behind)):
        if behind[face] == _BY_THE_PLANE:
            for corner in range(3 * face, 3 * face + 3):
                if abs(heights[faces[corner]]) <= blur:
                    heights[faces[corner]] = 0.0
            behind[face] = corners = _count_behind(heights, faces, face)
            count += 1 if corners == 1 or corners == 2 else 0
    return count


@kernel
def _cross_edges(
    vertices: Array[float],
    faces: Array[Int32],
    point: Exact3,
    normal: Exact3,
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
        start += (point_at(vertices, back) - start) * share
        points[i] = start if share else start - normal * dot(start - point, normal)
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
