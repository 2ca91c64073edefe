"""From the world to a camera's pixels and back, for arrays of points."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.scene.calibration import Optics
from veduta.scene.projection import sight_lines

if TYPE_CHECKING:
    from veduta.scene.camera import Camera

_Reals = NDArray[np.float64]


def project(camera: "Camera", points: ArrayLike) -> _Reals:
    offsets = _from_eye(camera, points)
    if camera.optics:
        from veduta.scene.optics_arrays import pixels_of  # Its kernels are loaded only when needed.

        return pixels_of(camera.optics, offsets, camera.pose.T)
    matrix = np.reshape(camera.pixel_from_view, (3, 4))
    scaled: _Reals = offsets @ camera.pose[:3, :3] @ matrix[:, :3].T + matrix[:, 3]
    w = scaled[..., 2:]
    return scaled[..., :2] / np.where(w > 0, w, np.nan)


def depth_of(camera: "Camera", points: ArrayLike) -> _Reals:
    offsets = _from_eye(camera, points)
    return _lengths(offsets) if camera.has_radial_depth else -(offsets @ camera.pose[:3, 2])


def unproject(camera: "Camera", pixels: ArrayLike | None, depth: ArrayLike) -> _Reals:
    pixels, depths = _checked_pixels(camera, pixels), checks.floats("depth", depth)
    try:
        np.broadcast_shapes(depths.shape, pixels.shape[:-1])
    except ValueError:
        raise ValueError(
            f"depth must have one value for each pixel, shape {pixels.shape[:-1]}, got {depths.shape}"
        ) from None
    if camera.optics:
        points: _Reals = _steps_in_world(camera.optics, camera.pose, pixels) * depths[..., None]
        points += camera.pose[:3, 3]
        return points
    starts, steps = sight_lines(np.reshape(camera.pixel_from_view, (3, 4)), pixels)
    return _to_world(camera, starts + depths[..., None] * steps)


def rays(camera: "Camera", pixels: ArrayLike | None) -> tuple[_Reals, _Reals]:
    pixels = _checked_pixels(camera, pixels)
    if camera.optics:
        steps = _steps_in_world(camera.optics, camera.pose, pixels)
        return np.full(steps.shape, camera.pose[:3, 3]), steps / _lengths(steps)[..., None]
    matrix = np.reshape(camera.pixel_from_view, (3, 4))
    (starts, steps), w_row = sight_lines(matrix, pixels), matrix[2]
    if w_row[2]:  # The eye is where w is 0, which an arbitrary matrix may put anywhere.
        starts -= steps * ((starts @ w_row[:3] + w_row[3]) / (steps @ w_row[:3]))[..., None]
    steps /= _lengths(steps)[..., None]
    return _to_world(camera, starts), steps @ camera.pose[:3, :3].T


def _checked_pixels(camera: "Camera", pixels: ArrayLike | None) -> _Reals:
    if pixels is None:
        pixels = np.stack(np.meshgrid(*map(np.arange, camera.size)), axis=-1)
    return checks.floats("pixels", pixels, (..., 2))


def _steps_in_world(optics: Optics, pose: _Reals, pixels: _Reals) -> _Reals:
    """How far each pixel's point moves for a unit of depth."""
    from veduta.scene.optics_arrays import directions_at

    return directions_at(optics, pixels, pose)


def _from_eye(camera: "Camera", points: ArrayLike) -> _Reals:
    # Subtracting the eye before turning keeps map coordinates accurate.
    offsets: _Reals = checks.floats("points", points, (..., 3)) - camera.pose[:3, 3]
    return offsets


def _to_world(camera: "Camera", points: _Reals) -> _Reals:
    return points @ camera.pose[:3, :3].T + camera.pose[:3, 3]


def _lengths(vectors: _Reals) -> _Reals:
    lengths: _Reals = np.sqrt(np.vecdot(vectors, vectors))
    return lengths
