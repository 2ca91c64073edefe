"""`Volume`: immutable values on a regular grid of voxels."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.geometry.immutable import Unshared
from veduta.geometry.spheres import Sphere


class Volume(Geometry):
    """Immutable values on a grid. Inputs are copied; every array is read-only and C-contiguous.

    Voxel (x, y, z) is a box of size `spacing`, centred at `origin + spacing * (x, y, z)`.

    Attributes:
        values: (X, Y, Z) numbers or booleans, in the dtype given. NaN marks a voxel with no value.
        spacing: (3,) float64, positive. One number stands for all three.
        origin: (3,) float64, the centre of voxel (0, 0, 0).
        voxel_data: named arrays of any dtype, each of shape (X, Y, Z, ...).
    """

    values: NDArray[Any]
    spacing: NDArray[np.float64]
    origin: NDArray[np.float64]
    _voxel_data: dict[str, NDArray[Any]]

    def __init__(
        self,
        values: ArrayLike,
        *,
        spacing: ArrayLike = 1.0,
        origin: ArrayLike = (0, 0, 0),
        voxel_data: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        grid = checks.array("values", values, ("X", "Y", "Z"))
        vars(self).update(
            spacing=_checked_spacing(spacing),
            origin=checks.floats("origin", origin, (3,)),
            values=_kept(grid, values),
            colors=None,
            _voxel_data=_checked_data(voxel_data, grid.shape),
            _vertex_data={},
            _derived={},
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        """The number of voxels along x, y and z."""
        x, y, z = self.values.shape
        return x, y, z

    @property
    def voxel_data(self) -> Mapping[str, NDArray[Any]]:
        """Named arrays of any dtype, each of shape (X, Y, Z, ...)."""
        return MappingProxyType(self._voxel_data)

    @property
    def is_empty(self) -> bool:
        """Whether the grid has no voxels."""
        return not self.values.size

    @property
    def bounds(self) -> NDArray[np.float64]:
        """(2, 3) least and greatest coordinates of the grid's box: half a voxel beyond the outer centres."""
        if self.is_empty:
            return checks.read_only(np.zeros((2, 3)))
        return checks.read_only(self.origin + self.spacing * (np.array([(0, 0, 0), self.shape]) - 0.5))

    @property
    def bounding_sphere(self) -> Sphere:
        """(center, radius) of the smallest sphere around the grid's box."""
        low, high = self.bounds
        return Sphere(checks.read_only((low + high) / 2), float(np.linalg.norm(high - low)) / 2)

    @property
    def value_range(self) -> tuple[float, float]:
        """The least and the greatest finite value; zeros if there is none."""
        return self.derived(_value_range)

    def with_data(self, **voxel_data: ArrayLike) -> "Volume":
        """The same grid and values, with these named arrays added or replaced."""
        shared = {name: array.view(Unshared) for name, array in self._voxel_data.items()}
        return Volume(
            self.values.view(Unshared),
            spacing=self.spacing,
            origin=self.origin,
            voxel_data=shared | voxel_data,
        )

    def __repr__(self) -> str:
        return f"<Volume: {'×'.join(map(str, self.shape))} {self.values.dtype}>"


def finite_range(values: NDArray[Any]) -> tuple[float, float]:
    """The least and the greatest finite element; zeros if there is none."""
    if not values.size:
        return 0.0, 0.0
    low, high = float(values.min()), float(values.max())
    return (low, high) if np.isfinite([low, high]).all() else finite_range(values[np.isfinite(values)])


def _value_range(volume: Volume) -> tuple[float, float]:
    return finite_range(volume.values)


def _kept(array: NDArray[Any], given: object) -> NDArray[Any]:
    """A read-only copy in this machine's byte order."""
    copy = None if isinstance(given, Unshared) else True
    return checks.read_only(np.array(array, array.dtype.newbyteorder("="), order="C", copy=copy))


def _checked_spacing(spacing: ArrayLike) -> NDArray[np.float64]:
    given = checks.array("spacing", spacing)
    steps = checks.floats("spacing", np.repeat(given, 3) if given.ndim == 0 else given, (3,))
    if (steps <= 0).any():
        raise ValueError(f"spacing must be greater than 0, got {steps.tolist()}; to mirror, flip the values")
    return steps


def _checked_data(data: object, shape: tuple[int, ...]) -> dict[str, NDArray[Any]]:
    if data is None:
        return {}
    if not isinstance(data, Mapping):
        raise TypeError(f"voxel_data must be a dict from names to arrays, got {checks.describe(data)}")
    arrays = {}
    for key, value in data.items():
        array = checks.as_array(f"voxel_data[{key!r}]", value)
        if array.shape[:3] != shape:
            raise ValueError(
                f"voxel_data[{key!r}] must have a shape that begins {shape}, as values has; got {array.shape}"
            )
        arrays[key] = _kept(array, value)
    return arrays
