"""Asking a function of position for its values: on a grid, and to find where its solid lies."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import measures
from veduta.memory import check_room

Function = Callable[[NDArray[np.float64]], ArrayLike]

_BATCH = 1 << 15  # points in a call: enough to hide the call, and few enough to stay in cache
_BYTES_PER_SAMPLE = 16
_SEARCH_SIZES = 2.0 ** np.arange(-10, 11)
_SEARCH_CELLS = 24
_MOST_GROWTHS = 24
_ENDLESS = "the inside of the surface seems to have no end: give bounds=(low, high)"


def evaluate(function: Function, points: NDArray[np.float64]) -> NDArray[Any]:
    """(N,) values at (N, 3) points. A function that answers True for inside gives -1 there, else 1."""
    values = checks.array("the function's result", function(points))
    if values.shape not in ((len(points),), (len(points), 1)):
        raise ValueError(
            f"the function must give a number for each of {len(points)} points, got shape {values.shape}"
        )
    return np.where(values.ravel(), -1.0, 1.0) if values.dtype == bool else values.ravel()


def grid_over(bounds: NDArray[np.float64], resolution: int) -> list[NDArray[np.float64]]:
    """The samples' coordinates on each axis: from bound to bound, in cells as near to cubes as fit."""
    sizes = bounds[1] - bounds[0]
    counts = [max(2, round(resolution * share)) + 1 for share in (sizes / sizes.max()).tolist()]
    check_room("a grid of {:,} × {:,} × {:,} samples".format(*counts), _BYTES_PER_SAMPLE * math.prod(counts))
    return [np.linspace(low, high, count) for low, high, count in zip(*bounds, counts, strict=True)]


def sample(function: Function, axes: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    """The function's values on a grid, as [x, y, z]."""
    xs, ys, zs = axes
    values = np.empty((len(xs) * len(ys), len(zs)))
    rows = max(1, _BATCH // len(zs))
    for start in range(0, len(values), rows):
        i, j = np.divmod(np.arange(start, min(start + rows, len(values))), len(ys))
        points = np.empty((len(i), len(zs), 3))
        points[..., 0], points[..., 1], points[..., 2] = xs[i, None], ys[j, None], zs
        values[start : start + rows] = evaluate(function, points.reshape(-1, 3)).reshape(len(i), -1)
    return values.reshape(len(xs), len(ys), len(zs))


def find_bounds(function: Function, level: float) -> NDArray[np.float64]:
    """A box around the inside, as coarse grids of many sizes about the origin see it."""
    corners = []
    for size in _SEARCH_SIZES:
        axis = np.linspace(-size, size, _SEARCH_CELLS + 1)
        with np.errstate(all="ignore"):  # the function was not written for such distances
            inside = axis[np.argwhere(sample(function, [axis] * 3) < level)]
        if len(inside):
            corners.append((measures.bounds(inside), axis[1] - axis[0]))
    if not corners:
        raise ValueError("found no point inside the surface near the origin: give bounds=(low, high)")
    found = measures.bounds(np.concatenate([box for box, _ in corners]))
    if np.abs(found).max() == _SEARCH_SIZES[-1]:
        raise ValueError(_ENDLESS)
    # The finest grid that holds all that was found says how much may lie between samples.
    step = min(step for _, step in corners if step * _SEARCH_CELLS / 2 >= np.abs(found).max())
    return grown_to_hold(function, level, found + np.array([[-step], [step]]))


def grown_to_hold(function: Function, level: float, bounds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Push out each side of a box that the inside reaches, as thin parts do that a coarse grid missed."""
    for _ in range(_MOST_GROWTHS):
        is_inside = sample(function, grid_over(bounds, 2 * _SEARCH_CELLS)) < level
        reached = np.array([[is_inside.take(end, axis).any() for axis in range(3)] for end in (0, -1)])
        if not reached.any():
            return bounds
        bounds = bounds + reached * np.outer([-0.25, 0.25], bounds[1] - bounds[0])
    raise ValueError(_ENDLESS)
