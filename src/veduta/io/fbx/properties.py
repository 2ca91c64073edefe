"""The `Properties70` tables of FBX objects."""

from typing import Any

import numpy as np

from veduta.io.fbx.record import Record

_WHOLE = {"bool", "Bool", "int", "Int", "enum", "Enum", "Integer"}
_WIDTHS = {
    **dict.fromkeys((*_WHOLE, "double", "Number", "float", "Float"), 1),
    **dict.fromkeys(("Vector", "Vector3D", "Color", "ColorRGB"), 3),
    **dict.fromkeys(("Lcl Translation", "Lcl Rotation", "Lcl Scaling"), 3),
    "ColorAndAlpha": 4,
}


def properties(record: Record) -> dict[str, Record]:
    """A record's strings and numbers by name, each with just the type that assimp expects of it."""
    table = {}
    for row in (row for each in record.all("Properties70") for row in each.all("P")):
        if not row.has(str, str, str, str):
            raise ValueError(f"{row} does not begin with four strings")
        name, kind, _, flags, *values = row.values
        if kind == "KString" and row.has(str, str, str, str, str):
            table[name] = Record("P", row.values[:5], place=row.place)
        elif kind in _WIDTHS and "U" not in flags:  # U marks a user's own, which may hold anything.
            table[name] = Record("P", [name, kind, "", "", *_numbers(row, kind, values)], place=row.place)
    return table


def table_of(record: Record) -> Record:
    """A record's `Properties70`, for the copy."""
    # assimp needs a table to be there, and an empty one is written as none.
    return Record("Properties70", [], [*properties(record).values()] or [Record("P", ["", "", "", ""])])


def is_hidden(model: Record) -> bool:
    rows = (row for each in model.all("Properties70") for row in each.all("P"))
    return any(row.values[:1] == ["Visibility"] and row.values[4:] == [0] for row in rows)


def _numbers(row: Record, kind: str, values: list[Any]) -> list[int] | list[float]:
    values = values[: _WIDTHS[kind]]
    if len(values) < _WIDTHS[kind] or not all(isinstance(value, int | float) for value in values):
        raise ValueError(f"{row} {row.values[0][:80]!r} should have {_WIDTHS[kind]} numbers")
    if kind in _WHOLE:
        return [int(np.clip(np.nan_to_num(float(values[0])), -(2**31), 2**31 - 1))]
    return [float(value) for value in values]
