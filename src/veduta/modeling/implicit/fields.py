"""`Field`: a solid given as a function of position, which can be moved and blended with others."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import measures
from veduta.geometry.immutable import Immutable
from veduta.geometry.transforms import transform_points
from veduta.modeling.implicit.sampling import Function, evaluate

Values = NDArray[np.float64]


class Field(Immutable):
    """A function that is negative inside a solid, and best if it is the distance to the surface.

    Call it with (..., 3) points, or pass it to `isosurface`.

    Attributes:
        function: from (N, 3) points to (N,) values.
        bounds: (2, 3) corners of a box around the solid.
    """

    function: Function
    bounds: Values

    def __init__(self, function: Function, bounds: ArrayLike) -> None:
        if not callable(function):
            raise TypeError(f"function must be callable, got {checks.describe(function)}")
        box = checks.floats("bounds", bounds, (2, 3))
        if (box[0] > box[1]).any():
            raise ValueError(f"bounds must be (low, high), got {box.tolist()}")
        vars(self).update(function=function, bounds=box)

    def __call__(self, points: ArrayLike) -> Values:
        places = checks.floats("points", points, (..., 3))
        return evaluate(self.function, places.reshape(-1, 3)).reshape(places.shape[:-1])

    def transformed(self, matrix: ArrayLike) -> "Field":
        """The solid under an affine 4×4 matrix. Distances stay true unless it scales unevenly."""
        affine = checks.affine("matrix", matrix)
        least_scale = np.linalg.svd(affine[:3, :3], compute_uv=False)[-1]
        if np.linalg.matrix_rank(affine[:3, :3]) < 3:
            raise ValueError("matrix must not flatten the field")
        back, shift = np.linalg.inv(affine[:3, :3]).T, affine[:3, 3]
        corners = transform_points(affine, list(itertools.product(*self.bounds.T)))
        return Field(
            lambda points: least_scale * evaluate(self.function, (points - shift) @ back),
            measures.bounds(corners),
        )

    def union(self, *others: "Field", blend: float = 0.0) -> "Field":
        """All that is in any of the solids, with a fillet where they come within `blend` of each other."""
        function = _least([self, *others], 1, 1, blend)
        # An empty field's bounds are a point, which may be far from the others.
        boxes = [field.bounds for field in (self, *others) if np.ptp(field.bounds, axis=0).any()]
        low, high = measures.bounds(np.concatenate(boxes or [self.bounds]))
        return Field(function, [low - blend / 4, high + blend / 4])

    def difference(self, *others: "Field", blend: float = 0.0) -> "Field":
        """What is in none of the others, with the new edges rounded over a width of `blend`."""
        return Field(_least([self, *others], -1, 1, blend), self.bounds)

    def intersection(self, *others: "Field", blend: float = 0.0) -> "Field":
        """What is in all of the solids, with the new edges rounded over a width of `blend`."""
        function = _least([self, *others], -1, -1, blend)
        boxes = np.array([field.bounds for field in (self, *others)])
        low, high = boxes[:, 0].max(axis=0), boxes[:, 1].min(axis=0)
        return Field(function, [low, high if (low < high).all() else low])


@dataclass(frozen=True, eq=False)
class _Combination:
    """Functions blended in one after another. It is flat, so that a loop may add any number of them."""

    first: Function
    steps: tuple[tuple[Function, int, int, float], ...]  # (other, sign so far, sign of the other, blend)

    def __call__(self, points: Values) -> Values:
        result = evaluate(self.first, points).astype(np.float64, copy=False)
        for other, sign, other_sign, width in self.steps:
            a, b = sign * result, other_sign * evaluate(other, points).astype(np.float64, copy=False)
            dip = np.maximum(width - np.abs(a - b), 0) ** 2 / (4 * width) if width else 0
            result = sign * (np.minimum(a, b) - dip)
        return result


def _least(fields: Sequence[Field], first_sign: int, other_sign: int, blend: float) -> Function:
    """The smooth minimum of the fields, each turned inside out if its sign is −1, and signed as the first."""
    first, *others = (checks.instance("each of others", field, Field).function for field in fields)
    width = checks.number("blend", blend, 0)
    steps = tuple((other, first_sign, other_sign, width) for other in others)
    if isinstance(first, _Combination):
        return _Combination(first.first, first.steps + steps)
    return _Combination(first, steps)
