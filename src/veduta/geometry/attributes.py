"""Values on a mesh: from the layouts that users have to the two that a mesh keeps.

Those are per vertex, (V, n), and per corner of each triangle, (F, 3, n).
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.polygons import Polygons
from veduta.images import Linear, srgb_to_linear

# Colour maps and interpolation leave values a rounding error outside 0-1.
_ROUNDING = 1e-4


@dataclass(frozen=True, eq=False)
class PerCorner:
    """Marks (corners, n) values as one for each corner of each face, in order, whatever their number."""

    values: ArrayLike | Linear


@dataclass(frozen=True, eq=False)
class PerFace:
    """Marks (faces, n) values as one for each face, whatever their number."""

    values: ArrayLike | Linear


Attribute = ArrayLike | Linear | PerCorner | PerFace


@dataclass(eq=False, slots=True)
class Elements:
    """The vertices, faces and corners that a mesh's arguments refer to.

    Attributes:
        given: the faces as given: (F, 3) triangles, or Polygons.
        corners: for Polygons, (F, 3) positions of each triangle's corners in the flat list.
    """

    vertex_count: int
    given: NDArray[np.int32] | Polygons
    corners: NDArray[np.int32] | None

    def numbers(self, name: str, value: Attribute | None, width: int) -> NDArray[np.float32] | None:
        """A finite, read-only float32 attribute."""
        if value is None:
            return None
        values = value.values if isinstance(value, PerCorner | PerFace) else value
        return self._arrange(name, checks.floats(name, values, dtype=np.float32), (width,), type(value))

    def colors(self, value: Attribute | None) -> NDArray[Any] | Linear | None:
        """Read-only RGB or RGBA colours, in the dtype and encoding that they came in."""
        if value is None:
            return None
        colors = value.values if isinstance(value, PerCorner | PerFace) else value
        is_linear = isinstance(colors, Linear)
        values = checks.array("colors", colors.values if isinstance(colors, Linear) else colors).copy()
        _check_color_range(values, is_linear)
        values = self._arrange("colors", values, (3, 4), type(value))
        return Linear(values) if is_linear else values

    def face_data(self, data: Mapping[str, ArrayLike] | None) -> dict[str, NDArray[Any]]:
        """Read-only copies of named arrays given for each face, with a row for each triangle."""
        if data is None:
            return {}
        arrays = named_arrays("face_data", data, len(self.given), "face")
        return {key: checks.read_only(self._per_triangle(values)) for key, values in arrays.items()}

    def _arrange(self, name: str, values: NDArray[Any], widths: tuple[int, ...], mark: type) -> NDArray[Any]:
        """Recognise the layout by its shape: per vertex first, then per corner, then per face."""
        faces = len(self.given)
        sizes = self.given.sizes if isinstance(self.given, Polygons) else 3
        corners = len(self.given.indices) if isinstance(self.given, Polygons) else 3 * faces
        if values.shape == (0,):
            values = values.reshape(0, widths[0])
        layouts = {"vertex": self.vertex_count, "corner": corners, "face": faces}
        if mark in (PerCorner, PerFace):
            layouts = {"corner": corners} if mark is PerCorner else {"face": faces}
        rows = values.shape[:-1]
        if len(rows) == 2 and rows[0] == faces and np.all(sizes == rows[1]):
            layout: str | None = "corner"
        else:
            layout = next((element for element, count in layouts.items() if rows == (count,)), None)
        if layout is None or values.shape[-1] not in widths:
            width = " or ".join(map(str, widths))
            expected = ", ".join(f"({count}, {width}) per {element}" for element, count in layouts.items())
            raise ValueError(f"{name} must have one of the shapes {expected}; got {values.shape}")
        if layout == "face":
            values = np.repeat(self._per_triangle(values)[:, None], 3, axis=1)
        elif layout == "corner":
            flat = checks.read_only(values).reshape(corners, values.shape[-1])
            cut = self.corners
            values = flat.reshape(faces, 3, flat.shape[1]) if cut is None else flat.take(cut, axis=0)
        return checks.read_only(values)

    def _per_triangle(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(values, self.given.sizes - 2, axis=0) if isinstance(self.given, Polygons) else values


def linear_rgba(colors: NDArray[Any] | Linear) -> NDArray[np.float32]:
    """Checked colours as read-only float32 RGBA in linear light. Alpha is never encoded."""
    values = colors.values if isinstance(colors, Linear) else colors
    if values.dtype != np.uint8 or isinstance(colors, Linear):
        return _decoded(values, is_linear=isinstance(colors, Linear))
    # Bytes have so few values that looking them up is quicker than a power for each.
    table = _byte_table()
    rgba = np.ones((*values.shape[:-1], 4), np.float32)
    for channel in range(values.shape[-1]):
        rgba[..., channel] = table[:, channel].take(values[..., channel])
    return checks.read_only(rgba)


@functools.cache
def _byte_table() -> NDArray[np.float32]:
    return _decoded(np.arange(256, dtype=np.uint8).repeat(4).reshape(256, 4), is_linear=False)


def _decoded(values: NDArray[Any], *, is_linear: bool) -> NDArray[np.float32]:
    rgba = np.ones((*values.shape[:-1], 4), np.float32)
    rgba[..., : values.shape[-1]] = np.maximum(values, 0) / np.float32(_full_scale(values))
    np.minimum(rgba[..., 3], 1, out=rgba[..., 3])
    if not is_linear:
        rgba[..., :3] = srgb_to_linear(np.minimum(rgba[..., :3], 1))
    return checks.read_only(rgba)


def _full_scale(values: NDArray[Any]) -> int:
    """The value that means white."""
    if values.dtype.kind in "fb":
        return 1
    return 65535 if values.dtype.kind == "u" and values.itemsize == 2 else 255


def _check_color_range(values: NDArray[Any], is_linear: bool) -> None:
    checks.finite("colors", values)
    if values.size == 0:
        return
    low, high = float(values.min()), float(values.max())
    is_float = values.dtype.kind == "f"
    if low < -_ROUNDING or (high > _full_scale(values) + _ROUNDING and not (is_linear and is_float)):
        raise ValueError(
            f"colors must be floats in 0-1 or integers in 0-255 (0-65535 as uint16), "
            f"got {values.dtype} from {low:g} to {high:g}"
        )


def named_arrays(name: str, data: object, count: int, element: str) -> dict[str, NDArray[Any]]:
    """Read-only copies of named arrays with a row for each of `count` elements."""
    if data is None:
        return {}
    if not isinstance(data, Mapping):
        raise TypeError(f"{name} must be a dict from names to arrays, got {checks.describe(data)}")
    arrays = {}
    for key, value in data.items():
        values = checks.as_array(f"{name}[{key!r}]", value)
        if values.shape[:1] != (count,):
            raise ValueError(
                f"{name}[{key!r}] must have {count} rows, one for each {element}, got shape {values.shape}"
            )
        arrays[key] = checks.read_only(values.copy())
    return arrays
