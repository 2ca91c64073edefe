"""Base classes for objects that never change, and for caching what follows from them."""

from collections.abc import Callable
from typing import Any, NoReturn, Self, TypeVar

import numpy as np

T = TypeVar("T")


class Unshared(np.ndarray[Any, Any]):
    """`array.view(Unshared)` marks vertices or faces that nothing else will write to.

    A geometry checks them as usual, but keeps them rather than copy them. For veduta's own readers.
    """


class Immutable:
    """Refuses assignment, and compares and hashes by identity. Subclasses fill `vars(self)` once."""

    def __setattr__(self, name: str, value: object) -> NoReturn:
        kind = type(self).__name__
        raise AttributeError(f"cannot set {name!r}: a {kind} is immutable, so make a new one")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"cannot delete {name!r}: a {type(self).__name__} is immutable")

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays come out of a pickle writable.
        for value in state.values():
            for member in value.values() if isinstance(value, dict) else (value,):
                if isinstance(member, np.ndarray):
                    member.setflags(write=False)
        vars(self).update(state)


class Derivable(Immutable):
    """An immutable object that remembers what was computed from it. Subclasses set `_derived = {}`."""

    _derived: dict[Callable[[Any], Any], Any]

    def derived(self, function: Callable[[Self], T]) -> T:
        """`function(self)`, computed on first use and kept as long as this object lives.

        The function is the key, so pass one defined at module level. Its result should not refer
        back to this object: that cycle would delay freeing both. Threads that race may each call
        the function, but all get the same result.
        """
        result: T
        if function in self._derived:
            result = self._derived[function]
        else:
            result = self._derived.setdefault(function, function(self))
        return result

    def has_derived(self, function: Callable[[Self], Any]) -> bool:
        """Whether `derived(function)` is known already."""
        return function in self._derived

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_derived": {}}


def supply(owner: Derivable, function: Callable[[Any], T], result: T) -> None:
    """Give `owner.derived(function)` its result, found some quicker way, unless it has one."""
    owner._derived.setdefault(function, result)
