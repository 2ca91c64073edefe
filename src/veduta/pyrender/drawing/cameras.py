"""pyrender's camera, which may have any matrix and any pose, as veduta's."""

import functools
from typing import NamedTuple

import numpy as np

import veduta as vd
from veduta.pyrender.camera import Camera, OrthographicCamera
from veduta.pyrender.fields import Matrix

Size = tuple[int, int]
#: (a, b, c, d), which take veduta's depth x to pyrender's, (a x + b) / (c x + d).
DepthCurve = tuple[float, float, float, float]

_ROUNDING = 1e-6  # of a matrix that has been through float32
_IDENTITY = np.eye(4)
_ABOUT_TURN = np.diag([1.0, -1.0, -1.0, 1.0])


class View(NamedTuple):
    """A camera, and how pyrender's differs from it.

    Attributes:
        depth_curve: None if their depths agree.
        is_mirrored: whether the picture is a mirror image.
        eye: as the `lit` shader takes it.
    """

    camera: vd.Camera
    depth_curve: DepthCurve | None
    is_mirrored: bool
    eye: tuple[float, ...]


def view_of(camera: Camera, pose: Matrix, size: Size, shift: tuple[float, float]) -> View:
    """The view whose pixels' centres lie `shift` from the camera's own.

    The camera is asked for its matrix every time, since a subclass may compute it from anything.
    """
    matrix = np.array(camera.get_projection_matrix(width=size[0], height=size[1]), np.float64)
    if matrix.shape != (4, 4):
        raise ValueError(f"get_projection_matrix must return a 4×4 matrix, got shape {matrix.shape}")
    if any(shift):
        matrix[:2] += np.outer((-2 * shift[0] / size[0], 2 * shift[1] / size[1]), matrix[3])
    return _view(
        matrix.tobytes(),
        np.asarray(pose, np.float64).tobytes(),
        size,
        camera.znear,
        None if isinstance(camera, OrthographicCamera) else camera.zfar or np.inf,
    )


@functools.lru_cache(16)
def _view(projection: bytes, posed: bytes, size: Size, near: float, far: float | None) -> View:
    pose = np.frombuffer(posed).reshape(4, 4)
    rigid, stretch = _split(pose)
    at_origin = _view_from_origin(projection, stretch.tobytes(), size, near, far)
    return at_origin._replace(
        camera=at_origin.camera.with_pose(rigid @ at_origin.camera.pose),
        eye=(*pose[:3, 3].tolist(), 1.0) if at_origin.eye[3] else at_origin.eye,
    )


def _split(pose: Matrix) -> tuple[Matrix, Matrix]:
    """A rigid pose with the same planes of equal depth, and the matrix from its space to the given one's."""
    axes = pose[:3, :3]
    if (volume := np.linalg.det(axes)) == 0:
        raise ValueError(f"the camera's pose is singular: {pose.tolist()}")
    if volume > 0 and np.abs(axes.T @ axes - _IDENTITY[:3, :3]).max() < _ROUNDING:
        return pose, _IDENTITY
    up, back = (axis / np.linalg.norm(axis) for axis in (axes[:, 1], np.linalg.inv(axes)[2]))
    rigid, stretch = pose.copy(), np.eye(4)
    rigid[:3, :3] = np.column_stack([np.cross(up, back), up, back])
    stretch[:3, :3] = np.linalg.solve(axes, rigid[:3, :3])
    stretch[2, :2] = 0  # as it is, but for rounding
    return rigid, stretch


@functools.lru_cache(16)
def _view_from_origin(
    projection: bytes, stretched: bytes, size: Size, near: float, far: float | None
) -> View:
    """`far` is None for true distances. veduta's camera must look down −Z, and have everything before it."""
    stretch = np.frombuffer(stretched).reshape(4, 4)
    given = np.frombuffer(projection).reshape(4, 4) @ stretch
    pose = _ABOUT_TURN if (given[3, 2] or given[2, 2]) > 0 else _IDENTITY
    camera = vd.Camera.from_projection(pose, given @ pose, size)
    if camera.near is not None and camera.near <= 0:
        margin = 1 if camera.far is None else (camera.far - camera.near) / 2
        pose = pose @ vd.translation((0, 0, margin - camera.near))
        camera = vd.Camera.from_projection(pose, given @ pose, size)

    clip = given @ pose
    if far is None or clip[2:, :2].any():  # with slanted planes, pyrender's formula means nothing
        slope, offset = (stretch @ pose)[2, 2:]
        curve = slope, -offset, 0.0, 1.0
    else:
        curve = _pyrender_depth(clip, near, far)
    a, b, c, d = map(float, curve)
    is_true_depth = b == 0 and c == 0 and abs(a - d) <= _ROUNDING * abs(d)
    is_central = not given[[0, 1, 3], 3].any()
    eye = 0.0, 0.0, 0.0, float(not is_central)
    return View(camera, None if is_true_depth else (a, b, c, d), bool(np.linalg.det(given) > 0), eye)


def _pyrender_depth(clip: Matrix, near: float, far: float) -> DepthCurve:
    """pyrender undoes a perspective matrix with the camera's near and far, whatever matrix it drew with."""
    z, w = clip[2:, 2:] * (-1, 1)  # each as a slope and an offset, over depth
    (a, b), (c, d) = 2 * near * w, (1 + near / far) * w - (1 - near / far) * z
    return a, b, 0.0 if abs(c) <= _ROUNDING * abs(w[0]) else c, d
