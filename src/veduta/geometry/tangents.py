"""Tangents for a normal-mapped mesh that has none, by MikkTSpace's rules (Mikkelsen 2008).

Corners share a tangent if they agree in position, normal and texture coordinates, and the texture has the
same handedness on their faces. It is the mean of those faces' directions of increasing u, each flattened
against the normal and weighted by the angle at the corner.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.local import corners_of, groups_of, lanes_from, local_points, padded_faces
from veduta.geometry.mesh import Mesh
from veduta.geometry.normals import corner_normals
from veduta.geometry.topology import first_equal
from veduta.simd import (
    WIDTH,
    Array,
    Exact3,
    Int32,
    Single,
    Task,
    Uniform2,
    Uniform3,
    Uniform4,
    Vec3,
    arccos,
    direction_of,
    dot,
    empty,
    extend,
    gather_rows,
    inlined,
    kernel,
    normalize,
    padded,
    product,
    run_tasks,
    share,
    sqrt,
    store_rows,
    tasks_for,
    where,
)

_KEY = 9  # numbers: position, normal, texture coordinates and handedness


def corner_tangents(mesh: Mesh, uv_set: int = 0) -> NDArray[np.float32]:
    """(F, 3, 4): unit tangents, and glTF's sign of the bitangent. They are zero where uv has no area."""
    count, uv = len(mesh.faces), _corner_uv(mesh, uv_set)
    parts = empty((groups_of(count) * WIDTH, 3, 4), np.float32)
    geometry = mesh.derived(local_points).points, mesh.shared(padded_faces)
    attributes = padded(corner_normals(mesh)), padded(uv)
    run_tasks(_weighted_tangents, tasks_for(count, 1024), *geometry, *attributes, parts)
    _average(mesh.shared(_LEADERS[uv_set]), parts)
    return parts[:count]


def _corner_uv(mesh: Mesh, uv_set: int) -> NDArray[np.float32]:
    uv = (mesh.uv, mesh.uv1)[uv_set]
    if uv is None:
        return np.zeros((len(mesh.faces), 3, 2), np.float32)
    return uv if uv.ndim == 3 else uv.take(mesh.faces, axis=0)


def _leaders(mesh: Mesh, uv_set: int) -> NDArray[np.int32]:
    """For each corner, the first that shares its tangent."""
    uv, keys = _corner_uv(mesh, uv_set), np.empty((len(mesh.faces), 3, _KEY), np.float32)
    keys[..., :3] = mesh.derived(local_points).points.take(mesh.faces, axis=0)
    keys[..., 3:6], keys[..., 6:8] = corner_normals(mesh), uv
    ab, ac = uv[:, 1] - uv[:, 0], uv[:, 2] - uv[:, 0]
    keys[..., 8] = ab[:, :1].astype(np.float64) * ac[:, 1:] < ab[:, 1:].astype(np.float64) * ac[:, :1]
    return first_equal(keys.reshape(-1, _KEY))


# One function for each set of coordinates, as the keys of a mesh's cache.
_LEADERS = functools.partial(_leaders, uv_set=0), functools.partial(_leaders, uv_set=1)


@kernel
def _weighted_tangents(
    task: Task,
    points: Array[Uniform3],
    faces: Array[Int32],
    normals: Array[Uniform3],
    uv: Array[Uniform2],
    result: Array[Uniform4],
) -> None:
    first, end = share(task, len(result) // (3 * WIDTH))
    for group in range(first, end):
        face = lanes_from(group, len(faces) // 3 - 1)
        (a, b, c), (na, nb, nc) = corners_of(points, faces, face), gather_rows(normals, face * 3, 3)
        uv_a, uv_b, uv_c = gather_rows(uv, face * 3, 3)
        uv_ab, uv_ac = uv_b - uv_a, uv_c - uv_a
        area = product(uv_ab.x, uv_ac.y) - product(uv_ab.y, uv_ac.x)
        sign = where(area < 0, 1.0, -1.0)  # glTF's bitangent points against v
        along_u = where(area != 0, direction_of((c - a) * uv_ab.y - (b - a) * uv_ac.y) * sign, 0.0)
        parts = (
            extend(_at_corner(along_u, na, b - a, c - a), sign),
            extend(_at_corner(along_u, nb, c - b, a - b), sign),
            extend(_at_corner(along_u, nc, a - c, b - c), sign),
        )
        store_rows(result, group * 3 * WIDTH, parts)


@inlined
def _at_corner(tangent: Vec3, normal: Vec3, leaving: Vec3, arriving: Vec3) -> Vec3:
    angle = arccos(dot(_flattened(leaving, normal), _flattened(arriving, normal)))
    return _flattened(tangent, normal) * angle


@inlined
def _flattened(v: Vec3, normal: Vec3) -> Vec3:
    return normalize(v - normal * dot(v, normal))


@kernel
def _average(leaders: Array[Int32], parts: Array[Single]) -> None:
    """Sum the corners' parts at their leaders, which come before them, and hand the direction back."""
    for corner in range(len(leaders)):
        for axis in range(3 if leaders[corner] != corner else 0):
            parts[4 * leaders[corner] + axis] += parts[4 * corner + axis]
    for corner in range(len(leaders)):
        at = 4 * leaders[corner]
        total = Exact3(parts[at], parts[at + 1], parts[at + 2])
        unit = total * (1 / sqrt(dot(total, total) + 1e-60))
        parts[4 * corner], parts[4 * corner + 1], parts[4 * corner + 2] = unit.x, unit.y, unit.z
