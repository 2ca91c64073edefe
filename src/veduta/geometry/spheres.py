"""The smallest sphere around a set of points.

At most four points hold it in place. Starting from any one, the point that lies furthest outside joins them,
and those no longer needed are dropped (Gärtner 1999). That takes about ten passes over the points.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta import checks

Point = NDArray[np.float64]

_TOLERANCE = 1e-7  # of the radius
# Far from the origin, rounding can keep the tolerance from being met.
_MOST_PASSES = 100


class Sphere(NamedTuple):
    center: Point  # (3,), read-only
    radius: float


NO_SPHERE = Sphere(checks.read_only(np.zeros(3)), 0.0)


def sphere_around(points: NDArray[Any]) -> Sphere:
    """Of (N, 3) points."""
    if len(points) == 0:
        return NO_SPHERE
    columns = np.ascontiguousarray(points.T, np.float64)
    return smallest_sphere(lambda centre: farthest_column(columns, centre))


def farthest_column(columns: NDArray[np.float64], centre: Point) -> Point:
    """The one of (3, N) points that lies furthest from `centre`."""
    offsets = columns - centre[:, None]
    return columns[:, np.einsum("ij,ij->j", offsets, offsets).argmax()].copy()


def smallest_sphere(farthest: Callable[[Point], Point]) -> Sphere:
    """Of a set known only by its farthest point from any other."""
    centre = farthest(np.zeros(3))
    support, radius, best = centre[None], 0.0, Sphere(centre, math.inf)
    for _ in range(_MOST_PASSES):
        point = farthest(centre)
        if (reach := math.dist(point, centre)) < best.radius:
            best = Sphere(centre, reach)
        if reach <= radius * (1 + _TOLERANCE):
            break
        support, centre, radius = _with_point(support, point)
    # The margin lets every point pass a test that rounds differently.
    margin = 8 * math.ulp(best.radius + np.abs(best.center).max()) if best.radius else 0.0
    return Sphere(checks.read_only(best.center), best.radius + margin)


def _with_point(support: NDArray[np.float64], point: Point) -> tuple[NDArray[np.float64], Point, float]:
    """The support, centre and radius of the smallest sphere through `point` that holds the old support."""
    offsets, options = support - point, []
    for size in range(1, min(len(support), 3) + 1):
        for rows in map(list, itertools.combinations(range(len(support)), size)):
            gram = offsets[rows] @ offsets[rows].T
            weights = np.linalg.lstsq(gram, gram.diagonal() / 2)[0]
            # Points hold a sphere in place only if its centre lies among them.
            if weights.min() >= -1e-9 and weights.sum() <= 1 + 1e-9:
                centre = weights @ offsets[rows]
                options.append((max(math.dist(centre, each) for each in (*offsets, (0, 0, 0))), rows, centre))
    radius, rows, centre = min(options, key=lambda option: option[0])
    return np.vstack([support[rows], point]), point + centre, radius
