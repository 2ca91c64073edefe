"""Named columns as a binary PLY element: its lines of the header, and its rows."""

from collections.abc import Iterator

import numpy as np

from veduta.io.indexed import Lists, Values, runs
from veduta.io.ply.body import Table
from veduta.io.ply.header import type_name

_BATCH = 1 << 15  # rows at a time, so that they are filled in cache


def declaration(name: str, table: Table) -> list[str]:
    """The header's lines for an element."""
    lines = [f"element {name} {_row_count(table)}"]
    for key, column in table.items():
        if isinstance(column, Lists):
            lines.append(
                f"property list {type_name(_length_dtype(column))} {type_name(column.values.dtype)} {key}"
            )
        else:
            lines.append(f"property {type_name(column.dtype)} {key}")
    return lines


def packed_rows(table: Table) -> Iterator[memoryview]:
    """The element's little-endian bytes, in batches."""
    count = _row_count(table)
    fields: list[Values | Lists] = []
    for column in table.values():
        if isinstance(column, Lists):
            fields.append(column.lengths.astype(_length_dtype(column)))
            fields.append(column.values.reshape(count, width) if (width := column.width) else column)
        else:
            fields.append(column)
    taken = [0] * len(fields)
    for start in range(0, count, _BATCH):
        batch: list[Values | Lists] = []
        for place, field in enumerate(fields):
            if isinstance(field, Lists):
                lengths, first = field.lengths[start : start + _BATCH], taken[place]
                taken[place] += int(lengths.sum())
                batch.append(Lists(field.values[first : taken[place]], lengths))
            else:
                batch.append(field[start : start + _BATCH])
        even = [field for field in batch if not isinstance(field, Lists)]
        yield (_even_rows(even) if len(even) == len(batch) else _uneven_rows(batch)).data


def _even_rows(fields: list[Values]) -> Values:
    layout = [("", field.dtype.newbyteorder("<"), field.shape[1:]) for field in fields]
    records = np.empty(len(fields[0]), layout)
    for name, field in zip(records.dtype.names or (), fields, strict=True):
        records[name] = field
    return records.view(np.uint8)


def _uneven_rows(fields: list[Values | Lists]) -> Values:
    lists = [
        each if isinstance(each, Lists) else Lists.of_rows(each.reshape(len(each), -1)) for each in fields
    ]
    sizes = np.sum([each.lengths.astype(np.int64) * each.values.itemsize for each in lists], axis=0)
    body, starts = np.empty(sizes.sum(), np.uint8), np.cumsum(sizes) - sizes
    for values, lengths, _ in lists:
        size = values.itemsize
        at_every_byte = np.ndarray(len(body) - size + 1, values.dtype.newbyteorder("<"), body, 0, (1,))
        at_every_byte[runs(starts, lengths, size)] = values
        starts += lengths * size
    return body


def _row_count(table: Table) -> int:
    first = next(iter(table.values()))
    return len(first.lengths if isinstance(first, Lists) else first)


def _length_dtype(column: Lists) -> np.dtype[np.integer]:
    return np.dtype(np.uint8) if column.lengths.max() <= 255 else np.dtype(np.int32)
