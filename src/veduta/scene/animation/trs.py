"""Transforms as ten numbers: a translation, a rotation as a quaternion (x, y, z, w), and a scale."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.transforms import Matrix

TRS_SIZE = 10
TRS_PARTS = {"translation": slice(0, 3), "rotation": slice(3, 7), "scale": slice(7, 10)}


def matrix_rows(t: Any, q: Any, s: Any) -> tuple[Any, Any, Any]:
    """The top three rows of translation × rotation × scale. Kernels use this too.

    Dividing by the squared length makes a true rotation of a quaternion that was rounded for storage,
    or interpolated. A zero one is no rotation.
    """
    x, y, z, w = q[0], q[1], q[2], q[3]
    k = 2 / max(x * x + y * y + z * z + w * w, 1e-300)
    return (
        (s[0] * (1 - k * (y * y + z * z)), s[1] * k * (x * y - z * w), s[2] * k * (x * z + y * w), t[0]),
        (s[0] * k * (x * y + z * w), s[1] * (1 - k * (x * x + z * z)), s[2] * k * (y * z - x * w), t[1]),
        (s[0] * k * (x * z - y * w), s[1] * k * (y * z + x * w), s[2] * (1 - k * (x * x + y * y)), t[2]),
    )


def checked_trs(value: Any) -> NDArray[np.float64]:
    """(translation, rotation, scale), end to end."""
    if not isinstance(value, tuple | list) or len(value) != 3:
        raise TypeError(f"trs must be (translation, rotation, scale), got {checks.describe(value)}")
    translation, rotation, scale = value
    quaternion = checks.floats("rotation, a quaternion,", rotation, (4,)).tolist()
    return np.array([*checks.vector("translation", translation), *quaternion, *checks.vector("scale", scale)])


def matrix_of(trs: NDArray[np.float64]) -> Matrix:
    numbers = trs.tolist()
    return np.array([*matrix_rows(*(numbers[part] for part in TRS_PARTS.values())), (0, 0, 0, 1)])


def trs_of(matrix: Matrix) -> NDArray[np.float64]:
    """The parts of a matrix. Shear is lost, and a mirror becomes a negative scale along X."""
    linear = matrix[:3, :3]
    if linear.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1]]:  # as in most nodes
        return np.array([*matrix[:3, 3].tolist(), 0, 0, 0, 1, 1, 1, 1], np.float64)
    scale = np.linalg.norm(linear, axis=0)
    if np.linalg.det(linear) < 0:
        scale[0] *= -1
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = linear / np.where(scale == 0, 1, scale)
    # The nearest rotation's quaternion is this matrix's leading eigenvector (Bar-Itzhack 2000).
    fit = [
        [xx - yy - zz, 0, 0, 0],
        [yx + xy, yy - xx - zz, 0, 0],
        [zx + xz, zy + yz, zz - xx - yy, 0],
        [zy - yz, xz - zx, yx - xy, xx + yy + zz],
    ]
    quaternion = np.linalg.eigh(fit, "L").eigenvectors[:, -1]
    return np.concatenate([matrix[:3, 3], quaternion * (-1 if quaternion[3] < 0 else 1), scale])
