"""Keeping the latest of what was made from an immutable object."""

from collections.abc import Callable
from typing import Any, TypeVar

from veduta.geometry.immutable import Derivable

_Source = TypeVar("_Source", bound=Derivable)
_Made = TypeVar("_Made")


def remembered(source: _Source, make: Callable[[_Source, Any], _Made], setting: object) -> _Made:
    """`make(source, setting)`, kept on the source until it is asked for with another setting."""
    slots = source.derived(_empty_slots)
    kept: tuple[object, _Made] | None = slots.get(make)
    if kept is None or kept[0] != setting:
        kept = slots[make] = setting, make(source, setting)
    return kept[1]


def _empty_slots(source: object) -> dict[object, Any]:
    return {}
