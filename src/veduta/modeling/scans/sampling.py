"""Points on a surface, spread by area."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh, PointCloud
from veduta.geometry.immutable import Unshared
from veduta.geometry.rows import point_at
from veduta.geometry.transforms import unit_vectors
from veduta.images import Linear
from veduta.memory import check_room
from veduta.modeling.scans.paint import interpolate, scene_colors
from veduta.modeling.scans.tree import put_point
from veduta.scene.foreign import Foreign
from veduta.scene.scene import Scene, as_mesh, as_scene
from veduta.simd import (
    Array,
    Exact3,
    Int32,
    Single,
    Task,
    cross,
    dot,
    empty,
    inlined,
    kernel,
    run_tasks,
    share,
    sqrt,
    tasks_for,
)


def sample(mesh: Mesh | Scene | Foreign, count: int, seed: int = 0) -> PointCloud:
    """`count` random points on a surface, in random order. The same seed gives the same points.

    Any run of faces gets its share by area, to within two points, and any slice of the points is a fair
    sample too. Normals are the mesh's own if it has any, and otherwise the faces'. Colours are interpolated
    in linear light, and a scene's include its materials' base colours and textures. Named floats are
    interpolated; other data come from the nearest corner.
    """
    surface = as_mesh("mesh", mesh)
    count, seed = checks.integer("count", count, 0), checks.integer("seed", seed, 0)
    check_room(f"a sample of {count:,} points", 100 * count)
    points, normals, faces, weights = _scatter(surface, count, seed)
    if surface.normals is not None:
        given = unit_vectors(interpolate(surface, unit_vectors(surface.normals), faces, weights))
        normals = np.where(given.any(axis=1, keepdims=True), given, normals)
    colors = None if isinstance(mesh, Mesh) else scene_colors(as_scene(mesh), faces, weights)
    if colors is None and surface.linear_colors is not None:
        colors = interpolate(surface, surface.linear_colors, faces, weights)
    return PointCloud(
        points.view(Unshared),
        normals=normals,
        colors=None if colors is None else Linear(colors),
        vertex_data=_named_data(surface, faces, weights),
    )


def _scatter(mesh: Mesh, count: int, seed: int) -> tuple[NDArray[Any], ...]:
    """Each point's position, its face's normal and number, and its weights on that face's corners."""
    vertices, ends = mesh.vertices.astype(np.float64, copy=False), empty(len(mesh.faces), np.float64)
    run_tasks(_areas, tasks_for(len(ends), 8192), vertices, mesh.faces, ends)
    np.cumsum(ends, out=ends)
    if count and not (len(ends) and ends[-1] > 0):
        raise ValueError("mesh has no area to sample")
    points, faces = np.empty((count, 3)), empty(count, np.int32)
    normals, weights = empty((count, 3), np.float32), empty((count, 3), np.float32)
    if count:
        generator = np.random.default_rng(seed)
        generator.random(dtype=np.float32, out=weights)
        _deal_faces(ends, weights, generator.random(count), faces)
        run_tasks(_place, tasks_for(count, 4096), vertices, mesh.faces, weights, faces, points, normals)
    return points, normals, faces, weights


def _named_data(mesh: Mesh, faces: NDArray[Any], weights: NDArray[Any]) -> dict[str, NDArray[Any]]:
    data = {name: values[faces] for name, values in mesh.face_data.items()}
    for name, values in mesh.vertex_data.items():
        corners = mesh.faces[faces]
        if values.dtype.kind == "f":
            data[name] = np.einsum("ij,ij...->i...", weights, values[corners]).astype(values.dtype)
        else:
            data[name] = values[corners[np.arange(len(faces)), weights.argmax(axis=1)]]
    return data


@inlined
def _triangle(vertices: Array[float], corners: Array[Int32], face: int) -> tuple[Exact3, Exact3, Exact3]:
    """A face's first corner, and the edges from it."""
    a = point_at(vertices, corners[3 * face])
    return a, point_at(vertices, corners[3 * face + 1]) - a, point_at(vertices, corners[3 * face + 2]) - a


@kernel
def _areas(task: Task, vertices: Array[float], corners: Array[Int32], areas: Array[float]) -> None:
    start, end = share(task, len(areas))
    for face in range(start, end):
        _, ab, ac = _triangle(vertices, corners, face)
        areas[face] = sqrt(dot(cross(ab, ac), cross(ab, ac)))


@kernel
def _deal_faces(ends: Array[float], weights: Array[Single], draws: Array[float], faces: Array[Int32]) -> None:
    """Pick a face in each equal share of the running area, and shuffle them as they come (Fisher–Yates)."""
    total, face = ends[len(ends) - 1], 0
    for row in range(len(faces)):
        # Above zero and at most the total, so that the first face to reach it has an area.
        target = min((row + 1.0 - weights[3 * row]) / len(faces), 1.0) * total
        while ends[face] < target:
            face += 1
        other = min(int(draws[row] * (row + 1)), row)
        faces[row] = faces[other]
        faces[other] = face


@kernel
def _place(
    task: Task,
    vertices: Array[float],
    corners: Array[Int32],
    weights: Array[Single],
    faces: Array[Int32],
    points: Array[float],
    normals: Array[Single],
) -> None:
    """Put a point on each of `faces`. `weights` comes in holding random numbers."""
    start, end = share(task, len(faces))
    for row in range(start, end):
        u, v = weights[3 * row + 1], weights[3 * row + 2]
        u, v = min(u, v), abs(u - v)  # the gaps between two cuts of a unit length are uniform on a triangle
        a, ab, ac = _triangle(vertices, corners, faces[row])
        normal = cross(ab, ac)
        put_point(points, row, a + (ab * u + ac * v))
        put_point(normals, row, normal * (1 / sqrt(dot(normal, normal))))
        put_point(weights, row, Exact3(1 - u - v, u, v))
