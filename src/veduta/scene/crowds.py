"""Packing many small meshes for drawing at once, since one by one the calls cost far more than the work.

Each ends up with what `pack_mesh` would have given it, in arrays of its own.
"""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.local import local_points, padded_faces
from veduta.geometry.mesh import Mesh, mesh_bounds
from veduta.geometry.normals import indexed_normals
from veduta.scene.clusters import CLUSTER, PackedMesh, fill_clusters, pack_mesh, unfilled
from veduta.simd import Array, Int32, Reference, Task, Uniform3, after, kernel, run_tasks, share, tasks_for

_LARGEST = 2048  # faces or vertices; beyond this, the work outweighs the calls
_FEWEST, _MOST = 8, 256  # meshes at a time
_PADDING = np.zeros((1, 3), np.float32)


def pack_small_meshes(meshes: list[Mesh]) -> None:
    """Supply `derived(pack_mesh)` for those that gain by it. All must have faces."""
    alike = defaultdict(list)
    for mesh in meshes if len(meshes) >= _FEWEST else ():
        if not mesh.has_derived(pack_mesh) and max(len(mesh.faces), len(mesh.vertices)) <= _LARGEST:
            alike[mesh.crease_angle, None if mesh.normals is None else mesh.normals.ndim].append(mesh)
    for group in alike.values():
        for first in range(0, len(group) - _FEWEST + 1, _MOST):
            _pack_alike(group[first : first + _MOST])


def _pack_alike(meshes: list[Mesh]) -> None:
    _supply_bounds(meshes)
    if meshes[0].normals is None:
        # A mesh whose vertices were moved has the creases of its original, which its own shape cannot tell.
        meshes = [mesh for mesh in meshes if mesh.shared(local_points) is mesh.derived(local_points)]
        if not meshes:
            return
    faces, starts = _joined_faces(meshes)
    normals = [mesh.normals for mesh in meshes if mesh.normals is not None]
    points = np.concatenate([*(mesh.derived(local_points).points[:-1] for mesh in meshes), _PADDING])
    whole = meshes[0].relative(
        vertices=points[:-1], faces=faces, normals=np.concatenate(normals) if normals else None
    )
    packed = [unfilled(mesh) for mesh in meshes]
    sources = points, whole.shared(padded_faces), *indexed_normals(whole)
    run_tasks(_fill_each, tasks_for(len(faces), 1024), packed, starts, *sources)
    for mesh, result in zip(meshes, packed, strict=True):
        mesh.supply(pack_mesh, result)


def _supply_bounds(meshes: list[Mesh]) -> None:
    faces, starts = _joined_faces(meshes)
    corners = np.concatenate([mesh.vertices for mesh in meshes], dtype=np.float64).take(faces.ravel(), axis=0)
    lows, highs = np.minimum.reduceat(corners, starts), np.maximum.reduceat(corners, starts)
    for mesh, bounds in zip(meshes, checks.read_only(np.stack([lows, highs], axis=1)), strict=True):
        mesh.supply(mesh_bounds, bounds)


def _joined_faces(meshes: list[Mesh]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """(F, 3) faces into the vertices of all the meshes, and the corner at which each mesh begins."""
    face_counts = np.array([len(mesh.faces) for mesh in meshes], np.int64)
    vertex_counts = np.array([len(mesh.vertices) for mesh in meshes], np.int32)
    faces = np.concatenate([mesh.faces for mesh in meshes])
    faces += np.repeat(vertex_counts.cumsum(dtype=np.int32) - vertex_counts, face_counts)[:, None]
    return faces, 3 * (face_counts.cumsum() - face_counts)


@kernel
def _fill_each(
    task: Task,
    meshes: Array[Reference[PackedMesh]],
    starts: Array[int],
    points: Array[Uniform3],
    faces: Array[Int32],
    normals: Array[Uniform3],
    normal_index: Array[Int32],
) -> None:
    first, end = share(task, len(meshes))
    for i in range(first, end):
        own_faces, own_index = after(faces, starts[i]), after(normal_index, starts[i])
        fill_clusters(meshes[i], 0, len(meshes[i].face) // CLUSTER, points, own_faces, normals, own_index)
