"""`PointCloud`: immutable points, drawn as discs or squares that face the camera."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import measures
from veduta.geometry.attributes import Elements, named_arrays
from veduta.geometry.base import Geometry
from veduta.geometry.mesh import checked_points
from veduta.geometry.moving import moved_vertices
from veduta.geometry.spheres import Sphere, sphere_around
from veduta.geometry.transforms import turned_normals
from veduta.images import Linear

Units = Literal["pixels", "world"]
Shape = Literal["disc", "square"]

#: The widest point or line whose size is given in pixels.
MAX_PIXELS = 1024.0


class PointCloud(Geometry):
    """Immutable points. Inputs are copied; every array is read-only and C-contiguous.

    Attributes:
        points: (P, 3), float32 if given so, otherwise float64.
        colors: (P, 3) or (P, 4), in the dtype given; sRGB unless wrapped by `linear`; or None.
        normals: (P, 3) float32, of any length; or None. Points that have normals are lit.
        size: the diameter of every point, or (P,) float32 diameters.
        units: what `size` counts: "pixels", or "world" for the units of `points`.
        shape: "disc", or "square" for one that is upright in the picture, with a side of `size`.
        vertex_data: named arrays of any dtype, with a row for each point.
    """

    points: NDArray[Any]
    colors: NDArray[Any] | Linear | None
    normals: NDArray[np.float32] | None
    size: float | NDArray[np.float32]
    units: Units
    shape: Shape

    def __init__(
        self,
        points: ArrayLike,
        *,
        colors: ArrayLike | Linear | None = None,
        normals: ArrayLike | None = None,
        size: ArrayLike = 3.0,
        units: Units = "pixels",
        shape: Shape = "disc",
        vertex_data: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        positions = checked_points("points", points, "P")
        count, units = len(positions), checks.choice("units", units, ("pixels", "world"))
        vars(self).update(
            points=positions,
            colors=checked_colors(colors, count),
            normals=None if normals is None else checks.floats("normals", normals, (count, 3), np.float32),
            size=_checked_size(size, count, MAX_PIXELS if units == "pixels" else checks.MAX_MAGNITUDE),
            units=units,
            shape=checks.choice("shape", shape, ("disc", "square")),
            _vertex_data=named_arrays("vertex_data", vertex_data, count, "point"),
            _derived={},
        )

    @property
    def is_empty(self) -> bool:
        return not len(self.points)

    @property
    def bounds(self) -> NDArray[np.float64]:
        """(2, 3) least and greatest coordinates of the points' centres."""
        return self.derived(_bounds)

    @property
    def bounding_sphere(self) -> Sphere:
        """(center, radius) of the smallest sphere around the points' centres."""
        return self.derived(_bounding_sphere)

    def transformed(self, matrix: ArrayLike) -> "PointCloud":
        """The cloud under an affine 4×4 matrix, in float64. Sizes in world units follow its largest scale."""
        affine = checks.affine("matrix", matrix)
        cloud = self._with(
            points=moved_vertices("points", affine, self.points), normals=turned_normals(affine, self.normals)
        )
        if self.units == "world":
            size = self.size * float(np.linalg.norm(affine[:3, :3], axis=0).max())
            vars(cloud).update(size=_checked_size(size, len(self.points), checks.MAX_MAGNITUDE))
        return cloud

    def __repr__(self) -> str:
        return f"<PointCloud: {len(self.points)} points>"


def checked_colors(colors: ArrayLike | Linear | None, count: int) -> NDArray[Any] | Linear | None:
    """Read-only colours for each of `count` points."""
    if colors is None:
        return None
    shape = checks.array("colors", colors.values if isinstance(colors, Linear) else colors).shape
    if shape not in ((count, 3), (count, 4)):
        raise ValueError(
            f"colors must have shape ({count}, 3) or ({count}, 4), a row for each point; got {shape}"
        )
    return Elements(count, np.empty((0, 3), np.int32), None).colors(colors)


def _checked_size(size: ArrayLike, count: int, limit: float) -> float | NDArray[np.float32]:
    if isinstance(size, int | float) or checks.array("size", size).ndim == 0:
        return checks.number("size", size, 0, limit)
    sizes = checks.floats("size", size, (count,), np.float32)
    if (wrong := (sizes < 0) | (sizes > limit)).any():
        raise ValueError(f"size must be from 0 to {limit:g}, but {checks.first_where('size', sizes, wrong)}")
    return sizes


def _bounds(cloud: PointCloud) -> NDArray[np.float64]:
    return checks.read_only(measures.bounds(cloud.points))


def _bounding_sphere(cloud: PointCloud) -> Sphere:
    return sphere_around(cloud.points)
