"""The PLY header: which elements follow, and the type of each property."""

import re
from typing import Any, NamedTuple

import numpy as np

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
    end = _END.search(data)
    if end is None:
        raise ValueError("cut off: the header has no 'end_header'")
    encoding = ""
    elements: list[Element] = []
    texture_files = []
    for number, line in enumerate(data[: end.start()].decode("utf-8-sig", "replace").splitlines(), 1):
        match line.lower().split():
            case ["format", name, _] if name in _BYTE_ORDERS:
                encoding = name
            case ["element", name, rows] if encoding and rows.isdecimal():
                elements.append(Element(name, int(rows), []))
            case ["property", kind, name] if elements and kind in _TYPES:
                elements[-1].properties.append(Property(name, _dtype(kind, encoding)))
            case ["property", "list", length, kind, name] if elements and {length, kind} <= _TYPES.keys():
                elements[-1].properties.append(
                    Property(name, _dtype(kind, encoding), _dtype(length, encoding))
                )
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"line {number}: cannot understand {line.strip()[:80]!r}")
            case ["comment", "texturefile", _, *_]:
                texture_files.append(line.split(maxsplit=2)[2].strip())
    if not encoding:
        raise ValueError("the header has no 'format' line")
    for element in elements:
        if len({column.name for column in element.properties}) < len(element.properties):
            raise ValueError(f"element '{element.name}' has two properties of the same name")
    return Header(encoding == "ascii", elements, texture_files, end.end())


def _dtype(kind: str, encoding: str) -> np.dtype[Any]:
    return np.dtype(_BYTE_ORDERS[encoding] + _TYPES[kind])
