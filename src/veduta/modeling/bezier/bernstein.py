"""Bernstein's polynomials, and the derivatives of what is built on them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks

Values = NDArray[np.float64]

#: The default tolerance of a tessellation, as a share of the diagonal of the control points' bounds.
USUAL_TOLERANCE = 1e-3
#: Where a derivative vanishes, its direction is that of the limit, taken this far inside.
NUDGE = 1e-9


def basis(degree: int, t: Values) -> Values:
    """(..., degree + 1) weights. De Casteljau's recurrence is stable at any degree, and exact at 0 and 1."""
    weights, t = np.zeros((*t.shape, degree + 1)), t[..., None]
    weights[..., 0] = 1
    for order in range(1, degree + 1):
        weights[..., 1 : order + 1] = weights[..., 1 : order + 1] * (1 - t) + weights[..., :order] * t
        weights[..., :1] *= 1 - t
    return weights


def derivative(control: Values, axis: int) -> Values:
    """The control points of the derivative along an axis."""
    degree = control.shape[axis] - 1
    return np.diff(control, axis=axis) * degree if degree else np.zeros_like(control)


def longest(vectors: Values) -> float:
    """A bound on the length of whatever has these control points."""
    return float(np.linalg.norm(vectors, axis=-1).max())


def unit(vectors: Values) -> Values:
    """Zero vectors stay zero."""
    vectors = vectors / np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), np.finfo(float).tiny)
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1))


def checked_parameters(name: str, value: ArrayLike) -> Values:
    values = checks.floats(name, value)
    if (is_outside := (values < 0) | (values > 1)).any():
        raise ValueError(f"{name} must be from 0 to 1, but {checks.first_where(name, values, is_outside)}")
    return values


def checked_tolerance(tolerance: float | None, points: Values) -> float:
    if tolerance is not None:
        return checks.number("tolerance", tolerance, positive=True)
    return USUAL_TOLERANCE * float(np.linalg.norm(np.ptp(points, axis=0))) or 1.0
