"""Blobs: particles that run together like drops of water."""

import numpy as np
from numpy.typing import ArrayLike

from veduta import checks
from veduta.geometry import measures
from veduta.geometry.points import PointCloud
from veduta.modeling.implicit.fields import Field, Values
from veduta.simd import Array, Exact3, Int32, Struct, Task, dot, kernel, run_tasks, share, tasks_for

# A particle adds (1 − d²/reach²)³ within its reach, which is so many radii.
_REACH = 2.0
_AT_RADIUS = (1 - 1 / _REACH**2) ** 3
_MOST_CELLS = 128  # along a side


class _Bins(Struct):
    """Particles sorted into cubic cells, none narrower than a reach, with z running fastest."""

    centres: Array[Exact3]  # in cells, from the grid's corner
    reaches: Array[float]  # in cells
    starts: Array[Int32]  # the first particle of each cell, and then their number
    shape: Array[Int32]


def blobs(centers: PointCloud | ArrayLike, radius: ArrayLike) -> Field:
    """Particles at (N, 3) `centers`, with one `radius` or one each, that merge where they are near.

    A particle on its own is a sphere of its radius, and has no effect beyond twice that. The values run
    like distances only close to the surface.
    """
    points = checks.floats(
        "centers", centers.points if isinstance(centers, PointCloud) else centers, ("N", 3)
    )
    radii = checks.floats("radius", radius)
    if radii.shape not in ((), (len(points),)) or (radii <= 0).any():
        raise ValueError(
            f"radius must be one positive number or {len(points)}, got {checks.describe(radius)}"
        )
    if not len(points):
        return Field(lambda places: np.ones(len(places)), np.zeros((2, 3)))
    reaches = np.broadcast_to(_REACH * radii, len(points))
    low, high = measures.bounds(np.concatenate([points - reaches[:, None], points + reaches[:, None]]))
    side = max(reaches.max(), (high - low).max() / _MOST_CELLS)
    bins = _binned((points - low) / side, reaches / side)
    slope = 6 * (1 - 1 / _REACH**2) ** 2 / (_REACH**2 * radii.mean())  # at a lone particle's surface

    def function(places: Values) -> Values:
        totals = np.empty(len(places))
        # Points far outside are drawn in, to where there is still nothing, so that their cells are integers.
        in_cells = np.ascontiguousarray(((places - low) / side).clip(-1, _MOST_CELLS + 1))
        run_tasks(_add_up, tasks_for(len(places), 1024), bins, in_cells, totals)
        return np.asarray((_AT_RADIUS - totals) / slope)

    return Field(function, [low, high])


def _binned(centres: Values, reaches: Values) -> _Bins:
    cells = centres.astype(np.intp)
    shape = cells.max(axis=0) + 1
    keys = np.ravel_multi_index(tuple(cells.T), tuple(shape))
    order = np.argsort(keys, kind="stable")
    starts = np.cumsum(np.bincount(keys + 1, minlength=shape.prod() + 1), dtype=np.int32)
    return _Bins(centres=centres[order], reaches=reaches[order], starts=starts, shape=shape.astype(np.int32))


@kernel
def _add_up(task: Task, bins: _Bins, places: Array[Exact3], totals: Array[float]) -> None:
    start, end = share(task, len(totals))
    for i in range(start, end):
        place, total = places[i], 0.0
        x, y, z = int(place.x), int(place.y), int(place.z)
        near, far = min(max(z - 1, 0), bins.shape[2]), min(z + 2, bins.shape[2])
        for column in range(max(x - 1, 0), min(x + 2, bins.shape[0])):
            for row in range(max(y - 1, 0), min(y + 2, bins.shape[1])):
                first = (column * bins.shape[1] + row) * bins.shape[2]
                for particle in range(bins.starts[first + near], bins.starts[first + far]):
                    gap, reach = bins.centres[particle] - place, bins.reaches[particle]
                    nearness = max(1 - dot(gap, gap) / (reach * reach), 0.0)
                    total += nearness * nearness * nearness
        totals[i] = total
