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

QUAD_CORNERS = (0, 0), (0, 1), (1, 1), (1, 0)  # the row and column of each, in its cell
_BYTES_PER_QUAD = 800  # at the peak


class Faces(NamedTuple):
    """Faces of n corners each. Normals (..., 3) and UVs (..., 2) broadcast against the (..., n) vertices."""

    vertices: Indices
    normals: NDArray[np.floating]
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
        is_kept = corners != corners.take(range(-1, shape[-1] - 1), axis=1)
        kept, size = None, np.full(len(corners), shape[-1])
        if not is_kept.all():
            size = is_kept @ np.ones(shape[-1], np.intp)
            is_kept[size < 3] = False
            kept, size = np.flatnonzero(is_kept), size[size >= 3]
        indices.append(corners.ravel() if kept is None else corners.take(kept))
        sizes.append(size)
        normals.append(_at_corners(normal, shape, kept))
        uvs.append(_at_corners(uv, shape, kept))
    return Mesh(
        points,
        Polygons(_joined(indices), _joined(sizes)),
        normals=PerCorner(_joined(normals)),
        uv=PerCorner(_joined(uvs)),
    )


def _at_corners(values: NDArray[Any], shape: tuple[int, ...], kept: Indices | None) -> NDArray[np.float32]:
    rows = np.empty((*shape, values.shape[-1]), np.float32)
    rows[...] = values
    rows = rows.reshape(-1, values.shape[-1])
    return rows if kept is None else rows.take(kept, axis=0)


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def quads(lattice: NDArray[Any]) -> NDArray[Any]:
    """(rows − 1, columns − 1, 4, ...) corners of cells: counter-clockwise if rows go up, columns right."""
    return np.stack([lattice[:-1, :-1], lattice[:-1, 1:], lattice[1:, 1:], lattice[1:, :-1]], axis=2)


def lattice_uv(u: Values, v: Values) -> Values:
    """UVs at the corners of `quads`, from a `u` for each column and a `v` for each row."""
    uv = np.empty((len(v) - 1, len(u) - 1, 4, 2))
    for corner, (row, column) in enumerate(QUAD_CORNERS):
        uv[:, :, corner, 0] = u[column : len(u) - 1 + column]
        uv[:, :, corner, 1] = v[row : len(v) - 1 + row, None]
    return uv


def progress(points: Values) -> Values:
    """How far along a polyline each point lies, from 0 to 1."""
    distances = np.append(0, np.cumsum(lengths(np.diff(points, axis=0))))
    return np.asarray(distances / (distances[-1] or 1))
