"""Bernstein's polynomials, and the derivatives of what is built on them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.modeling.vectors import lengths
from veduta.simd import Array, after, kernel

Values = NDArray[np.float64]

#: The default tolerance of a tessellation, as a share of the diagonal of the control points' bounds.
USUAL_TOLERANCE = 1e-3
#: Where a derivative vanishes, its direction is that of the limit, taken this far inside.
NUDGE = 1e-9
# The recurrence rounds least, but its work grows with the square of the degree.
_MAX_RECURRENCE = 32


def basis(degree: int, t: Values) -> Values:
    """(..., degree + 1) weights, stable at any degree, and exact at 0 and 1."""
    return _by_recurrence(degree, t) if degree <= _MAX_RECURRENCE else _by_logarithms(degree, t)


def _by_logarithms(degree: int, t: Values) -> Values:
    orders = np.arange(1, degree + 1)
    binomials = np.append(0, np.cumsum(np.log(orders[::-1] / orders)))
    logarithms = np.tile(binomials, (*t.shape, 1))
    with np.errstate(divide="ignore"):
        logarithms[..., 1:] += np.log(t)[..., None] * orders
        logarithms[..., :-1] += np.log1p(-t)[..., None] * orders[::-1]
    weights = np.exp(logarithms, out=logarithms)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _by_recurrence(degree: int, t: Values) -> Values:
    weights = np.empty((*t.shape, degree + 1))
    _raise_degree(t.ravel(), degree, weights)
    return weights


@kernel
def _raise_degree(parameters: Array[float], degree: int, rows: Array[float]) -> None:
    for row in range(len(parameters)):
        t, weights = parameters[row], after(rows, row * (degree + 1))
        weights[0] = 1.0
        for order in range(1, degree + 1):
            carried = 0.0
            for i in range(order):
                weights[i], carried = weights[i] * (1 - t) + carried, weights[i] * t
            weights[order] = carried


def derivative(control: Values, axis: int) -> Values:
    """The control points of the derivative along an axis."""
    degree = control.shape[axis] - 1
    return np.diff(control, axis=axis) * degree if degree else np.zeros_like(control)


def longest(controls: Values) -> Values:
    """For each of (K, M, N, 3) patches, a bound on the length of its vectors."""
    return np.asarray(lengths(controls).max(axis=(1, 2)))


def checked_parameters(name: str, value: ArrayLike) -> Values:
    values = checks.floats(name, value)
    if (is_outside := (values < 0) | (values > 1)).any():
        raise ValueError(f"{name} must be from 0 to 1, but {checks.first_where(name, values, is_outside)}")
    return values


def checked_tolerance(tolerance: float | None, points: Values) -> float:
    if tolerance is not None:
        return checks.number("tolerance", tolerance, positive=True)
    return USUAL_TOLERANCE * float(np.linalg.norm(np.ptp(points, axis=0))) or 1.0
