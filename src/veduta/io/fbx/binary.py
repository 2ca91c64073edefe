"""Binary FBX, to records and back."""

import struct
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.io.fbx.record import MAX_NESTING, Record, check_version

MARK = b"Kaydara FBX Binary"
_HEADER = MARK + b"  \0\x1a\0"
_END_MARK = bytes.fromhex("f85a8c6adef5d97eece90ce3758f290b")
_LONGEST_FOOTER = 176

# A record starts with where it ends, the count and the size of its values, and the size of its name.
_NARROW, _WIDE = struct.Struct("<IIIB"), struct.Struct("<QQQB")
_FIRST_WIDE_VERSION = 7500
_SCALARS = {b"Y": "<h", b"C": "<B", b"B": "<B", b"I": "<i", b"L": "<q", b"F": "<f", b"D": "<d"}
_ARRAYS = {b"b": "u1", b"c": "u1", b"i": "<i4", b"l": "<i8", b"f": "<f4", b"d": "<f8"}

# Arrays may unpack to this many times the file's size, and this many bytes more.
MAX_UNPACKED_RATIO, MAX_UNPACKED_BYTES = 100, 128 << 20


def parse_binary(data: bytes) -> list[Record]:
    return _Parser(data).file()


class _Parser:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = memoryview(data), 0
        self._unpacked, self._most_unpacked = 0, MAX_UNPACKED_BYTES + MAX_UNPACKED_RATIO * len(data)
        if self._take(len(_HEADER), len(data))[:-1] != _HEADER[:-1]:
            raise ValueError(f"byte {len(MARK)}: the header is damaged, as by saving a binary file as text")
        (version,) = self._unpack("<I", len(data))
        check_version(version)
        self._start = _WIDE if version >= _FIRST_WIDE_VERSION else _NARROW

    def file(self) -> list[Record]:
        records = []
        while record := self._record(len(self._data), 1):
            records.append(record)
        footer = bytes(self._data[self._at :])
        if any(footer) and len(footer) < _LONGEST_FOOTER and _END_MARK not in footer:
            raise ValueError(f"byte {len(self._data)}: the file is cut off in its footer")
        return records

    def _record(self, limit: int, depth: int) -> Record | None:
        """The next record, which must end by `limit`; None for the empty one that ends a list."""
        place = f"byte {self._at}"
        end, count, size, name_size = self._unpack(self._start.format, limit)
        if end == 0:
            return None
        record = Record(str(self._take(name_size, limit), "utf-8", "replace"), place=place)
        if end > len(self._data):
            raise ValueError(f"{record} ends at byte {end}, but the file is cut off at {len(self._data)}")
        if not count <= size <= end - self._at or end > limit:
            raise ValueError(f"{record} has sizes that do not fit in its place")
        if depth > MAX_NESTING:
            raise ValueError(f"{record} is nested more than {MAX_NESTING} deep")
        values_end = self._at + size
        record.values = [self._value(record, values_end) for _ in range(count)]
        if self._at != values_end:
            raise ValueError(f"{record} has values that end at byte {self._at}; expected {values_end}")
        while self._at < end and (child := self._record(end, depth + 1)):
            record.children.append(child)
        if self._at != end:
            raise ValueError(f"{record} has records that end at byte {self._at}; expected {end}")
        return record

    def _value(self, record: Record, limit: int) -> Any:
        kind = bytes(self._take(1, limit))
        if kind in _SCALARS:
            return self._unpack(_SCALARS[kind], limit)[0]
        if kind in _ARRAYS:
            return self._array(record, np.dtype(_ARRAYS[kind]), limit)
        if kind not in b"SR":
            raise ValueError(f"{record} has a value of the unknown type {kind!r}")
        contents = self._take(self._unpack("<I", limit)[0], limit)
        if kind == b"R":
            return bytes(contents)
        # What text spells "Model::cube" is here "cube", two control codes and "Model".
        return "::".join(reversed(str(contents, "utf-8", "replace").split("\0\1")))

    def _array(self, record: Record, dtype: np.dtype[Any], limit: int) -> NDArray[Any]:
        count, is_packed, stored = self._unpack("<III", limit)
        contents: bytes | memoryview = self._take(stored, limit)
        size = count * dtype.itemsize
        if is_packed and stored:
            self._unpacked += size
            if self._unpacked > self._most_unpacked:
                raise ValueError(f"{record} claims {count:,} numbers, too many for a file of this size")
            try:
                contents = (unpacker := zlib.decompressobj()).decompress(contents, size + 1)
            except zlib.error as error:
                raise ValueError(f"{record} cannot be unpacked: {error}") from None
            if len(contents) == size and not unpacker.eof:
                raise ValueError(f"{record} has packed data that is cut off")
        if len(contents) != size:
            raise ValueError(f"{record} claims {count:,} numbers, which is not what it holds")
        return np.frombuffer(contents, dtype)

    def _unpack(self, format: str, limit: int) -> tuple[Any, ...]:
        return struct.unpack(format, self._take(struct.calcsize(format), limit))

    def _take(self, size: int, limit: int) -> memoryview:
        start, self._at = self._at, self._at + size
        if self._at > limit:
            cause = "the file is cut off" if limit == len(self._data) else "a value runs past its record"
            raise ValueError(f"byte {start}: {cause}")
        return self._data[start : self._at]


def encode(records: list[Record]) -> list[bytes | memoryview]:
    """The pieces of a file. `np.int64` values are ids; arrays are of int32, float32 or float64."""
    chunks: list[bytes | memoryview] = [_HEADER + struct.pack("<I", _FIRST_WIDE_VERSION)]
    _encode_list(records, chunks, len(chunks[0]))
    return chunks


def _encode_list(records: list[Record], chunks: list[bytes | memoryview], at: int) -> int:
    """Append records that start at byte `at`, and return where they end."""
    for record in records:
        name, slot = record.name.encode(), len(chunks)
        values = [chunk for value in record.values for chunk in _encode_value(value)]
        size = sum(map(len, values))
        chunks += [b"", name, *values]
        at += _WIDE.size + len(name) + size
        at = _encode_list(record.children, chunks, at) if record.children else at
        chunks[slot] = _WIDE.pack(at, len(record.values), size, len(name))
    chunks.append(bytes(_WIDE.size))
    return at + _WIDE.size


def _encode_value(value: Any) -> list[bytes | memoryview]:
    if isinstance(value, np.ndarray):
        start = value.dtype.char.encode() + struct.pack("<III", value.size, 0, value.nbytes)
        return [start, value.ravel().view(np.uint8).data]
    if isinstance(value, str):
        return [b"S" + struct.pack("<I", len(text := value.encode())), text]
    kind = b"L" if isinstance(value, np.int64) else b"I" if isinstance(value, int) else b"D"
    return [kind + struct.pack(_SCALARS[kind], value)]
