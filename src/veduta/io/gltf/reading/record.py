"""Checked access to glTF's JSON: a bad value is reported with its place, such as `meshes[2].name`."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
# An owner's place, a key and perhaps an index. A file has very many, and only a message spells one out.
_Place: TypeAlias = "tuple[_Place, str, int | None] | None"
_NUMBER_TYPES = {int, float}


class Record:
    """A JSON object. Getters without a default require their key; all raise `ValueError`."""

    __slots__ = ("_fields", "_lists", "_place")

    def __init__(self, fields: object, place: _Place = None) -> None:
        self._place = place
        if not isinstance(fields, dict):
            raise ValueError(f"{self.place or 'the document'} is {reprlib.repr(fields)}; expected an object")
        self._fields: dict[str, Any] = fields
        self._lists: dict[str, list[Record]] = {}

    def __contains__(self, key: str) -> bool:
        return self._fields.get(key) is not None

    def text_without(self, key: str) -> str:
        """Equal for objects that differ at most under `key`."""
        try:
            return repr({**self._fields, key: None})
        except RecursionError:
            raise ValueError(f"{self.place} is nested too deeply") from None

    @property
    def place(self) -> str:
        """Where it is in the document."""
        return _spelled(self._place)

    @property
    def name(self) -> str | None:
        """The label that any glTF object may have."""
        name = self._fields.get("name")
        return name if isinstance(name, str) else None

    def names(self) -> list[str]:
        """The keys that have values."""
        return [key for key, value in self._fields.items() if value is not None]

    def child(self, key: str) -> "Record":
        """The object under `key`; an empty one if it is absent, so that its defaults apply."""
        fields = self._fields.get(key)
        return Record({} if fields is None else fields, (self._place, key, None))

    def extension(self, name: str) -> "Record":
        """The named extension's object; an empty one if it is absent."""
        return self.child("extensions").child(name)

    def own_extras(self) -> "Record":
        """The object under `extras.veduta`, or an empty one. Other programs' extras may be anything."""
        extras = self._fields.get("extras")
        own = extras.get("veduta") if isinstance(extras, dict) else None
        return Record(own if isinstance(own, dict) else {}, (self._place, "extras.veduta", None))

    def children(self, key: str) -> list["Record"]:
        """The list of objects under `key`; empty if it is absent."""
        if self._fields.get(key) is None:
            return []
        if key not in self._lists:
            self._lists[key] = [Record(item, (self._place, key, i)) for i, item in enumerate(self._list(key))]
        return self._lists[key]

    def integer(self, key: str, default: int | None = None) -> int:
        """A count or an offset: never negative."""
        value = self._fields.get(key, default)
        if type(value) is int and 0 <= value < 2**53:  # as nearly all are, and a file has many
            return value
        if not _is_count(value := self._get(key, default)):
            raise self.error(key, "a whole number, 0 or more")
        return int(value)

    def follow(self, key: str, targets: list["Record"]) -> "Record":
        """The one of `targets` whose index is under `key`."""
        index = self._fields.get(key)
        if type(index) is int and 0 <= index < len(targets):
            return targets[index]
        if (index := self.integer(key)) >= len(targets):
            raise self.error(key, f"an index below {len(targets)}")
        return targets[index]

    def indices(self, key: str, targets: list["Record"]) -> list[int]:
        """A list of valid indices into `targets`; empty if it is absent."""
        if self._fields.get(key) is None:
            return []
        values = self._list(key)
        if not all(_is_count(value) and value < len(targets) for value in values):
            raise self.error(key, f"indices below {len(targets)}")
        return [int(value) for value in values]

    def number(self, key: str, default: float | None = None) -> float:
        """A finite number."""
        value = self._get(key, default)
        if not _are_finite([value]):
            raise self.error(key, "a finite number")
        return float(value)

    def numbers(self, key: str, default: tuple[float, ...]) -> tuple[float, ...]:
        """As many finite numbers as `default` has."""
        if (values := self._fields.get(key)) is None:
            return default
        if type(values) is not list or len(values) != len(default) or not _are_finite(values):
            raise self.error(key, f"{len(default)} finite numbers")
        return tuple(map(float, values))

    def flag(self, key: str, default: bool = False) -> bool:
        """A boolean."""
        value = self._get(key, default)
        if value not in (True, False):
            raise self.error(key, "true or false")
        return bool(value)

    def text(self, key: str, default: str | None = None) -> str:
        """A string."""
        value = self._get(key, default)
        if not isinstance(value, str):
            raise self.error(key, "a string")
        return value

    def texts(self, key: str) -> list[str]:
        """A list of strings; empty if it is absent."""
        return [str(value) for value in self._list(key)]

    def choice(self, key: str, options: Mapping[Any, T], default: int | str | None = None) -> T:
        """What `options` gives for the value under `key`."""
        if (value := self._fields.get(key)) is None:
            value = default
        if not isinstance(value, (int, float, str)) or value not in options:
            raise self.error(key, f"one of {', '.join(map(str, options))}")
        return options[value]

    def error(self, key: str, expected: str) -> ValueError:
        """The error to raise for the value under `key`."""
        found = reprlib.repr(self._fields[key]) if key in self else "missing"
        return ValueError(f"{_spelled((self._place, key, None))} is {found}; expected {expected}")

    def blamed(self) -> "_Blame":
        """Put this record's place on a `ValueError` from the block, such as a constructor's."""
        return _Blame(self._place)

    def _get(self, key: str, default: object) -> Any:
        value = self._fields.get(key)
        return default if value is None else value

    def _list(self, key: str) -> list[Any]:
        values = self._get(key, [])
        if not isinstance(values, list):
            raise self.error(key, "a list")
        return values


class _Blame:
    """A class, since every node and primitive enters one, and `contextlib` takes several times as long."""

    def __init__(self, place: _Place) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, ValueError) and not str(error).startswith(place := _spelled(self._place)):
            raise ValueError(f"{place}: {error}") from error


def _spelled(place: _Place) -> str:
    if place is None:
        return ""
    owner, key, index = place
    return f"{_spelled(owner)}.{key}{'' if index is None else [index]}".removeprefix(".")


def _are_finite(values: list[Any]) -> bool:
    try:
        return _NUMBER_TYPES.issuperset(map(type, values)) and all(map(math.isfinite, values))
    except OverflowError:  # a whole number that no float holds
        return False


def _is_count(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 2**53 and value % 1 == 0
