"""Lines made from a mesh: its wireframe, and the whiskers that show its normals."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import veduta as vd
from veduta.pyrender.drawing.geometry import LINE_WIDTH, Geometry
from veduta.pyrender.drawing.memo import last_for_each

_WHISKER_LENGTH = 0.05  # of the diagonal of the bounds


@last_for_each
def wireframe(mesh: vd.Mesh, double_sided: bool) -> vd.Lines:
    return vd.Lines.of_triangles(mesh, width=LINE_WIDTH, cull=not double_sided)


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
        a, b, c = points.astype(np.float64).take(geometry.faces.T, axis=0)
        roots.append((a + b + c) / 3)
        ways.append(np.cross(b - a, c - a) * (-1 if is_mirrored else 1))
    root, way = np.concatenate(roots), np.concatenate(ways)
    lengths = np.linalg.norm(way, axis=1, keepdims=True)
    reach = _WHISKER_LENGTH * np.linalg.norm(np.ptp(geometry.bounds, axis=0))
    tip = root + reach * way / np.where(lengths > 0, lengths, 1)
    return vd.Lines(np.concatenate([root, tip]), np.arange(2 * len(root)).reshape(2, -1).T, width=LINE_WIDTH)
