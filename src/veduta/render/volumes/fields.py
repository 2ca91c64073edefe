"""`Field`: a volume and its material as kernels read them, with a map of where there is nothing to see."""

import weakref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.volume import Volume
from veduta.images.colormaps import STEPS
from veduta.render.volumes.transfer import Table, color_table, extinction_table
from veduta.scene.volumes import VolumeMaterial
from veduta.simd import (
    Array,
    Byte,
    Floats,
    Ints,
    Single,
    Struct,
    Uniform2,
    Uniform3,
    Vec3,
    clamp,
    inlined,
    mix,
    padded,
    splat,
    where,
)

#: Empty space is skipped in bricks of this many cells a side. A cell lies between eight voxels' centres.
BRICK = 8
_MOST_CLEARANCE = 12
_MOST_VOXELS, _LONGEST_SIDE = 2**31 - 1, 2**16  # that int32 can number, and float32 can place
_STEEPEST = 1e30


class Field(Struct):
    """Positions are in voxels, from the centre of the first."""

    codes: Array[Byte]  # the voxels, if they are bytes
    levels: Array[Single]  # or else
    count_y: int
    count_z: int
    last: Uniform3  # the centre of the last voxel
    clearances: Array[Byte]  # for each brick, how many away the nearest is that shows anything
    bricks_y: int
    bricks_z: int
    colors: Array[Uniform3]
    color_rows: Uniform2  # the voxel at the table's first row, and the rows for each unit from there
    extinctions: Array[Single]
    extinction_rows: Uniform2
    outside: Single  # what the grid is taken to lie in, so that its cut faces are shaded too
    darkening: Single


class _Voxels(NamedTuple):
    """Bytes as they are; anything else as float32 from 0 to 1, which loses no detail to a large offset."""

    grid: NDArray[Any]
    zero: float
    unit: float
    least: NDArray[Any]  # in each brick
    greatest: NDArray[Any]


def field_of(volume: Volume, material: VolumeMaterial) -> Field:
    """It is kept for as long as both live."""
    fields = volume.derived(_fields)
    if (field := fields.get(material)) is None:
        field = fields[material] = _pack(volume, material)
    return field


def _fields(volume: Volume) -> weakref.WeakKeyDictionary[VolumeMaterial, Field]:
    return weakref.WeakKeyDictionary()


def _pack(volume: Volume, material: VolumeMaterial) -> Field:
    voxels, (x, y, z) = volume.derived(_voxels), volume.shape
    colors, extinctions = color_table(volume, material), extinction_table(volume, material)
    clearances = _clearances(_shows(voxels, extinctions))
    is_reversed = (extinctions.rows[0] > extinctions.rows[-1]) != (extinctions.low > extinctions.high)
    return Field(
        **{"codes" if voxels.grid.dtype == np.uint8 else "levels": voxels.grid},
        count_y=y,
        count_z=z,
        last=(x - 1, y - 1, z - 1),
        clearances=clearances,
        bricks_y=clearances.shape[1],
        bricks_z=clearances.shape[2],
        colors=padded(colors.rows),
        color_rows=_rows(voxels, colors),
        extinctions=padded(extinctions.rows),
        extinction_rows=_rows(voxels, extinctions),
        outside=(volume.value_range[int(is_reversed)] - voxels.zero) / voxels.unit,
        darkening=material.shading,
    )


def _voxels(volume: Volume) -> _Voxels:
    values, zero, unit = volume.values, 0.0, 1.0
    if values.size > _MOST_VOXELS or max(values.shape) > _LONGEST_SIDE:
        raise ValueError(
            f"cannot draw {volume!r}: the limits are {_MOST_VOXELS:,} voxels, and {_LONGEST_SIDE:,} a side"
        )
    if values.dtype in (bool, np.uint8):
        grid = values.view(np.uint8)
    else:
        zero, high = volume.value_range
        grid, unit = np.empty(values.shape, np.float32), high - zero or 1.0
        for plane, source in zip(grid, values, strict=True):  # so that no float64 copy of it all is made
            plane[...] = (source.astype(np.float64) - zero) / unit
    return _Voxels(grid, zero, unit, _in_bricks(np.fmin, grid), _in_bricks(np.fmax, grid))


def _in_bricks(extreme: np.ufunc, grid: NDArray[Any]) -> NDArray[Any]:
    """Neighbouring bricks share a layer of voxels."""
    for _ in range(3):
        slabs = [extreme.reduce(grid[start : start + BRICK + 1]) for start in range(0, len(grid), BRICK)]
        grid = np.ascontiguousarray(np.moveaxis(np.array(slabs), 0, -1))
    return grid


def _rows(voxels: _Voxels, table: Table) -> tuple[float, float]:
    slope = STEPS * voxels.unit / (table.high - table.low) if table.high != table.low else _STEEPEST
    start, slope = np.clip([(table.low - voxels.zero) / voxels.unit, slope], -_STEEPEST, _STEEPEST).tolist()
    return start, slope


def _shows(voxels: _Voxels, extinctions: Table) -> NDArray[np.bool_]:
    """For each brick, whether any value in its range stops light."""
    start, slope = np.array(_rows(voxels, extinctions), np.float32).tolist()
    ends = (np.array([voxels.least, voxels.greatest], np.float64) - start) * slope + 0.5
    first, last = np.sort(np.nan_to_num(ends).clip(0, STEPS).astype(np.intp), axis=0)
    showing_before = np.append(0, np.cumsum(extinctions.rows > 0))
    return np.asarray(showing_before[last + 1] > showing_before[first])


def _clearances(shows: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Chebyshev distances, by growing what shows one brick at a time."""
    clearances, reached = np.zeros(shows.shape, np.uint8), shows.copy()
    for _ in range(_MOST_CLEARANCE):
        clearances += ~reached
        for axis in range(3):
            along = np.moveaxis(reached, axis, 0)
            along[1:] |= along[:-1]
            along[:-1] |= along[1:]
    return clearances


@inlined
def value_at(field: Field, position: Vec3) -> Floats:
    """Trilinear. The outer voxels' values hold as far as the grid's box."""
    held = clamp(position, 0.0, splat(field.last))
    x, y, z = (
        Ints(held.x),
        Ints(held.y),
        Ints(held.z),
    )
    corner, shares = (x * field.count_y + y) * field.count_z + z, held - Vec3(Floats(x), Floats(y), Floats(z))
    # Where a neighbour has no share it is not read, for there may be none.
    strides = (
        where(shares.x > 0, Ints(field.count_y * field.count_z), 0),
        where(shares.y > 0, Ints(field.count_z), 0),
        where(shares.z > 0, Ints(1), 0),
    )
    if len(field.codes):
        return _in_cell(field.codes, corner, strides, shares)
    return _in_cell(field.levels, corner, strides, shares)


@inlined
def _in_cell(voxels: Array[Any], corner: Ints, strides: tuple[Ints, Ints, Ints], shares: Vec3) -> Floats:
    near, far = (
        _in_face(voxels, corner, strides, shares),
        _in_face(voxels, corner + strides[0], strides, shares),
    )
    return mix(near, far, shares.x)


@inlined
def _in_face(voxels: Array[Any], corner: Ints, strides: tuple[Ints, Ints, Ints], shares: Vec3) -> Floats:
    above = corner + strides[1]
    low = mix(Floats(voxels[corner]), Floats(voxels[corner + strides[2]]), shares.z)
    return mix(low, mix(Floats(voxels[above]), Floats(voxels[above + strides[2]]), shares.z), shares.y)


@inlined
def row_of(rows: Uniform2, value: Floats) -> Ints:
    """The nearest row of a table."""
    return Ints(clamp((value - rows.x) * rows.y + 0.5, 0.0, float(STEPS)))
