"""The PLY header: which elements follow, and the type of each property."""

import re
from typing import Any, NamedTuple

import numpy as np

from veduta.io.ply.names import PADDING

MAX_HEADER_BYTES = 1 << 22
MAX_PROPERTIES = 4096  # in all the elements
MAX_TEXTURES = 1024

_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r|\Z)", re.IGNORECASE)
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    "char": "i1",
    "short": "i2",
    "int": "i4",
    "uchar": "u1",
    "ushort": "u2",
    "uint": "u4",
    "int8": "i1",
    "int16": "i2",
    "int32": "i4",
    "uint8": "u1",
    "uint16": "u2",
    "uint32": "u4",
    "int64": "i8",
    "uint64": "u8",
    "half": "f2",
    "float16": "f2",
    "float": "f4",
    "float32": "f4",
    "double": "f8",
    "float64": "f8",
}


class Property(NamedTuple):
    """One column of an element: a number in each row or, with `length_dtype`, a list."""

    name: str
    dtype: np.dtype[Any]
    length_dtype: np.dtype[Any] | None = None


class Element(NamedTuple):
    """A table, such as the vertices or the faces."""

    name: str
    rows: int
    properties: list[Property]


class Header(NamedTuple):
    """What a file declares. `size` is in bytes: the body starts there."""

    is_text: bool
    elements: list[Element]
    texture_files: list[str]
    size: int


def parse_header(data: bytes) -> Header:
    """Parse the start of a PLY file. Raises `ValueError`."""
    if not data[:64].decode("utf-8-sig", "replace").lstrip().lower().startswith("ply"):
        raise ValueError("not a PLY file: it does not begin with 'ply'")
    end = _END.search(data, 0, MAX_HEADER_BYTES)
    if end is None:
        if len(data) > MAX_HEADER_BYTES:
            raise ValueError(f"it has no 'end_header' within the limit of {MAX_HEADER_BYTES:,} bytes")
        raise ValueError("cut off: the header has no 'end_header'")
    encoding = ""
    elements: list[Element] = []
    texture_files = []
    for number, written in enumerate(data[: end.start()].splitlines(), 1):
        line = written.decode("utf-8-sig", "replace").strip()
        match line.lower().split():
            case ["format", name, _] if name in _BYTE_ORDERS and not encoding:
                encoding = name
            case ["element", name, rows] if encoding and rows.isdecimal():
                elements.append(Element(name, int(rows), []))
            case ["property", kind, _, *_] if elements and kind in _TYPES:
                elements[-1].properties.append(Property(_rest(line, 2), _dtype(kind, encoding)))
            case ["property", "list", length, kind, _, *_] if elements and _is_list(length, kind, encoding):
                column = Property(_rest(line, 4), _dtype(kind, encoding), _dtype(length, encoding))
                elements[-1].properties.append(column)
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"line {number}: cannot understand {line[:80]!r}")
            case ["comment", "texturefile", _, *_]:
                texture_files.append(_rest(line, 2).strip('"'))
    if not encoding:
        raise ValueError("the header has no 'format' line")
    _check_names(elements)
    if sum(len(element.properties) for element in elements) > MAX_PROPERTIES:
        raise ValueError(f"it has more properties than the limit of {MAX_PROPERTIES:,}")
    if len(texture_files) > MAX_TEXTURES:
        raise ValueError(f"it has more textures than the limit of {MAX_TEXTURES:,}")
    # Where the header's lines end in CR alone, a binary body may well begin with the byte for LF.
    is_body_lf = end[1] == b"\r\n" and b"\n" not in data[: end.start(1)]
    return Header(encoding == "ascii", elements, texture_files, end.end() - is_body_lf)


def type_name(dtype: np.dtype[Any]) -> str:
    """The oldest of PLY's words for a type, which every reader knows."""
    return next(name for name, code in _TYPES.items() if code == dtype.str[1:])


def _rest(line: str, words: int) -> str:
    """What follows the first few words, in its own letter case."""
    return line.split(maxsplit=words)[words]


def _is_list(length: str, kind: str, encoding: str) -> bool:
    return {length, kind} <= _TYPES.keys() and (encoding == "ascii" or not _TYPES[length].startswith("f"))


def _dtype(kind: str, encoding: str) -> np.dtype[Any]:
    return np.dtype(_BYTE_ORDERS[encoding] + _TYPES[kind])


def _check_names(elements: list[Element]) -> None:
    filled = [element.name for element in elements if element.rows]
    if len(set(filled)) < len(filled):
        raise ValueError("it has two elements of the same name")
    for element in elements:
        names = [column.name for column in element.properties if column.name != PADDING]
        if len(set(names)) < len(names):
            raise ValueError(f"element '{element.name}' has two properties of the same name")
