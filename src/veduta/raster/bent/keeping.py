"""Which tables of lenses are worth their memory.

A rig's lenses come back in every frame, and all should be kept. A data loader's random ones never do, and
should cost little. So a table counts against a small budget, unless its lens was dropped once and came back.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from veduta.raster.raymap import RayMap

_MOST_BYTES, _MOST_UNPROVEN_BYTES, _MOST_TABLES = 1 << 29, 1 << 25, 64
_MOST_DROPPED = 256


class _Kept(NamedTuple):
    table: RayMap
    size: int  # in bytes
    has_returned: bool


# Least recently used first. Each operation on a dict is atomic, which spares a lock that a fork could
# deadlock on. At worst, two threads make the same table.
_kept: dict[Hashable, _Kept] = {}
_dropped: dict[Hashable, bool] = {}


def kept_table(key: Hashable, size: int, make: Callable[[], RayMap]) -> RayMap:
    """The table for `key`. If there is none, `make` makes one of `size` bytes."""
    kept = _kept.get(key)
    if kept is None:
        has_returned = _dropped.pop(key, False)
        _make_room(size, has_returned)  # first, so that the new table can reuse the memory
        kept = _kept[key] = _Kept(make(), size, has_returned)
    elif list(_kept)[-1:] != [key]:
        _kept[key] = _kept.pop(key, kept)
    return kept.table


def _make_room(size: int, has_returned: bool) -> None:
    count, total, unproven = 1, size, 0 if has_returned else size
    for key, kept in reversed(_kept.copy().items()):
        added = 0 if kept.has_returned else kept.size
        is_affordable = kept.has_returned or unproven + added <= _MOST_UNPROVEN_BYTES
        if is_affordable and count < _MOST_TABLES and total + kept.size <= _MOST_BYTES:
            count, total, unproven = count + 1, total + kept.size, unproven + added
        else:
            _kept.pop(key, None)
            _dropped[key] = True
    for key in list(_dropped)[:-_MOST_DROPPED]:
        _dropped.pop(key, None)
