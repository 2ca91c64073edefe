"""`BezierCurve`: one polynomial span, or several end to end."""

import numpy as np
from numpy.typing import ArrayLike

from veduta import checks
from veduta.geometry.immutable import Immutable
from veduta.memory import check_room
from veduta.modeling.bezier.bernstein import (
    NUDGE,
    Values,
    basis,
    checked_parameters,
    checked_tolerance,
    derivative,
)
from veduta.modeling.vectors import unit

_BYTES_PER_POINT = 48
_WEIGHTS_AT_ONCE = 1 << 16


class BezierCurve(Immutable):
    """A curve of any degree, in the plane or in space. Its parameter runs from 0 to 1, evenly over its spans.

    Attributes:
        control: (N, 2) or (N, 3) points.
        degree: of each span, by default N − 1. Spans share their end points, so it divides N − 1.
    """

    control: Values
    degree: int

    def __init__(self, control: ArrayLike, degree: int | None = None) -> None:
        points = checks.floats("control", control, ("N", "dimensions"))
        if len(points) < 2 or points.shape[1] not in (2, 3):
            raise ValueError(
                f"control must be two or more points of 2 or 3 coordinates, got shape {points.shape}"
            )
        degree = len(points) - 1 if degree is None else checks.integer("degree", degree, 1)
        if (len(points) - 1) % degree:
            raise ValueError(
                f"spans of degree {degree} need {degree + 1}, {2 * degree + 1}, ... control points, "
                f"got {len(points)}"
            )
        vars(self).update(control=points, degree=degree)

    def points(self, t: ArrayLike) -> Values:
        """The points at parameters of any shape."""
        return _evaluate(self._spans, checked_parameters("t", t))

    def tangents(self, t: ArrayLike) -> Values:
        """Unit tangents. Where the curve stands still, they are the limit from within it."""
        t, velocities = checked_parameters("t", t), derivative(self._spans, 1)
        exact = _evaluate(velocities, t)
        nearby = _evaluate(velocities, np.where(t < 1, np.minimum(t + NUDGE, 1), t - NUDGE))
        return unit(np.where(exact.any(axis=-1, keepdims=True), exact, nearby))

    def tessellated(self, tolerance: float | None = None) -> Values:
        """Points on the curve, whose polyline stays within `tolerance` of it: by default 0.1% of its size."""
        spans, tolerance = self._spans, checked_tolerance(tolerance, self.control)
        # A chord over a step h strays by at most h² / 8 of the second derivative.
        bends = np.linalg.norm(derivative(derivative(spans, 1), 1), axis=2).max(axis=1)
        counts = np.maximum(np.ceil(np.sqrt(bends / (8 * tolerance))), 1)
        check_room(f"a curve of {counts.sum():,.0f} segments", counts.sum() * _BYTES_PER_POINT)
        batch = max(_WEIGHTS_AT_ONCE // (self.degree + 1), 1)
        pieces = [
            basis(self.degree, np.arange(first, min(first + batch, count)) / count) @ (span - span[0])
            + span[0]
            for span, count in zip(spans, counts, strict=True)
            for first in range(0, int(count), batch)
        ]
        return np.concatenate([*pieces, self.control[-1:]])

    @property
    def _spans(self) -> Values:
        starts = np.arange(0, len(self.control) - 1, self.degree)
        return self.control.take(starts[:, None] + np.arange(self.degree + 1), axis=0)

    def __repr__(self) -> str:
        return f"<BezierCurve: {len(self.control)} control points, degree {self.degree}>"


def _evaluate(spans: Values, t: Values) -> Values:
    span = np.minimum(t * len(spans), len(spans) - 1).astype(np.intp)
    weights = basis(spans.shape[1] - 1, np.asarray(t * len(spans) - span))
    return np.asarray(np.einsum("...i,...ij->...j", weights, spans[span]))
