"""Lenses that no matrix describes, for kernels: from pixels to directions, and from points to pixels.

Both go through three steps. A direction has an ideal place on a plane (its tangents for a pinhole, its
angles otherwise), distortion moves that, and a homography takes the result to pixels.
"""

import functools
import math
from math import pi

import numpy as np
from numpy.typing import NDArray

from veduta.scene.calibration import Optics
from veduta.scene.distortion import Distortion, distort, distortion_of, is_in_disc, undistort
from veduta.scene.trigonometry import angle_of, sinc_and_cosine
from veduta.simd import Doubles, ExactMatrix, Mask, Struct, Vector3, inlined, sqrt, transform_direction, where

PINHOLE, FISHEYE, EQUIRECTANGULAR = range(3)

# The tangent of the widest angle that a distorted pinhole sees, if it has no fold: 89.99°.
_WIDEST_TANGENT = 1e4
# The edges of a panorama belong to it, whatever the rounding.
_HALF_TURN = pi * (1 + 1e-12)


class LensModel(Struct):
    """Make one with `lens_model`."""

    kind: int  # PINHOLE, FISHEYE or EQUIRECTANGULAR
    distortion: Distortion
    pixel_from_plane: ExactMatrix  # 3×3, with an unused last column
    plane_from_pixel: ExactMatrix
    widest: float  # the greatest angle from the optical axis that it sees, in radians


@functools.lru_cache(256)
def lens_model(optics: Optics) -> LensModel:
    """The kernels' form of `camera.optics`. It is shared, so leave it unchanged."""
    matrix = np.array([[optics.fx, optics.skew, optics.cx], [0, optics.fy, optics.cy], [0, 0, 1]])
    k1, k2, p1, p2, k3, k4, k5, k6, *prism, tilt_x, tilt_y = (*optics.coefficients, *[0.0] * 14)[:14]
    if optics.model == "pinhole":
        terms = distortion_of((k1, k2, k3, 0), (k4, k5, k6), (p1, p2), prism, widest=_WIDEST_TANGENT)
        kind, widest, matrix = PINHOLE, math.atan(terms.limit), matrix @ _tilt(tilt_x, tilt_y)
    elif optics.model == "fisheye":
        terms = distortion_of(optics.coefficients or (0, 0, 0, 0), widest=pi)
        kind, widest = FISHEYE, terms.limit
    else:
        kind, widest, terms = EQUIRECTANGULAR, pi, Distortion()
    return LensModel(
        kind=kind,
        distortion=terms,
        pixel_from_plane=[(*row, 0) for row in matrix.tolist()],
        plane_from_pixel=[(*row, 0) for row in np.linalg.inv(matrix).tolist()],
        widest=widest,
    )


@inlined
def direction_at(lens: LensModel, x: Doubles, y: Doubles) -> tuple[Vector3[Doubles], Mask]:
    """The view-space point that a pixel sees at depth 1, and whether it sees anything.

    So its z is −1 for a pinhole, and its length is 1 otherwise.
    """
    u, v, is_ahead = _homography(lens.plane_from_pixel, x, y)
    if lens.kind == EQUIRECTANGULAR:
        sinc_u, cosine_u = sinc_and_cosine(u * u)
        sinc_v, cosine_v = sinc_and_cosine(v * v)
        direction = Vector3(sinc_u * u * cosine_v, -sinc_v * v, -cosine_u * cosine_v)
        return direction, (abs(u) <= _HALF_TURN) & (abs(v) <= _HALF_TURN / 2)
    u, v, is_found = undistort(lens.distortion, u, v)
    if lens.kind == FISHEYE:
        sinc, cosine = sinc_and_cosine(u * u + v * v)
        return Vector3(u * sinc, -v * sinc, -cosine), is_found
    return Vector3(u, -v, Doubles(-1)), is_found & is_ahead


@inlined
def pixel_of(lens: LensModel, point: Vector3[Doubles]) -> tuple[Doubles, Doubles, Mask]:
    """The pixel (x, y) of a view-space point, and whether it has one. That may lie outside the picture."""
    right, down, ahead = point.x, -point.y, -point.z
    if lens.kind == EQUIRECTANGULAR:
        level = sqrt(right * right + ahead * ahead)
        u, v, is_seen = angle_of(ahead, right), angle_of(level, down), level + abs(down) > 0
    else:
        if lens.kind == FISHEYE:
            aside = sqrt(right * right + down * down)
            scale = where(aside > 0, angle_of(ahead, aside) / aside, 0.0)
            is_seen = (aside > 0) | (ahead > 0)  # straight behind is a whole circle, not a pixel
        else:
            scale, is_seen = 1 / ahead, ahead > 0
        u, v = right * scale, down * scale
        is_seen = is_seen & is_in_disc(lens.distortion, u, v)
        landed = distort(lens.distortion, u, v).point
        u, v = landed.x, landed.y
    x, y, is_ahead = _homography(lens.pixel_from_plane, u, v)
    return x, y, is_seen & is_ahead


@inlined
def _homography(matrix: ExactMatrix, x: Doubles, y: Doubles) -> tuple[Doubles, Doubles, Mask]:
    scaled = transform_direction(matrix, Vector3(x, y, Doubles(1)))
    inverse = 1 / scaled.z
    return scaled.x * inverse, scaled.y * inverse, scaled.z > 0


def _tilt(about_x: float, about_y: float) -> NDArray[np.float64]:
    """The homography of a sensor that is not square to the axis, which keeps the principal point."""
    cx, sx, cy, sy = math.cos(about_x), math.sin(about_x), math.cos(about_y), math.sin(about_y)
    return np.array([[cx, 0, 0], [-sx * sy, cy, 0], [sy, -cy * sx, cy * cx]])
