"""The walls and caps that sweeps and lofts stretch over rings of points."""

import math

import numpy as np

from veduta.geometry.mesh import DEFAULT_CREASE_ANGLE
from veduta.geometry.rows import point_at
from veduta.geometry.triangulation import is_folded
from veduta.modeling.shapes.faces import (
    Canvas,
    Corner,
    Faces,
    Indices,
    Values,
    progress,
    put_quad,
    put_triangle,
)
from veduta.modeling.vectors import area_vector, blended, direction, unit
from veduta.simd import Array, Exact2, Exact3, Int32, Uniform2, Uniform3, after, cross, empty, inlined, kernel

_CREASE_COSINE = math.cos(DEFAULT_CREASE_ANGLE)
_UPRIGHT = float(np.finfo(np.float32).eps)


def wall(points: Values, rings: Indices, v: Values) -> Faces:
    """Quads between (R, N) rings that run counter-clockwise about the way they advance.

    The first or last ring may be one vertex, N times. The last may be the first again, from any start.
    """
    lattice = np.concatenate([rings, rings[:, :1]], axis=1).astype(np.int32, order="C")
    is_tip = rings[:, 0] == rings[:, 1]
    u = progress(points.take(lattice[is_tip.argmin()], axis=0))
    quads = rings[1:].size
    faces = Faces.blank(quads, 2 * quads - rings.shape[1] * int(np.count_nonzero(is_tip)))
    headings = empty((2, *points.shape), np.float64)
    headings.fill(0)
    _stretch(points, lattice, u, v, *headings, np.empty((2, len(u), 2, 3)), *faces)
    return faces


def cap(points: Values, ring: Indices, triangles: Indices, *, is_start: bool) -> Faces:
    """A lid of triangles that run as `ring` does. It shows the whole texture, unmirrored from outside."""
    rim = points.take(ring, axis=0)
    normal = unit(area_vector(rim))
    axes = plane_axes(normal)
    flat = axes @ (rim - rim[0]).T
    low, high = flat.min(axis=1), flat.max(axis=1)
    triangles = triangles[:, ::-1] if is_start else triangles
    uv = ((points.take(triangles.ravel(), axis=0) - rim[0]) @ axes.T - low) / (high - low)
    uv[:, 1] = 1 - uv[:, 1]
    if is_start:
        uv[:, 0] = 1 - uv[:, 0]
    return Faces.of_triangles(triangles, -normal if is_start else normal, uv.reshape(-1, 3, 2))


def flattened(outline: Values) -> Values:
    """An (N, 3) outline as an (N, 2) one, seen from the side where it is counter-clockwise."""
    return np.asarray((outline - outline[0]) @ plane_axes(unit(area_vector(outline))).T)


def plane_axes(normals: Values) -> Values:
    """(..., 2, 3) unit x and y with x × y = normal, and y as near +Y as can be. About +Y itself, x is +X."""
    axes = np.empty((*normals.shape[:-1], 2, 3))
    _find_axes(np.ascontiguousarray(normals), axes)
    return axes


@kernel
def _find_axes(normals: Array[Exact3], axes: Array[Exact3]) -> None:
    for i in range(len(normals)):
        normal = normals[i]
        is_upright = max(abs(normal.x), abs(normal.z)) < _UPRIGHT
        y = direction(
            cross(normal, Exact3(1.0, 0.0, 0.0) if is_upright else Exact3(normal.z, 0.0, -normal.x))
        )
        axes[2 * i], axes[2 * i + 1] = cross(y, normal), y


@inlined
def _heading(points: Array[float], start: int, end: int) -> Exact3:
    return direction(point_at(points, end) - point_at(points, start))


@inlined
def _find_tangents(points: Array[float], ring: Array[Int32], size: int, tangents: Array[Exact3]) -> None:
    """The way round a ring, at either end of each edge."""
    before, own = _heading(points, ring[size - 1], ring[size]), _heading(points, ring[0], ring[1])
    for edge in range(size):
        following = _heading(points, ring[edge + 1], ring[edge + 2 if edge + 1 < size else 1])
        tangents[2 * edge] = blended(own, before, _CREASE_COSINE)
        tangents[2 * edge + 1] = blended(own, following, _CREASE_COSINE)
        before, own = own, following


@inlined
def _corner(vertex: int, around: Exact3, along: Exact3, onward: Array[Exact3], u: float, v: float) -> Corner:
    """Normals come from the surface's two directions. A twisted quad's triangles are a poor guide to them."""
    normal = direction(cross(around, blended(along, onward[vertex], _CREASE_COSINE)))
    return Corner(vertex, normal, Exact2(u, v))


@kernel
def _stretch(
    points: Array[float],
    lattice: Array[Int32],
    u: Array[float],
    v: Array[float],
    arriving: Array[Exact3],
    leaving: Array[Exact3],
    tangents: Array[Exact3],
    indices: Array[Int32],
    sizes: Array[Int32],
    triangles: Array[Int32],
    normals: Array[Uniform3],
    uv: Array[Uniform2],
) -> None:
    canvas, size, triangle = Canvas(indices, sizes, triangles, normals, uv), len(u) - 1, 0
    for i in range(len(lattice) - len(u)):
        start, end = lattice[i], lattice[i + len(u)]
        arriving[end] = leaving[start] = _heading(points, start, end)
    below, above = tangents, after(tangents, 2 * len(u))
    for row in range(-1, len(v) - 1):
        low, high = after(lattice, max(row, 0) * len(u)), after(lattice, (row + 1) * len(u))
        # A tip has the tangents of the ring beside it.
        ring = high if high[0] != high[1] else low if row >= 0 else after(high, len(u))
        below, above = above, below
        _find_tangents(points, ring, size, above)
        along, ring = (leaving, low) if low[0] != low[1] else (arriving, high)
        for i in range(size if row >= 0 else 0):
            left, right = along[ring[i]], along[ring[i + 1]]
            a = _corner(low[i], below[2 * i], left, arriving, u[i], v[row])
            b = _corner(low[i + 1], below[2 * i + 1], right, arriving, u[i + 1], v[row])
            c = _corner(high[i + 1], above[2 * i + 1], right, leaving, u[i + 1], v[row + 1])
            d = _corner(high[i], above[2 * i], left, leaving, u[i], v[row + 1])
            # Cutting every twisted quad along the same diagonal would add volume, or lose it, all the way.
            if row % 2:
                a, b, c, d = b, c, d, a
            polygon, first = row * size + i, triangle
            triangle = put_quad(canvas, polygon, first, (a, b, c, d))
            if triangle == first + 2 and is_folded(points, after(indices, first + 2 * polygon)):
                put_triangle(canvas, first, a, b, d)
                put_triangle(canvas, first + 1, b, c, d)
