"""A set with an order."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class OrderedSet(set[T]):
    """A true `set`, as pyrender's programs expect, that is walked in the order of insertion.

    A loop sees the members as they were when it began, so it may remove them.
    """

    def __init__(self, members: Iterable[T] = ()) -> None:
        self._order = dict.fromkeys(members)
        super().__init__(self._order)

    def __iter__(self) -> Iterator[T]:
        if self._order.keys() != self:  # one of set's other methods has changed the members
            kept = [member for member in self._order if member in self]
            self._order = dict.fromkeys([*kept, *super().__iter__()])
        return iter(list(self._order))

    def add(self, member: T) -> None:
        super().add(member)
        self._order[member] = None

    def discard(self, member: object) -> None:
        super().discard(member)
        self._order.pop(member, None)  # type: ignore[arg-type]

    def copy(self) -> "OrderedSet[T]":
        return OrderedSet(self)
