"""Fitting depth maps: the parts of a lamp's view in which there are casters."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.render.shadows.boxes import SMALL, Boxes
from veduta.render.shadows.lamps import Lamps, Values, axes_along, unit

# The widest slope from its axis that one perspective map serves well.
_WIDEST = 1.5
_MOST_NESTED, _MOST_GROUPS = 3, 4
# Groups of casters get windows of their own if each is less than this share of the whole.
_APART = 1 / 8
# The cube's faces, as rows of rotations. The last looks backwards.
_FACES = np.array([axes_along(sign * np.eye(3)[axis]) for sign in (1, -1) for axis in range(3)])


class Window(NamedTuple):
    """A rectangle of a view from `origin`, whose rows of `axes` point right, down and forward.

    `low` and `high` are its corners: lengths if the rays are parallel, and slopes if not.
    """

    origin: Values
    axes: Values
    is_parallel: bool
    low: Values
    high: Values


def windows_for(boxes: Boxes, point: Values, lamps: Lamps) -> list[Window]:
    """Windows that hold all that one lamp sees of the boxes. Of two that overlap, the finer leads."""
    if not point[3]:
        axes, origin = axes_along(-point[:3]), boxes.centres[:, 0]
        low, high = boxes.spans(axes, origin)
        # Depth 0 means nothing, so start a little before the first caster.
        start = low[2].min() - 0.01 * (high.max(axis=1) - low.min(axis=1)).max()
        return _nested(origin + axes[2] * start, axes, True, low[:2], high[:2])

    origin = point[:3]
    if lamps.axis is not None and lamps.cone < math.atan(_WIDEST):
        return _facing(boxes, origin, axes_along(lamps.axis), math.tan(lamps.cone), lamps.reach)
    axes = axes_along(unit((boxes.centres.min(axis=1) + boxes.centres.max(axis=1)) / 2 - origin))
    low, high = boxes.spans(axes, origin)
    if (np.maximum(-low[:2], high[:2]) < _WIDEST * low[2]).all():
        return _facing(boxes, origin, axes, _WIDEST, lamps.reach)
    faces = _FACES if lamps.axis is None else _FACES[:-1] @ axes_along(lamps.axis)
    return [window for axes in faces for window in _facing(boxes, origin, axes, 1, lamps.reach)]


def _facing(boxes: Boxes, origin: Values, axes: Values, slope: float, reach: float) -> list[Window]:
    """The windows within a square pyramid."""
    low, high = boxes.spans(axes, origin)
    near, far = np.maximum(low[2], 1e-200), np.maximum(high[2], 1e-200)
    least = np.maximum(low[:2] / np.where(low[:2] < 0, near, far), -slope)
    greatest = np.minimum(high[:2] / np.where(high[:2] > 0, near, far), slope)
    gap = np.maximum(np.maximum(low, -high), 0)
    is_seen = (high[2] > 0) & (least <= greatest).all(axis=0) & ((gap * gap).sum(axis=0) < reach * reach)
    return _nested(origin, axes, False, _only(least, is_seen), _only(greatest, is_seen))


def _nested(origin: Values, axes: Values, is_parallel: bool, low: Values, high: Values) -> list[Window]:
    """Windows around (2, N) rectangles; before them, others around the small ones if those keep together."""
    windows: list[Window] = []
    rectangles, limit = np.array([low, high]), math.inf
    for _ in range(_MOST_NESTED):
        if not rectangles.size:
            break
        bounds = [(group[0].min(axis=1), group[1].max(axis=1)) for group in _groups(rectangles)]
        sizes = [(greatest - least).max() for least, greatest in bounds]
        if max(sizes) >= limit:
            break
        windows[:0] = [Window(origin, axes, is_parallel, *bounds[i]) for i in np.argsort(sizes) if sizes[i]]
        limit = SMALL * max(sizes)
        rectangles = _only(rectangles, (rectangles[1] - rectangles[0]).max(axis=0) < limit)
    return windows


def _groups(rectangles: Values) -> list[Values]:
    """(2, 2, N) rectangles as a few groups that lie far apart for their size; failing that, as one."""
    groups, limit = [rectangles], _APART * _size(rectangles)
    if (rectangles[1] - rectangles[0]).max() >= limit:
        return groups
    while len(groups) < _MOST_GROUPS:
        widest = groups.pop()
        middles = widest.sum(axis=0)
        along = middles[np.ptp(middles, axis=1).argmax()]
        is_first = along < (along.min() + along.max()) / 2
        if not is_first.any():
            break
        groups = sorted([*groups, _only(widest, is_first), _only(widest, ~is_first)], key=_size)
        if _size(groups[-1]) < limit:
            return groups
    return [rectangles]


def _only(columns: Values, is_kept: NDArray[np.bool_]) -> Values:
    """Indexing would lay the result out column by column, where each row takes far longer to reduce."""
    return columns.compress(is_kept, axis=-1)


def _size(rectangles: Values) -> float:
    return float((rectangles[1].max(axis=1) - rectangles[0].min(axis=1)).max())
