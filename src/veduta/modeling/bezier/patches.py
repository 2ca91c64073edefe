"""`BezierPatch`: a tensor-product surface."""

import numpy as np
from numpy.typing import ArrayLike

from veduta import checks
from veduta.geometry.immutable import Immutable
from veduta.modeling.bezier.bernstein import NUDGE, Values, basis, checked_parameters, derivative, longest
from veduta.modeling.vectors import lengths, unit

# A normal shorter than this share of the longest possible is taken for rounding.
_VANISHED = 1e-13


class BezierPatch(Immutable):
    """A patch of any two degrees. Its front is the side that ∂/∂u × ∂/∂v points to.

    Attributes:
        control: (M, N, 3) points; u runs along the first axis, and v along the second.
    """

    control: Values

    def __init__(self, control: ArrayLike) -> None:
        points = checks.floats("control", control, ("M", "N", 3))
        if min(points.shape[:2]) < 2:
            raise ValueError(f"control must have at least 2 × 2 points, got shape {points.shape}")
        vars(self)["control"] = points

    def points(self, u: ArrayLike, v: ArrayLike) -> Values:
        """The points at parameters from 0 to 1, which broadcast."""
        return _evaluate(self.control, *_checked_pair(u, v))

    def normals(self, u: ArrayLike, v: ArrayLike) -> Values:
        """Exact unit normals. At a pole, where an edge is a point, they are the limit from inside."""
        u, v = _checked_pair(u, v)
        along = [derivative(self.control, axis) for axis in range(2)]
        along_u, along_v = (each / (longest(each) or 1) for each in along)
        normals = np.cross(_evaluate(along_u, u, v), _evaluate(along_v, u, v))
        if (is_pole := lengths(normals) < _VANISHED).any():
            u, v = (np.broadcast_to(each, is_pole.shape)[is_pole] for each in (u, v))
            u, v = u + NUDGE * (0.5 - u), v + NUDGE * (0.5 - v)
            normals[is_pole] = np.cross(_evaluate(along_u, u, v), _evaluate(along_v, u, v))
        return unit(normals)

    def __repr__(self) -> str:
        return f"<BezierPatch: degrees {self.control.shape[0] - 1} and {self.control.shape[1] - 1}>"


def _checked_pair(u: ArrayLike, v: ArrayLike) -> tuple[Values, Values]:
    u, v = checked_parameters("u", u), checked_parameters("v", v)
    try:
        np.broadcast_shapes(u.shape, v.shape)
    except ValueError:
        raise ValueError(f"u and v must broadcast together, got shapes {u.shape} and {v.shape}") from None
    return u, v


def _evaluate(control: Values, u: Values, v: Values) -> Values:
    """On a grid, given as a column and a row, each row's curve is worked out only once."""
    rows, columns, _ = control.shape
    curves = (basis(rows - 1, u).reshape(-1, rows) @ control.reshape(rows, -1)).reshape(*u.shape, columns, 3)
    weights = basis(columns - 1, v)
    if u.shape[1:] == (1,) == v.shape[:-1]:
        return np.asarray(weights @ curves[:, 0])
    return np.asarray((weights[..., None, :] @ curves)[..., 0, :])
