"""Putting a mesh together from groups of faces that share vertices, but not normals or UVs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.attributes import PerCorner
from veduta.geometry.polygons import Polygons
from veduta.memory import check_room
from veduta.modeling.vectors import lengths

Values = NDArray[np.float64]
Indices = NDArray[np.intp]

_BYTES_PER_QUAD = 800  # at the peak


class Faces(NamedTuple):
    """Faces of n corners each. Normals (..., 3) and UVs (..., 2) broadcast against the (..., n) vertices."""

    vertices: Indices
    normals: Values
    uv: Values


def check_quads(what: str, count: float) -> None:
    """Refuse a shape whose faces could not fit in memory."""
    count = min(count, 1e100)
    check_room(f"{what} of {2 * count:,.0f} triangles", count * _BYTES_PER_QUAD)


def assemble(points: Values, *groups: Faces) -> Mesh:
    """One mesh of all the groups. A quad that names a vertex twice running, as at a pole, is a triangle."""
    indices, sizes, normals, uvs = [], [], [], []
    for vertices, normal, uv in groups:
        shape = vertices.shape
        corners = vertices.reshape(-1, shape[-1])
        is_kept = corners != np.roll(corners, 1, axis=1)
        size = is_kept @ np.ones(shape[-1], np.intp)
        is_kept[size < 3] = False
        kept = np.flatnonzero(is_kept)
        indices.append(corners.take(kept))
        sizes.append(size[size >= 3])
        normals.append(np.broadcast_to(normal.astype(np.float32), (*shape, 3)).reshape(-1, 3).take(kept, 0))
        uvs.append(np.broadcast_to(uv.astype(np.float32), (*shape, 2)).reshape(-1, 2).take(kept, 0))
    return Mesh(
        points,
        Polygons(np.concatenate(indices), np.concatenate(sizes)),
        normals=PerCorner(np.concatenate(normals)),
        uv=PerCorner(np.concatenate(uvs)),
    )


def quads(lattice: NDArray[Any]) -> NDArray[Any]:
    """(rows − 1, columns − 1, 4, ...) corners of cells: counter-clockwise if rows go up, columns right."""
    return np.stack([lattice[:-1, :-1], lattice[:-1, 1:], lattice[1:, 1:], lattice[1:, :-1]], axis=2)


def lattice_uv(u: Values, v: Values) -> Values:
    """UVs at the corners of `quads`, from a `u` for each column and a `v` for each row."""
    return quads(np.stack(np.meshgrid(u, v), axis=-1))


def progress(points: Values) -> Values:
    """How far along a polyline each point lies, from 0 to 1."""
    distances = np.append(0, np.cumsum(lengths(np.diff(points, axis=0))))
    return np.asarray(distances / (distances[-1] or 1))
