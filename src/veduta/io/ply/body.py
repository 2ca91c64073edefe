"""The PLY body, as columns. A text body is parsed into float64 and then read like a binary one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.io.indexed import Lists, runs
from veduta.io.ply.header import Element, Header, Property
from veduta.io.rows import Rows, read_rows
from veduta.io.strided import packed
from veduta.simd import Array, Byte, inlined, kernel

#: An element's properties. Those that are not lists may be views of the file, in its byte order.
Table = dict[str, NDArray[Any] | Lists]
Bytes = NDArray[np.uint8]

_FLOAT64 = np.dtype(np.float64)
_NO_NUMBERS = np.empty(0)


def read_tables(data: bytes, header: Header) -> dict[str, Table]:
    """The columns of every element that has any, by name. Raises `ValueError`."""
    whole = np.frombuffer(data, np.uint8)
    elements = [element for element in header.elements if element.rows and element.properties]
    _check_room(elements, len(data) - header.size, header.is_text)
    if header.is_text:
        return _text_tables(read_rows(whole, header.size), elements)
    tables, body = {}, whole[header.size :]
    for element in elements:
        tables[element.name], size = _read_table(body, element)
        body = body[size:]
    # Writers may add a final line break or padding; anything else means that a count is wrong.
    if body.tobytes().strip(b"\0\r\n\t "):
        raise ValueError(f"it holds more data than its header declares, from byte {len(data) - len(body)}")
    return tables


def _check_room(elements: list[Element], room: int, is_text: bool) -> None:
    """Refuse counts that even the shortest rows would not fit, before any work is done."""
    for element in elements:
        room -= element.rows * (2 * len(element.properties) if is_text else _shortest_row(element))
        if room + is_text < 0:  # the last number needs no space after it
            raise _cut_off(element)


def _shortest_row(element: Element) -> int:
    return sum((column.length_dtype or column.dtype).itemsize for column in element.properties)


def _cut_off(element: Element) -> ValueError:
    return ValueError(f"cut off: the data ends before the {element.rows} '{element.name}' rows declared")


def _text_tables(rows: Rows, elements: list[Element]) -> dict[str, Table]:
    """Rows may be spread over lines in any way. But if there are as many lines as rows, they must agree."""
    is_by_line = len(rows.offsets) == sum(element.rows for element in elements)
    tables, body, line = {}, rows.numbers.view(np.uint8), 0
    for element in elements:
        if is_by_line:
            _check_lines(rows, line, element)
        stored = [
            Property(p.name, _FLOAT64, _FLOAT64 if p.length_dtype else None) for p in element.properties
        ]
        table, size = _read_table(body, element._replace(properties=stored))
        declared = {column.name: column for column in element.properties}
        tables[element.name] = {name: _as_declared(table[name], declared[name], element) for name in table}
        body, line = body[size:], line + element.rows
    if len(body):
        extra = np.searchsorted(rows.starts, len(rows.numbers) - len(body) // 8, "right") - 1
        raise ValueError(f"{rows.place(int(extra))}: it holds more data than its header declares")
    return tables


def _check_lines(rows: Rows, first: int, element: Element) -> None:
    bounds = rows.starts[first : first + element.rows + 1]
    ends, pending = bounds[:-1], 0
    for column in element.properties:
        if column.length_dtype is not None:
            lengths = rows.numbers.take((ends + pending).astype(np.int64), mode="clip")
            ends = ends + np.clip(np.nan_to_num(lengths), 0, len(rows.numbers))
        pending += 1
    if (is_wrong := ends + pending != bounds[1:]).any():
        row = int(np.argmax(is_wrong))
        is_short = ends[row] + pending > bounds[row + 1]
        cause = "cut off: " if is_short and first + row + 1 == len(rows.offsets) else ""
        raise ValueError(
            f"{cause}{rows.place(first + row)}: {element.name} {row} has "
            f"{'fewer' if is_short else 'more'} numbers than the header declares"
        )


def _as_declared(column: NDArray[Any] | Lists, declared: Property, element: Element) -> NDArray[Any] | Lists:
    """Give integers their declared types. Floats stay float64, which loses none of the digits written."""
    if declared.dtype.kind == "f":
        return column
    values = column.values if isinstance(column, Lists) else column
    with np.errstate(invalid="ignore"):
        integers = values.astype(declared.dtype)
    if (is_wrong := integers != values).any():
        item = np.argmax(is_wrong)
        row = np.searchsorted(column.starts, item, "right") - 1 if isinstance(column, Lists) else item
        raise ValueError(
            f"{element.name} {row} has {values[item]:g} in '{declared.name}'; expected {declared.dtype}"
        )
    return Lists(integers, column.lengths) if isinstance(column, Lists) else integers


def _read_table(body: Bytes, element: Element) -> tuple[Table, int]:
    """The table at the start of `body`, and its size in bytes."""
    if element.rows * _shortest_row(element) > len(body):
        raise _cut_off(element)
    return _read_even_rows(body, element) or _read_uneven_rows(body, element)


def _read_even_rows(body: Bytes, element: Element) -> tuple[Table, int] | None:
    """If every row is laid out like the first."""
    first_lengths, bounds = _walk(body, element, 1)
    if element.rows * (stride := bounds.item(1)) > len(body):
        return None
    table: Table = {}
    offset, widths = 0, iter(first_lengths[0].tolist())
    for name, dtype, length_dtype in element.properties:
        if length_dtype is None:
            table[name] = np.ndarray(element.rows, dtype, body, offset, (stride,))
            offset += dtype.itemsize
            continue
        shape = element.rows, next(widths)
        items = packed(body[offset:], stride, shape, dtype, lead=length_dtype.itemsize)
        if not items.is_even:
            return None
        table[name] = Lists.of_rows(items.rows, items.greatest)
        offset += length_dtype.itemsize + shape[1] * dtype.itemsize
    return table, element.rows * stride


def _read_uneven_rows(body: Bytes, element: Element) -> tuple[Table, int]:
    all_lengths, bounds = _walk(body, element, element.rows)
    table: Table = {}
    starts, by_list = bounds[:-1], iter(all_lengths.T)
    for name, dtype, length_dtype in element.properties:
        at_every_byte = np.ndarray(max(len(body) - dtype.itemsize + 1, 0), dtype, body, 0, (1,))
        if length_dtype is None:
            table[name] = at_every_byte[starts]
            starts += dtype.itemsize
        else:
            lengths = next(by_list)
            starts += length_dtype.itemsize
            values = at_every_byte[runs(starts, lengths, dtype.itemsize)]
            table[name] = Lists(values.astype(dtype.newbyteorder("="), copy=False), lengths)
            starts += lengths * dtype.itemsize
    return table, int(bounds[-1])


def _walk(body: Bytes, element: Element, rows: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Of the first `rows` rows: (rows, lists) lengths, and the (rows + 1,) bytes between which they lie."""
    lists, fixed, numbers = [], 0, _NO_NUMBERS
    for _, dtype, length_dtype in element.properties:
        if length_dtype is None:
            fixed += dtype.itemsize
        else:
            lists.append((fixed, length_dtype.itemsize, length_dtype.str[0] == ">", dtype.itemsize))
            fixed, numbers = 0, body.view(_FLOAT64) if length_dtype == _FLOAT64 else _NO_NUMBERS
    lengths, bounds = np.empty((rows, len(lists)), np.int64), np.zeros(rows + 1, np.int64)
    if not lists:
        return lengths, fixed * np.arange(rows + 1)
    if (row := _follow_lists(body, numbers, np.array(lists, np.int64), fixed, lengths, bounds)) < rows:
        raise ValueError(
            f"cut off, or a list's length is wrong: {element.name} {row} of {element.rows} "
            "does not fit in the data"
        )
    return lengths, bounds


@inlined
def _length_at(body: Array[Byte], numbers: Array[float], at: int, size: int, is_big_endian: int) -> int:
    """Negative if it is no length. `numbers` is the body itself if that was text, and otherwise empty."""
    if len(numbers):
        number = numbers[at // 8]
        return int(number) if 0 <= number <= len(body) and number == int(number) else -1
    length = 0
    for byte in range(size):
        length = length << 8 | body[at + (byte if is_big_endian else size - 1 - byte)]
    return length


@kernel
def _follow_lists(
    body: Array[Byte],
    numbers: Array[float],
    lists: Array[int],
    tail: int,
    lengths: Array[int],
    bounds: Array[int],
) -> int:
    """Step from row to row, since each one's start depends on the last. Returns how many are whole.

    `lists` has four numbers for each: the bytes between it and the last, the size and the byte order
    of its length, and the size of an item. `tail` bytes follow the last list.
    """
    at, count = 0, len(lists) // 4
    for row in range(len(bounds) - 1):
        for each in range(count):
            at, size = at + lists[4 * each], lists[4 * each + 1]
            if at + size > len(body):
                return row
            length = _length_at(body, numbers, at, size, lists[4 * each + 2])
            if not 0 <= length <= len(body):
                return row
            lengths[row * count + each] = length
            at += size + length * lists[4 * each + 3]
        at += tail
        if at > len(body):
            return row
        bounds[row + 1] = at
    return len(bounds) - 1
