"""The arithmetic of cameras: rigid poses, and projections from view space to pixels.

A projection is `pixel_from_view`, the 3×4 matrix that takes a view-space point (x, y, z, 1) to
(column × w, row × w, w). Pixel centres lie at integers, row 0 is on top, and w > 0 in front.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import transforms
from veduta.geometry.transforms import Matrix, cross, from_columns

Plane = tuple[float, float, float, float]

# Relative differences below this are float64 rounding.
_ROUNDING = 1e-12


def rigid_pose(pose: ArrayLike) -> Matrix:
    """A read-only copy of a pose without its scale and shear. The eye and the line of sight are kept."""
    matrix = checks.affine("pose", pose)
    (xx, yx, zx, ex), (xy, yy, zy, ey), (xz, yz, zz, ez), _ = matrix.tolist()
    back_length = math.hypot(zx, zy, zz)
    rx, ry, rz = cross((yx, yy, yz), (zx, zy, zz))
    right_length, up_length = math.hypot(rx, ry, rz), math.hypot(yx, yy, yz)
    error = math.hypot(rx - xx, ry - xy, rz - xz, back_length - 1, up_length - 1, yx * zx + yy * zy + yz * zz)
    if error < _ROUNDING:
        return matrix
    determinant = rx * xx + ry * xy + rz * xz
    if abs(determinant) <= _ROUNDING * math.hypot(xx, xy, xz) * up_length * back_length:
        raise ValueError(f"pose is singular: its axes must be independent, got {matrix[:3, :3].tolist()}")
    if determinant < 0:
        raise ValueError("pose is a mirror image (its determinant is negative), but a camera is right-handed")
    right = rx / right_length, ry / right_length, rz / right_length
    back = zx / back_length, zy / back_length, zz / back_length
    return checks.read_only(from_columns(right, cross(back, right), back, (ex, ey, ez)))


def centred_pinhole(fx: float, fy: float, size: tuple[int, int]) -> tuple[float, ...]:
    """pixel_from_view, by rows, for focal lengths in pixels."""
    cx, cy = (size[0] - 1) / 2, (size[1] - 1) / 2
    return (fx, 0.0, -cx, 0.0, 0.0, -fy, -cy, 0.0, 0.0, 0.0, -1.0, 0.0)


def checked_clip_matrix(matrix: ArrayLike) -> Matrix:
    """An invertible clip_from_view that looks down −Z."""
    rows = checks.floats("matrix", matrix, (4, 4))
    # Its rows and columns have unrelated units, which must be evened out before judging the rank.
    balanced = rows
    for axis in (0, 1):
        largest = np.abs(balanced).max(axis=axis, keepdims=True)
        balanced = balanced / np.where(largest > 0, largest, 1)
    if np.linalg.matrix_rank(balanced) < 4:
        raise ValueError(f"matrix is singular, but a projection must be invertible: got {rows.tolist()}")
    if rows[3, 2] > 0 or (rows[3, 2] == 0 and rows[3, 3] <= 0):
        raise ValueError(
            "matrix must look down -Z, as OpenGL's do, with a last row such as [0, 0, -1, 0] "
            f"or [0, 0, 0, 1]; got {rows[3].tolist()}"
        )
    return rows


def pixel_from_ndc(size: tuple[int, int]) -> NDArray[np.float64]:
    """3×3 from OpenGL's square, −1 to 1 with Y up, to pixel coordinates."""
    width, height = size
    return np.array([[width / 2, 0, (width - 1) / 2], [0, -height / 2, (height - 1) / 2], [0, 0, 1]])


def from_clip_matrix(clip_from_view: Matrix, size: tuple[int, int]) -> NDArray[np.float64]:
    """pixel_from_view for OpenGL's matrix."""
    return pixel_from_ndc(size) @ clip_from_view[[0, 1, 3]] / _w_scale(clip_from_view)


def clip_matrix(
    pixel_from_view: NDArray[np.float64],
    size: tuple[int, int],
    near: float | None,
    far: float | None,
    depth_rows: NDArray[np.float64] | None,
) -> Matrix:
    """OpenGL's clip_from_view. Its z and w rows are `depth_rows`, or else follow from `near` and `far`."""
    x, y, w = np.linalg.solve(pixel_from_ndc(size), pixel_from_view)
    if depth_rows is not None:
        scale = _w_scale(depth_rows)
        return checks.read_only(np.array([scale * x, scale * y, *depth_rows]))
    if w[2]:
        z = transforms.perspective_depth_row(near or 1e-3 * min(far or 1, 1), far)
    else:
        z = transforms.orthographic_depth_row(near or 0, far or (near or 0) + 1000 * 2 / y[1])
    return checks.read_only(np.array([x, y, z, w]))


def _w_scale(rows: NDArray[np.float64]) -> float:
    """The free factor in a clip matrix. Without it, w is depth, or 1 if the rays are parallel."""
    return math.hypot(*rows[-1, :3]) or float(rows[-1, 3])


def planes_between(
    near: float | None, far: float | None, *, converges: bool
) -> tuple[float | None, float | None, tuple[Plane, ...]]:
    """`near` and `far` once checked, and their planes, square to the axis."""
    planes: tuple[Plane, ...] = ()
    if near is not None:
        near = checks.number("near", near, 0, positive=converges)
    if near is not None or not converges:
        planes += ((0.0, 0.0, -1.0, 0.0 - (near or 0.0)),)
    if far is not None and (far := transforms.checked_far(far, near or 0.0)) is not None:
        planes += ((0.0, 0.0, 1.0, far),)
    return near, far, planes


def clip_planes(clip_from_view: Matrix) -> tuple[Plane, ...]:
    """The planes of −w ≤ z ≤ w, with unit normals, leaving out one that lies at infinity."""
    z, w = clip_from_view[2:]
    negligible = _ROUNDING * math.hypot(*z[:3], *w[:3])
    lengths = ((plane, math.hypot(*plane[:3])) for plane in (w + z, w - z))
    return tuple(tuple((plane / length).tolist()) for plane, length in lengths if length > negligible)


def two_planes(planes: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    """A camera's clip planes as kernels take them: a missing one keeps everything."""
    keeps_all = (0.0, 0.0, 0.0, 1.0)
    return (*planes, keeps_all, keeps_all)[:2]


def depth_range(planes: tuple[Plane, ...]) -> tuple[float | None, float | None]:
    """(near, far): the depths between which the planes keep the optical axis."""
    near = max((d / c for _, _, c, d in planes if c < 0), default=None)
    far = min((d / c for _, _, c, d in planes if c > 0), default=None)
    return near, far


# The next two only index their arguments, so that they serve plain numbers, arrays and kernels alike.


def pixel_at(pose: Any, a: Any, b: Any, c: Any, point: Any) -> tuple[Any, Any, Any]:
    """(column × w, row × w, w) of a world point. `a`, `b` and `c` are the rows of pixel_from_view."""
    p, q, r = pose[0], pose[1], pose[2]
    # Subtracting the eye before turning keeps map coordinates accurate.
    dx, dy, dz = point[0] - p[3], point[1] - q[3], point[2] - r[3]
    x = dx * p[0] + dy * q[0] + dz * r[0]
    y = dx * p[1] + dy * q[1] + dz * r[1]
    z = dx * p[2] + dy * q[2] + dz * r[2]
    return (
        x * a[0] + y * a[1] + z * a[2] + a[3],
        x * b[0] + y * b[1] + z * b[2] + b[3],
        x * c[0] + y * c[1] + z * c[2] + c[3],
    )


def sight_line(p: Any, q: Any) -> tuple[Any, Any, Any, Any]:
    """Where the planes of a pixel's column and row meet: x and y at depth 0, and their steps with depth."""
    determinant = p[0] * q[1] - p[1] * q[0]
    return (
        (p[1] * q[3] - p[3] * q[1]) / determinant,
        (p[3] * q[0] - p[0] * q[3]) / determinant,
        (p[2] * q[1] - p[1] * q[2]) / determinant,
        (p[0] * q[2] - p[2] * q[0]) / determinant,
    )


def sight_lines(pixel_from_view: NDArray[np.float64], pixels: NDArray[np.float64]) -> tuple[Any, Any]:
    """For (..., 2) pixels, the view-space point seen at depth 0 and its step for each unit of depth."""
    planes = pixel_from_view[:2] - pixels[..., None] * pixel_from_view[2]
    x, y, step_x, step_y = sight_line(*np.moveaxis(planes, (-2, -1), (0, 1)))
    zero = np.zeros_like(x)
    return np.stack([x, y, zero], axis=-1), np.stack([step_x, step_y, zero - 1], axis=-1)
