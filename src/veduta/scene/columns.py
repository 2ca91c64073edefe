"""What a scene keeps about its nodes, a column for each property.

There is no object for each node, so that a column is read, copied or extended in one call.
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.geometry.transforms import IDENTITY, Matrix
from veduta.scene.animation.rigs import Rig
from veduta.scene.animation.trs import trs_of
from veduta.scene.camera import Camera
from veduta.scene.lights import Light
from veduta.scene.materials import BaseMaterial

#: A transform goes from the user to its row as bytes, which costs a third of what an array would.
NO_TRANSFORM = IDENTITY.tobytes()
_SIZE, _LAST_ROW, _FLOAT64 = len(NO_TRANSFORM), IDENTITY[3].tobytes(), IDENTITY.dtype

# The highest byte of a float64 has its sign and most of its exponent. Moderate is below 2⁹⁷, or 1.6e29.
_HIGH_BYTES = slice(7 if sys.byteorder == "little" else 0, None, 8)
_MODERATE_TO_ASCII = bytes(0 if byte & 0x7F < 0x46 else 255 for byte in range(256))


def checked_transform(value: Any) -> bytes:
    """`checks.affine`, which only a matrix that is not plainly sound needs to go through."""
    if type(value) is np.ndarray and value.dtype is _FLOAT64 and value.shape == (4, 4):
        data = value.tobytes()
        if data.endswith(_LAST_ROW) and data[_HIGH_BYTES].translate(_MODERATE_TO_ASCII).isascii():
            return data
    return checks.affine("transform", value).tobytes()


@dataclass(slots=True, eq=False)
class Columns:
    """Each dict is by node id, and leaves out the nodes that have no such value."""

    parent: dict[int, int] = field(default_factory=dict)
    geometry: dict[int, Geometry] = field(default_factory=dict)
    material: dict[int, BaseMaterial] = field(default_factory=dict)
    light: dict[int, Light] = field(default_factory=dict)
    camera: dict[int, Camera] = field(default_factory=dict)
    name: dict[int, str] = field(default_factory=dict)
    label: dict[int, int] = field(default_factory=dict)  # its own, not what it inherits
    hidden: dict[int, bool] = field(default_factory=dict)
    rig: dict[int, Rig] = field(default_factory=dict)  # if there is one, `geometry` is its mesh
    weights: dict[int, NDArray[np.float64]] = field(default_factory=dict)  # of the rig's morph targets
    # What the transform was made of, if that is known: a matrix hides the signs of its scale.
    trs: dict[int, NDArray[np.float64]] = field(default_factory=dict)
    # Every node has a row of `matrices`. They are in order of id, so parents come first.
    row: dict[int, int] = field(default_factory=dict)
    # parent_from_node. Row 0 stands for nodes that do not exist, and takes what is written to them.
    matrices: bytearray = field(default_factory=lambda: bytearray(NO_TRANSFORM))
    free_rows: list[int] = field(default_factory=list)

    @property
    def row_count(self) -> int:
        return len(self.matrices) // _SIZE

    def add(self, id: int, transform: bytes) -> None:
        if self.free_rows:  # so that a scene whose nodes come and go does not grow
            self.row[id] = self.free_rows.pop()
            self.move(id, transform)
        else:
            self.matrices += transform
            self.row[id] = len(self.matrices) // _SIZE - 1

    def add_all(self, ids: list[int], transforms: NDArray[np.float64]) -> None:
        reused = [self.free_rows.pop() for _ in range(min(len(ids), len(self.free_rows)))]
        first = self.row_count
        self._stack()[reused] = transforms[: len(reused)]
        self.matrices += transforms[len(reused) :].data
        self.row.update(zip(ids, [*reused, *range(first, self.row_count)], strict=True))

    def drop(self, ids: list[int]) -> None:
        self.free_rows += [self.row.pop(id) for id in ids]
        for column in filter(None, properties_of(self)):
            for id in ids:
                column.pop(id, None)

    def rows_of(self, ids: Iterable[int | None]) -> NDArray[np.intp]:
        return np.fromiter(map(self.row.get, ids, repeat(0)), np.intp)  # type: ignore[arg-type]

    def transform(self, id: int) -> Matrix:
        """A read-only copy."""
        start = self.row[id] * _SIZE
        return np.ndarray((4, 4), np.float64, bytes(self.matrices[start : start + _SIZE]))

    def transforms(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        return self._stack().take(rows, axis=0)

    def parts(self, id: int) -> NDArray[np.float64]:
        """A transform as a translation, a rotation and a scale, end to end."""
        return self.trs[id] if id in self.trs else trs_of(self.transform(id))

    def move(self, id: int, transform: bytes) -> int:
        """Returns the row."""
        row = self.row.get(id, 0)
        self.matrices[row * _SIZE : (row + 1) * _SIZE] = transform
        return row

    def move_all(self, ids: Iterable[int], transforms: NDArray[np.float64]) -> None:
        self._stack()[self.rows_of(ids)] = transforms

    def copy(self) -> "Columns":
        return Columns(*[column.copy() for column in _everything_of(self)])

    def only(self, id: int) -> "Columns":
        """A copy of one node's values, only to be read."""
        nothing: dict[int, Any] = {}
        values: list[Any] = [{id: each[id]} if id in each else nothing for each in properties_of(self)]
        start = self.row[id] * _SIZE
        values += {id: 0}, self.matrices[start : start + _SIZE], []
        return Columns(*values)

    def _stack(self) -> NDArray[np.float64]:
        """(rows, 4, 4). While such a view lives the bytes cannot grow, so none leaves this class."""
        return np.ndarray((self.row_count, 4, 4), np.float64, self.matrices)


_everything_of = attrgetter(*Columns.__slots__)
#: The columns that hold what a node may or may not have.
properties_of = attrgetter(*Columns.__slots__[: Columns.__slots__.index("row")])
