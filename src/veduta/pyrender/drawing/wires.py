"""Lines made from a mesh: its wireframe, and the whiskers that show its normals."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import veduta as vd
from veduta.pyrender.drawing.geometry import LINE_WIDTH, Geometry
from veduta.pyrender.drawing.memo import last_for_each

_WHISKER_LENGTH = 0.05  # of the diagonal of the bounds


@last_for_each
def wireframe(mesh: vd.Mesh, viewer: tuple[float, ...] | None) -> vd.Lines:
    """The edges of the triangles that face a homogeneous point in the mesh's space, or of all."""
    segments, edges_of_face = mesh.shared(_edges)
    if viewer is not None:
        is_shown = np.zeros(len(segments), bool)
        is_shown[edges_of_face.compress(mesh.derived(_planes) @ viewer > 0, axis=0)] = True
        segments = segments.compress(is_shown, axis=0)
    return vd.Lines(
        mesh.vertices, segments, colors=mesh.colors, normals=mesh.normals, uv=mesh.uv, width=LINE_WIDTH
    )


@last_for_each
def whiskers(geometry: Geometry, of_vertices: bool, of_faces: bool, is_mirrored: bool) -> vd.Lines:
    """A short line along each normal. A mirrored view has rewound the faces."""
    points = geometry.vertices if isinstance(geometry, vd.Mesh) else geometry.points
    roots: list[NDArray[Any]] = [np.empty((0, 3))]
    ways = roots.copy()
    if of_vertices and geometry.normals is not None:
        roots.append(points)
        ways.append(geometry.normals)
    if of_faces and isinstance(geometry, vd.Mesh):
        roots.append(points[geometry.faces].mean(axis=1))
        ways.append(geometry.derived(_planes)[:, :3] * (-1 if is_mirrored else 1))
    root, way = np.concatenate(roots), np.concatenate(ways)
    lengths = np.linalg.norm(way, axis=1, keepdims=True)
    reach = _WHISKER_LENGTH * np.linalg.norm(np.ptp(geometry.bounds, axis=0))
    tip = root + reach * way / np.where(lengths > 0, lengths, 1)
    return vd.Lines(np.concatenate([root, tip]), np.arange(2 * len(root)).reshape(2, -1).T, width=LINE_WIDTH)


def _edges(mesh: vd.Mesh) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each edge once, and the three of each face."""
    starts, ends = mesh.faces.astype(np.int64), np.roll(mesh.faces, -1, axis=1)
    keys, of_face = np.unique(np.minimum(starts, ends) << 32 | np.maximum(starts, ends), return_inverse=True)
    return np.column_stack(np.divmod(keys, 1 << 32)).astype(np.int32), of_face.reshape(-1, 3)


def _planes(mesh: vd.Mesh) -> NDArray[np.float64]:
    """(F, 4), positive in front."""
    a, b, c = mesh.vertices.astype(np.float64).take(mesh.faces.T, axis=0)
    normals = np.cross(b - a, c - a)
    return np.column_stack([normals, -np.einsum("ij,ij->i", normals, a)])
