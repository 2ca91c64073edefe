"""The bulk of an OBJ file, parsed by two kernels: one counts, so that the other has arrays to fill."""

import functools
import math
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.io.text import (
    CR,
    LF,
    POINT,
    SCANNED,
    SPACE,
    as_text,
    check_filled,
    is_line_break,
    key,
    line_at,
    line_end,
    next_word,
    peek,
    read_integer,
    read_number,
    read_word,
    without_invisibles,
)
from veduta.simd import Array, Byte, Int32, Struct, inlined, kernel

#: The index of a corner's texture coordinate or normal where it has none.
ABSENT = -1
_INVALID = -2

#: The kinds of element. A stub is a face or a line with too few corners to draw.
FACE, LINE, POINTS, STUB = range(4)

_HASH, _SLASH, _BACKSLASH = b"#/\\"
_V, _VT, _VN, _F, _L, _P, _S, _ON = map(key, ("v", "vt", "vn", "f", "l", "p", "s", "on"))
_O, _USEMTL, _MTLLIB, _CURV, _SURF = map(key, ("o", "usemtl", "mtllib", "curv", "surf"))
_COMMENT = re.compile(r"\s#\s")  # The hash must stand alone, as names like "Material #25" are common.
_GROUP_NUMBERS = 2**31 - 1
_INFINITY, _NAN = math.inf, math.nan


class Statement(NamedTuple):
    """An `o`, `usemtl` or `mtllib` line, and how many elements come before it."""

    keyword: str
    argument: str
    first_element: int


class Contents(NamedTuple):
    """An OBJ file as arrays. Indices count from 0 and are in range.

    Attributes:
        positions, uv, normals: (V, 3), (T, 2) and (N, 3). Only positions are sure to be finite.
        colors: (V, 3), NaN for a vertex without one; or no rows at all.
        kinds, sizes: (E,) what each element is, and its number of corners.
        groups: (E,) each element's smoothing group, or 0 for none; empty if the file has no `s` line.
        position_index, uv_index, normal_index: (corners,). The last two may hold `ABSENT`, and are
            empty if the file has nothing for them to point at.
    """

    positions: NDArray[np.float64]
    colors: NDArray[np.float64]
    uv: NDArray[np.float64]
    normals: NDArray[np.float64]
    kinds: NDArray[np.uint8]
    sizes: NDArray[np.int32]
    groups: NDArray[np.int32]
    position_index: NDArray[np.int32]
    uv_index: NDArray[np.int32]
    normal_index: NDArray[np.int32]
    statements: list[Statement]
    has_free_forms: bool


class _Counts(Struct):
    positions: int
    uv: int
    normals: int
    elements: int
    corners: int
    statements: int
    has_colors: bool
    has_groups: bool
    has_free_forms: bool


class _Arrays(Struct):
    positions: Array[float]
    colors: Array[float]
    uv: Array[float]
    normals: Array[float]
    kinds: Array[Byte]
    sizes: Array[Int32]
    groups: Array[Int32]
    position_index: Array[Int32]
    uv_index: Array[Int32]
    normal_index: Array[Int32]
    statements: Array[int]  # start, end and first element of each
    numbers: Array[float]  # room for those of one line


def scan(data: bytes) -> Contents:
    """Parse an OBJ file. Raises `ValueError`, with the line at fault."""
    check_filled(data)
    text, total = as_text(without_invisibles(data)), _Counts()
    _count(text, total)
    arrays = {
        "positions": np.empty((total.positions, 3)),
        "colors": np.full((total.positions if total.has_colors else 0, 3), np.nan),
        "uv": np.empty((total.uv, 2)),
        "normals": np.empty((total.normals, 3)),
        "kinds": np.empty(total.elements, np.uint8),
        "sizes": np.empty(total.elements, np.int32),
        "groups": np.empty(total.elements if total.has_groups else 0, np.int32),
        "position_index": np.empty(total.corners, np.int32),
        "uv_index": np.empty(total.corners if total.uv else 0, np.int32),
        "normal_index": np.empty(total.corners if total.normals else 0, np.int32),
    }
    spans = np.empty((total.statements, 3), np.int64)
    stop = _fill(text, total, _Counts(), _Arrays(**arrays, statements=spans, numbers=np.empty(6)))
    if stop != SCANNED:
        raise ValueError(
            f"{line_at(text, stop)}: expected {_expected(text[stop : stop + 2].tobytes(), total)}"
        )
    split = functools.cache(lambda line: split_line(decoded(line)))  # some files have a usemtl for each face
    statements = [Statement(*split(text[start:end].tobytes()), first) for start, end, first in spans.tolist()]
    return Contents(**arrays, statements=statements, has_free_forms=total.has_free_forms)


def decoded(data: bytes) -> str:
    """Bytes that are not UTF-8 become escapes, so that names in other encodings stay distinct."""
    return data.decode("utf-8", "backslashreplace")


def split_line(line: str) -> tuple[str, str]:
    """A line of OBJ or MTL as its keyword, in lower case, and the rest without any comment."""
    keyword, argument = [*_COMMENT.split(line)[0].split(maxsplit=1), "", ""][:2]
    return keyword.lower(), argument.strip()


def _expected(line_start: bytes, total: _Counts) -> str:
    if least := {b"f": "three", b"l": "two", b"p": "one"}.get(line_start[:1].lower()):
        return (
            f"{least} or more corners like 1, 1/2, 1//3 or 1/2/3, within the file's "
            f"{total.positions} v, {total.uv} vt and {total.normals} vn lines"
        )
    return f"{'one to three' if line_start.lower() == b'vt' else 'three finite'} numbers, with decimal points"


@inlined
def _continuation(text: Array[Byte], at: int) -> int:
    """The length of the backslash and line break at `at`; 0 if that is not what is there."""
    if peek(text, at) != _BACKSLASH:
        return 0
    end = at + 1
    while peek(text, end) <= SPACE and not is_line_break(peek(text, end)):
        end += 1
    if not is_line_break(peek(text, end)):
        return 0
    return end - at + 1 + (peek(text, end) == CR and peek(text, end + 1) == LF)


@inlined
def _next_field(text: Array[Byte], at: int) -> tuple[bool, int]:
    """Whether the statement has another field, and where that starts or else the statement ends."""
    while True:
        byte = peek(text, at)
        if byte > SPACE:
            skip = _continuation(text, at)
            if skip == 0:
                return byte != _HASH, at
            at += skip
        elif is_line_break(byte):
            return False, at
        else:
            at += 1


@inlined
def _ends_field(text: Array[Byte], at: int) -> bool:
    return peek(text, at) <= SPACE or text[at] == _HASH or _continuation(text, at) > 0


@inlined
def _count_fields(text: Array[Byte], at: int) -> tuple[int, int]:
    count = 0
    while True:
        found, at = _next_field(text, at)
        if not found:
            return count, at
        count += 1
        while not _ends_field(text, at):
            at += 1


@inlined
def _is_element(word: int) -> bool:
    return (word == _F) | (word == _L) | (word == _P)


@inlined
def _is_statement(word: int) -> bool:
    return (word == _O) | (word == _USEMTL) | (word == _MTLLIB)


@kernel
def _count(text: Array[Byte], total: _Counts) -> None:
    """Count what `_fill` will find. The two must split the text into the same fields."""
    at = next_word(text, 0)
    while at < len(text):
        word, at = read_word(text, at)
        if (word == _V) | (word == _VT) | (word == _VN) | _is_element(word):
            fields, at = _count_fields(text, at)
            if word == _V:
                total.positions += 1
                total.has_colors |= fields >= 6
            elif _is_element(word):
                total.elements += 1
                total.corners += fields
            else:
                total.uv += word == _VT
                total.normals += word == _VN
        else:
            total.statements += _is_statement(word)
            total.has_groups |= word == _S
            total.has_free_forms |= (word == _CURV) | (word == _SURF)
        at = next_word(text, line_end(text, at))


@inlined
def _read_numbers(text: Array[Byte], at: int, numbers: Array[float]) -> tuple[int, int]:
    """Read a statement's fields, keeping as many as fit. The count is 0 if any is not a number."""
    count = 0
    while True:
        found, start = _next_field(text, at)
        if not found:
            return count, start
        value, at = read_number(text, start)
        if at == start or not _ends_field(text, at):
            return 0, at
        if peek(text, at) == _HASH and text[at - 1] == POINT:  # NaN, as Visual C++ printed it: -1.#IND00
            value, at = _NAN, read_word(text, at)[1]
        if count < len(numbers):
            numbers[count] = value
        count += 1


@inlined
def _keep(numbers: Array[float], first: int, width: int, table: Array[float], row: int) -> bool:
    """Copy `width` numbers to a row of `table`, and say whether all are finite."""
    is_finite = True
    for i in range(width):
        table[width * row + i] = numbers[first + i]
        is_finite &= abs(numbers[first + i]) < _INFINITY
    return is_finite


@inlined
def _keep_vertex(word: int, count: int, seen: _Counts, out: _Arrays) -> bool:
    """File the `count` numbers of a v, vt or vn line, and say whether they were valid."""
    if word == _V:
        if count >= 6 and len(out.colors):
            _keep(out.numbers, 3, 3, out.colors, seen.positions)
        is_valid = count >= 3 and _keep(out.numbers, 0, 3, out.positions, seen.positions)
        seen.positions += 1
    elif word == _VT:
        if count == 1:
            out.numbers[1] = 0.0
        _keep(out.numbers, 0, 2, out.uv, seen.uv)
        is_valid = count >= 1
        seen.uv += 1
    else:
        _keep(out.numbers, 0, 3, out.normals, seen.normals)
        is_valid = count >= 3  # exporters write "nan" for the normal of a face without area
        seen.normals += 1
    return is_valid


@inlined
def _read_index(text: Array[Byte], at: int, seen: int, total: int) -> tuple[int, int]:
    """An index that counts from 1, or back from the `seen` so far, as one that counts from 0."""
    written, end = read_integer(text, at)
    # For "none", some exporters write 0, or indices into a list that they then leave out.
    if written == 0 or total == 0:
        return ABSENT, end
    index = written - 1 if written > 0 else seen + written
    return (index if 0 <= index < total else _INVALID), end


@inlined
def _read_corners(
    text: Array[Byte], at: int, total: _Counts, seen: _Counts, out: _Arrays
) -> tuple[bool, int]:
    """File the corners of an element. Returns whether they were valid, and where they end."""
    while True:
        found, at = _next_field(text, at)
        if not found:
            return True, at
        position, at = _read_index(text, at, seen.positions, total.positions)
        uv = normal = ABSENT
        if peek(text, at) == _SLASH:
            uv, at = _read_index(text, at + 1, seen.uv, total.uv)
            if peek(text, at) == _SLASH:
                normal, at = _read_index(text, at + 1, seen.normals, total.normals)
        if position < 0 or uv == _INVALID or normal == _INVALID or not _ends_field(text, at):
            return False, at
        out.position_index[seen.corners] = position
        if total.uv:
            out.uv_index[seen.corners] = uv
        if total.normals:
            out.normal_index[seen.corners] = normal
        seen.corners += 1


@inlined
def _keep_element(word: int, size: int, group: int, seen: _Counts, out: _Arrays) -> bool:
    """File an f, l or p line, and say whether it has corners enough."""
    kind, least = (FACE, 3) if word == _F else (LINE, 2) if word == _L else (POINTS, 1)
    out.kinds[seen.elements], out.sizes[seen.elements] = kind if size >= least else STUB, size
    if len(out.groups):
        out.groups[seen.elements] = group
    seen.elements += 1
    return size >= least


@inlined
def _read_group(text: Array[Byte], at: int) -> int:
    """The smoothing group on an s line, as a positive int32; 0 for "off"."""
    _, at = _next_field(text, at)
    number, _ = read_integer(text, at)
    if number == 0:
        return 1 if read_word(text, at)[0] == _ON else 0
    return 1 + (number - 1) % _GROUP_NUMBERS


@kernel
def _fill(text: Array[Byte], total: _Counts, seen: _Counts, out: _Arrays) -> int:
    """Fill arrays of the sizes in `total`. Returns `SCANNED`, or the start of a bad statement."""
    start, group = next_word(text, 0), 0
    while start < len(text):
        word, at = read_word(text, start)
        is_valid = True
        if (word == _V) | (word == _VT) | (word == _VN):
            count, at = _read_numbers(text, at, out.numbers)
            is_valid = _keep_vertex(word, count, seen, out)
        elif _is_element(word):
            first = seen.corners
            is_valid, at = _read_corners(text, at, total, seen, out)
            if not _keep_element(word, seen.corners - first, group, seen, out):
                is_valid &= line_end(text, at) < len(text)  # with no line break after it, it was cut
        elif word == _S:
            group = _read_group(text, at)
        elif _is_statement(word):
            row = 3 * seen.statements
            out.statements[row], out.statements[row + 1] = start, line_end(text, at)
            out.statements[row + 2] = seen.elements
            seen.statements += 1
        if not is_valid:
            return start
        start = next_word(text, line_end(text, at))
    return SCANNED
