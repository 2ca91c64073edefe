"""Putting all the hits of many rays in order, with each crossing of the surface counted once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.spatial.walking import CLAIMED_EDGE, INSIDE

# Triangles that share an edge agree on its distance to these shares of the mesh's size and of the distance.
_OF_SIZE, _OF_DISTANCE = 4e-6, 5e-7


def in_order(listed: NDArray[np.void], sizes: NDArray[np.float64]) -> NDArray[np.void]:
    """`Listed` records by ray and distance. `sizes` is each instance's size in the world."""
    listed = listed.take(_order(listed))
    ray, found = listed["ray"], listed["found"]
    is_kept = np.ones(len(listed), bool)
    # An index that holds a face in several cells reports it from each.
    is_kept[1:] = _changes(ray) | _changes(found["instance"]) | _changes(found["face"])
    on_edges = np.flatnonzero(is_kept & (listed["place"] != INSIDE))
    if len(on_edges) > 1:
        is_kept[on_edges] = _one_for_each_crossing(listed.take(on_edges), sizes)
    return listed if is_kept.all() else listed[is_kept]


def _changes(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each value after the first differs from the one before."""
    return values[1:] != values[:-1]  # type: ignore[no-any-return]


def _order(listed: NDArray[np.void]) -> NDArray[np.intp]:
    found = listed["found"]
    keys = listed["ray"].astype(np.int64) << 32 | np.abs(found["distance"]).view(np.int32)
    order = np.argsort(keys)
    is_tied = ~_changes(keys.take(order))
    if is_tied.any():
        tied = np.flatnonzero(np.append(is_tied, False) | np.insert(is_tied, 0, False))
        rows = order.take(tied)
        order[tied] = rows.take(np.lexsort((found["face"][rows], found["instance"][rows], keys[rows])))
    return order


def _one_for_each_crossing(listed: NDArray[np.void], sizes: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which to keep of hits that lie exactly on edges or corners.

    Of those at one point, each instance that claims it keeps one, its first. If none does, as on the border
    of a surface, the first of all stays.
    """
    distance, instance = listed["found"]["distance"], listed["found"]["instance"]
    tolerance = _OF_SIZE * sizes.take(instance) + _OF_DISTANCE * distance
    is_first = np.insert(_changes(listed["ray"]) | (np.diff(distance) > tolerance[1:]), 0, True)
    point = np.cumsum(is_first) - 1
    owners = point * len(sizes) + instance
    is_claimed = listed["place"] == CLAIMED_EDGE
    is_kept: NDArray[np.bool_] = is_first & ~np.isin(point, point[is_claimed])
    distinct, firsts = np.unique(owners, return_index=True)
    is_kept[firsts[np.isin(distinct, owners[is_claimed])]] = True
    return is_kept
