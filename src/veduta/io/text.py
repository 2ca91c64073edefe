"""Scanning words and numbers in kernels: what the text formats share.

Positions are byte offsets. Past the end, the text reads as a line break, so no scan can overrun it.
"""

import codecs
import math
import re

import numpy as np
from numpy.typing import NDArray

from veduta.io.decimals import EXACT_POWER, power_of_ten, shifted
from veduta.simd import Array, Byte, inlined, kernel, subroutine

LF, CR, SPACE, PLUS, MINUS, POINT, ZERO, NINE, LOWER_E = b"\n\r +-.09e"
_LOWER_CASE = 0x20  # the bit that ASCII's small letters have and its capitals lack
_NAN, _INFINITY = math.nan, math.inf

# Another digit could overflow int64, and is past float64's precision anyway.
_FULL_MANTISSA = 10**17
_EXACT_MANTISSA = 2**53
_LEAST_EXPONENT, _GREATEST_EXPONENT = -342, 308  # past these, no mantissa brings a number back into range

_MOST_PADDING = 4096  # nulls, with which some programs fill a file's last block

#: What a scanning kernel returns when all went well; otherwise it returns where it stopped.
SCANNED = -1


def key(word: str) -> int:
    """The number by which `read_word` knows a word of up to eight small letters."""
    return int.from_bytes(word.encode(), "big")


def as_text(data: bytes) -> NDArray[np.uint8]:
    """A file's bytes for a kernel, without any byte-order mark."""
    return np.frombuffer(data.removeprefix(codecs.BOM_UTF8), np.uint8)


def without_invisibles(data: bytes) -> bytes:
    """Without what joining and pasting leave in UTF-8 text: byte-order marks, and no-break spaces."""
    if data.isascii():
        return data
    return data.replace(codecs.BOM_UTF8, b"").replace("\N{NO-BREAK SPACE}".encode(), b" ")


def check_filled(data: bytes) -> None:
    """An interrupted copy can have its full size, with nulls for the rest. Raises `ValueError`."""
    if data.endswith(bytes(_MOST_PADDING + 1)):
        raise ValueError(f"cut off: from byte {len(data.rstrip(bytes(1)))} on, it holds only nulls")


def line_at(text: NDArray[np.uint8], at: int) -> str:
    """For a message: the number and the beginning of the line that holds byte `at`."""
    before = text[:at].tobytes()
    start = max(before.rfind(b"\n"), before.rfind(b"\r")) + 1
    number = 1 + before.count(b"\n") + before.count(b"\r") - before.count(b"\r\n")
    line = re.split(rb"[\r\n]", text[start : start + 80].tobytes())[0]
    return f"line {number} ({line.decode(errors='replace').strip()!r})"


@inlined
def peek(text: Array[Byte], at: int) -> int:
    return text[at] if at < len(text) else LF


@inlined
def is_line_break(byte: int) -> bool:
    return (byte == LF) | (byte == CR)


@inlined
def line_end(text: Array[Byte], at: int) -> int:
    while not is_line_break(peek(text, at)):
        at += 1
    return at


@inlined
def next_word(text: Array[Byte], at: int) -> int:
    """The start of the next word on any line, or the end of the text."""
    while at < len(text) and text[at] <= SPACE:
        at += 1
    return at


@inlined
def read_word(text: Array[Byte], at: int) -> tuple[int, int]:
    """The `key` of the word at `at`, whatever its letter case, and where it ends. Long words are 0."""
    start, packed = at, 0
    while peek(text, at) > SPACE:
        packed = packed << 8 | text[at] | _LOWER_CASE
        at += 1
    return (packed if at - start <= 8 else 0), at


@inlined
def _read_sign(text: Array[Byte], at: int) -> tuple[int, int]:
    byte = peek(text, at)
    return (-1 if byte == MINUS else 1), at + ((byte == MINUS) | (byte == PLUS))


@inlined
def _read_digits(text: Array[Byte], at: int, mantissa: int) -> tuple[int, int, int]:
    """Append digits to `mantissa`. Also returns how many did not fit, and where they end."""
    dropped = 0
    while ZERO <= peek(text, at) <= NINE:
        if mantissa < _FULL_MANTISSA:
            mantissa = 10 * mantissa + text[at] - ZERO
        else:
            dropped += 1
        at += 1
    return mantissa, dropped, at


@inlined
def read_integer(text: Array[Byte], at: int) -> tuple[int, int]:
    """The integer at `at`, held below 10¹⁸, and where it ends: `at` itself if there is none."""
    sign, start = _read_sign(text, at)
    magnitude, _, end = _read_digits(text, start, 0)
    return sign * magnitude, (end if end > start else at)


@inlined
def _scaled(mantissa: int, exponent: int) -> float:
    """The float nearest to mantissa × 10^exponent."""
    if mantissa <= _EXACT_MANTISSA and abs(exponent) <= EXACT_POWER:
        # Both are exact, so the result is rounded only once (Clinger, 1990).
        power = power_of_ten(abs(exponent))
        return mantissa / power if exponent < 0 else mantissa * power
    if mantissa == 0 or exponent < _LEAST_EXPONENT:
        return 0.0
    if exponent > _GREATEST_EXPONENT:
        return _INFINITY
    rounded = float(mantissa)
    return shifted(rounded, float(mantissa - int(rounded)), exponent)[0]


_NAN_KEY, _WINDOWS_NAN_KEY, _INF_KEY = key("nan"), key("nan(ind)"), key("inf")


@subroutine
def read_number(text: Array[Byte], at: int) -> tuple[float, int]:
    """The decimal number, `nan` or `inf` at `at`, and where it ends: `at` itself if there is none."""
    sign, start = _read_sign(text, at)
    mantissa, exponent, end = _read_digits(text, start, 0)
    digits = end - start
    if peek(text, end) == POINT:
        fraction = end + 1
        mantissa, dropped, end = _read_digits(text, fraction, mantissa)
        exponent -= end - fraction - dropped
        digits += end - fraction
    if digits == 0:
        word, end = read_word(text, start)
        if word == _INF_KEY:
            return sign * _INFINITY, end
        return _NAN, (end if (word == _NAN_KEY) | (word == _WINDOWS_NAN_KEY) else at)
    if peek(text, end) | _LOWER_CASE == LOWER_E:
        written, after = read_integer(text, end + 1)
        if after > end + 1:
            exponent, end = exponent + written, after
    return sign * _scaled(mantissa, exponent), end


@inlined
def is_whole_word(text: Array[Byte], start: int, end: int) -> bool:
    """Whether a read from `start` that stopped at `end` took a word, and all of it."""
    return (end > start) & (peek(text, end) <= SPACE)


@kernel
def _scan_numbers(text: Array[Byte], at: int, numbers: Array[float]) -> int:
    for i in range(len(numbers)):
        start = next_word(text, at)
        value, at = read_number(text, start)
        if not is_whole_word(text, start, at):
            return start
        numbers[i] = value
    return SCANNED


def parse_numbers(data: bytes, start: int) -> NDArray[np.float64]:
    """Every word of `data` from byte `start` on, as a number. Raises `ValueError`."""
    text = np.frombuffer(data, np.uint8)
    in_word = text[start:] > SPACE
    numbers = np.empty(np.count_nonzero(in_word[1:] > in_word[:-1]) + np.count_nonzero(in_word[:1]))
    if (stop := _scan_numbers(text, start, numbers)) != SCANNED:
        raise ValueError(f"{line_at(text, stop)}: expected only numbers")
    return numbers
