"""Printing tables of numbers as text, in a kernel: what the writers of text formats share."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.io.decimals import shifted
from veduta.io.text import LOWER_E, MINUS, POINT, ZERO
from veduta.simd import Array, Byte, Struct, floor, inlined, kernel

_CHUNK_ROWS = 1 << 13  # few enough for the working arrays to stay in the cache
_FEW_ROWS = 1 << 9  # a table of more is printed by itself
_WIDEST = 26  # characters in a number
_DIGITS = 17  # enough to tell any two floats apart
_LARGEST_PLAIN, _SMALLEST_PLAIN = 2.0**53, -5  # the size and the power of ten past which exponents are used
_BEGINS_LIST, _ENDS_LIST = 1, 2
_LOG10_2 = math.log10(2)


class _Table(Struct):
    values: Array[float]  # row by row
    slack: Array[float]  # how far each value's text may be from it, as a share of the value
    powers: Array[int]  # of ten, of each value's first digit; or one less
    marks: Array[Byte]  # of each row: whether it begins or ends a list
    columns: int
    literals: Array[Byte]  # the head, the pieces around the columns, and the tail
    literal_starts: Array[int]


def print_rows(template: str, *tables: NDArray[Any]) -> Iterator[bytes]:
    """`template` for each row, with every `{}` replaced by the next column, as chunks of UTF-8.

    `tables` are (N,) or (N, k) arrays side by side, of finite floats or of integers up to 2⁵³. Floats get
    the fewest digits that read back the same in their own dtype, and whole numbers get no point.

        file.writelines(print_rows('<vertex x="{}" y="{}" z="{}"/>', mesh.vertices))
    """
    return _print("", template, "", np.zeros(len(tables[0]), np.uint8), tables)


def print_lists(
    head: str, item: str, tail: str, sizes: NDArray[Any], *tables: NDArray[Any]
) -> Iterator[bytes]:
    """Like `print_rows(item, *tables)`, with each run of `sizes` rows between `head` and `tail`.

    file.writelines(print_lists("f", " {}", "\\n", polygons.sizes, polygons.indices + 1))
    """
    marks, ends = np.zeros(len(tables[0]), np.uint8), np.cumsum(sizes)
    marks[ends - sizes] = _BEGINS_LIST
    marks[ends - 1] |= _ENDS_LIST
    return _print(head, item, tail, marks, tables)


class Printer:
    """Hands text and tables to `write`, in order. Each row or list must make one line.

    Starting to print costs as much as hundreds of numbers, so small tables wait for others of their kind.
    """

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write
        self._pieces: list[bytes] = []
        self._waiting: dict[tuple[Any, ...], list[tuple[Any, ...]]] = {}
        self._waiting_rows = 0

    def text(self, *pieces: bytes) -> None:
        self._pieces += pieces

    def rows(self, template: str, *tables: NDArray[Any]) -> None:
        """As `print_rows`."""
        self._add(print_rows, (template,), tables)

    def lists(self, head: str, item: str, tail: str, sizes: NDArray[Any], *tables: NDArray[Any]) -> None:
        """As `print_lists`."""
        self._add(print_lists, (head, item, tail), (sizes, *tables))

    def flush(self) -> None:
        """Write all that is waiting."""
        for (function, templates, *_), jobs in self._waiting.items():
            places, *arrays = zip(*jobs, strict=True)
            lines = iter(b"".join(function(*templates, *map(np.concatenate, arrays))).splitlines(True))
            for place, first in zip(places, arrays[0], strict=True):
                self._pieces[place] = b"".join(itertools.islice(lines, len(first)))
        self._write(b"".join(self._pieces))
        self._pieces, self._waiting, self._waiting_rows = [], {}, 0

    def _add(
        self,
        function: Callable[..., Iterator[bytes]],
        templates: tuple[str, ...],
        arrays: tuple[NDArray[Any], ...],
    ) -> None:
        rows = len(arrays[-1])
        if rows > _FEW_ROWS or self._waiting_rows > _CHUNK_ROWS:
            self.flush()
        if rows > _FEW_ROWS:
            for chunk in function(*templates, *arrays):
                self._write(chunk)
        else:
            kind = function, templates, *[(each.dtype, each.shape[1:]) for each in arrays]
            self._waiting.setdefault(kind, []).append((len(self._pieces), *arrays))
            self._pieces.append(b"")
            self._waiting_rows += rows


def _print(
    head: str, template: str, tail: str, marks: NDArray[np.uint8], tables: tuple[NDArray[Any], ...]
) -> Iterator[bytes]:
    pieces = [piece.encode() for piece in (head, *template.split("{}"), tail)]
    literals, starts = np.frombuffer(b"".join(pieces), np.uint8), np.cumsum([0, *map(len, pieces)])
    columns = len(pieces) - 3
    if columns != sum(math.prod(table.shape[1:]) for table in tables):
        raise TypeError(f"{template!r} does not fit tables of shapes {[table.shape for table in tables]}")
    text = np.empty(min(len(marks), _CHUNK_ROWS) * (len(literals) + columns * _WIDEST), np.uint8)
    for first in range(0, len(marks), _CHUNK_ROWS):
        rows = slice(first, first + _CHUNK_ROWS)
        parts = [table[rows] for table in tables]
        values = np.ascontiguousarray(np.column_stack(parts), np.float64)
        if not np.isfinite(values).all():
            raise ValueError("numbers that are not finite cannot be written")
        chunk = _Table(
            values=values,
            slack=np.ascontiguousarray(np.column_stack([_slack(part) for part in parts])),
            powers=np.floor((np.frexp(values)[1] - 1) * _LOG10_2).astype(np.int64),
            marks=marks[rows],
            columns=columns,
            literals=literals,
            literal_starts=starts,
        )
        yield text[: _print_table(chunk, text)].tobytes()


def _slack(values: NDArray[Any]) -> NDArray[np.float64]:
    """Just under half the way to the nearer neighbour in the values' dtype, as a share of each."""
    slack = np.zeros(values.shape)
    if values.dtype.kind == "f":
        size = np.abs(values)
        np.divide(size - np.nextafter(size, 0), size, out=slack, where=size > 0, dtype=np.float64)
    return slack * 0.499999


@inlined
def _digit_count(number: int) -> int:
    count, bound = 1, 10
    while count < 19 and number >= bound:
        count, bound = count + 1, bound * 10
    return count


@inlined
def _put_digits(text: Array[Byte], at: int, digits: int, decimals: int) -> int:
    """Print `digits` with a point before the last `decimals` of them, and return where they end."""
    count = max(_digit_count(digits), decimals + 1)
    end = place = at + count + (decimals > 0)
    for i in range(count):
        if i == decimals and i > 0:
            place -= 1
            text[place] = POINT
        place -= 1
        text[place] = ZERO + digits % 10
        digits //= 10
    return end


@inlined
def _shortest(size: float, slack: float, power: int) -> tuple[int, int]:
    """The fewest digits, and their power of ten, that are within `slack` of `size`."""
    exponent = power + 1 - _DIGITS
    scaled, rest = shifted(size, 0.0, -exponent)
    whole, reach = int(scaled), scaled * slack
    low, high, unit = whole - int(floor(reach - rest)), whole + int(floor(rest + reach)), 1
    while (low + 9) // 10 <= high // 10:
        low, high, unit, exponent = (low + 9) // 10, high // 10, unit * 10, exponent + 1
    nearest = (whole + int(floor(rest + 0.5 * (unit == 1))) + unit // 2) // unit
    return min(max(nearest, low), high), exponent


@inlined
def _put_number(text: Array[Byte], at: int, value: float, slack: float, power: int) -> int:
    text[at] = MINUS
    size, at = abs(value), at + (value < 0)
    if size <= _LARGEST_PLAIN and size == floor(size):
        return _put_digits(text, at, int(size), 0)
    digits, exponent = _shortest(size, slack, power)
    if exponent < 0 and power >= _SMALLEST_PLAIN:
        return _put_digits(text, at, digits, -exponent)
    decimals = _digit_count(digits) - 1
    at, exponent = _put_digits(text, at, digits, decimals), exponent + decimals
    text[at], text[at + 1] = LOWER_E, MINUS
    return _put_digits(text, at + 1 + (exponent < 0), abs(exponent), 0)


@inlined
def _put_literal(text: Array[Byte], at: int, table: _Table, piece: int) -> int:
    for i in range(table.literal_starts[piece], table.literal_starts[piece + 1]):
        text[at] = table.literals[i]
        at += 1
    return at


@kernel
def _print_table(table: _Table, text: Array[Byte]) -> int:
    """Returns the length of the text."""
    at = 0
    for row in range(len(table.marks)):
        if table.marks[row] & _BEGINS_LIST:
            at = _put_literal(text, at, table, 0)
        for column in range(table.columns):
            i = row * table.columns + column
            at = _put_literal(text, at, table, 1 + column)
            at = _put_number(text, at, table.values[i], table.slack[i], table.powers[i])
        at = _put_literal(text, at, table, 1 + table.columns)
        if table.marks[row] & _ENDS_LIST:
            at = _put_literal(text, at, table, 2 + table.columns)
    return at
