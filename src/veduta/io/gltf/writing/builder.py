"""`Builder`: a document's JSON and its one buffer, as they grow."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from veduta.io.gltf.vocabulary import CHUNK_HEADER, COMPONENT_TYPES, GLB_HEADER, WIDTHS, code_of
from veduta.io.gltf.writing.batches import bounds_of_runs
from veduta.io.target import Target

Json = dict[str, Any]

VERTEX_DATA, INDEX_DATA = 34962, 34963  # what a buffer view is for
_COMPONENT_CODES = {dtype: code_of(dtype, COMPONENT_TYPES) for dtype in COMPONENT_TYPES.values()}
_TYPE_NAMES = {width: code_of(width, WIDTHS) for width in WIDTHS.values()}
_ABSENT: tuple[Any, ...] = None, [], {}


class Builder:
    """Adding anything returns its index. The arrays given are not copied, so they must not change."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.root: Json = {"asset": {"version": "2.0", "generator": "veduta"}}
        self._pieces: list[bytes | memoryview] = []
        self._length = 0
        self._shared: dict[tuple[str, str], int] = {}

    def add(self, collection: str, fields: Json) -> int:
        """Append to a top-level list. `fields` may still be changed."""
        members = self.root.setdefault(collection, [])
        members.append(fields)
        return len(members) - 1

    def share(self, collection: str, fields: Json) -> int:
        """Like `add`, unless an equal object has been shared before."""
        key = collection, repr(fields)
        if key not in self._shared:
            self._shared[key] = self.add(collection, fields)
        return self._shared[key]

    def extend(self, owner: Json, extension: str, fields: Json) -> None:
        """Give an object an extension, and declare it. None is required of those who read the file."""
        owner.setdefault("extensions", {})[extension] = fields
        if extension not in (used := self.root.setdefault("extensionsUsed", [])):
            used.append(extension)

    def view(self, data: bytes | memoryview, use: int | None = None) -> int:
        """A buffer view of its own for some bytes."""
        fields = {"buffer": 0, "byteOffset": self._length, "byteLength": len(data)}
        if use is not None:
            fields["target"] = use
        self._pieces.append(data)
        if padding := -len(data) % 4:
            self._pieces.append(bytes(padding))
        self._length += len(data) + padding
        return self.add("bufferViews", fields)

    def accessor(self, values: NDArray[Any], use: int | None = None, *, is_bounded: bool = False) -> int:
        """An accessor of floats for (N,) or (N, width) values. Positions and times state their bounds."""
        return self.accessors(values, np.array([0, len(values)]), use, is_bounded=is_bounded)[0]

    def accessors(
        self,
        values: NDArray[Any],
        starts: NDArray[np.int_],
        use: int | None,
        *,
        dtype: DTypeLike = "<f4",
        is_bounded: bool = False,
    ) -> range:
        """One for the rows between each start and the next, all in one view."""
        rows = np.ascontiguousarray(values, dtype).reshape(len(values), -1)
        view, stride = self.view(rows.data.cast("B"), use), rows[0].nbytes
        if use == VERTEX_DATA and len(starts) > 2:  # a view that attributes share must state it
            self.root["bufferViews"][view]["byteStride"] = stride
        code, kind = _COMPONENT_CODES[rows.dtype], _TYPE_NAMES[rows.shape[1]]
        added: list[Json] = [
            {
                "bufferView": view,
                "byteOffset": stride * start,
                "componentType": code,
                "count": end - start,
                "type": kind,
            }
            for start, end in pairwise(starts.tolist())
        ]
        if is_bounded:
            for fields, ends in zip(added, bounds_of_runs(rows, starts).tolist(), strict=True):
                fields["min"], fields["max"] = ends
        members = self.root.setdefault("accessors", [])
        members += added
        return range(len(members) - len(added), len(members))

    def finish(self) -> None:
        """Write the GLB file."""
        if self._length:
            self.add("buffers", {"byteLength": self._length})
        text = json.dumps(self.root, separators=(",", ":"), allow_nan=False, check_circular=False).encode()
        text += b" " * (-len(text) % 4)
        size = GLB_HEADER.size + sum(CHUNK_HEADER.size + each for each in (len(text), self._length) if each)
        if size >= 1 << 32:
            raise ValueError(f"the scene takes {size:,} bytes, but a GLB file holds less than 4 GiB")
        file = self.target.file
        file.write(GLB_HEADER.pack(b"glTF", 2, size) + CHUNK_HEADER.pack(len(text), b"JSON") + text)
        if self._length:
            for piece in (CHUNK_HEADER.pack(self._length, b"BIN\0"), *self._pieces):
                file.write(piece)


def present(**fields: Any) -> Json:
    """The fields that have a value. glTF allows neither null nor an empty list."""
    return {key: value for key, value in fields.items() if value not in _ABSENT}


def extras(**fields: Any) -> Json:
    """The part of an object that holds what glTF has no place for; empty if no field has a value."""
    return {"extras": {"veduta": given}} if (given := present(**fields)) else {}
