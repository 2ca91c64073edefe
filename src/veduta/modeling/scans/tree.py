"""A balanced k-d tree of points, whose leaves fill the lanes.

It stores no links. Node 1 is the root, node n has children 2n and 2n + 1, and the nodes of each level share
the leaves evenly, so that those of the last level have one leaf or none.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import measures
from veduta.geometry.local import groups_of
from veduta.geometry.rows import point_at
from veduta.geometry.welding import weld
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Exact3,
    Int32,
    Task,
    inlined,
    kernel,
    maximum,
    minimum,
    run_tasks,
    share,
    tasks_for,
)


class PointTree(NamedTuple):
    """The distinct ones of some points, with neighbours close together in memory."""

    points: NDArray[np.float64]  # (N, 3), in units of `unit`
    boxes: NDArray[np.float64]  # (nodes, 2, 3); an empty one is inside out
    depth: int
    unit: float  # a power of two near the cloud's size, so that squares of distances fit float32
    rows: NDArray[np.int32]  # the row of `points` for each point given

    def firsts(self) -> NDArray[np.intp]:
        """For each row of `points`, the first given point that lies there."""
        firsts = np.full(len(self.points), len(self.rows))
        np.minimum.at(firsts, self.rows, np.arange(len(self.rows)))
        return firsts


def point_tree(given: NDArray[Any]) -> PointTree:
    """The tree of one or more (P, 3) points."""
    low, high = measures.bounds(given)
    unit = 2.0 ** math.frexp((high - low).max())[1]
    points, distinct = weld(np.divide(given, unit, dtype=np.float64, order="C"))
    depth = (groups_of(len(points)) - 1).bit_length()
    order, boxes = np.arange(len(points), dtype=np.int32), np.empty((2 << depth, 2, 3))
    for level in range(depth + 1):
        tasks = min(1 << level, tasks_for(len(points), 4096))
        run_tasks(_split_level, tasks, points, order, boxes, level, depth)
    rows = np.empty_like(order)
    rows[order] = np.arange(len(order), dtype=np.int32)
    return PointTree(points, boxes, depth, unit, rows.take(distinct))


@inlined
def span(node: int, level: int, count: int) -> tuple[int, int]:
    """The start and the end of the points of a node, in a tree of `count`."""
    leaves, place = (count + WIDTH - 1) // WIDTH, node - (1 << level)
    return (place * leaves >> level) * WIDTH, min(((place + 1) * leaves >> level) * WIDTH, count)


@inlined
def put_point(points: Array[float], row: int, point: Exact3) -> None:
    points[3 * row], points[3 * row + 1], points[3 * row + 2] = point.x, point.y, point.z


@kernel
def _split_level(
    task: Task, points: Array[float], order: Array[Int32], boxes: Array[float], level: int, depth: int
) -> None:
    """Find the box of each node of a level, and halve its points across the longest side."""
    first, last = share(task, 1 << level)
    for node in range((1 << level) + first, (1 << level) + last):
        start, end = span(node, level, len(order))
        low, high = Exact3(INFINITY, INFINITY, INFINITY), Exact3(-INFINITY, -INFINITY, -INFINITY)
        for row in range(start, end):
            low, high = minimum(low, point_at(points, row)), maximum(high, point_at(points, row))
        put_point(boxes, 2 * node, low)
        put_point(boxes, 2 * node + 1, high)
        if level < depth and end - start > WIDTH:
            size = high - low
            axis = 0 if size.x >= max(size.y, size.z) else 1 if size.y >= size.z else 2
            _select(points, order, axis, start, end - 1, span(2 * node, level + 1, len(order))[1])


@inlined
def _select(points: Array[float], order: Array[Int32], axis: int, low: int, high: int, middle: int) -> None:
    """Hoare's selection: leave no point before `middle` further along the axis than one from it on."""
    state = middle
    while low < high:
        state = (state * 1103515245 + 12345) & 0x7FFFFFFF  # scans come in orders that defeat a fixed pivot
        pivot = points[3 * (low + (state * (high - low + 1) >> 31)) + axis]
        left, right = low, high
        while left <= right:
            while points[3 * left + axis] < pivot:
                left += 1
            while points[3 * right + axis] > pivot:
                right -= 1
            if left <= right:
                held = point_at(points, left)
                put_point(points, left, point_at(points, right))
                put_point(points, right, held)
                order[left], order[right] = order[right], order[left]
                left, right = left + 1, right - 1
        if right < middle:
            low = left
        if middle < left:
            high = right
