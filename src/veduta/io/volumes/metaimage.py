"""MetaImage: lines of `Key = value`, then the voxels, in the same file (.mha) or in another (.mhd)."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.errors import FileError
from veduta.files import read_bytes
from veduta.io.source import Source
from veduta.io.text import without_invisibles
from veduta.io.volumes.voxels import byte_count, inflated, scan_scene, voxels_in
from veduta.scene import Scene

_TYPES = {
    "MET_CHAR": "i1",
    "MET_UCHAR": "u1",
    "MET_SHORT": "i2",
    "MET_USHORT": "u2",
    "MET_INT": "i4",
    "MET_UINT": "u4",
    "MET_LONG": "i4",
    "MET_ULONG": "u4",
    "MET_LONG_LONG": "i8",
    "MET_ULONG_LONG": "u8",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_LONGEST_HEADER = 1 << 20


class _Header:
    """Where a method takes several keys, they are the format's names for one thing."""

    def __init__(self, data: bytes) -> None:
        self._fields: dict[str, str] = {}
        for line in _LINE.finditer(data, 0, _LONGEST_HEADER):
            key, _, value = without_invisibles(line[1]).decode(errors="replace").partition("=")
            self._fields[key.strip().lower()] = value.strip()
            if "elementdatafile" in self._fields:
                self.size = line.end()
                return
        raise ValueError("cut off, or not MetaImage: the header does not end with ElementDataFile = ...")

    def text(self, *keys: str, default: str | None = None) -> str:
        found = next((self._fields[key.lower()] for key in keys if key.lower() in self._fields), default)
        if found is None:
            raise ValueError(f"the header has no {keys[0]}")
        return found

    def flag(self, *keys: str, default: str = "false") -> bool:
        spelled = self.text(*keys, default=default).lower()
        return checks.choice(keys[0], spelled, ("true", "false", "t", "f", "1", "0"))[0] in "t1"

    def numbers(self, *keys: str, count: int, default: NDArray[Any] | None = None) -> NDArray[np.float64]:
        text = self.text(*keys, default=None if default is None else " ".join(map(str, default.flat)))
        try:
            return checks.floats(keys[0], np.array(text.split(), np.float64), (count,))
        except ValueError:
            raise ValueError(
                f"{keys[0]} must be {count} finite numbers, got {checks.describe(text)}"
            ) from None

    def integers(self, key: str, count: int, least: int, default: str | None = None) -> list[int]:
        words = (text := self.text(key, default=default)).split()
        if len(words) != count or not all(
            re.fullmatch(r"[-+]?\d{1,18}", w) and int(w) >= least for w in words
        ):
            raise ValueError(
                f"{key} must be {count} of the integers from {least} up, got {checks.describe(text)}"
            )
        return [int(word) for word in words]


def read(source: Source) -> Scene:
    header = _Header(source.data)
    checks.choice("ObjectType", header.text("ObjectType", default="image").lower(), ("image",))
    rank = checks.integer("NDims", header.integers("NDims", 1, 0)[0], 2, 4)
    sides = header.integers("DimSize", rank, 1)
    (channels,) = header.integers("ElementNumberOfChannels", 1, 1, "1")
    kind = checks.choice("ElementType", header.text("ElementType").upper().removesuffix("_ARRAY"), _TYPES)
    order = ">" if header.flag("BinaryDataByteOrderMSB", "ElementByteOrderMSB") else "<"
    x, y, z, times = [*sides, 1, 1][:4]
    affine = _affine(header, rank)
    values = _voxels(source, header, (times, z, y, x, channels), np.dtype(order + _TYPES[kind]))
    return scan_scene(values.transpose(3, 2, 1, 0, 4).reshape(x, y, z, -1), affine, source.name, None)


def _affine(header: _Header, rank: int) -> NDArray[np.float64]:
    spacing = header.numbers("ElementSpacing", "ElementSize", count=rank, default=np.ones(rank))
    offset = header.numbers("Offset", "Position", "Origin", count=rank, default=np.zeros(rank))
    axes = header.numbers("TransformMatrix", "Rotation", "Orientation", count=rank**2, default=np.eye(rank))
    affine, n = np.eye(4), min(rank, 3)
    # The file lists the direction of each of the grid's axes in turn, and those are the matrix's columns.
    affine[:n, :n], affine[:n, 3] = (axes.reshape(rank, rank).T * spacing)[:n, :n], offset[:n]
    return affine


def _voxels(source: Source, header: _Header, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    data, size = _stored_bytes(source, header), byte_count(shape, dtype)
    if not header.flag("BinaryData", default="true"):
        raise ValueError("voxels written as text (BinaryData = False) are not supported")
    (skipped,) = header.integers("HeaderSize", 1, -1, "0")
    if header.flag("CompressedData"):
        return voxels_in(inflated(data[max(skipped, 0) :], size), shape, dtype)
    # A size of -1 says that the voxels are at the end.
    return voxels_in(data[-size:] if skipped == -1 else data[skipped:], shape, dtype)


def _stored_bytes(source: Source, header: _Header) -> memoryview:
    name = header.text("ElementDataFile")
    if name.upper() == "LOCAL":
        return memoryview(source.data)[header.size :]
    if re.fullmatch(r"(?i)LIST(\s+\dD?)?|.*%\d*d\S*(\s+\d+){2,3}", name[:1024]):
        raise ValueError("voxels in a file for each slice are not supported")
    try:
        return memoryview(read_bytes(source.find(name)))
    except FileError as error:
        raise ValueError(f"its data file {error}") from None
