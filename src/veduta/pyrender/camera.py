"""Cameras. Each looks along its node's −Z, with +Y up, and is wholly described by its projection matrix."""

import abc
import math
from typing import Any

import numpy as np

from veduta.checks import MAX_MAGNITUDE
from veduta.geometry.transforms import orthographic_depth_row, perspective_depth_row
from veduta.pyrender.constants import DEFAULT_Z_FAR, DEFAULT_Z_NEAR
from veduta.pyrender.fields import Checked, Matrix, Named, between, extent, finite, optional, positive

__all__ = ["Camera", "IntrinsicsCamera", "OrthographicCamera", "PerspectiveCamera"]


def _beyond(name: str, value: Any, znear: float) -> float:
    if (far := positive(name, value)) <= znear:
        raise ValueError(f"{name} must be greater than znear, which is {znear}, got {far}")
    return far


def _focal_length(name: str, value: Any) -> float:
    """One too small to divide by counts as 0, which a render refuses."""
    return length if abs(length := finite(name, value)) >= 1 / MAX_MAGNITUDE else 0.0


def _aspect(width: Any, height: Any) -> float:
    return extent("width", width) / extent("height", height)


class Camera(Named, abc.ABC):
    """The base of all cameras. A `zfar` of None is infinitely far."""

    znear = Checked(between(0, MAX_MAGNITUDE))
    zfar = Checked(optional(_beyond), "znear")

    def __init__(
        self, znear: float = DEFAULT_Z_NEAR, zfar: float | None = DEFAULT_Z_FAR, name: object = None
    ) -> None:
        self.name, self.znear, self.zfar = name, znear, zfar

    @abc.abstractmethod
    def get_projection_matrix(self, width: float | None = None, height: float | None = None) -> Matrix:
        """From camera space to OpenGL's clip space, for a picture of this size."""

    def _perspective(self, x_row: tuple[float, ...], y_row: tuple[float, ...]) -> Matrix:
        far = None if self.zfar == math.inf else self.zfar
        return np.array([x_row, y_row, perspective_depth_row(self.znear, far), (0, 0, -1, 0)], np.float64)


class PerspectiveCamera(Camera):
    """A pinhole that sees `yfov` radians from top to bottom. `aspectRatio` defaults to the picture's."""

    yfov = Checked(extent)
    aspectRatio = Checked(optional(extent))

    def __init__(
        self,
        yfov: float,
        znear: float = DEFAULT_Z_NEAR,
        zfar: float | None = None,
        aspectRatio: float | None = None,
        name: object = None,
    ) -> None:
        super().__init__(znear, zfar, name)
        self.yfov, self.aspectRatio = yfov, aspectRatio

    def get_projection_matrix(self, width: float | None = None, height: float | None = None) -> Matrix:
        if (aspect := self.aspectRatio) is None:
            if width is None or height is None:
                raise ValueError("a camera with no aspectRatio needs the picture's width and height")
            aspect = _aspect(width, height)
        focal = 1 / math.tan(self.yfov / 2)
        return self._perspective((focal / aspect, 0, 0, 0), (0, focal, 0, 0))


class OrthographicCamera(Camera):
    """A parallel view, `ymag` up and down. In a render, the picture's shape takes the place of `xmag`."""

    xmag = Checked(extent)
    ymag = Checked(extent)
    znear = Checked(positive)
    zfar: Checked[Any] = Checked(_beyond, "znear")

    def __init__(
        self,
        xmag: float,
        ymag: float,
        znear: float = DEFAULT_Z_NEAR,
        zfar: float = DEFAULT_Z_FAR,
        name: object = None,
    ) -> None:
        super().__init__(znear, zfar, name)
        self.xmag, self.ymag = xmag, ymag

    def get_projection_matrix(self, width: float | None = None, height: float | None = None) -> Matrix:
        xmag = self.xmag if width is None or height is None else self.ymag * _aspect(width, height)
        depth_row = orthographic_depth_row(self.znear, self.zfar)
        return np.array([(1 / xmag, 0, 0, 0), (0, 1 / self.ymag, 0, 0), depth_row, (0, 0, 0, 1)])


class IntrinsicsCamera(Camera):
    """A pinhole given in pixels, measured from the top left corner of the picture."""

    fx = Checked(_focal_length)
    fy = Checked(_focal_length)
    cx = Checked(finite)
    cy = Checked(finite)

    def __init__(
        self,
        fx: float,
        fy: float,
        cx: float,
        cy: float,
        znear: float = DEFAULT_Z_NEAR,
        zfar: float | None = DEFAULT_Z_FAR,
        name: object = None,
    ) -> None:
        super().__init__(znear, zfar, name)
        self.fx, self.fy, self.cx, self.cy = fx, fy, cx, cy

    def get_projection_matrix(self, width: float | None = None, height: float | None = None) -> Matrix:
        x, y = 2 / extent("width", width), 2 / extent("height", height)
        return self._perspective((x * self.fx, 0, 1 - x * self.cx, 0), (0, y * self.fy, y * self.cy - 1, 0))
