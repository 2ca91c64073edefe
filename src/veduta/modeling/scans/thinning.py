"""Fewer points, evenly spread."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import PointCloud
from veduta.geometry.rows import point_at
from veduta.modeling.scans.clouds import CloudLike, as_cloud, subset
from veduta.modeling.scans.tree import PointTree, point_tree, span
from veduta.simd import Array, Byte, Int32, Struct, dot, kernel, local, maximum

_SURPLUS = 1.02  # how near to a count the search for its spacing must come
_MOST_TRIALS = 24


def thin(point_cloud: CloudLike, *, spacing: float | None = None, count: int | None = None) -> PointCloud:
    """Some of the points, in their order and with all that they carry. Of coincident ones, only the first.

    With `spacing`, no two are nearer than that, and every point left out is nearer than that to one kept.
    With `count`, there are exactly so many, evenly spread, or all if there are fewer.
    """
    cloud = as_cloud(point_cloud)
    if (spacing is None) == (count is None):
        raise TypeError("thin() takes either spacing or count")
    spacing = checks.number("spacing", 0 if spacing is None else spacing, 0)
    count = None if count is None else checks.integer("count", count, 0)
    if cloud.is_empty or count == 0:
        return subset(cloud, np.arange(0))
    tree = point_tree(cloud.points)
    rows = spaced_rows(tree, spacing / tree.unit) if count is None else _counted_rows(tree, count)
    return subset(cloud, np.sort(tree.firsts()[rows]))


def spaced_rows(tree: PointTree, spacing: float) -> NDArray[np.intp]:
    """The rows of a tree's points that are kept at a spacing, in its unit."""
    is_kept = np.ones(len(tree.points), np.uint8)
    _clear_around_kept(tree.points, tree.boxes, tree.depth, spacing * spacing, is_kept)
    return np.flatnonzero(is_kept)


def _counted_rows(tree: PointTree, count: int) -> NDArray[np.intp]:
    """Search for a spacing that leaves just over `count` points, and drop the rest at regular intervals."""
    best = np.arange(len(tree.points))
    near, far, spacing = 0.0, 2.0, count**-0.5
    for _ in range(_MOST_TRIALS):
        if len(best) <= _SURPLUS * count:
            break
        rows = spaced_rows(tree, spacing)
        if len(rows) >= count:
            near, best = spacing, min(best, rows, key=len)
        else:
            far = spacing
        # On a surface, the count falls with the square of the spacing. Bisect where that guess gains little.
        spacing *= math.sqrt(len(rows) / (count * (1 + _SURPLUS) / 2))
        if near and not near + (far - near) / 20 < spacing < far - (far - near) / 20:
            spacing = math.sqrt(near * far)
    return best if len(best) <= count else best[np.arange(count) * len(best) // count]


class _Stack(Struct):
    nodes: Annotated[Array[Int32], 64]


@kernel
def _clear_around_kept(
    points: Array[float], boxes: Array[float], depth: int, square: float, is_kept: Array[Byte]
) -> None:
    """Go through the points in turn. Each that is still kept drops the later ones near it."""
    stack = local(_Stack)
    for row in range(len(is_kept)):
        if not is_kept[row]:
            continue
        here = point_at(points, row)
        stack.nodes[0], height = 1, 1
        while height:
            height -= 1
            node = int(stack.nodes[height])
            gap = maximum(
                maximum(point_at(boxes, 2 * node) - here, here - point_at(boxes, 2 * node + 1)), 0.0
            )
            if not dot(gap, gap) < square:
                continue
            if node >> depth:
                start, end = span(node, depth, len(is_kept))
                for other in range(max(start, row + 1), end):
                    offset = point_at(points, other) - here
                    if dot(offset, offset) < square:
                        is_kept[other] = 0
            else:
                stack.nodes[height], stack.nodes[height + 1] = 2 * node, 2 * node + 1
                height += 2
