"""`isosurface`: the closed surface on which a function or a volume has a given value."""

import itertools
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import measures
from veduta.geometry.mesh import Mesh
from veduta.geometry.transforms import IDENTITY, transform_points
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
from veduta.modeling.voxels.inputs import placed_volume
from veduta.scene import Scene

Side = Literal["below", "above"]

_GLANCE = 101  # voxels


def isosurface(
    function_or_volume: Function | Volume | Scene,
    *,
    level: float = 0.0,
    bounds: ArrayLike | None = None,
    resolution: int = 128,
    inside: Side | None = None,
) -> Mesh:
    """The surface on which a function, or a volume's values, equal `level`.

    It is closed, manifold, faces outward and has no triangle without area. Where the inside reaches the
    outermost samples it is capped, flat. If the values never cross the level, the mesh is empty; but
    a mask that is set everywhere is a box.

    Args:
        function_or_volume: a function from (N, 3) points to (N,) values, a `Volume`, or a scene
            with one, whose surface is then in world space.
        level: for a mask (booleans, or zero and one greater value), 0 stands for halfway.
        bounds: (low, high) corners of the box to look in. By default all of a volume, or a `Field`'s own
            bounds; those of any other function are searched for, around the origin.
        resolution: cells along the longest side, for a function. A volume is taken voxel by voxel.
        inside: whether the solid is where values are "below" the level or "above" it. By default below
            for a function. For a volume it is the side that most of the border is not on, which suits
            densities and distances alike; but above for booleans and unsigned integers.
    """
    level = checks.number("level", level)
    resolution = checks.integer("resolution", resolution, 2, 2**31)
    checks.choice("inside", inside, (None, "below", "above"))
    box = None if bounds is None else _checked_bounds(bounds)
    if isinstance(function_or_volume, Scene):
        return _of_scene(function_or_volume, level, box, inside)
    if isinstance(function_or_volume, Volume):
        return _of_volume(function_or_volume, level, box, inside)
    if not callable(function_or_volume):
        raise TypeError(
            "function_or_volume must be a function of (N, 3) points or a Volume, such as vd.Volume(array), "
            f"got {checks.describe(function_or_volume)}"
        )
    values, origin, spacing = _samples_within(function_or_volume, box, resolution, level, inside)
    is_inside = values > level if inside == "above" else values < level
    if not is_inside.any() or is_inside.all():
        return Mesh([], [])
    return march(values, is_inside, level, origin, spacing)


def _of_scene(scene: Scene, level: float, box: NDArray[np.float64] | None, inside: Side | None) -> Mesh:
    volume, matrix = placed_volume(scene)
    if np.array_equal(matrix, IDENTITY):
        return _of_volume(volume, level, box, inside)
    if not np.linalg.slogdet(matrix).sign:
        raise ValueError("the volume's transform flattens it, so it has no inside")
    if box is not None:
        box = measures.bounds(transform_points(np.linalg.inv(matrix), list(itertools.product(*box.T))))
    return _of_volume(volume, level, box, inside).transformed(matrix)


def _of_volume(volume: Volume, level: float, box: NDArray[np.float64] | None, inside: Side | None) -> Mesh:
    values, origin, spacing = _voxels_within(volume, box)
    is_mask = volume.values.dtype == bool
    if level == 0 and (is_mask or _is_two_valued(volume)):
        level, inside = (0.5 if is_mask else volume.value_range[1] / 2), inside or "above"
    inside = inside or _enclosed_side(volume.values, level)
    is_inside = values > level if inside == "above" else values < level
    # A voxelized box fills its grid, and its surface is all cap.
    if not is_inside.any() or (is_inside.all() and not is_mask):
        return Mesh([], [])
    return march(values, is_inside, level, origin, spacing)


def _is_two_valued(volume: Volume) -> bool:
    """Whether it holds only zero and one greater value, as a mask that is stored as numbers does."""
    if len(np.unique(volume.values.ravel()[:: volume.values.size // _GLANCE + 1])) > 2:
        return False  # without a pass over all of them
    low, high = volume.value_range
    return low == 0 < high and all(((plane == 0) | (plane == high)).all() for plane in volume.values)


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
    border = _outermost(values)
    above, below = np.count_nonzero(border > level), np.count_nonzero(border < level)
    if above or below:
        return "below" if above > below else "above"
    # The border is at the level, so the solid is whatever is not.
    return "below" if np.count_nonzero(values < level) > np.count_nonzero(values > level) else "above"


def _outermost(values: NDArray[Any]) -> NDArray[Any]:
    """The first and last value of every row of voxels, along each axis, looking past any NaN."""
    ends = []
    for axis, direction in itertools.product(range(3), (1, -1)):
        rows = values.swapaxes(axis, -1)[..., ::direction]
        first = rows[..., 0]
        if np.isnan(first).any():
            first = np.take_along_axis(rows, np.isnan(rows).argmin(axis=-1, keepdims=True), axis=-1)
        ends.append(first.ravel())
    return np.concatenate(ends)
