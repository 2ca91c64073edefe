"""From the world to a camera's pixels and back, for arrays of points."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.scene.calibration import Optics
from veduta.scene.projection import pixel_at

if TYPE_CHECKING:
    from veduta.scene.camera import Camera

_Reals = NDArray[np.float64]


def project(camera: "Camera", points: ArrayLike) -> _Reals:
    if camera.optics:
        from veduta.scene.optics_arrays import pixels_of  # Kernels are loaded only when needed.

        return pixels_of(camera.optics, _from_eye(camera, points), camera.pose.T)
    array = checks.as_array("points", points)
    if array.shape in ((3,), (1, 3)) and array.dtype.kind in "fi":
        # For one point, calling a kernel would take longer than the arithmetic.
        point, matrix = array.ravel().tolist(), camera.pixel_from_view
        if math.hypot(*point) <= checks.MAX_MAGNITUDE:
            x, y, w = pixel_at(camera.pose.tolist(), matrix[:4], matrix[4:8], matrix[8:], point)
            pixel = (x / w, y / w) if w > 0 else (math.nan, math.nan)
            return np.array(pixel if array.ndim == 1 else [pixel], np.float64)
    from veduta.scene.linear_arrays import linear_pixels

    return linear_pixels(camera.pose, camera.pixel_from_view, _reals("points", array, (..., 3)))


def depth_of(camera: "Camera", points: ArrayLike) -> _Reals:
    offsets = _from_eye(camera, points)
    return _lengths(offsets) if camera.has_radial_depth else -(offsets @ camera.pose[:3, 2])


def unproject(camera: "Camera", pixels: ArrayLike | None, depth: ArrayLike) -> _Reals:
    pixels, depths = _checked_pixels(camera, pixels), _reals("depth", depth)
    try:
        shape = np.broadcast_shapes(depths.shape, pixels.shape[:-1])
    except ValueError:
        raise ValueError(
            f"depth must have one value for each pixel, shape {pixels.shape[:-1]}, got {depths.shape}"
        ) from None
    if camera.optics:
        points: _Reals = _steps_in_world(camera.optics, camera.pose, pixels) * depths[..., None]
        points += camera.pose[:3, 3]
        return points
    from veduta.scene.linear_arrays import linear_points

    if pixels.shape[:-1] != depths.shape:
        pixels, depths = np.broadcast_to(pixels, (*shape, 2)).copy(), np.broadcast_to(depths, shape).copy()
    return linear_points(camera.pose, camera.pixel_from_view, pixels, depths)


def rays(camera: "Camera", pixels: ArrayLike | None) -> tuple[_Reals, _Reals]:
    pixels = _checked_pixels(camera, pixels)
    if camera.optics:
        steps = _steps_in_world(camera.optics, camera.pose, pixels)
        return np.full(steps.shape, camera.pose[:3, 3]), steps / _lengths(steps)[..., None]
    from veduta.scene.linear_arrays import linear_rays

    return linear_rays(camera.pose, camera.pixel_from_view, pixels)


def _reals(name: str, value: ArrayLike, shape: tuple[object, ...] | None = None) -> _Reals:
    """Like `checks.floats`, but with no copy where none is needed."""
    array = checks.array(name, value, shape)
    checks.finite(name, array)
    return np.asarray(array, np.float64, order="C")


def _checked_pixels(camera: "Camera", pixels: ArrayLike | None) -> _Reals:
    if pixels is not None:
        return _reals("pixels", pixels, (..., 2))
    width, height = camera.size
    grid = np.empty((height, width, 2))
    grid[..., 0], grid[..., 1] = np.arange(width), np.arange(height)[:, None]
    return grid


def _steps_in_world(optics: Optics, pose: _Reals, pixels: _Reals) -> _Reals:
    """How far each pixel's point moves for a unit of depth."""
    from veduta.scene.optics_arrays import directions_at

    return directions_at(optics, pixels, pose)


def _from_eye(camera: "Camera", points: ArrayLike) -> _Reals:
    # Subtracting the eye before turning keeps map coordinates accurate.
    offsets: _Reals = _reals("points", points, (..., 3)) - camera.pose[:3, 3]
    return offsets


def _lengths(vectors: _Reals) -> _Reals:
    lengths: _Reals = np.sqrt(np.vecdot(vectors, vectors))
    return lengths
