"""A camera pose that follows the mouse."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import rotation, translation
from veduta.pyrender.fields import Matrix

_SCROLL_FACTOR = 0.9  # of the distance to the target, for each click
_PIXELS_PER_RADIAN = 0.3  # of the window's shorter side


class Trackball:
    """Moves a camera's `pose` around `target`, in a window of `size` pixels with y pointing up.

    `scale` is the size of the scene, which sets the speed of panning.
    """

    STATE_ROTATE, STATE_PAN, STATE_ROLL, STATE_ZOOM = 0, 1, 2, 3

    def __init__(self, pose: Matrix, size: Any, scale: float, target: Any = (0.0, 0.0, 0.0)) -> None:
        # Each is kept as it was when the drag began, and as it is now. Programs use pyrender's names.
        self._pose = self._n_pose = pose
        self._target = self._n_target = np.asarray(target)
        self._size, self._scale = np.array(size), float(scale)
        self._state = self.STATE_ROTATE
        self._pdown = np.zeros(2)

    @property
    def pose(self) -> Matrix:
        return self._n_pose

    def set_state(self, state: int) -> None:
        """Choose what dragging does."""
        self._state = state

    def resize(self, size: Any) -> None:
        self._size = np.array(size)

    def down(self, point: Any) -> None:
        """Begin a drag at this pixel."""
        self._pdown, self._pose, self._target = np.array(point, np.float64), self._n_pose, self._n_target

    def drag(self, point: Any) -> None:
        """Continue the drag to this pixel."""
        here = np.array(point, np.float64)
        dx, dy = (here - self._pdown) / (_PIXELS_PER_RADIAN * self._size.min())
        right, up, back = self._pose[:3, :3].T
        if self._state == self.STATE_ROTATE:
            self._n_pose = rotation(right, dy, self._target) @ rotation(up, -dx, self._target) @ self._pose
        elif self._state == self.STATE_ROLL:
            angle = self._bearing(self._pdown) - self._bearing(here)
            self._n_pose = rotation(back, angle, self._target) @ self._pose
        elif self._state == self.STATE_PAN:
            shift = -(dx * right + dy * up) * self._scale / 5
            self._n_pose, self._n_target = translation(shift) @ self._pose, self._target + shift
        elif self._state == self.STATE_ZOOM:
            rise = (here[1] - self._pdown[1]) / (self._size[1] / 2)
            self._n_pose = self._backed_off(self._pose, 1 - math.exp(rise))

    def scroll(self, clicks: float) -> None:
        """Move towards the target, or away if `clicks` is negative."""
        share = _SCROLL_FACTOR**clicks - 1
        self._pose, self._n_pose = self._backed_off(self._pose, share), self._backed_off(self._n_pose, share)

    def rotate(self, azimuth: float, axis: Any = None) -> None:
        """Turn about the target, around `axis` or else the camera's own up."""
        self._pose, self._n_pose = (
            rotation(pose[:3, 1] if axis is None else axis, azimuth, self._target) @ pose
            for pose in (self._pose, self._n_pose)
        )

    def _bearing(self, point: NDArray[np.float64]) -> float:
        x, y = point - self._size / 2
        return math.atan2(y, x)

    def _backed_off(self, pose: Matrix, share: float) -> Matrix:
        """`pose`, moved backwards by a share of its distance from the target."""
        return translation(share * math.dist(pose[:3, 3], self._target) * pose[:3, 2]) @ pose
