"""Dividing the arrays that a crowd of meshes was packed in among its members.

Each gets one block of memory, with its fields first. So a mesh that outlives the others keeps only its own.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.scene.clusters import PackedMesh
from veduta.simd import Array, Int32, Struct, kernel
from veduta.simd.layout import address_of

# Sizes here are in words: every number in these arrays has four bytes.
_WORD, _CACHE_LINE = 4, 16
_FIELDS = PackedMesh.dtype.itemsize // _WORD
_ROW_SIZES = {"face": 1, "corners": 1, "boxes": 1, "rows": 3, "uv": 2, "uv1": 2, "colors": 4, "tangents": 4}


class Crowd:
    """A table of `PackedMesh`es, and the arrays that its rows point into."""

    def __init__(self, count: int) -> None:
        self.table = np.zeros(count, PackedMesh.dtype)
        self._arrays: dict[str, NDArray[Any]] = {}

    def divide(self, name: str, values: NDArray[Any], starts: NDArray[np.int64], overlap: int = 0) -> None:
        """Give each member the rows of `values` up to the next start, and `overlap` more as padding."""
        self._arrays[name], spans = values, _spans(self.table, name)
        spans[:, 0] = address_of(values) + _WORD * _ROW_SIZES[name] * starts[:-1]
        spans[:, 1] = starts[1:] - starts[:-1] + overlap

    def disband(self) -> list[PackedMesh]:
        """The members, each moved to its own block. The table then points there."""
        moves = np.empty((len(self.table), 1 + len(self._arrays)), _Move.dtype)
        sources, sizes = moves["source"][..., 0], moves["source"][..., 1]
        sources[:, 0], sizes[:, 0] = address_of(self.table) + _WORD * _FIELDS * np.arange(len(moves)), _FIELDS
        for part, name in enumerate(self._arrays, 1):
            moves["source"][:, part] = _spans(self.table, name) * (1, _ROW_SIZES[name])

        room = sizes + -sizes % _CACHE_LINE
        blocks = [np.empty(size, np.float32) for size in (room.sum(axis=1) + _CACHE_LINE).tolist()]
        addresses = np.fromiter(map(address_of, blocks), np.int64, len(blocks))
        addresses += -addresses % (_WORD * _CACHE_LINE)
        targets = addresses[:, None] + _WORD * (room.cumsum(axis=1) - room)
        for part, name in enumerate(self._arrays, 1):
            _spans(self.table, name)[:, 0] = targets[:, part]
        moves["target"][..., 0], moves["target"][..., 1] = targets, sizes
        _move(moves)
        return list(map(_Member, blocks, addresses.tolist()))


class _Member(PackedMesh):
    """Most are only read by kernels, so what Python reads is made on demand."""

    def __init__(self, block: NDArray[np.float32], address: int) -> None:
        self._block, self.address = block, address

    @cached_property
    def _bytes(self) -> Any:  # type: ignore[override]
        return self._words(self.address, _FIELDS).view(np.uint8)

    @cached_property
    def _kept(self) -> dict[str, list[object]]:  # type: ignore[override]
        arrays: dict[str, Any] = {}
        for name, row_size in _ROW_SIZES.items():
            ((address, rows),) = _spans(self._bytes.view(PackedMesh.dtype), name).tolist()
            arrays[name] = self._words(address, rows * row_size)
        arrays["uv"] = arrays["uv"], arrays.pop("uv1")
        arrays["face"], arrays["rows"] = arrays["face"].view(np.int32), arrays["rows"].reshape(-1, 3)
        # Threads that race must end up with one dict, or an array that one of them adds would be freed.
        return vars(self).setdefault("_kept", {name: [each] for name, each in arrays.items()})  # type: ignore[no-any-return]

    def _words(self, address: int, count: int) -> NDArray[np.float32]:
        return self._block[(address - address_of(self._block)) // _WORD :][:count]


def _spans(table: NDArray[np.void], name: str) -> NDArray[np.int64]:
    """(N, 2): the address of each member's array, and its number of rows."""
    return table["uv"][:, int(name == "uv1")] if name in ("uv", "uv1") else table[name]


class _Move(Struct):
    source: Array[Int32]
    target: Array[Int32]


@kernel
def _move(moves: Array[_Move]) -> None:
    for move in range(len(moves)):
        source, target = moves[move].source, moves[move].target
        for word in range(len(source)):
            target[word] = source[word]
