"""`isosurface`: the closed surface on which a function or a volume has a given value."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.mesh import Mesh
from veduta.geometry.volume import Volume
from veduta.modeling.implicit.fields import Field
from veduta.modeling.implicit.marching import march
from veduta.modeling.implicit.sampling import (
    Function,
    evaluate,
    find_bounds,
    grid_over,
    grown_to_hold,
    sample,
)

Side = Literal["below", "above"]


def isosurface(
    function_or_volume: Function | Volume,
    *,
    level: float = 0.0,
    bounds: ArrayLike | None = None,
    resolution: int = 128,
    inside: Side | None = None,
) -> Mesh:
    """The surface on which a function, or a volume's values, equal `level`.

    It is closed, manifold, faces outward and has no triangle without area. Where the inside reaches the
    outermost samples it is capped, flat. If the values never cross the level, the mesh is empty.

    Args:
        function_or_volume: a function from (N, 3) points to (N,) values, or a `Volume`.
        bounds: (low, high) corners of the box to look in. By default all of a volume, or a `Field`'s own
            bounds; those of any other function are searched for, around the origin.
        resolution: cells along the longest side, for a function. A volume is taken voxel by voxel.
        inside: whether the solid is where values are "below" the level or "above" it. By default below
            for a function. For a volume it is the side that most of the border is not on, which suits
            densities and distances alike; but above for booleans and unsigned integers.
    """
    level = checks.number("level", level)
    resolution = checks.integer("resolution", resolution, 2)
    checks.choice("inside", inside, (None, "below", "above"))
    box = None if bounds is None else _checked_bounds(bounds)
    if isinstance(function_or_volume, Volume):
        values, origin, spacing = _voxels_within(function_or_volume, box)
        level = 0.5 if values.dtype == bool and level == 0 else level
        inside = inside or _enclosed_side(function_or_volume.values, level)
    elif callable(function_or_volume):
        values, origin, spacing = _samples_within(function_or_volume, box, resolution, level, inside)
    else:
        raise TypeError(
            "function_or_volume must be a function of (N, 3) points or a Volume, such as vd.Volume(array), "
            f"got {checks.describe(function_or_volume)}"
        )
    is_inside = values > level if inside == "above" else values < level
    if not is_inside.any() or is_inside.all():
        return Mesh([], [])
    return march(values, is_inside, level, origin, spacing)


def _checked_bounds(bounds: ArrayLike) -> NDArray[np.float64]:
    box = checks.floats("bounds", bounds)
    if box.shape == (2,):
        box = np.repeat(box[:, None], 3, axis=1)
    if box.shape != (2, 3) or not (box[0] < box[1]).all():
        raise ValueError(
            "bounds must be (low, high), two corners or two numbers, with low less on every axis; "
            f"got {checks.describe(bounds)}"
        )
    return box


def _samples_within(
    function: Function, box: NDArray[np.float64] | None, resolution: int, level: float, inside: Side | None
) -> tuple[NDArray[Any], ...]:
    """Values, the place of the first, and their spacing."""
    if box is None and isinstance(function, Field):
        low, high = function.bounds
        margin = (high - low).max() / resolution
        if not margin:
            return np.zeros((0, 0, 0)), low, high
        box = grown_to_hold(function, level, np.array([low - margin, high + margin]))
    elif box is None and inside == "above":
        box = find_bounds(lambda points: -evaluate(function, points), -level)
    elif box is None:
        box = find_bounds(function, level)
    axes = grid_over(box, resolution)
    values = sample(function, axes)
    if np.isnan(values.min()):
        index = np.unravel_index(values.argmin(), values.shape)
        place = ", ".join(f"{axis[i]:g}" for axis, i in zip(axes, index, strict=True))
        raise ValueError(f"the function is NaN at ({place})")
    return values, box[0], (box[1] - box[0]) / (np.array(values.shape) - 1)


def _voxels_within(volume: Volume, box: NDArray[np.float64] | None) -> tuple[NDArray[Any], ...]:
    """Values, the place of the first, and their spacing."""
    values, origin, spacing = volume.values, np.array(volume.origin), np.array(volume.spacing)
    if box is not None:
        first, last = np.rint((box - origin) / spacing).clip(-1, values.shape).astype(int)
        first = first.clip(0)
        values, origin = values[tuple(map(slice, first, last + 1))], origin + first * spacing
    if values.size and min(values.shape) < 2:
        raise ValueError(f"an isosurface needs at least 2 voxels along each axis, got {values.shape}")
    return values, origin, spacing


def _enclosed_side(values: NDArray[Any], level: float) -> Side:
    if values.dtype.kind in "bu" or not values.size:
        return "above"
    sides = [np.moveaxis(values, axis, 0)[end].ravel() for axis in range(3) for end in (0, -1)]
    return "below" if (np.concatenate(sides) > level).mean() > 0.5 else "above"
