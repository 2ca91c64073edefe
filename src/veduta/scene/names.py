"""Finding the first node with a name, without walking the scene again after each edit."""

from collections.abc import Iterable


class NameIndex:
    """Follows a column of names. Tell it of each change after the column has it."""

    def __init__(self, names: dict[int, str], depth_first: list[int]) -> None:
        self._names = names
        # The first is at the end. Those before it may have lost the name since.
        self._ids: dict[str, list[int]] = {}
        for id in filter(names.__contains__, reversed(depth_first)):
            self._ids.setdefault(names[id], []).append(id)

    def first(self, name: str) -> int | None:
        return ids[-1] if (ids := self._ids.get(name)) else None

    def gained(self, id: int, name: str) -> bool:
        """Returns whether the index still holds: only a walk can tell which of two nodes comes first."""
        return self._ids.setdefault(name, [id]) == [id]

    def lost(self, names: Iterable[str | None]) -> None:
        """Some nodes that had these names were removed or renamed."""
        for name in names:
            if name is not None and (ids := self._ids.get(name)):
                while ids and self._names.get(ids[-1]) != name:
                    ids.pop()
                if not ids:
                    del self._ids[name]
