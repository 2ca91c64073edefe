"""Reading the elements that come in millions, such as `<vertex>`, as rows of an array."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from veduta.io.text import NINE, SPACE, ZERO, next_word, peek, read_integer, read_number
from veduta.io.threemf.markup import empty
from veduta.simd import Array, Byte, inlined, kernel

#: In a column whose attribute is not given.
ABSENT = -1
MAX_LAYERS = 8

_OPEN, _CLOSE, _SLASH, _EQUALS, _QUOTE, _APOSTROPHE, _AMPERSAND = b"<>/=\"'&"
_HASH, _COLON, _UNDERSCORE, _LOWER_A, _LOWER_F, _LOWER_Z = b"#:_afz"
_NUMBERS, _INDICES, _INDEX_LIST, _COLORS = range(4)
_LARGEST_INDEX = 2**31 - 1
_BATCH = 1 << 15  # rows


class Layout(NamedTuple):
    """A column for each of `attributes`, of which the first `required` must be given."""

    tag: str
    attributes: tuple[str, ...]
    required: int
    kind: int
    dtype: DTypeLike
    expected: str

    @property
    def width(self) -> int:
        return MAX_LAYERS if self.kind == _INDEX_LIST else len(self.attributes)


_TRIANGLE = "v1", "v2", "v3", "pid", "p1", "p2", "p3"

#: By the element that holds the rows. A colour is one number, 0xRRGGBBAA.
LAYOUTS = {
    "vertices": Layout("vertex", ("x", "y", "z"), 3, _NUMBERS, np.float64, "numbers for x, y and z"),
    "triangles": Layout("triangle", _TRIANGLE, 3, _INDICES, np.int32, "whole numbers for v1, v2 and v3"),
    "texture2dgroup": Layout("tex2coord", ("u", "v"), 2, _NUMBERS, np.float64, "numbers for u and v"),
    "colorgroup": Layout("color", ("color",), 1, _COLORS, np.uint32, "a color such as #FF8000"),
    "multiproperties": Layout(
        "multi", ("pindices",), 1, _INDEX_LIST, np.int32, f"1 to {MAX_LAYERS} pindices"
    ),
}


class Rows:
    """The children of one element. Runs of plain ones are scanned in place; expat hands over the rest."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.has_other_attributes = False
        self._keys = np.array([int.from_bytes(name.encode()) for name in layout.attributes])
        self._blocks: list[NDArray[Any]] = []
        self._pending: list[bytes] = []

    def add(self, attributes: dict[str, str]) -> None:
        """Take an element from expat. It is spelled plainly, so that one kernel reads every number."""
        known = {
            name: " ".join(attributes[name].split()) for name in self.layout.attributes if name in attributes
        }
        self.has_other_attributes |= len(known) < len(attributes)
        self._pending.append(empty(self.layout.tag, **known))
        if len(self._pending) == _BATCH:
            self._flush()

    def scan(self, text: bytes, at: int, tag: bytes) -> int:
        """Take the plain elements that follow `at`, spelled with `tag`, and return where they end."""
        block, end = self._scanned(text, at, tag)
        if len(block):
            self._flush()
            self._blocks.append(block)
        return end

    def array(self) -> NDArray[Any]:
        """All the rows, which it then forgets."""
        self._flush()
        blocks, self._blocks = self._blocks, []
        return np.concatenate([np.empty((0, self.layout.width), self.layout.dtype), *blocks])

    def _flush(self) -> None:
        if self._pending:
            block, _ = self._scanned(b"".join(self._pending), 0, self.layout.tag.encode())
            self._blocks.append(block)
            if len(block) < len(self._pending):
                number, element = sum(map(len, self._blocks)), self._pending[len(block)].decode().strip()
                raise ValueError(
                    f"{self.layout.tag} {number} is {element[:120]}; expected {self.layout.expected}"
                )
            self._pending = []

    def _scanned(self, text: bytes, at: int, tag: bytes) -> tuple[NDArray[Any], int]:
        layout, found = self.layout, np.zeros(2, np.int64)
        rows = np.empty((min(_BATCH, (len(text) - at) // len(tag)), layout.width))
        arrays = np.frombuffer(text, np.uint8), np.frombuffer(b"<" + tag, np.uint8), self._keys
        end = _scan(*arrays, at, layout.required, layout.kind, layout.width, rows, found)
        self.has_other_attributes |= bool(found[1])
        return rows[: found[0]].astype(layout.dtype), end


@inlined
def _read_color(text: Array[Byte], start: int) -> tuple[int, int]:
    """The `#RRGGBB` or `#RRGGBBAA` at `start`, and where it ends: `start` itself if there is none."""
    value, at = 0, start + 1
    while at <= start + 8:
        byte = peek(text, at)
        if ZERO <= byte <= NINE:
            value = 16 * value + byte - ZERO
        elif _LOWER_A <= byte | SPACE <= _LOWER_F:
            value = 16 * value + (byte | SPACE) - _LOWER_A + 10
        else:
            break
        at += 1
    if peek(text, start) != _HASH or (at != start + 7 and at != start + 9):
        return 0, start
    return (value if at == start + 9 else value << 8 | 255), at


@inlined
def _read_value(text: Array[Byte], start: int, kind: int) -> tuple[float, int]:
    if kind == _NUMBERS:
        number, end = read_number(text, start)
        return number, end
    if kind == _COLORS:
        color, end = _read_color(text, start)
        return float(color), end
    index, end = read_integer(text, start)
    return float(min(max(index, ABSENT), _LARGEST_INDEX)), end


@inlined
def _is_in_name(byte: int, is_first: bool) -> bool:
    is_letter = (_LOWER_A <= byte | SPACE <= _LOWER_Z) | (byte == _UNDERSCORE)
    return is_letter or (not is_first and ZERO <= byte <= _COLON)  # the colon follows the digits


@inlined
def _read_name(text: Array[Byte], at: int, keys: Array[int]) -> tuple[int, int]:
    """The column of the attribute at `at`, or ABSENT, and where its name ends."""
    key = 0
    while _is_in_name(peek(text, at), key == 0):
        key = key << 8 | text[at]
        at += 1
    for column in range(len(keys)):
        if keys[column] == key:
            return column, at
    return ABSENT, at


@inlined
def _read_attributes(
    text: Array[Byte], at: int, keys: Array[int], kind: int, rows: Array[float], row: int, found: Array[int]
) -> tuple[int, int]:
    """Fill the row that begins at `rows[row]`. Returns a bit for each column given, and where they end."""
    given = 0
    while peek(text, at) <= SPACE:
        start = next_word(text, at)
        column, at = _read_name(text, start, keys)
        quote = peek(text, at + 1)
        if at == start or peek(text, at) != _EQUALS or (quote != _QUOTE and quote != _APOSTROPHE):
            return given, start
        at += 2
        if column == ABSENT:
            found[1] = 1
            while at < len(text) and text[at] != quote and text[at] != _OPEN and text[at] != _AMPERSAND:
                at += 1
        elif given >> column & 1:
            return given, start
        else:
            given |= 1 << column
            for item in range(MAX_LAYERS if kind == _INDEX_LIST else 1):
                first = next_word(text, at)
                value, at = _read_value(text, first, kind)
                if at == first:
                    return given, start
                rows[row + column + item] = value
                if peek(text, at) > SPACE:
                    break
        if peek(text, at) != quote:
            return given, start
        at += 1
    return given, at


@kernel
def _scan(
    text: Array[Byte],
    opening: Array[Byte],
    keys: Array[int],
    end: int,
    required: int,
    kind: int,
    width: int,
    rows: Array[float],
    found: Array[int],
) -> int:
    """Read `<tag a="1" b="2"/>` from `end` for as long as that is all there is, and return the new end.

    `found` gets the number of rows, and whether any had an attribute that is not among `keys`.
    """
    needed = (1 << required) - 1
    for row in range(len(rows) // width):
        at = next_word(text, end)
        for i in range(len(opening)):
            if peek(text, at + i) != opening[i]:
                return end
        for column in range(width):
            rows[row * width + column] = ABSENT
        given, at = _read_attributes(text, at + len(opening), keys, kind, rows, row * width, found)
        if given & needed != needed or peek(text, at) != _SLASH or peek(text, at + 1) != _CLOSE:
            return end
        found[0], end = row + 1, at + 2
    return end
