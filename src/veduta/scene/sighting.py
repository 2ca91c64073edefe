"""From the world to a camera's pixels and back, for arrays of points."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.scene.projection import sight_lines

if TYPE_CHECKING:
    from veduta.scene.camera import Camera

_Reals = NDArray[np.float64]


def project(camera: "Camera", points: ArrayLike) -> _Reals:
    seen = _to_view(camera, points)
    if camera.optics:
        from veduta.scene.optics_arrays import pixels_of  # Its kernels are loaded only when needed.

        return pixels_of(camera.optics, seen)
    matrix = np.reshape(camera.pixel_from_view, (3, 4))
    scaled: _Reals = seen @ matrix[:, :3].T + matrix[:, 3]
    w = scaled[..., 2:]
    return scaled[..., :2] / np.where(w > 0, w, np.nan)


def depth_of(camera: "Camera", points: ArrayLike) -> _Reals:
    seen = _to_view(camera, points)
    return np.sqrt(np.vecdot(seen, seen)) if camera.has_radial_depth else -seen[..., 2]


def unproject(camera: "Camera", pixels: ArrayLike | None, depth: ArrayLike) -> _Reals:
    starts, steps = _sight_lines(camera, pixels)
    depths = checks.floats("depth", depth)
    try:
        np.broadcast_shapes(depths.shape, starts.shape[:-1])
    except ValueError:
        raise ValueError(
            f"depth must have one value for each pixel, shape {starts.shape[:-1]}, got {depths.shape}"
        ) from None
    return _to_world(camera, starts + depths[..., None] * steps)


def rays(camera: "Camera", pixels: ArrayLike | None) -> tuple[_Reals, _Reals]:
    starts, steps = _sight_lines(camera, pixels)
    w_row = np.array(camera.pixel_from_view[8:])
    if camera.is_linear and w_row[2]:  # The eye is where w is 0, which an arbitrary matrix may put anywhere.
        starts -= steps * ((starts @ w_row[:3] + w_row[3]) / (steps @ w_row[:3]))[..., None]
    steps /= np.sqrt(np.vecdot(steps, steps))[..., None]
    return _to_world(camera, starts), steps @ camera.pose[:3, :3].T


def _sight_lines(camera: "Camera", pixels: ArrayLike | None) -> tuple[_Reals, _Reals]:
    """For each pixel, the view-space point seen at depth 0 and its step for each unit of depth."""
    if pixels is None:
        pixels = np.stack(np.meshgrid(*map(np.arange, camera.size)), axis=-1)
    pixels = checks.floats("pixels", pixels, (..., 2))
    if camera.optics:
        from veduta.scene.optics_arrays import directions_at

        steps = directions_at(camera.optics, pixels)
        return np.zeros(steps.shape), steps
    return sight_lines(np.reshape(camera.pixel_from_view, (3, 4)), pixels)


def _to_view(camera: "Camera", points: ArrayLike) -> _Reals:
    # Subtracting the eye first keeps map coordinates accurate.
    offsets: _Reals = checks.floats("points", points, (..., 3)) - camera.pose[:3, 3]
    return offsets @ camera.pose[:3, :3]


def _to_world(camera: "Camera", points: _Reals) -> _Reals:
    return points @ camera.pose[:3, :3].T + camera.pose[:3, 3]
