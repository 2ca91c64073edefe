"""STL, binary or text. It has no indices, so equal corners are welded; its stored normals are ignored."""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.welding import weld
from veduta.io.source import Source
from veduta.io.text import (
    SCANNED,
    as_text,
    is_whole_word,
    key,
    line_at,
    line_end,
    next_word,
    read_number,
    read_word,
)
from veduta.scene import Scene
from veduta.simd import Array, Byte, kernel

_HEADER_SIZE = 84  # 80 free bytes, then the number of facets
_BINARY_FACET = np.dtype([("normal", "V12"), ("corners", "V36"), ("attribute", "V2")])

_SOLID, _END_SOLID, _VERTEX, _END_LOOP = map(key, ("solid", "endsolid", "vertex", "endloop"))
_SHORTEST_VERTEX = len("vertex 0 0 0")


def read(source: Source) -> Scene:
    """One mesh, with Z up."""
    data = source.data
    # Binary files often begin with "solid" too. But text has no null in the bytes where they keep their
    # count, which would otherwise mean over 16 million facets.
    declared = int.from_bytes(data[_HEADER_SIZE - 4 : _HEADER_SIZE], "little")
    size = _HEADER_SIZE + declared * _BINARY_FACET.itemsize
    is_binary = b"\0" in data[:_HEADER_SIZE] or len(data) == size
    corners = _binary_corners(data, declared, size) if is_binary else _text_corners(as_text(data))
    scene = Scene(up="z")
    vertices, indices = weld(corners)
    scene.add(Mesh(vertices, indices.reshape(-1, 3)), name=source.name)
    return scene


def _binary_corners(data: bytes, facets: int, size: int) -> NDArray[np.float32]:
    if len(data) < size:
        raise ValueError(
            f"cut off: it has {len(data)} bytes, but a binary STL of {facets} triangles has {size}"
        )
    if len(data[size:].strip(b"\0")) >= _BINARY_FACET.itemsize:  # less than that is an exporter's padding
        raise ValueError(f"it holds more than the {facets} triangles that its header declares")
    packed = np.frombuffer(data, _BINARY_FACET, facets, _HEADER_SIZE)["corners"].copy()
    return packed.view("<f4").reshape(-1, 3)


def _text_corners(text: NDArray[np.uint8]) -> NDArray[np.float64]:
    corners = np.empty((len(text) // _SHORTEST_VERTEX + 1, 3))
    found = np.zeros(1, np.int64)
    stop = _scan_text(text, corners, found)
    if stop == len(text):
        raise ValueError("cut off, or not an STL file: it has no binary header, and no final 'endsolid'")
    if stop != SCANNED:
        raise ValueError(f"{line_at(text, stop)}: expected a loop of three vertices, each of three numbers")
    return corners[: found[0]]


@kernel
def _scan_text(text: Array[Byte], corners: Array[float], found: Array[int]) -> int:
    """Fill `corners`, and put their number in `found`. A file may hold several solids."""
    count, in_loop, is_closed = 0, 0, False
    start = next_word(text, 0)
    while start < len(text):
        word, at = read_word(text, start)
        if word == _VERTEX:
            for axis in range(3):
                number = next_word(text, at)
                value, at = read_number(text, number)
                if not is_whole_word(text, number, at):
                    return start
                corners[3 * count + axis] = value
            count, in_loop, is_closed = count + 1, in_loop + 1, False
        elif word == _END_LOOP:
            if in_loop != 3:
                return start
            in_loop = 0
        elif (word == _SOLID) | (word == _END_SOLID):
            if in_loop:
                return start
            is_closed = word == _END_SOLID
            at = line_end(text, at)  # its name may be any words at all
        start = next_word(text, at)
    found[0] = count
    return SCANNED if is_closed else len(text)
