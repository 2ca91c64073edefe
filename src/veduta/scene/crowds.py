"""Packing many small meshes for drawing at once, since one by one the calls cost far more than the work.

Each ends up with what `pack_mesh` would have given it.
"""

from collections import defaultdict
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.attributes import linear_rgba
from veduta.geometry.immutable import supply
from veduta.geometry.local import in_local_spaces, padded_faces
from veduta.geometry.mesh import Mesh, relative
from veduta.images import Linear
from veduta.scene.clusters import (
    CLUSTER,
    PackedMesh,
    cluster_order,
    faces_and_normals,
    fill_clusters,
    pack_mesh,
)
from veduta.scene.dividing import Crowd
from veduta.scene.hilbert import sort_runs_along_curve
from veduta.simd import (
    WIDTH,
    Array,
    Int32,
    Task,
    Uniform3,
    empty,
    kernel,
    padded,
    run_tasks,
    share,
    tasks_for,
)

_LARGEST = 2048  # faces or vertices; beyond this, the work outweighs the calls
_FEWEST = 8  # meshes in a crowd
_MOST = 16384  # triangles in a crowd, roughly: its 2 MB of arrays are copied from while still in cache


def pack_small_meshes(meshes: list[Mesh]) -> None:
    """Supply `derived(pack_mesh)` for those that gain by it. All must have faces."""
    alike = defaultdict(list)
    for mesh in meshes if len(meshes) >= _FEWEST else ():
        if not mesh.has_derived(pack_mesh) and _can_join(mesh):
            alike[_form_of(mesh)].append(mesh)
    for group in alike.values():
        if len(group) >= _FEWEST:
            ends = _starts(_whole_clusters(np.array([len(mesh.faces) for mesh in group])))[1:]
            cuts = np.flatnonzero(np.diff(ends // _MOST)) + 1
            for first, end in pairwise([0, *cuts.tolist(), len(group)]):
                _pack_crowd(group[first:end])


def _can_join(mesh: Mesh) -> bool:
    # A mesh whose vertices were moved has the creases of its original, which its own shape cannot tell.
    is_small = len(mesh.faces) <= _LARGEST and len(mesh.vertices) <= _LARGEST
    return is_small and (mesh.normals is not None or mesh.is_original)


def _form_of(mesh: Mesh) -> tuple[object, ...]:
    """The same for meshes whose arrays can be laid end to end."""
    colors = mesh.colors.values if isinstance(mesh.colors, Linear) else mesh.colors
    return (
        mesh.vertices.dtype,
        mesh.crease_angle,
        mesh.normals is None or mesh.normals.shape[1:],
        mesh.uv is None or mesh.uv.shape[1:],
        mesh.uv1 is None or mesh.uv1.shape[1:],
        mesh.tangents is None or mesh.tangents.shape[1:],
        colors is None or (colors.shape[1:], colors.dtype, colors is mesh.colors),
    )


def _pack_crowd(meshes: list[Mesh]) -> None:
    counts = np.array([len(mesh.faces) for mesh in meshes], np.int64)
    face_starts, vertex_starts = _starts(counts), _starts([len(mesh.vertices) for mesh in meshes])
    faces = np.concatenate([mesh.faces for mesh in meshes])
    faces += vertex_starts[:-1].astype(np.int32).repeat(counts)[:, None]
    vertices = np.concatenate([mesh.vertices for mesh in meshes])
    corners = vertices.take(faces.ravel(), axis=0).T.copy()
    bounds = np.empty((len(meshes), 2, 3))
    for side, extreme in enumerate((np.minimum, np.maximum)):
        bounds[:, side] = extreme.reduceat(corners, 3 * face_starts[:-1], axis=1).T
    points, spaces = in_local_spaces(vertices, bounds, vertex_starts)
    whole = relative(meshes[0], vertices=points[:-1], faces=faces, normals=_joined(meshes, "normals"))

    crowd, slots = Crowd(len(meshes)), _whole_clusters(counts)
    starts = _starts(slots)
    for name in ("origin", "unit", "centre", "half_size"):
        crowd.table[name] = spaces[name]
    crowd.table["faces"] = counts
    order = _orders(meshes, points, whole.shared(padded_faces), crowd.table["centre"], face_starts, starts)
    box_starts = _starts(6 * (slots // CLUSTER + WIDTH))
    crowd.divide("face", order, starts)
    crowd.divide("corners", empty(9 * len(order), np.float32), 9 * starts)
    crowd.divide("boxes", np.zeros(box_starts[-1], np.float32), box_starts)
    crowd.divide("rows", empty((6 * len(order) + 1, 3), np.float32), 6 * starts, 1)
    triangles = order + face_starts[:-1].repeat(slots)
    for name in ("uv", "uv1", "colors", "tangents"):
        if (values := _joined(meshes, name)) is not None:
            values = linear_rgba(values) if name == "colors" else values
            rows = values.take(triangles if values.ndim == 3 else faces.take(triangles, axis=0), axis=0)
            crowd.divide(name, padded(rows), 3 * starts, 1)

    sources = points, *faces_and_normals(whole)
    run_tasks(_fill_each, tasks_for(len(order), 1024), crowd.table, face_starts, *sources)
    for mesh, packed in zip(meshes, crowd.disband(), strict=True):
        supply(mesh, pack_mesh, packed)


def _orders(
    meshes: list[Mesh],
    points: NDArray[np.float32],
    faces: NDArray[np.int32],
    centres: NDArray[np.float64],
    face_starts: NDArray[np.int64],
    starts: NDArray[np.int64],
) -> NDArray[np.int32]:
    """The `cluster_order` of each mesh, end to end. A moved mesh has its original's."""
    counts, slots = np.diff(face_starts), np.diff(starts)
    order = (np.arange(starts[-1]) - starts[:-1].repeat(slots)).astype(np.int32)
    np.minimum(order, (counts - 1).astype(np.int32).repeat(slots), out=order)
    if large := np.flatnonzero(counts > CLUSTER).tolist():
        own = [number for number in large if meshes[number].is_original]
        runs = np.stack([face_starts[:-1], counts, starts[:-1], starts[1:]], axis=1)
        sort_runs_along_curve(points, faces, centres[own], runs[own], order)
        for number in large:
            if not meshes[number].is_original:
                order[starts[number] : starts[number + 1]] = meshes[number].shared(cluster_order)
    return order


def _joined(meshes: list[Mesh], name: str) -> Any:
    """An attribute of all the meshes, end to end, or None."""
    if (first := getattr(meshes[0], name)) is None:
        return None
    if isinstance(first, Linear):
        return Linear(np.concatenate([getattr(mesh, name).values for mesh in meshes]))
    return np.concatenate([getattr(mesh, name) for mesh in meshes])


def _starts(counts: Any) -> NDArray[np.int64]:
    """Where each run begins, and the last ends."""
    return np.concatenate([[0], np.cumsum(counts)], dtype=np.int64)


def _whole_clusters(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    return counts + -counts % CLUSTER


@kernel
def _fill_each(
    task: Task,
    meshes: Array[PackedMesh],
    face_starts: Array[int],
    points: Array[Uniform3],
    faces: Array[Int32],
    normals: Array[Uniform3],
    normal_index: Array[Int32],
) -> None:
    first, end = share(task, len(meshes))
    for i in range(first, end):
        clusters = len(meshes[i].face) // CLUSTER
        fill_clusters(meshes[i], 0, clusters, face_starts[i], points, faces, normals, normal_index)
