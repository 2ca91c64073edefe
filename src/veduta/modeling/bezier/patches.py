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
        return np.asarray(points_of(self.control[None], *_checked_pair(u, v))[0])

    def normals(self, u: ArrayLike, v: ArrayLike) -> Values:
        """Exact unit normals. At a pole, where an edge is a point, they are the limit from inside."""
        return np.asarray(normals_of(self.control[None], *_checked_pair(u, v))[0])

    def __repr__(self) -> str:
        return f"<BezierPatch: degrees {self.control.shape[0] - 1} and {self.control.shape[1] - 1}>"


def _checked_pair(u: ArrayLike, v: ArrayLike) -> tuple[Values, Values]:
    u, v = checked_parameters("u", u), checked_parameters("v", v)
    try:
        np.broadcast_shapes(u.shape, v.shape)
    except ValueError:
        raise ValueError(f"u and v must broadcast together, got shapes {u.shape} and {v.shape}") from None
    return u, v


def points_of(controls: Values, u: Values, v: Values) -> Values:
    """Of (K, M, N, 3) patches. On a grid, given as a column and a row, each row's curve is found once."""
    count, rows, columns, _ = controls.shape
    curves = basis(rows - 1, u).reshape(-1, rows) @ controls.reshape(count, rows, -1)
    curves = curves.reshape(count, *[1] * (v.ndim - u.ndim), *u.shape, columns, 3)
    weights = basis(columns - 1, v)
    if u.shape[1:] == (1,) == v.shape[:-1]:
        return np.asarray(weights @ curves[:, :, 0])
    return np.asarray((weights[..., None, :] @ curves)[..., 0, :])


def normals_of(controls: Values, u: Values, v: Values) -> Values:
    """Of (K, M, N, 3) patches."""
    along_u, along_v = _slopes(controls, 1), _slopes(controls, 2)
    normals = np.cross(points_of(along_u, u, v), points_of(along_v, u, v))
    is_pole = lengths(normals) < _VANISHED
    for patch in np.flatnonzero(is_pole.reshape(len(controls), -1).any(axis=1)):
        poles = (np.broadcast_to(each, is_pole.shape[1:])[is_pole[patch]] for each in (u, v))
        nudged = [each + NUDGE * (0.5 - each) for each in poles]
        limits = np.cross(points_of(along_u[patch, None], *nudged), points_of(along_v[patch, None], *nudged))
        normals[patch, is_pole[patch]] = limits[0]
    return unit(normals)


def _slopes(controls: Values, axis: int) -> Values:
    """The control points of each patch's derivative, scaled so that the longest has length 1."""
    slopes = derivative(controls, axis)
    sizes = longest(slopes)[:, None, None, None]
    return slopes / np.where(sizes > 0, sizes, 1)
