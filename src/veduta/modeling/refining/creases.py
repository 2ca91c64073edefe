"""The edges that subdivision keeps sharp: finding them, and shading the result."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.mesh import Mesh
from veduta.geometry.normals import vertex_normals
from veduta.geometry.topology import find_groups, first_equal
from veduta.modeling.refining.cages import Cage, Indices, edges_of, first_sides
from veduta.modeling.refining.stencils import Points


class Creases(NamedTuple):
    sides: NDArray[np.bool_]  # (C,)
    pinned: NDArray[np.intp]  # the vertices that stay where they are


def find_creases(creases: ArrayLike, points: Points, cage: Cage, places: Indices | None) -> Creases:
    """The creases that an angle or (N, 2) pairs of vertices stand for."""
    if checks.array("creases", creases).ndim == 0:
        if isinstance(creases, bool | np.bool_):
            raise TypeError(f"creases must be an angle in radians or pairs of vertices, got {creases}")
        angle = checks.number("creases, an angle in radians,", creases, 0, math.pi)
        return _by_angle(angle, points, cage.joined(places))
    pairs = checks.integers("creases", creases, ("N", 2))
    if pairs.max(initial=-1) >= len(points):
        raise ValueError(f"creases uses vertex {pairs.max()}, but there are {len(points)} vertices")
    edges = edges_of(cage.joined(places))
    wanted = np.sort(pairs if places is None else places[pairs], axis=1)
    found = first_equal(np.concatenate([edges.ends, wanted]))[len(edges.ends) :]
    if (is_missing := found >= len(edges.ends)).any():
        a, b = pairs[is_missing.argmax()]
        raise ValueError(f"creases must be edges of the mesh, but none joins vertices {a} and {b}")
    return Creases(np.isin(edges.of_side, found), np.empty(0, np.intp))


def creased_normals(points: Points, cage: Cage, is_crease: NDArray[np.bool_]) -> NDArray[np.float32]:
    """(C, 3) normals for the corners of a joined cage, smooth everywhere but across creases."""
    edges, following = edges_of(cage), cage.following()
    is_smooth = edges.open_sides(cage) & ~is_crease & (edges.face_counts(cage) == 2)[edges.of_side]
    sides = np.flatnonzero(is_smooth)
    # Across a smooth edge, the two corners at each end of it share a normal.
    ends = edges.of_side[sides] * 2 + (cage.corners[sides] > cage.corners[following[sides]])
    corners, count = np.concatenate([sides, following[sides]]), len(cage.corners)
    links = np.stack([corners, count + np.concatenate([ends, ends ^ 1])], axis=1, dtype=np.int32)
    fans = find_groups(count + edges.ends.size, links)[0][:count]
    apart = np.empty((fans.max() + 1, 3))
    apart[fans] = points[cage.corners]
    return vertex_normals(Mesh(apart, fans.reshape(len(cage.starts) - 1, -1))).take(fans, 0)


def _by_angle(angle: float, points: Points, cage: Cage) -> Creases:
    """The edges where faces turn by more than the angle, and the vertices where creases or borders do."""
    edges, faces = edges_of(cage), cage.face_of_corner()
    spokes = points[cage.corners] - points[cage.corners[cage.starts[faces]]]
    normals = np.add.reduceat(np.cross(spokes, spokes[cage.following()]), cage.starts[:-1])
    sides = np.flatnonzero(edges.open_sides(cage))
    on_edge = first_sides(edges)
    on_edge[edges.of_side[sides]] = sides  # either of an edge's sides will do, but not a collapsed face's
    others = on_edge[edges.of_side[sides]]
    sides, others = sides[sides != others], others[sides != others]
    # Neighbours that are wound alike run along their edge in opposite directions.
    signs = np.where(cage.corners[sides] == cage.corners[others], -1.0, 1.0)[:, None]
    is_crease = np.zeros(len(edges.ends), bool)
    is_crease[edges.of_side[sides]] = _angles(normals[faces[sides]], signs * normals[faces[others]]) > angle

    counts = edges.face_counts(cage)
    sharp = edges.ends[(is_crease | (counts != 2)) & (counts > 0)]
    tails, heads = sharp.ravel(), sharp[:, ::-1].ravel()
    passing = np.flatnonzero(np.bincount(tails, minlength=len(points))[tails] == 2)
    before, after = passing[np.argsort(tails[passing], kind="stable")].reshape(-1, 2).T
    vertices = tails[before].astype(np.intp)
    turns = _angles(points[vertices] - points[heads[before]], points[heads[after]] - points[vertices])
    return Creases(is_crease[edges.of_side], vertices[turns > angle])


def _angles(a: Points, b: Points) -> NDArray[Any]:
    return np.asarray(np.arctan2(np.linalg.norm(np.cross(a, b), axis=1), (a * b).sum(axis=1)))
