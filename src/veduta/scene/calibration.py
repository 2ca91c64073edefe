"""OpenCV's description of a camera, checked: K, R, t and the coefficients of distortion."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.transforms import Matrix
from veduta.scene.projection import rigid_pose

Model = Literal["pinhole", "fisheye", "equirectangular", "orthographic"]

# OpenCV's camera looks down +Z with Y down: OpenGL's, turned half a turn about X.
OPENCV_FROM_VIEW = checks.read_only(np.diag([1.0, -1.0, -1.0]))

# How far a rotation copied to three decimals can be from orthonormal.
_ROTATION_TOLERANCE = 5e-3

_COEFFICIENTS = {
    "pinhole": (
        (4, 5, 8, 12, 14),
        "4, 5, 8, 12 or 14 coefficients (k1, k2, p1, p2[, k3[, k4, k5, k6[, s1, s2, s3, s4[, tx, ty]]]])",
    ),
    "fisheye": ((4,), "4 coefficients (k1, k2, k3, k4)"),
}


class Optics(NamedTuple):
    """A lens that no matrix describes. Equal values see alike, so it can be the key of a cache.

    The pixel is (fx u + skew v + cx, fy v + cy), where (u, v) is the distorted point. For an
    equirectangular camera that is the longitude to the right and the latitude downwards, in radians.
    """

    model: Model
    fx: float
    fy: float
    cx: float
    cy: float
    skew: float
    coefficients: tuple[float, ...]  # in OpenCV's order


def optics_of(
    model: Model, pixel_from_view: tuple[float, ...], distortion: NDArray[np.float64] | None
) -> Optics | None:
    """None for a pinhole without distortion."""
    coefficients = () if distortion is None else tuple(distortion.tolist())
    if model == "pinhole" and not any(coefficients):
        return None
    fx, skew, cx, _, _, fy, cy, *_ = pixel_from_view
    return Optics(model, fx, -fy, -cx, -cy, -skew, coefficients)


def pose_from_opencv(R: ArrayLike, t: ArrayLike) -> Matrix:
    """The pose of a camera for which x_camera = R @ x_world + t."""
    rotation = checks.floats("R", R)
    if rotation.shape != (3, 3):
        hint = "; turn a rotation vector into a matrix first" if rotation.size == 3 else ""
        raise ValueError(f"R must have shape (3, 3), got {rotation.shape}{hint}")
    offset = checks.floats("t", checks.array("t", t).squeeze(), (3,))
    if (error := np.abs(rotation @ rotation.T - np.eye(3)).max()) > _ROTATION_TOLERANCE:
        raise ValueError(f"R must be a rotation, but R @ R.T differs from the identity by {error:.3g}")
    if np.linalg.det(rotation) < 0:
        raise ValueError("R must be a rotation, but it is a mirror image: its determinant is -1")
    pose = np.eye(4)
    pose[:3, :3] = rotation.T @ OPENCV_FROM_VIEW
    # Not −Rᵀ t: with map coordinates in t, a rounded R would put that metres away.
    pose[:3, 3] = np.linalg.solve(rotation, -offset)
    return rigid_pose(pose)


def from_intrinsics(K: ArrayLike) -> NDArray[np.float64]:
    """pixel_from_view for OpenCV's K."""
    matrix = checks.floats("K", K, (3, 3))
    (fx, skew, cx), (below, fy, cy), last_row = matrix.tolist()
    if math.dist((below, *last_row), (0, 0, 0, 1)) > 1e-6:
        hint = ""
        if math.hypot(skew, cx, cy) <= 1e-6 < math.hypot(below, *last_row[:2]):
            hint = "; it looks transposed, as MATLAB and column-major files have it: pass K.T"
        elif np.linalg.matrix_rank(matrix) < 3:
            hint = "; it is singular"
        raise ValueError(f"K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]], got {matrix.tolist()}{hint}")
    if min(fx, fy) < 1 / checks.MAX_MAGNITUDE:
        raise ValueError(f"K is singular or mirrored: fx and fy must be above 0, got {fx:g} and {fy:g}")
    return np.array([[fx, -skew, -cx, 0], [0, -fy, -cy, 0], [0, 0, -1, 0]], np.float64)


def checked_distortion(distortion: ArrayLike | None, model: str) -> NDArray[np.float64] | None:
    """The coefficients as one read-only row. OpenCV hands out rows, columns and empty arrays."""
    if not isinstance(model, str) or model not in _COEFFICIENTS:
        raise ValueError(f"model must be 'pinhole' or 'fisheye', got {checks.describe(model)}")
    if distortion is None or not (values := checks.floats("distortion", distortion)).size:
        return None
    counts, expected = _COEFFICIENTS[model]
    if values.size not in counts or values.size not in values.shape:
        raise ValueError(f"distortion of a {model} camera must be {expected}, got shape {values.shape}")
    if values.size == 14 and np.abs(tilt := values.ravel()[12:]).max() >= math.pi / 2:
        raise ValueError(f"distortion ends with the sensor's tilt, in radians below π/2, got {tilt.tolist()}")
    return values.ravel()
