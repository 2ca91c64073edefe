"""Putting a mesh together from groups of faces that share vertices, but not normals or UVs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.mesh import relative
from veduta.geometry.polygons import unchecked_polygons
from veduta.memory import check_room
from veduta.modeling.vectors import lengths
from veduta.simd import Array, Exact2, Exact3, Int32, Uniform2, Uniform3, after, empty, inlined

Values = NDArray[np.float64]
Indices = NDArray[np.intp]

_BYTES_PER_QUAD = 800  # at the peak
_EMPTY = Mesh([], [])


class Faces(NamedTuple):
    """Polygons and the triangles that they are cut into, as a mesh keeps them."""

    indices: NDArray[np.int32]
    sizes: NDArray[np.int32]
    triangles: NDArray[np.int32]  # (F, 3)
    normals: NDArray[np.float32]  # (F, 3, 3)
    uv: NDArray[np.float32]  # (F, 3, 2)

    @staticmethod
    def of_triangles(triangles: NDArray[Any], normals: Values, uv: Values) -> "Faces":
        """Normals and UVs broadcast against the (F, 3) vertices."""
        faces = Faces.blank(len(triangles), len(triangles))
        faces.indices[:], faces.sizes[:] = triangles.ravel(), 3
        faces.triangles[:], faces.normals[:], faces.uv[:] = triangles, normals, uv
        return faces

    @staticmethod
    def blank(polygons: int, triangles: int) -> "Faces":
        """Room for a kernel to fill."""
        return Faces(
            empty(triangles + 2 * polygons, np.int32),
            np.empty(polygons, np.int32),
            empty((triangles, 3), np.int32),
            empty((triangles, 3, 3), np.float32),
            empty((triangles, 3, 2), np.float32),
        )


class Canvas(NamedTuple):
    """`Faces`, as a kernel sees them."""

    indices: Array[Int32]
    sizes: Array[Int32]
    triangles: Array[Int32]
    normals: Array[Uniform3]
    uv: Array[Uniform2]


class Corner(NamedTuple):
    vertex: int
    normal: Exact3
    uv: Exact2


def check_quads(what: str, count: float) -> None:
    """Refuse a shape whose faces could not fit in memory."""
    count = min(count, 1e100)
    check_room(f"{what} of {2 * count:,.0f} triangles", count * _BYTES_PER_QUAD)


def assemble(points: Values, *groups: Faces) -> Mesh:
    """One mesh of all the groups. It keeps the arrays that it is given."""
    checks.finite("vertices", points)
    faces = groups[0] if len(groups) == 1 else Faces(*map(np.concatenate, zip(*groups, strict=True)))
    has_quads = len(faces.sizes) < len(faces.triangles)
    return relative(
        _EMPTY,
        vertices=checks.read_only(points),
        faces=checks.read_only(faces.triangles),
        normals=checks.read_only(faces.normals),
        uv=checks.read_only(faces.uv),
        _polygons=unchecked_polygons(faces.indices, faces.sizes) if has_quads else None,
    )


def progress(points: Values) -> Values:
    """How far along a polyline each point lies, from 0 to 1."""
    distances = np.zeros(len(points))
    lengths(points[1:] - points[:-1]).cumsum(out=distances[1:])
    return np.asarray(distances / (distances[-1] or 1))


@inlined
def put_quad(canvas: Canvas, polygon: int, triangle: int, quad: tuple[Corner, ...]) -> int:
    """Write a quad after so many polygons and triangles, and return the new number of triangles.

    One that names a vertex twice running, as at a pole, is a triangle.
    """
    a, b, c, d = quad
    if a.vertex == d.vertex:
        a, b, c = b, c, d
    elif a.vertex == b.vertex:
        b, c = c, d
    elif b.vertex == c.vertex:
        c = d
    indices = after(canvas.indices, triangle + 2 * polygon)
    indices[0], indices[1], indices[2] = a.vertex, b.vertex, c.vertex
    put_triangle(canvas, triangle, a, b, c)
    if c.vertex == d.vertex:
        canvas.sizes[polygon] = 3
        return triangle + 1
    canvas.sizes[polygon], indices[3] = 4, d.vertex
    put_triangle(canvas, triangle + 1, a, c, d)
    return triangle + 2


@inlined
def put_triangle(canvas: Canvas, triangle: int, a: Corner, b: Corner, c: Corner) -> None:
    _put_corner(canvas, 3 * triangle, a)
    _put_corner(canvas, 3 * triangle + 1, b)
    _put_corner(canvas, 3 * triangle + 2, c)


@inlined
def _put_corner(canvas: Canvas, i: int, corner: Corner) -> None:
    canvas.triangles[i], canvas.normals[i], canvas.uv[i] = corner.vertex, corner.normal, corner.uv
