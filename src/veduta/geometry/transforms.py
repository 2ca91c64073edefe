"""4×4 float64 matrices that act on column vectors. Right-handed; angles are in radians."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.checks import Vector
from veduta.geometry.moving import moved_points

Matrix = NDArray[np.float64]

IDENTITY: Matrix = checks.read_only(np.eye(4))

_ORIGIN = (0, 0, 0)
# Unit vectors whose cross product is shorter than this are parallel but for rounding.
_PARALLEL = 1e-9


def translation(v: ArrayLike) -> Matrix:
    """Move by the vector `v`."""
    matrix = IDENTITY.copy()
    matrix[0, 3], matrix[1, 3], matrix[2, 3] = checks.vector("v", v)
    return matrix


def scaling(s: ArrayLike, through: ArrayLike = _ORIGIN) -> Matrix:
    """Scale by one factor, or by one for each axis, keeping the point `through` in place."""
    is_uniform = isinstance(s, int | float) or checks.array("s", s).ndim == 0
    x, y, z = (checks.number("s", s),) * 3 if is_uniform else checks.vector("s", s)
    matrix = IDENTITY.copy()
    matrix[0, 0], matrix[1, 1], matrix[2, 2] = x, y, z
    if through is not _ORIGIN:
        px, py, pz = checks.vector("through", through)
        matrix[0, 3], matrix[1, 3], matrix[2, 3] = px - x * px, py - y * py, pz - z * pz
    return matrix


def rotation(axis: ArrayLike, angle: float, through: ArrayLike = (0, 0, 0)) -> Matrix:
    """Turn about the line along `axis` through a point: counter-clockwise, seen from the axis's tip."""
    x, y, z = checks.direction("axis", axis)
    angle = checks.number("angle", angle)
    # Rodrigues' formula: c I + s [axis]× + k axis axisᵀ.
    c, s = math.cos(angle), math.sin(angle)
    k = 1 - c
    return _about(
        checks.vector("through", through),
        (k * x * x + c, k * x * y + s * z, k * x * z - s * y),
        (k * x * y - s * z, k * y * y + c, k * y * z + s * x),
        (k * x * z + s * y, k * y * z - s * x, k * z * z + c),
    )


def look_at(eye: ArrayLike, target: ArrayLike, up: ArrayLike = (0, 1, 0)) -> Matrix:
    """The pose, world_from_camera, of a camera or light at `eye` whose −Z axis points at `target`.

    Looking straight along `up` leaves the roll open; the world's +X then points right.
    """
    origin = ex, ey, ez = checks.vector("eye", eye)
    tx, ty, tz = checks.vector("target", target)
    distance = math.hypot(ex - tx, ey - ty, ez - tz)
    if distance == 0:
        raise ValueError(f"eye and target must differ, but both are {origin}")
    back = (ex - tx) / distance, (ey - ty) / distance, (ez - tz) / distance
    x, y, z = cross(checks.direction("up", up), back)
    length = math.hypot(x, y, z)
    right = (x / length, y / length, z / length) if length > _PARALLEL else perpendicular(back)
    return from_columns(right, cross(back, right), back, origin)


def change_of_frame(world_from_source: ArrayLike, world_from_target: ArrayLike) -> Matrix:
    """target_from_source: turns coordinates in one frame into coordinates in another, given both poses."""
    source = checks.affine("world_from_source", world_from_source).copy()
    target = checks.affine("world_from_target", world_from_target)
    if np.linalg.matrix_rank(target[:3, :3]) < 3:
        raise ValueError("world_from_target is singular: its three axes must be independent")
    # Subtracting the origins first keeps two frames that are both far away accurate.
    source[:3, 3] -= target[:3, 3]
    source[:3] = np.linalg.solve(target[:3, :3], source[:3])
    return source


def perspective(yfov: float, aspect: float, near: float, far: float | None = None) -> Matrix:
    """OpenGL's clip_from_view for a vertical field of view and `aspect` = width / height.

    Without `far`, the far plane is at infinity.
    """
    focal = 1 / math.tan(checked_yfov(yfov) / 2)
    near = checks.number("near", near, positive=True)
    matrix = np.diag([focal / checks.number("aspect", aspect, positive=True), focal, 0, 0])
    matrix[2] = perspective_depth_row(near, checked_far(far, near))
    matrix[3, 2] = -1
    return matrix


def orthographic(height: float, aspect: float, near: float, far: float) -> Matrix:
    """OpenGL's clip_from_view for a box `height` tall and `aspect` times as wide."""
    scale = 2 / checks.number("height", height, positive=True)
    near, far = checks.number("near", near), checks.number("far", far)
    checked_far(far, near)
    matrix = np.diag([scale / checks.number("aspect", aspect, positive=True), scale, 0, 1])
    matrix[2] = orthographic_depth_row(near, far)
    return matrix


def transform_points(matrix: ArrayLike, points: ArrayLike) -> NDArray[np.float64]:
    """Apply any 4×4 matrix to (..., 3) points, dividing by w if it is projective."""
    rows = checks.floats("matrix", matrix, (4, 4))
    source = checks.array("points", points, (..., 3))
    result, is_moderate = moved_points(rows, source)
    if not is_moderate:
        checks.finite("points", source)
    return result


def mirrors(affine: Matrix) -> bool:
    """Whether a 4×4 matrix turns right-handed axes into left-handed ones."""
    x, y, z = affine[:3, :3].tolist()
    a, b, c = cross(y, z)
    return bool(a * x[0] + b * x[1] + c * x[2] < 0)


def turned_normals(affine: Matrix, normals: NDArray[np.float32] | None) -> NDArray[np.float32] | None:
    """Read-only unit normals under a 4×4 matrix, if there are any."""
    if normals is None:
        return None
    return checks.read_only(unit_vectors(normals @ normal_transform(affine[:3, :3])[1].T))


def normal_transform(linear: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
    """For a 3×3 matrix: −1 if it mirrors and otherwise 1, and the matrix that turns normals."""
    handedness, turns = normal_transforms(linear[None])
    return float(handedness[0]), turns[0]


def normal_transforms(linears: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """`normal_transform` for each of (N, 3, 3) matrices."""
    # The cofactor matrix is the inverse transpose times the determinant, but always exists.
    cofactors = np.cross(linears[:, [1, 2, 0]], linears[:, [2, 0, 1]])
    handedness = np.where((cofactors[:, 0] * linears[:, 0]).sum(axis=1) < 0, -1.0, 1.0)
    return handedness, handedness[:, None, None] * cofactors


def unit_vectors(vectors: NDArray[Any]) -> NDArray[np.float32]:
    """Vectors scaled to unit length; zero ones stay zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.ascontiguousarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


def perspective_depth_row(near: float, far: float | None) -> tuple[float, ...]:
    """The row of a perspective matrix that sends near to −1 and far to +1."""
    if far is None:
        return 0, 0, -1, -2 * near
    return 0, 0, (far + near) / (near - far), 2 * far * near / (near - far)


def orthographic_depth_row(near: float, far: float) -> tuple[float, ...]:
    """The row of an orthographic matrix that sends near to −1 and far to +1."""
    return 0, 0, 2 / (near - far), (far + near) / (near - far)


def checked_affines(name: str, value: ArrayLike, count: int) -> NDArray[np.float64]:
    """`checks.affine` for (count, 4, 4) matrices."""
    given = checks.array(name, value)
    matrices = checks.array(name, given.reshape(0, 4, 4) if given.shape == (0,) else given, (count, 4, 4))
    matrices = matrices.astype(np.float64, order="C")
    checks.finite(name, matrices)
    if (is_odd := matrices[:, 3] != IDENTITY[3]).any():
        for row in np.flatnonzero(is_odd.any(axis=1)):
            matrices[row] = checks.affine(f"{name}[{row}]", matrices[row])
    return checks.read_only(matrices)


def checked_yfov(yfov: Any) -> float:
    """A field of view, with a hint for those who gave degrees."""
    angle = checks.number("yfov", yfov, 1 / checks.MAX_MAGNITUDE, positive=True)
    if angle >= math.pi:
        raise ValueError(f"yfov must be in radians, below π, got {angle:g}; try math.radians({angle:g})")
    return angle


def checked_far(far: Any, near: float) -> float | None:
    """A far distance beyond `near`, or None for infinity."""
    if far is None or checks.is_endless(far):
        return None
    distance = checks.number("far", far)
    if distance <= near:
        raise ValueError(f"far must be greater than near ({near:g}), got {distance:g}")
    return distance


# Poses are built every frame, and on three numbers plain Python is ten times as fast as NumPy.


def cross(a: Vector, b: Vector) -> Vector:
    """The cross product."""
    ax, ay, az = a
    bx, by, bz = b
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


def perpendicular(unit: Vector) -> Vector:
    """The unit vector at right angles to `unit` that is nearest +X; nearest −Z if `unit` is near ±X."""
    seed = (1.0, 0.0, 0.0) if abs(unit[0]) < 0.9 else (0.0, 0.0, -1.0)
    x, y, z = cross(cross(unit, seed), unit)
    length = math.hypot(x, y, z)
    return x / length, y / length, z / length


def from_columns(x: Vector, y: Vector, z: Vector, origin: Vector) -> Matrix:
    """world_from_frame, given the frame's axes and origin in the world."""
    entries = x[0], y[0], z[0], origin[0], x[1], y[1], z[1], origin[1], x[2], y[2], z[2], origin[2]
    return np.array((*entries, 0.0, 0.0, 0.0, 1.0), np.float64).reshape(4, 4)


def _about(point: Vector, x: Vector, y: Vector, z: Vector) -> Matrix:
    """The linear map with columns x, y and z, shifted so that `point` stays where it is."""
    px, py, pz = point
    ox = px - (x[0] * px + y[0] * py + z[0] * pz)
    oy = py - (x[1] * px + y[1] * py + z[1] * pz)
    oz = pz - (x[2] * px + y[2] * py + z[2] * pz)
    return from_columns(x, y, z, (ox, oy, oz))
