"""An order in which to answer many points, so that each finds in cache what its neighbours just used."""

import numpy as np

from veduta.simd import (
    WIDTH,
    Array,
    Int32,
    Ints,
    Struct,
    inlined,
    kernel,
    lane_index,
    maximum,
    minimum,
    splat,
    store,
    transform_point,
    widen,
)
from veduta.spatial.inputs import Rows, load_vectors, prefetch_rows
from veduta.spatial.placing import World

_FEWEST = 2048  # points; fewer are too far apart to share much
_BITS = 5  # of a cell's place along each axis: a finer grid gains no more
_LOOK_AHEAD = 4


class Tour(Struct):
    points: Rows
    count: int
    order: Array[Int32]  # empty for the order given


def tour_of(world: World, points: Rows, count: int) -> Tour:
    """Along a Morton curve through the world's box."""
    tour = Tour(points=points, count=count)
    if count >= _FEWEST and world.instances:
        tour.update(order=np.empty(count, np.int32))
        _sort(world, tour, np.empty(count + WIDTH, np.int32), np.zeros(1 << 3 * _BITS, np.int32))
    return tour


@inlined
def stop_at(tour: Tour, step: int) -> int:
    """The number of the point that comes at this step."""
    if not len(tour.order):
        return step
    prefetch_rows(tour.points, tour.order[min(step + _LOOK_AHEAD, tour.count - 1)])
    return tour.order[step]


@kernel
def _sort(world: World, tour: Tour, cells: Array[Int32], starts: Array[Int32]) -> None:
    """A counting sort. Points outside the box, and those that are not numbers, go to cells at its border."""
    frame, side = world.placed[world.instances].frame, 1 << _BITS
    for first in range(0, tour.count, WIDTH):
        point = load_vectors(tour.points, minimum(first + lane_index(), tour.count - 1))
        place = (splat(transform_point(frame.matrix, point - widen(frame.anchor))) + 1) * (side / 2)
        place, cell = minimum(maximum(place, 0.0), side - 1.0), Ints(0)
        for bit in range(_BITS):
            for axis in range(3):
                cell |= (Ints(place[axis]) >> bit & 1) << 3 * bit + axis
        store(cells, first, cell)
    for i in range(tour.count):
        starts[cells[i]] += 1
    total = 0
    for bucket in range(len(starts)):
        starts[bucket], total = total, total + starts[bucket]
    for i in range(tour.count):
        tour.order[starts[cells[i]]] = i
        starts[cells[i]] += 1
