"""The PLY body, as columns. A text body is parsed into float64 and then read like a binary one."""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.io.ply.header import Element, Header, Property
from veduta.io.text import parse_numbers

_FLOAT64 = np.dtype(np.float64)
_STRUCT_CODES = dict(
    zip(["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"], "bBhHiIqQfd", strict=True)
)


class Column(NamedTuple):
    """A property's values. Those of a list lie end to end, with `lengths[i]` of them in row i."""

    values: NDArray[Any]
    lengths: NDArray[Any] | None = None


Table = dict[str, Column]


def read_tables(data: bytes, header: Header) -> dict[str, Table]:
    """Every element's columns, by name. Raises `ValueError`."""
    body = memoryview(data)[header.size :]
    if header.is_text:
        body = parse_numbers(data, header.size).view(np.uint8).data
    tables = {}
    for element in header.elements:
        if element.rows and element.properties:
            stored = _as_float64(element) if header.is_text else element
            table, size = _read_even_rows(body, stored) or _read_uneven_rows(body, stored)
            tables[element.name] = _as_declared(table, element) if header.is_text else table
            body = body[size:]
    # Binary writers may add a final line break or padding; anything else means that a count is wrong.
    if body and (header.is_text or bytes(body).strip(b"\0\r\n\t ")):
        raise ValueError("it holds more data than its header declares")
    return tables


def _read_even_rows(body: memoryview, element: Element) -> tuple[Table, int] | None:
    """The table and its size in bytes, if every row is laid out like the first."""
    first_row, row_size = _read_uneven_rows(body, element, rows=1)
    if element.rows * row_size > len(body):
        return None
    table = {}
    offset = 0
    for name, dtype, length_dtype in element.properties:
        first = first_row[name]
        lengths = None
        if length_dtype is not None:
            lengths = np.ndarray(element.rows, length_dtype, body, offset, (row_size,))
            if (lengths != len(first.values)).any():
                return None
            offset += length_dtype.itemsize
        shape = element.rows, len(first.values)
        table[name] = Column(
            _flat_copy(np.ndarray(shape, dtype, body, offset, (row_size, dtype.itemsize))), lengths
        )
        offset += first.values.nbytes
    return table, element.rows * row_size


def _flat_copy(rows: NDArray[Any]) -> NDArray[Any]:
    """Flatten strided rows, moving each as one item: several times quicker than number by number."""
    if rows.shape[1] < 2:
        return rows.reshape(-1)
    return rows.view(f"V{rows.shape[1] * rows.itemsize}").copy().view(rows.dtype).reshape(-1)


def _read_uneven_rows(body: memoryview, element: Element, rows: int | None = None) -> tuple[Table, int]:
    """The first `rows` rows (by default, all) and their size in bytes, for lists of any lengths."""
    lengths, size = _list_lengths(body, element, element.rows if rows is None else rows)
    by_list = iter(lengths.T)
    counts = [
        next(by_list) if column.length_dtype else np.ones(len(lengths), int) for column in element.properties
    ]
    prefixes = [column.length_dtype.itemsize if column.length_dtype else 0 for column in element.properties]
    row_sizes = sum(prefixes) + sum(
        n * p.dtype.itemsize for n, p in zip(counts, element.properties, strict=True)
    )
    starts = np.cumsum(row_sizes) - row_sizes
    table = {}
    for (name, dtype, length_dtype), count, prefix in zip(element.properties, counts, prefixes, strict=True):
        starts = starts + prefix
        sizes = count * dtype.itemsize
        offsets = (
            np.repeat(starts - (np.cumsum(sizes) - sizes), count) + np.arange(count.sum()) * dtype.itemsize
        )
        at_every_byte = np.ndarray(max(len(body) - dtype.itemsize + 1, 0), dtype, body, 0, (1,))
        table[name] = Column(at_every_byte[offsets], count if length_dtype else None)
        starts = starts + sizes
    return table, size


def _list_lengths(body: memoryview, element: Element, rows: int) -> tuple[NDArray[np.int64], int]:
    """Walk the rows, since each one's start depends on the last: (rows, lists) lengths, and the size."""
    cut_off = ValueError(f"cut off: the data ends before the {element.rows} '{element.name}' rows declared")
    if element.rows * sum((p.length_dtype or p.dtype).itemsize for p in element.properties) > len(body):
        raise cut_off
    # For each list: the fixed bytes before it, how to read its length, and the sizes of that and an item.
    lists = []
    fixed = 0
    for _, dtype, length_dtype in element.properties:
        if length_dtype is None:
            fixed += dtype.itemsize
        else:
            order, code = length_dtype.str[0].replace("|", "="), _STRUCT_CODES[length_dtype.str[1:]]
            unpack = struct.Struct(order + code).unpack_from
            lists.append((fixed, unpack, length_dtype.itemsize, dtype.itemsize))
            fixed = 0
    lengths = []
    at = 0
    try:
        for row in range(rows):
            for before, unpack, length_size, item_size in lists:
                (length,) = unpack(body, at + before)
                if length < 0 or length % 1:
                    raise ValueError(f"{element.name} {row} has a list of {length} items")
                lengths.append(length)
                at += before + length_size + int(length) * item_size
            at += fixed
    except (struct.error, OverflowError):
        raise cut_off from None
    if at > len(body):
        raise cut_off
    return np.array(lengths, np.int64).reshape(rows, len(lists)), at


def _as_float64(element: Element) -> Element:
    stored = [Property(p.name, _FLOAT64, _FLOAT64 if p.length_dtype else None) for p in element.properties]
    return element._replace(properties=stored)


def _as_declared(table: Table, element: Element) -> Table:
    """Give integers their declared types. Floats stay float64, which loses none of the digits written."""
    declared = {}
    for name, dtype, _ in element.properties:
        values, lengths = table[name]
        if dtype.kind != "f":
            with np.errstate(invalid="ignore"):
                integers = values.astype(dtype)
            if len(wrong := values[integers != values]):
                raise ValueError(f"{element.name} property '{name}' holds {wrong[0]:g}; expected {dtype}")
            values = integers
        declared[name] = Column(values, None if lengths is None else lengths.astype(np.int64))
    return declared
