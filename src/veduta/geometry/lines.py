"""`Lines`: immutable straight segments between points."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import measures
from veduta.geometry.attributes import Elements
from veduta.geometry.base import Geometry
from veduta.geometry.mesh import checked_points
from veduta.images import Linear


class Lines(Geometry):
    """Immutable line segments. Inputs are copied; every array is read-only and C-contiguous.

    Attributes:
        points: (P, 3), float32 if given so, otherwise float64.
        segments: (S, 2) int32 indices of points.
        colors: (P, 3) or (P, 4), in the dtype given; sRGB unless wrapped by `linear`; or None.
    """

    points: NDArray[Any]
    segments: NDArray[np.int32]
    colors: NDArray[Any] | Linear | None

    def __init__(
        self, points: ArrayLike, segments: ArrayLike, *, colors: ArrayLike | Linear | None = None
    ) -> None:
        positions, ends = (
            checked_points("points", points, "P"),
            checks.integers("segments", segments, ("S", 2)),
        )
        if ends.size and ends.max() >= len(positions):
            culprit = checks.first_where("segments", ends, ends >= len(positions))
            raise ValueError(f"{culprit}, but there are only {len(positions)} points")
        vars(self).update(
            points=positions, segments=ends, colors=_checked_colors(colors, len(positions)), _derived={}
        )

    @property
    def is_empty(self) -> bool:
        return not len(self.segments)

    @property
    def bounds(self) -> NDArray[np.float64]:
        """(2, 3) least and greatest coordinates of the segments; of the points, if there are no segments."""
        return self.derived(_bounds)

    @property
    def length(self) -> float:
        """The total length of the segments."""
        return self.derived(_length)

    def transformed(self, matrix: ArrayLike) -> "Lines":
        """The lines under an affine 4×4 matrix, in float64."""
        affine = checks.affine("matrix", matrix)
        return Lines(self.points @ affine[:3, :3].T + affine[:3, 3], self.segments, colors=self.colors)

    def __repr__(self) -> str:
        return f"<Lines: {len(self.points)} points, {len(self.segments)} segments>"

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(self.colors, Linear):
            checks.read_only(self.colors.values)


def _checked_colors(colors: ArrayLike | Linear | None, count: int) -> NDArray[Any] | Linear | None:
    if colors is None:
        return None
    shape = checks.array("colors", colors.values if isinstance(colors, Linear) else colors).shape
    if shape not in ((count, 3), (count, 4)):
        raise ValueError(
            f"colors must have shape ({count}, 3) or ({count}, 4), a row for each point; got {shape}"
        )
    return Elements(count, np.empty((0, 3), np.int32), None).colors(colors)


def _bounds(lines: Lines) -> NDArray[np.float64]:
    used = lines.points.take(lines.segments.ravel(), axis=0) if len(lines.segments) else lines.points
    return checks.read_only(measures.bounds(used))


def _length(lines: Lines) -> float:
    starts, ends = lines.points.take(lines.segments.T, axis=0).astype(np.float64, copy=False)
    return float(np.linalg.norm(ends - starts, axis=1).sum())
