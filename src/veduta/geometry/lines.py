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
from veduta.geometry.transforms import turned_normals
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

        With `cull`, the rasterizer draws an edge only while one of its triangles faces the camera.
        """
        segments, wings = checks.instance("mesh", mesh, Mesh).shared(_winged_edges)
        lines = cls(
            mesh.vertices, segments, colors=mesh.colors, normals=mesh.normals, uv=mesh.uv, width=width
        )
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
        if wings is not None and np.linalg.det(affine) < 0:  # a mirror image keeps its front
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


def _winged_edges(mesh: Mesh) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Two sides of triangles are one edge if they join the same vertices in opposite directions."""
    starts, ends, tips = (np.roll(mesh.faces, -corner, axis=1).ravel() for corner in range(3))
    keys = np.minimum(starts, ends).astype(np.int64) << 32 | np.maximum(starts, ends)
    is_backward = starts > ends
    order = np.lexsort((is_backward, keys))
    pairs = np.flatnonzero((np.diff(keys[order]) == 0) & np.diff(is_backward[order]))
    sides = np.column_stack([starts, ends, tips, starts])
    sides[order[pairs], 3] = tips[order[pairs + 1]]
    edges = sides.take(np.delete(order, pairs + 1), axis=0)
    return checks.read_only(edges[:, :2].copy()), checks.read_only(edges[:, 2:].copy())
