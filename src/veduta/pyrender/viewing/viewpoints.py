"""Where the viewer's camera starts, and that camera as pyrender's."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

import veduta as vd
from veduta.pyrender.camera import Camera, IntrinsicsCamera, OrthographicCamera, PerspectiveCamera
from veduta.pyrender.constants import DEFAULT_SCENE_SCALE
from veduta.pyrender.drawing.cameras import Size, view_of
from veduta.pyrender.fields import Matrix
from veduta.pyrender.scene import Scene

_YFOV = math.pi / 3
_LEVEL = 1e-3  # radians of roll that still count as none


class Lens(Camera):
    """A pyrender camera that projects as one of veduta's does."""

    def __init__(self, camera: vd.Camera) -> None:
        super().__init__()
        self._matrix = camera.projection_matrix

    def get_projection_matrix(self, width: float | None = None, height: float | None = None) -> Matrix:
        return self._matrix


def center_of(scene: Scene, flags: Mapping[str, Any]) -> NDArray[np.float64]:
    return scene.centroid if flags["view_center"] is None else np.asarray(flags["view_center"], np.float64)


def first_camera(scene: Scene, flags: Mapping[str, Any], size: Size) -> vd.Camera:
    """At the main camera's pose, and with its lens if that is of the kind that `flags` ask for."""
    scale, node = scene.scale or DEFAULT_SCENE_SCALE, scene.main_camera_node
    if node is None:
        center = center_of(scene, flags)
        reach = scale / (2 * math.tan(_YFOV / 2))
        own, given = None, vd.look_at(center + np.array([reach, 0, reach]), center, up=(0, 0, 1))
    else:
        own, given = node.camera, scene.get_pose(node)
    pose = view_of(PerspectiveCamera(_YFOV), given, size, (0, 0)).camera.pose  # without scale or shear

    if not flags["use_perspective_cam"]:
        if isinstance(own, OrthographicCamera):
            return vd.Camera.orthographic(pose, 2 * own.ymag, size, own.znear, own.zfar)
        return vd.Camera.orthographic(pose, 2 * scale, size)
    if isinstance(own, PerspectiveCamera):
        return vd.Camera.perspective(pose, own.yfov, size, own.znear or None, own.zfar)
    if isinstance(own, IntrinsicsCamera):
        return view_of(own, given, size, (0, 0)).camera
    return vd.Camera.perspective(pose, _YFOV, size)


def up_for(camera: vd.Camera) -> NDArray[np.float64]:
    """A pyrender scene has no up. It is taken to be the world axis that the camera holds upright, if any."""
    right, up = camera.pose[:3, :2].T
    axes = *np.eye(3)[::-1], *-np.eye(3)
    upright = [axis for axis in axes if abs(axis @ right) < _LEVEL and axis @ up > 0]
    # A tilted camera leans towards two. Few worlds have a negative axis up, so one must lead clearly.
    return np.array(max(upright, key=lambda axis: axis @ up + 0.2 * axis.sum(), default=up))
