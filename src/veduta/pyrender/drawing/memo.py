"""Keeping what was made from arrays that their owners may edit at any time."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Arrays = Sequence[NDArray[Any] | None]

_MOST_RECENT = 32


class _Entry(NamedTuple):
    form: Hashable
    fixed: tuple[bytes, ...]
    moving: tuple[bytes, ...]
    value: Any


class Memo(Generic[T]):
    """Values, recognised by the contents of the arrays that they were made from.

    Each lives as long as its owner. The latest outlive theirs, as far as their arrays fit in `budget`
    bytes, for programs that build the same thing anew in every frame. There is no lock to inherit in a
    fork: threads that race can only lose an entry.
    """

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._owned: WeakKeyDictionary[object, _Entry] = WeakKeyDictionary()
        self._recent: list[_Entry] = []

    def get(
        self, owner: object, options: Hashable, fixed: Arrays, moving: Arrays, make: Callable[[T | None], T]
    ) -> T:
        """The value for these arrays. `make` is given one that differs only in `moving`, if any is known."""
        form = options, *(None if each is None else (each.shape, each.dtype) for each in (*fixed, *moving))
        own, relative = self._owned.get(owner), None
        for entry in (own, *self._recent) if own else self._recent:
            if entry.form == form and _hold(entry.fixed, fixed):
                if _hold(entry.moving, moving):
                    break
                relative = relative or entry
        else:
            value = make(relative.value if relative else None)
            entry = _Entry(form, relative.fixed if relative else _copies(fixed), _copies(moving), value)
        if entry is not own:
            self._owned[owner] = entry
            self._remember(entry)
        return entry.value  # type: ignore[no-any-return]

    def _remember(self, latest: _Entry) -> None:
        """It takes its relatives' place, so that an animation keeps one frame."""
        others = (entry for entry in self._recent if entry.fixed is not latest.fixed)
        recent, room = [], self._budget
        for entry in (latest, *others):
            if (size := sum(map(len, entry.fixed + entry.moving))) <= room:
                recent.append(entry)
                room -= size
        self._recent = recent[:_MOST_RECENT]


def _copies(arrays: Arrays) -> tuple[bytes, ...]:
    return tuple(b"" if each is None else each.tobytes() for each in arrays)


def _hold(copies: tuple[bytes, ...], arrays: Arrays) -> bool:
    """Their lengths agree, so `startswith` is a plain memcmp, which stops at the first difference."""
    return all(
        each is None or copy.startswith(np.ascontiguousarray(each).data)
        for copy, each in zip(copies, arrays, strict=True)
    )


def last_for_each(function: Callable[..., T]) -> Callable[..., T]:
    """Keep a function's last result for each first argument, for as long as that lives."""
    results: WeakKeyDictionary[object, tuple[tuple[object, ...], T]] = WeakKeyDictionary()

    @functools.wraps(function)
    def remembering(owner: object, *arguments: object) -> T:
        if (last := results.get(owner)) is None or last[0] != arguments:
            last = results[owner] = arguments, function(owner, *arguments)
        return last[1]

    return remembering
