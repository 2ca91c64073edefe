"""`Record`: the tree that both encodings of FBX spell."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_NESTING = 64  # Files have about six levels.
_OLDEST_VERSION = 7100


@dataclass(eq=False, slots=True)
class Record:
    """Values are ints, floats, strings, bytes or arrays. `place` is a line or a byte, for messages."""

    name: str
    values: list[Any] = field(default_factory=list)
    children: list["Record"] = field(default_factory=list)
    place: str = "the file"

    def __str__(self) -> str:
        return f"{self.place}: {self.name[:80]}"

    def all(self, name: str) -> Iterator["Record"]:
        return (child for child in self.children if child.name == name)

    def find(self, name: str) -> "Record | None":
        return next(self.all(name), None)

    def child(self, name: str) -> "Record":
        if (found := self.find(name)) is None:
            raise ValueError(f"{self} has no {name}")
        return found

    def text(self, name: str) -> str:
        """The string in a child, or an empty one."""
        found = self.find(name)
        return found.values[0] if found and found.has(str) else ""

    def has(self, *kinds: Any) -> bool:
        """Whether its values begin with these kinds."""
        return len(self.values) >= len(kinds) and all(map(isinstance, self.values, kinds))

    def rows(self, width: int) -> NDArray[Any]:
        """Its array, in rows."""
        if not self.has(np.ndarray):
            raise ValueError(f"{self} is not an array")
        array: NDArray[Any] = self.values[0]
        if len(array) % width:
            raise ValueError(f"{self} has {len(array)} numbers, which is not a multiple of {width}")
        return array.reshape(-1, width)


def check_version(version: int) -> None:
    if version < _OLDEST_VERSION:
        raise ValueError(f"it is FBX {version / 1000:.1f}; export it again as FBX 7.1 (2011) or later")
