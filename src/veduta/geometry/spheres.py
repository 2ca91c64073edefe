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
from veduta.checks import Vector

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
    support, radius, best = [tuple(centre.tolist())], 0.0, Sphere(centre, math.inf)
    for _ in range(_MOST_PASSES):
        point = farthest(centre)
        if (reach := math.dist(point.tolist(), centre.tolist())) < best.radius:
            best = Sphere(centre, reach)
        if reach <= radius * (1 + _TOLERANCE):
            break
        support, centre, radius = _with_point(support, tuple(point.tolist()))
    # The margin lets every point pass a test that rounds differently.
    margin = 8 * math.ulp(best.radius + max(map(abs, best.center.tolist()))) if best.radius else 0.0
    return Sphere(checks.read_only(best.center), best.radius + margin)


def _with_point(support: list[Vector], point: Vector) -> tuple[list[Vector], Point, float]:
    """The support, centre and radius of the smallest sphere through `point` that holds the old support."""
    px, py, pz = point
    offsets, options = {(x - px, y - py, z - pz): (x, y, z) for x, y, z in support}, []
    for size in range(1, min(len(support), 3) + 1):
        for chosen in itertools.combinations(offsets, size):
            if centre := _centre_among(*chosen):
                radius = max(math.hypot(*centre), *[math.dist(centre, each) for each in offsets])
                options.append((radius, size, chosen, centre))
    radius, _, chosen, (x, y, z) = min(options)
    return [*map(offsets.__getitem__, chosen), point], np.array((px + x, py + y, pz + z)), radius


def _centre_among(a: Vector, b: Vector | None = None, c: Vector | None = None) -> Vector | None:
    """Of the smallest sphere through the origin and these points, if it lies among them.

    Only then do they hold the sphere in place. By Gram and Schmidt, each point in turn moves the centre at
    right angles to the earlier ones; u, v and w are the points' weights in it.
    """
    ax, ay, az = a
    if b is None:
        return ax / 2, ay / 2, az / 2
    (bx, by, bz), aa = b, ax * ax + ay * ay + az * az
    if not aa:
        return None
    ab = (ax * bx + ay * by + az * bz) / aa
    sx, sy, sz = bx - ab * ax, by - ab * ay, bz - ab * az
    if not (ss := sx * sx + sy * sy + sz * sz):
        return None
    v, w, (cx, cy, cz) = (bx * (bx - ax) + by * (by - ay) + bz * (bz - az)) / (2 * ss), 0.0, c or a
    ac = (ax * cx + ay * cy + az * cz) / aa
    if c is not None:
        sc = (sx * cx + sy * cy + sz * cz) / ss
        tx, ty, tz = cx - ac * ax - sc * sx, cy - ac * ay - sc * sy, cz - ac * az - sc * sz
        if not (tt := tx * tx + ty * ty + tz * tz):
            return None
        w = (cx * (cx - ax) + cy * (cy - ay) + cz * (cz - az) - 2 * v * sc * ss) / (2 * tt)
        v -= w * sc
    u = 0.5 - v * ab - w * ac
    if not (min(u, v, w) >= -1e-9 and u + v + w <= 1 + 1e-9):
        return None
    return u * ax + v * bx + w * cx, u * ay + v * by + w * cy, u * az + v * bz + w * cz
