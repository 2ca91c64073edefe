"""`Lines`: immutable straight segments between points."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import measures
from veduta.geometry.attributes import named_arrays
from veduta.geometry.base import Geometry
from veduta.geometry.mesh import Mesh, checked_points
from veduta.geometry.moving import moved_vertices
from veduta.geometry.points import MAX_PIXELS, checked_colors
from veduta.geometry.spheres import Sphere, sphere_around
from veduta.geometry.transforms import mirrors, turned_normals
from veduta.images import Linear


class Lines(Geometry):
    """Immutable line segments. Inputs are copied; every array is read-only and C-contiguous.

    Attributes:
        points: (P, 3), float32 if given so, otherwise float64.
        segments: (S, 2) int32 indices of points.
        colors: (P, 3) or (P, 4), in the dtype given; sRGB unless wrapped by `linear`; or None.
        normals: (P, 3) float32, of any length; or None. Lines that have normals are lit.
        uv: (P, 2) float32 texture coordinates; or None.
        width: in pixels.
        wings: (S, 2) int32, for edges that are culled: the third corners of the triangles that run along and
            against each segment, or its own start where there is none. Otherwise None.
        vertex_data: named arrays of any dtype, with a row for each point.
    """

    points: NDArray[Any]
    segments: NDArray[np.int32]
    colors: NDArray[Any] | Linear | None
    normals: NDArray[np.float32] | None = None
    uv: NDArray[np.float32] | None = None
    wings: NDArray[np.int32] | None = None
    width: float

    def __init__(
        self,
        points: ArrayLike,
        segments: ArrayLike,
        *,
        colors: ArrayLike | Linear | None = None,
        normals: ArrayLike | None = None,
        uv: ArrayLike | None = None,
        width: float = 1.5,
        vertex_data: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        positions = checked_points("points", points, "P")
        count, ends = len(positions), checks.integers("segments", segments, ("S", 2))
        if not checks.are_indices(ends, count):
            culprit = checks.first_where("segments", ends, ends >= count)
            raise ValueError(f"{culprit}, but there are only {count} points")
        vars(self).update(
            points=positions,
            segments=ends,
            colors=checked_colors(colors, count),
            normals=None if normals is None else checks.floats("normals", normals, (count, 3), np.float32),
            uv=None if uv is None else checks.floats("uv", uv, (count, 2), np.float32),
            width=checks.number("width", width, 0, MAX_PIXELS, positive=True),
            _vertex_data=named_arrays("vertex_data", vertex_data, count, "point"),
            _derived={},
        )

    @classmethod
    def of_triangles(cls, mesh: Mesh, *, width: float = 1.5, cull: bool = False) -> "Lines":
        """The edges of a mesh's triangles, with its colours, normals and texture coordinates.

        Where those are given per corner, each corner becomes a point, and an edge takes one triangle's.
        With `cull`, the rasterizer draws an edge only while one of its triangles faces the camera.
        """
        edges = checks.instance("mesh", mesh, Mesh).shared(_winged_edges)
        colors = mesh.colors.values if isinstance(mesh.colors, Linear) else mesh.colors
        given = {"points": mesh.vertices, "colors": colors, "normals": mesh.normals, "uv": mesh.uv}
        arrays: dict[str, Any] = {name: values for name, values in given.items() if values is not None}
        if any(values.ndim == 3 for values in arrays.values()):
            for name, values in arrays.items():
                at_corners = values if values.ndim == 3 else values.take(mesh.faces, axis=0)
                arrays[name] = at_corners.reshape(-1, values.shape[-1])
        else:
            edges = checks.read_only(mesh.faces.take(edges))
        if isinstance(mesh.colors, Linear):
            arrays["colors"] = Linear(arrays["colors"])
        lines, wings = cls(segments=edges[0], width=width, **arrays), edges[1]
        return lines._with(wings=wings) if checks.flag("cull", cull) else lines

    @property
    def is_empty(self) -> bool:
        return not len(self.segments)

    @property
    def bounds(self) -> NDArray[np.float64]:
        """(2, 3) least and greatest coordinates of the segments; of the points, if there are no segments."""
        return self.derived(_bounds)

    @property
    def bounding_sphere(self) -> Sphere:
        """(center, radius) of the smallest sphere around the points that `bounds` holds."""
        return self.derived(_bounding_sphere)

    @property
    def length(self) -> float:
        """The total length of the segments."""
        return self.derived(_length)

    def transformed(self, matrix: ArrayLike) -> "Lines":
        """The lines under an affine 4×4 matrix, in float64."""
        affine, wings = checks.affine("matrix", matrix), self.wings
        if wings is not None and mirrors(affine):  # a mirror image keeps its front
            wings = checks.read_only(wings[:, ::-1].copy())
        return self._with(
            points=moved_vertices("points", affine, self.points),
            normals=turned_normals(affine, self.normals),
            wings=wings,
        )

    def __repr__(self) -> str:
        return f"<Lines: {len(self.points)} points, {len(self.segments)} segments>"


def used_points(lines: Lines) -> NDArray[Any]:
    """The positions of the points that segments use; of all, if there are no segments."""
    used = measures.used_rows(lines.segments, len(lines.points))
    return lines.points if used is None else lines.points.take(used, 0)


def _bounds(lines: Lines) -> NDArray[np.float64]:
    return checks.read_only(measures.bounds(used_points(lines)))


def _bounding_sphere(lines: Lines) -> Sphere:
    return sphere_around(used_points(lines))


def _length(lines: Lines) -> float:
    return measures.length(lines.points, lines.segments)


def _winged_edges(mesh: Mesh) -> NDArray[np.int32]:
    """(2, S, 2) segments and their wings, as places in the flat faces.

    Two sides of triangles are one edge if they join the same vertices in opposite directions.
    """
    corners = np.arange(mesh.faces.size, dtype=np.int32).reshape(-1, 3)
    first, second, tips = (np.roll(corners, -turn, axis=1).ravel() for turn in range(3))
    starts, ends = mesh.faces.ravel(), mesh.faces.take(second)
    keys = np.minimum(starts, ends).astype(np.int64) << 32 | np.maximum(starts, ends)
    is_backward = starts > ends
    order = np.lexsort((is_backward, keys))
    pairs = np.flatnonzero((np.diff(keys[order]) == 0) & np.diff(is_backward[order]))
    sides = np.array([np.column_stack([first, second]), np.column_stack([tips, first])])
    sides[1, order[pairs], 1] = tips[order[pairs + 1]]
    return checks.read_only(sides.take(np.delete(order, pairs + 1), axis=1))
