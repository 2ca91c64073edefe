"""The icosphere."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.modeling.shapes.faces import Indices, Values, check_quads
from veduta.modeling.vectors import unit

_QUARTERS = np.array([0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5])  # among three corners and then three middles


def icosphere(radius: float = 1.0, *, levels: int = 3) -> Mesh:
    """A closed, outward sphere of 20 × 4^levels nearly equal triangles, with its vertices at `radius`.

    UVs are longitude and latitude, as on `sphere`. Triangles across the seam reach a little past u = 1.
    """
    radius, levels = checks.number("radius", radius, positive=True), checks.integer("levels", levels, 0)
    check_quads("an icosphere", 10 * 4 ** min(levels, 200))
    points, faces = _icosahedron()
    for _ in range(levels):
        points, faces = _quartered(points, faces)
    return Mesh(
        radius * points, faces.astype(np.int32), normals=points, uv=_longitude_latitude(points, faces)
    )


@functools.cache
def _icosahedron() -> tuple[Values, Indices]:
    """The poles, and then a belt of ten vertices that zigzags about the equator."""
    steps = np.arange(10)
    angles = steps * math.tau / 10
    belt = np.stack([2 * np.cos(angles), (-1) ** steps, -2 * np.sin(angles)], axis=1) / math.sqrt(5)
    points = np.concatenate([[(0, 1, 0), (0, -1, 0)], belt])
    first, second, third = (2 + (steps + ahead) % 10 for ahead in range(3))
    faces = np.stack([(first, second, third), (first, third, steps % 2)]).transpose(2, 0, 1)
    faces[1::2] = faces[1::2, :, ::-1]
    return points, faces.reshape(-1, 3)


def _quartered(points: Values, faces: Indices) -> tuple[Values, Indices]:
    following = faces.take((1, 2, 0), axis=1)
    keys = np.minimum(faces, following) * len(points) + np.maximum(faces, following)
    edges, numbers = np.unique(keys.ravel(), return_inverse=True)
    middles = unit(np.add(*points.take(np.divmod(edges, len(points)), axis=0)))
    six = np.concatenate([faces, len(points) + numbers.reshape(-1, 3)], axis=1)
    return np.concatenate([points, middles]), six.take(_QUARTERS, axis=1).reshape(-1, 3)


def _longitude_latitude(points: Values, faces: Indices) -> NDArray[np.float32]:
    x, y, z = points.T
    # A row for each corner, since NumPy is slow across rows of three.
    corners = np.ascontiguousarray(faces.T)
    u = (np.arctan2(-z, x) / math.tau % 1).take(corners)
    corner, face = np.nonzero(corners < 2)  # the poles
    u[corner, face] = u[corner - 1, face]
    u += u < u.max(axis=0) - 0.5
    # A pole has every longitude, so each triangle takes the one between its other corners.
    u[corner, face] = (u[corner - 1, face] + u[corner - 2, face]) / 2
    u -= u.min(axis=0) >= 1 - np.finfo(np.float32).eps
    uv = np.empty((len(faces), 3, 2), np.float32)
    uv[..., 0], uv[..., 1] = u.T, (np.arccos(y.clip(-1, 1)) / math.pi).take(faces)
    return uv
