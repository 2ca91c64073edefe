"""The walls and caps that sweeps and lofts stretch over rings of points."""

import numpy as np

from veduta.modeling.shapes.faces import Faces, Indices, Values, lattice_uv, progress, quads
from veduta.modeling.shapes.lathe import blended
from veduta.modeling.vectors import area_vector, unit


def wall(points: Values, rings: Indices, v: Values) -> Faces:
    """Quads between (R, N) rings that run counter-clockwise about the way they advance.

    The first or last ring may be one vertex, N times. The last may be the first again, from any start.
    """
    lattice = np.concatenate([rings, rings[:, :1]], axis=1)
    positions = points.take(lattice, axis=0)
    widest = np.argmax(rings[:, 0] != rings[:, 1])
    vertices, uv = quads(lattice), lattice_uv(progress(positions[widest]), v)
    normals = _normals(positions, lattice, len(points))
    # Cutting every twisted quad along the same diagonal would add volume, or lose it, all the way along.
    for corners in (vertices, normals, uv):
        corners[1::2] = np.roll(corners[1::2], -1, axis=2)
    return Faces(vertices, normals, uv)


def cap(points: Values, ring: Indices, triangles: Indices, *, is_start: bool) -> Faces:
    """A lid of triangles that run as `ring` does. It shows the whole texture, unmirrored from outside."""
    normal, flat = flattened(points[ring])
    uv = ((points[triangles] - points[ring[0]]) @ plane_axes(normal).T - flat.min(axis=0)) / np.ptp(
        flat, axis=0
    )
    if is_start:
        return Faces(triangles[:, ::-1], -normal, 1 - uv[:, ::-1])
    return Faces(triangles, normal, uv * (1, -1) + (0, 1))


def flattened(outline: Values) -> tuple[Values, Values]:
    """The unit normal of an (N, 3) outline, and the counter-clockwise (N, 2) outline seen from there."""
    normal = unit(area_vector(outline))
    return normal, (outline - outline[0]) @ plane_axes(normal).T


def plane_axes(normals: Values) -> Values:
    """(..., 2, 3) unit x and y with x × y = normal, and y as near +Y as can be. About +Y itself, x is +X."""
    level = normals[..., ::-1] * (1, 0, -1)
    is_upright = abs(level).max(axis=-1, keepdims=True) < np.finfo(np.float32).eps
    y = unit(np.cross(normals, np.where(is_upright, (1, 0, 0), level)))
    return np.stack([np.cross(y, normals), y], axis=-2)


def _normals(positions: Values, lattice: Indices, count: int) -> Values:
    """Normals from the surface's two directions. A twisted quad's own triangles are a poor guide to them."""
    around = unit(np.diff(positions, axis=1))
    for end, inner in ((0, 1), (-1, -2)):
        if lattice[end, 0] == lattice[end, 1]:
            around[end] = around[inner]
    left, right = (blended(around, np.roll(around, shift, axis=1)) for shift in (1, -1))
    along = unit(np.diff(positions, axis=0))
    arriving, leaving = np.zeros((2, count, 3))
    arriving[lattice[1:]], leaving[lattice[:-1]] = along, along
    low, high = blended(along, arriving.take(lattice[:-1], 0)), blended(along, leaving.take(lattice[1:], 0))
    corners = (
        (left[:-1], low[:, :-1]),
        (right[:-1], low[:, 1:]),
        (right[1:], high[:, 1:]),
        (left[1:], high[:, :-1]),
    )
    return np.stack([unit(np.cross(*directions)) for directions in corners], axis=2)
