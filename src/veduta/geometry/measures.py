"""Bounds, area and volume, in float64 and relative to the mesh, so that its position costs no accuracy."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Rows handled at a time, so that the temporary arrays stay in cache.
_BATCH = 1 << 14
_SIDE_BY_SIDE = 256


def bounds(points: NDArray[Any]) -> NDArray[np.float64]:
    """(2, 3) least and greatest coordinates of (N, 3) points; zeros if there are none."""
    if len(points) == 0:
        return np.zeros((2, 3))
    # NumPy reduces a narrow array row by row, very slowly, so lay many points side by side in a wide one.
    whole = len(points) - len(points) % _SIDE_BY_SIDE
    if whole:
        wide = points[:whole].reshape(-1, 3 * _SIDE_BY_SIDE)
        points = np.concatenate([wide.min(axis=0), wide.max(axis=0), points[whole:].ravel()]).reshape(-1, 3)
    columns = points.T.copy()
    return np.array([columns.min(axis=1), columns.max(axis=1)], np.float64)


def area(vertices: NDArray[Any], faces: NDArray[np.int32]) -> float:
    """The total area of the triangles."""
    return sum(float(np.linalg.norm(normals, axis=1).sum()) for _, normals in _triangles(vertices, faces)) / 2


def volume(vertices: NDArray[Any], faces: NDArray[np.int32], apex: NDArray[np.float64]) -> float:
    """The signed volume of the tetrahedra that join each triangle to `apex`."""
    return (
        sum(float(((corner - apex) * normals).sum()) for corner, normals in _triangles(vertices, faces)) / 6
    )


def _triangles(vertices: NDArray[Any], faces: NDArray[np.int32]) -> Iterator[tuple[NDArray[Any], ...]]:
    """Batches of first corners, and of normals as long as twice their triangle's area."""
    for start in range(0, len(faces), _BATCH):
        a, b, c = vertices.take(faces[start : start + _BATCH].T, axis=0).astype(np.float64, copy=False)
        yield a, np.cross(b - a, c - a)
