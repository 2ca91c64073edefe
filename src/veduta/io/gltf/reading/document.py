"""The container: JSON or GLB, its buffers, and the views and accessors that lay arrays over them."""

import binascii
import json
import struct
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

import numpy as np
from numpy.typing import NDArray

from veduta.errors import FileError
from veduta.files import read_bytes
from veduta.io.gltf.reading.record import Record
from veduta.io.source import Source

_GLB_HEADER = struct.Struct("<4sII")  # magic, version, length of the file
_CHUNK_HEADER = struct.Struct("<I4s")  # length of the contents, kind

_INDEX_TYPES: dict[int, np.dtype[Any]] = {5121: np.dtype("u1"), 5123: np.dtype("<u2"), 5125: np.dtype("<u4")}
_COMPONENT_TYPES: dict[int, np.dtype[Any]] = {
    5120: np.dtype("i1"),
    5122: np.dtype("<i2"),
    5126: np.dtype("<f4"),
    **_INDEX_TYPES,
}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}

# Accessors may overlap, or be all zeros with no bytes behind them. Together they may come to this
# much, plus so many times the size of the buffers: otherwise a tiny file could fill the memory.
_FREE_BYTES, _MAX_EXPANSION = 1 << 26, 16

# Many tracks, skins and deformed meshes may each copy one accessor. They get this many times as much.
_COPIES = 8


class Document:
    """A parsed glTF file. Buffers are read, and accessors decoded, once and only when asked for."""

    def __init__(self, source: Source) -> None:
        self.source = source
        text, self._binary_chunk = (
            _split_glb(source.data) if source.data[:4] == b"glTF" else (source.data, None)
        )
        try:
            self.root = Record(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"neither GLB nor valid JSON: {error}") from None
        asset = self.root.child("asset")
        if not asset.text("version").startswith("2"):
            raise asset.error("version", "2.0")
        self.lights = self.root.extension("KHR_lights_punctual").children("lights")
        self._buffers: dict[Record, memoryview] = {}
        self._arrays: dict[Record, NDArray[Any]] = {}
        self._allowance, self._copy_allowance = _FREE_BYTES, _COPIES * _FREE_BYTES

    def follow(self, record: Record, key: str, collection: str) -> Record:
        """The member of the top-level list `collection` whose index `record` has under `key`."""
        return record.follow(key, self.root.children(collection))

    def view_bytes(self, record: Record) -> memoryview:
        """The bytes of the buffer view that `record` refers to."""
        view = self.follow(record, "bufferView", "bufferViews")
        buffer = self._buffer(self.follow(view, "buffer", "buffers"))
        start = view.integer("byteOffset", 0)
        end = start + view.integer("byteLength")
        if end > len(buffer):
            raise ValueError(f"{view.place} ends at byte {end}, but its buffer has only {len(buffer)}")
        return buffer[start:end]

    def array(self, record: Record, key: str, widths: tuple[int, ...]) -> NDArray[Any]:
        """(count, width) values of the accessor that `record` names under `key`; not to be written to."""
        accessor = self.follow(record, key, "accessors")
        if accessor not in self._arrays:
            self._arrays[accessor] = self._decode(accessor)
        values = self._arrays[accessor]
        if values.shape[1] not in widths:
            expected = " or ".join(name for name, width in _WIDTHS.items() if width in widths)
            raise accessor.error("type", f"{expected} for {key}")
        return values

    def charge(self, size: int, record: Record) -> None:
        """Account for `size` bytes that are about to be made from accessors for `record`."""
        self._copy_allowance -= size
        if self._copy_allowance < 0:
            raise ValueError(
                f"with {record.place}, its keyframes and deformed meshes pass the limit of "
                f"{_COPIES * _FREE_BYTES >> 20} MiB plus {_COPIES * _MAX_EXPANSION} times its buffers"
            )

    def _decode(self, accessor: Record) -> NDArray[Any]:
        dtype = accessor.choice("componentType", _COMPONENT_TYPES)
        shape = accessor.integer("count"), accessor.choice("type", _WIDTHS)
        stored = self._lay_over_view(accessor, shape, dtype) if "bufferView" in accessor else None
        self._allowance -= shape[0] * shape[1] * dtype.itemsize
        if self._allowance < 0:
            raise accessor.error("count", f"accessors to total at most {_MAX_EXPANSION} times their buffers")
        values = np.zeros(shape, dtype) if stored is None else stored
        if "sparse" in accessor:
            values = self._with_sparse_rows(values, accessor.child("sparse"))
        if accessor.flag("normalized") and dtype.kind != "f":
            values = np.maximum(values / np.iinfo(dtype).max, -1.0)
        return values

    def _with_sparse_rows(self, values: NDArray[Any], sparse: Record) -> NDArray[Any]:
        count, indices = sparse.integer("count"), sparse.child("indices")
        rows = self._lay_over_view(indices, (count, 1), indices.choice("componentType", _INDEX_TYPES))[:, 0]
        if count and rows.max() >= len(values):
            raise ValueError(f"{indices.place} holds {rows.max()}; expected indices below {len(values)}")
        values = values.copy()
        values[rows] = self._lay_over_view(sparse.child("values"), (count, values.shape[1]), values.dtype)
        return values

    def _lay_over_view(self, record: Record, shape: tuple[int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
        data = self.view_bytes(record)
        view = self.follow(record, "bufferView", "bufferViews")
        row_bytes = shape[1] * dtype.itemsize
        stride = view.integer("byteStride", 0) or row_bytes
        if stride < row_bytes:
            raise view.error("byteStride", f"at least {row_bytes} for {record.place}")
        start = record.integer("byteOffset", 0)
        end = start + (stride * (shape[0] - 1) + row_bytes if shape[0] else 0)
        if end > len(data):
            raise ValueError(f"{record.place} ends at byte {end}, but {view.place} has only {len(data)}")
        return np.ndarray(shape, dtype, data, start, (stride, dtype.itemsize))

    def _buffer(self, buffer: Record) -> memoryview:
        if buffer not in self._buffers:
            data, length = self._read_buffer(buffer), buffer.integer("byteLength")
            if len(data) < length:
                raise ValueError(f"{buffer.place} is cut off: it has {len(data)} of {length} bytes")
            self._buffers[buffer] = data
            self._allowance += _MAX_EXPANSION * len(data)
            self._copy_allowance += _COPIES * _MAX_EXPANSION * len(data)
        return self._buffers[buffer]

    def _read_buffer(self, buffer: Record) -> memoryview:
        if "uri" not in buffer and self._binary_chunk is not None:
            return self._binary_chunk
        target = uri_target(buffer)
        try:
            return memoryview(target if isinstance(target, bytes) else read_bytes(self.source.find(target)))
        except FileError as error:
            raise ValueError(f"{buffer.place} needs {error}") from error


def uri_target(record: Record) -> bytes | str:
    """What a buffer's or image's `uri` gives: the contents of a data URI, or else a file's name."""
    uri = record.text("uri")
    if not uri.startswith("data:"):
        return unquote(uri)
    media_type, _, payload = uri.partition(",")
    data = unquote_to_bytes(payload)
    try:
        return binascii.a2b_base64(data) if media_type.endswith(";base64") else data
    except binascii.Error:
        raise record.error("uri", "valid base64") from None


def _split_glb(data: bytes) -> tuple[bytes, memoryview | None]:
    """The JSON chunk, and the binary chunk if there is one."""
    if len(data) < _GLB_HEADER.size:
        raise ValueError("cut off inside the GLB header")
    _, version, length = _GLB_HEADER.unpack_from(data)
    if version != 2:
        raise ValueError(f"GLB version is {version}; expected 2")
    if length > len(data):
        raise ValueError(f"cut off: it has {len(data)} of the {length} bytes that its header promises")
    chunks: dict[bytes, memoryview] = {}
    rest = memoryview(data)[_GLB_HEADER.size : length]
    while len(rest) >= _CHUNK_HEADER.size and b"BIN\0" not in chunks:
        size, kind = _CHUNK_HEADER.unpack_from(rest)
        rest = rest[_CHUNK_HEADER.size :]
        if size > len(rest):
            raise ValueError(f"cut off: a GLB chunk has {len(rest)} of its {size} bytes")
        chunks.setdefault(kind, rest[:size])
        rest = rest[size:]
    if b"JSON" not in chunks:
        raise ValueError("the GLB has no JSON chunk")
    return bytes(chunks[b"JSON"]).rstrip(b"\0"), chunks.get(b"BIN\0")
