"""Normals for a mesh that has none: smooth, except across creases.

Around each vertex, the corners that are joined by smooth edges form a fan, and share a normal. It is
the mean of their faces' normals, weighted by the angle at the corner, so it does not depend on how the
surface was cut into triangles (Thürmer & Wüthrich 1998). Fans are found once for a family of meshes.
"""

import math
from math import pi
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.local import (
    corners_of,
    groups_of,
    lanes_from,
    local_points,
    padded_faces,
)
from veduta.geometry.mesh import Mesh
from veduta.simd import (
    WIDTH,
    Array,
    Exact3,
    Int32,
    Single,
    Struct,
    Task,
    Uniform3,
    Vec3,
    after,
    arccos,
    bits,
    cross,
    dot,
    empty,
    gather_rows,
    get_threads,
    greatest,
    inlined,
    kernel,
    lane_index,
    largest,
    maximum,
    minimum,
    normalize,
    padded,
    run_tasks,
    share,
    splat,
    store_rows,
    tasks_for,
    where,
)

# More faces than this on one edge are not all compared, which keeps the work linear.
_MOST_FACES_ON_AN_EDGE = 8


class IndexedNormals(NamedTuple):
    """Normals, and which of them each corner uses. Both arrays are flat and padded."""

    normals: NDArray[np.float32]  # of any length; a zero one stands for the face's own
    of_corner: NDArray[np.int32]  # three for each face


def indexed_normals(mesh: Mesh) -> IndexedNormals:
    """The mesh's normals, given or computed."""
    faces = mesh.shared(padded_faces)
    if mesh.normals is not None:
        index = faces if mesh.normals.ndim == 2 else np.arange(len(faces), dtype=np.int32)
        return IndexedNormals(padded(mesh.normals), index)
    if mesh.crease_angle == 0:
        return IndexedNormals(np.zeros(6, np.float32), np.zeros_like(faces))
    fans = mesh.shared(_find_fans)
    count = len(fans.starts) - 1
    normals = empty((groups_of(count) * WIDTH + 1, 3), np.float32)
    run_tasks(_fan_normals, tasks_for(count, 1024), mesh.derived(local_points).points, fans, normals)
    return IndexedNormals(normals.ravel(), fans.of_corner)  # type: ignore[arg-type]


def corner_normals(mesh: Mesh) -> NDArray[np.float32]:
    """(F, 3, 3): the unit normal that each corner is shaded with; zero where there is none to be had."""
    count = len(mesh.faces)
    result = empty((groups_of(count) * WIDTH, 3, 3), np.float32)
    if count:
        geometry = mesh.derived(local_points).points, mesh.shared(padded_faces)
        run_tasks(_corner_normals, tasks_for(count, 2048), *geometry, *indexed_normals(mesh), result)
    return result[:count]


def vertex_normals(mesh: Mesh) -> NDArray[np.float32]:
    """(V, 3): each vertex's unit normal with no edge kept sharp; zero where there is none to be had."""
    count = len(mesh.vertices)
    if mesh.is_empty:
        return np.zeros((count, 3), np.float32)
    if mesh.vertices.dtype == np.float32:
        points = padded(mesh.vertices)
    else:  # The mesh's local space would need its bounds, which take as long to find as the normals.
        points = empty((count + 1, 3), np.float32)
        run_tasks(_offsets_from, tasks_for(count, 8192), int(mesh.faces[0, 0]), mesh.vertices, points)
    result = empty((groups_of(count) * WIDTH + 1, 3), np.float32)
    tasks = min(tasks_for(count, 8192), get_threads())
    run_tasks(_vertex_normals, tasks, points, mesh.faces, empty((tasks * 3 * WIDTH, 3), np.float32), result)
    return result[:count]


@inlined
def unit_normals(normals: tuple[Vec3, Vec3, Vec3], face_normal: Vec3) -> tuple[Vec3, Vec3, Vec3]:
    """A face's corner normals at unit length. Its own unit normal stands in for those that are zero."""
    a, b, c = normals
    return _unit_or(a, face_normal), _unit_or(b, face_normal), _unit_or(c, face_normal)


@inlined
def _unit_or(v: Vec3, fallback: Vec3) -> Vec3:
    length_squared = dot(v, v)
    return where((length_squared > 1e-30) & (length_squared < 1e38), normalize(v), fallback)


@kernel
def _corner_normals(
    task: Task,
    points: Array[Uniform3],
    faces: Array[Int32],
    normals: Array[Uniform3],
    index: Array[Int32],
    result: Array[Uniform3],
) -> None:
    first, end = share(task, len(result) // (3 * WIDTH))
    for group in range(first, end):
        face = lanes_from(group, len(faces) // 3 - 1)
        a, b, c = corners_of(points, faces, face)
        unit = unit_normals(corners_of(normals, index, face), normalize(cross(b - a, c - a)))
        store_rows(result, group * 3 * WIDTH, unit)


class _Fans(Struct):
    of_corner: Array[Int32]  # fan i of the first V is at vertex i; creases add more
    starts: Array[Int32]  # where each fan's corners begin, and the last one's end
    apexes: Array[Int32]  # each fan's vertex
    wings: Array[Int32]  # for each corner, the two other vertices of its face, in order; padded
    corners: Array[Int32]  # each as 4 × face + which of its three; kept only while creases are sought


class _Links(Struct):
    """Scratch memory for splitting the corners around a vertex."""

    leader: Array[Int32]  # by position in `corners`: a union-find forest
    earlier: Array[Int32]  # by position: another corner here whose edge leaves for the same vertex
    latest: Array[Int32]  # by vertex: the last position whose edge leaves for it


def _find_fans(mesh: Mesh) -> _Fans:
    faces, count, vertices = mesh.shared(padded_faces), len(mesh.faces), len(mesh.vertices)
    wings, corners = np.zeros(6 * count + 5, np.int32), empty(3 * count, np.int32)
    fans = _Fans(of_corner=faces, wings=wings, corners=corners)
    _sort_into(fans, faces, vertices)
    if mesh.crease_angle < pi:
        normals = empty((groups_of(count) * WIDTH, 3), np.float32)
        run_tasks(_face_normals, tasks_for(count, 2048), mesh.derived(local_points).points, faces, normals)
        leader, earlier = np.empty((2, 3 * count), np.int32)
        links = _Links(leader=leader, earlier=earlier, latest=np.full(vertices, -1, np.int32))
        fans.update(of_corner=faces.copy())
        cosines = math.cos(mesh.crease_angle), math.cos(mesh.crease_angle / 2)
        if (total := _split_at_creases(fans, normals, *cosines, links)) > vertices:
            _sort_into(fans, faces, total)
        else:
            fans.update(of_corner=faces)
    fans.update(corners=np.empty(0, np.int32))
    return fans


def _sort_into(fans: _Fans, faces: NDArray[np.int32], count: int) -> None:
    fans.update(starts=np.zeros(count + 1, np.int32), apexes=np.zeros(count, np.int32))
    _sort_corners(fans, faces)


@kernel
def _sort_corners(fans: _Fans, faces: Array[Int32]) -> None:
    """Fill in the rest from `of_corner`, by a counting sort. `starts` is zeroed."""
    starts, of_corner, corners, wings, apexes = (
        fans.starts,
        fans.of_corner,
        fans.corners,
        fans.wings,
        fans.apexes,
    )
    for corner in range(len(corners)):
        starts[of_corner[corner]] += 1
    for fan in range(1, len(starts)):
        starts[fan] += starts[fan - 1]
    for face in range(len(corners) // 3 - 1, -1, -1):
        a, b, c = faces[3 * face], faces[3 * face + 1], faces[3 * face + 2]
        for which in range(3):
            fan = of_corner[3 * face + which]
            at = starts[fan] = starts[fan] - 1
            corners[at], apexes[fan], wings[2 * at], wings[2 * at + 1] = 4 * face + which, a, b, c
            a, b, c = b, c, a


@kernel
def _face_normals(task: Task, points: Array[Uniform3], faces: Array[Int32], result: Array[Uniform3]) -> None:
    first, end = share(task, len(result) // WIDTH)
    for group in range(first, end):
        a, b, c = corners_of(points, faces, lanes_from(group, len(faces) // 3 - 1))
        store_rows(result, group * WIDTH, (normalize(cross(b - a, c - a)),))


@kernel
def _split_at_creases(
    fans: _Fans, normals: Array[Uniform3], cosine: float, half_cosine: float, links: _Links
) -> int:
    """Give new numbers to all but one of each vertex's fans, and return how many there are in all."""
    total = len(fans.starts) - 1
    for vertex in range(len(fans.starts) - 1):
        first, end = fans.starts[vertex], fans.starts[vertex + 1]
        # Faces that all lie within half the crease angle of one have no crease between them.
        is_smooth = True
        for i in range(first + 1, end):
            is_smooth &= _cosine(fans, normals, first, i) >= half_cosine
        if is_smooth:
            continue
        _join_smooth_edges(fans, normals, cosine, links, first, end)
        for i in range(first + 1, end):
            leader = _leader(links, i)  # the lowest position in its fan, so it has its number by now
            is_new = leader == i
            fan = total if is_new else fans.of_corner[_in_faces(fans.corners[leader])]
            fans.of_corner[_in_faces(fans.corners[i])] = fan
            total += is_new
    return total


@inlined
def _join_smooth_edges(
    fans: _Fans, normals: Array[Uniform3], cosine: float, links: _Links, first: int, end: int
) -> None:
    """Two corners at a vertex share an edge if it leaves from one and arrives at the other."""
    for i in range(first, end):
        towards = fans.wings[2 * i]
        links.leader[i], links.earlier[i], links.latest[towards] = i, links.latest[towards], i
    for i in range(first, end):
        other = links.latest[fans.wings[2 * i + 1]]
        for _ in range(_MOST_FACES_ON_AN_EDGE):
            if other < first:  # left over from an earlier vertex
                break
            if _cosine(fans, normals, i, other) >= cosine:
                a, b = _leader(links, i), _leader(links, other)
                links.leader[max(a, b)] = min(a, b)
            other = links.earlier[other]


@inlined
def _cosine(fans: _Fans, normals: Array[Exact3], i: int, j: int) -> float:
    return dot(normals[fans.corners[i] >> 2], normals[fans.corners[j] >> 2])


@inlined
def _in_faces(corner: int) -> int:
    """A corner's index into the flat faces."""
    return corner - (corner >> 2)


@inlined
def _leader(links: _Links, i: int) -> int:
    while links.leader[i] != i:
        links.leader[i] = links.leader[links.leader[i]]
        i = links.leader[i]
    return i


@kernel
def _fan_normals(task: Task, points: Array[Uniform3], fans: _Fans, result: Array[Uniform3]) -> None:
    first, end = share(task, len(result) // WIDTH)
    for group in range(first, end):
        fan, total = lanes_from(group, len(fans.apexes)), splat(Vec3(0, 0, 0))
        (start, stop), apex = gather_rows(fans.starts, fan, 2), points[fans.apexes[fan]]
        for step in range(greatest(stop - start)):
            # A fan that is finished stays where it ends, which is a corner or the padding.
            b, c = gather_rows(fans.wings, 2 * minimum(start + step, stop), 2)
            total += where(start + step < stop, _weighted_normal(points[b] - apex, points[c] - apex), 0.0)
        store_rows(result, group * WIDTH, (total,))


@inlined
def _weighted_normal(to_b: Vec3, to_c: Vec3) -> Vec3:
    """A face's unit normal times the angle between two of its edges; zero if it has no area."""
    leaving, arriving = normalize(to_b), normalize(to_c)
    normal = cross(leaving, arriving)
    angle = arccos(dot(leaving, arriving))
    # Below this sine, the direction of the cross product is only rounding.
    return where(dot(normal, normal) > 1e-12, normalize(normal) * angle, 0.0)


@kernel
def _offsets_from(task: Task, origin: int, vertices: Array[float], result: Array[Single]) -> None:
    x, y, z = vertices[3 * origin], vertices[3 * origin + 1], vertices[3 * origin + 2]
    first, end = share(task, len(vertices) // 3)
    for i in range(3 * first, 3 * end, 3):
        result[i], result[i + 1], result[i + 2] = vertices[i] - x, vertices[i + 1] - y, vertices[i + 2] - z


@kernel
def _vertex_normals(
    task: Task,
    points: Array[Uniform3],
    faces: Array[Int32],
    scratch: Array[Uniform3],
    result: Array[Uniform3],
) -> None:
    """Face by face, which for one use is quicker than sorting the corners into fans.

    A task owns a range of vertices and looks at every face, so the sums do not depend on the threads.
    """
    first, end = share(task, len(result) // WIDTH)
    low, high, count = first * WIDTH, end * WIDTH, len(faces) // 3
    terms, zero = after(scratch, task.number * 3 * WIDTH), splat(Vec3(0, 0, 0))
    for vertex in range(low, high, WIDTH):
        store_rows(result, vertex, (zero,))
    for face in range(0, count, WIDTH):
        row = 3 * lanes_from(face // WIDTH, count)
        if face + WIDTH < count:
            i, j, k = gather_rows(faces, row, 3)
        else:  # the faces are not padded
            i, j, k = faces[row], faces[row + 1], faces[row + 2]
        if bits((maximum(i, maximum(j, k)) >= low) & (minimum(i, minimum(j, k)) < high)):
            store_rows(terms, 0, _weighted_normals(points[i], points[j], points[k]))
            for corner in range(3 * min(WIDTH, count - face)):
                vertex = faces[3 * face + corner]
                if low <= vertex < high:
                    result[vertex] += terms[corner]
    for vertex in range(low, high, WIDTH):
        store_rows(result, vertex, (_unit_or(result[vertex + lane_index()], zero),))


@inlined
def _weighted_normals(a: Vec3, b: Vec3, c: Vec3) -> tuple[Vec3, Vec3, Vec3]:
    """`_weighted_normal` for all three corners at once, of a face of any size."""
    scale = 1 / (maximum(largest(abs(b - a)), largest(abs(c - a))) + 1e-37)
    ab, bc, ca = normalize((b - a) * scale), normalize((c - b) * scale), normalize((a - c) * scale)
    normal = cross(bc - ab, ca - ab)  # as long as the sum of the three sines, so a needle has one too
    normal = where(dot(normal, normal) > 1e-12, normalize(normal), 0.0)
    at_a, at_b = arccos(-dot(ab, ca)), arccos(-dot(bc, ab))
    return normal * at_a, normal * at_b, normal * (pi - at_a - at_b)
