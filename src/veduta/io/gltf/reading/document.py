"""The container: JSON or GLB, its buffers, and the views and accessors that lay arrays over them."""

import binascii
import functools
import json
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

import numpy as np
from numpy.typing import NDArray

from veduta.errors import FileError
from veduta.files import read_bytes
from veduta.io.gltf.reading.compression import MESHOPT, decode_meshopt
from veduta.io.gltf.reading.record import Record
from veduta.io.gltf.vocabulary import (
    CHUNK_HEADER,
    COMPONENT_TYPES,
    EXTRAS_VERSION,
    GLB_HEADER,
    INDEX_TYPES,
    WIDTHS,
)
from veduta.io.source import Source

# Accessors may overlap, or be all zeros with no bytes behind them. Together they may come to this
# much, plus so many times the size of the buffers: otherwise a tiny file could fill the memory.
_FREE_BYTES, _MAX_EXPANSION = 1 << 26, 16
_ZERO_BYTES = 4  # what each such zero counts as
_FREE_ZERO_ROWS = 1 << 16

# Many primitives, tracks and skins may each copy one accessor. They get this many times as much.
_COPIES = 8

# Compressed data may unpack to this much, plus so many times the buffers, up to a ceiling.
_FREE_UNPACKED_BYTES, _MAX_COMPRESSION, _MAX_UNPACKED_BYTES = 1 << 27, 64, 1 << 32

_NO_EXTRAS = Record({})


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
        self._accessor_list, self._view_list, self._buffer_list = map(
            self.root.children, ("accessors", "bufferViews", "buffers")
        )
        self._buffers: dict[Record, memoryview] = {}
        self._files: dict[Path, memoryview] = {}
        self._unpacked_views: dict[Record, memoryview] = {}
        self._arrays: dict[Record, NDArray[Any]] = {}
        self._allowance, self._copy_allowance = _FREE_BYTES, _COPIES * _FREE_BYTES
        self._stored_bytes = self._unpacked_bytes = 0
        if self._binary_chunk is not None:
            self._counted(self._binary_chunk)
        version = self.root.own_extras().integer("version", 0)
        self.has_extras = version == EXTRAS_VERSION
        if version > EXTRAS_VERSION:
            source.leave_out("the extras of a later version of veduta")

    def extras(self, record: Record) -> Record:
        """What veduta wrote about an object that glTF has no place for; empty in other programs' files."""
        return record.own_extras() if self.has_extras else _NO_EXTRAS

    def follow(self, record: Record, key: str, collection: str) -> Record:
        """The member of the top-level list `collection` whose index `record` has under `key`."""
        return record.follow(key, self.root.children(collection))

    def view_bytes(self, record: Record) -> memoryview:
        """The bytes of the buffer view that `record` refers to."""
        return self._bytes_of(record.follow("bufferView", self._view_list))

    def array(self, record: Record, key: str, widths: tuple[int, ...]) -> NDArray[Any]:
        """(count, width) values of the accessor that `record` names under `key`; not to be written to."""
        accessor = record.follow(key, self._accessor_list)
        if (values := self._arrays.get(accessor)) is None:
            values = self._arrays[accessor] = self._decode(accessor)
        if values.shape[1] not in widths:
            expected = " or ".join(name for name, width in WIDTHS.items() if width in widths)
            raise accessor.error("type", f"{expected} for {key}")
        return values

    def release(self, record: Record, key: str) -> None:
        """Drop an array that has been copied, if it has no view, as sparse morph targets have none."""
        accessor = record.follow(key, self._accessor_list)
        if "bufferView" not in accessor:
            size = _ZERO_BYTES * self._arrays.pop(accessor).size
            self._allowance += size
            self.charge(size, record)

    def unpack(self, size: int, record: Record) -> None:
        """Account for `size` bytes that are about to be decompressed for `record`."""
        self._unpacked_bytes += size
        limit = min(_FREE_UNPACKED_BYTES + _MAX_COMPRESSION * self._stored_bytes, _MAX_UNPACKED_BYTES)
        if self._unpacked_bytes > limit:
            raise ValueError(
                f"with {record.place}, it would unpack to {self._unpacked_bytes:,} bytes; "
                f"the limit for a file of its size is {limit:,}"
            )
        self._allow(size // 4)  # they cost the file less than stored bytes do

    def charge(self, size: int, record: Record) -> None:
        """Account for `size` bytes that are about to be made from accessors for `record`."""
        self._copy_allowance -= size
        if self._copy_allowance < 0:
            raise ValueError(
                f"with {record.place}, its meshes and keyframes pass the limit of "
                f"{_COPIES * _FREE_BYTES >> 20} MiB plus {_COPIES * _MAX_EXPANSION} times its buffers"
            )

    def _allow(self, size: int) -> None:
        self._allowance += _MAX_EXPANSION * size
        self._copy_allowance += _COPIES * _MAX_EXPANSION * size

    def _bytes_of(self, view: Record) -> memoryview:
        if "extensions" not in view or view not in self._packed_views:
            return self._stored(view)
        if view not in self._unpacked_views:
            self._unpacked_views[view] = decode_meshopt(*self._packed_views[view])
        return self._unpacked_views[view]

    def _stored(self, span: Record) -> memoryview:
        """The part of a buffer that a view, or its compressed form, lies in."""
        buffer = self._buffer(span.follow("buffer", self._buffer_list))
        start = span.integer("byteOffset", 0)
        end = start + span.integer("byteLength")
        if end > len(buffer):
            raise ValueError(f"{span.place} ends at byte {end}, but its buffer has only {len(buffer)}")
        return buffer[start:end]

    @functools.cached_property
    def _packed_views(self) -> dict[Record, tuple[Record, memoryview]]:
        """Each meshopt view's packing and bytes. All count against the limit before any is decoded."""
        packings = {
            view: view.extension(name)
            for view in self._view_list
            for name in MESHOPT
            if name in view.child("extensions")
        }
        packed = {view: (packing, self._stored(packing)) for view, packing in packings.items()}
        for view, packing in packings.items():
            self.unpack(packing.integer("count") * packing.integer("byteStride"), view)
        return packed

    def _decode(self, accessor: Record) -> NDArray[Any]:
        dtype = accessor.choice("componentType", COMPONENT_TYPES)
        shape = accessor.integer("count"), accessor.choice("type", WIDTHS)
        stored = self._lay_over_view(accessor, shape, dtype) if "bufferView" in accessor else None
        # Zeros belong with some array that the file does hold, as a morph target does with its positions.
        if stored is None and shape[0] > max(self._stored_bytes + self._unpacked_bytes, _FREE_ZERO_ROWS):
            raise accessor.error("count", "no more elements than its buffers have bytes")
        self._allowance -= shape[0] * shape[1] * (_ZERO_BYTES if stored is None else dtype.itemsize)
        if self._allowance < 0:
            raise accessor.error("count", f"accessors to total at most {_MAX_EXPANSION} times their buffers")
        values = np.zeros(shape, dtype) if stored is None else stored
        if "sparse" in accessor:
            values = self._with_sparse_rows(values, accessor.child("sparse"))
        return normalized(values, accessor)

    def _with_sparse_rows(self, values: NDArray[Any], sparse: Record) -> NDArray[Any]:
        count, indices = sparse.integer("count"), sparse.child("indices")
        rows = self._lay_over_view(indices, (count, 1), indices.choice("componentType", INDEX_TYPES))[:, 0]
        if count and rows.max() >= len(values):
            raise ValueError(f"{indices.place} holds {rows.max()}; expected indices below {len(values)}")
        values = values.copy()
        values[rows] = self._lay_over_view(sparse.child("values"), (count, values.shape[1]), values.dtype)
        return values

    def _lay_over_view(self, record: Record, shape: tuple[int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
        view = record.follow("bufferView", self._view_list)
        data = self._bytes_of(view)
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
        return self._buffers[buffer]

    def _read_buffer(self, buffer: Record) -> memoryview:
        # A GLB's chunk is one buffer. A later one without a URI has no data, as meshopt's fallback has none.
        if self._binary_chunk is not None and buffer is self._chunk_buffer:
            return self._binary_chunk
        if isinstance(target := uri_target(buffer), bytes):
            return self._counted(memoryview(target))
        try:
            path = self.source.find(target)
            if path not in self._files:  # any number of buffers may name one file
                self._files[path] = self._counted(memoryview(read_bytes(path)))
        except FileError as error:
            raise ValueError(f"{buffer.place} needs {error}") from error
        return self._files[path]

    @functools.cached_property
    def _chunk_buffer(self) -> Record | None:
        return next((each for each in self._buffer_list if "uri" not in each), None)

    def _counted(self, data: memoryview) -> memoryview:
        self._stored_bytes += len(data)
        self._allow(len(data))
        return data


def normalized(values: NDArray[Any], accessor: Record) -> NDArray[Any]:
    """Integers as the fractions that they stand for, if their accessor says that they do."""
    if values.dtype.kind == "f" or not accessor.flag("normalized"):
        return values
    return np.asarray(np.maximum(values / np.float32(np.iinfo(values.dtype).max), -1))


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
    if len(data) < GLB_HEADER.size:
        raise ValueError("cut off inside the GLB header")
    _, version, length = GLB_HEADER.unpack_from(data)
    if version != 2:
        raise ValueError(f"GLB version is {version}; expected 2")
    if length > len(data):
        raise ValueError(f"cut off: it has {len(data)} of the {length} bytes that its header promises")
    chunks: dict[bytes, memoryview] = {}
    rest = memoryview(data)[GLB_HEADER.size : length]
    while len(rest) >= CHUNK_HEADER.size and b"BIN\0" not in chunks:
        size, kind = CHUNK_HEADER.unpack_from(rest)
        rest = rest[CHUNK_HEADER.size :]
        if size > len(rest):
            raise ValueError(f"cut off: a GLB chunk has {len(rest)} of its {size} bytes")
        chunks.setdefault(kind, rest[:size])
        rest = rest[size:]
    if b"JSON" not in chunks:
        raise ValueError("the GLB has no JSON chunk")
    return bytes(chunks[b"JSON"]).rstrip(b"\0"), chunks.get(b"BIN\0")
