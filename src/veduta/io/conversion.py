"""Changing a scene's units and up axis, for saving."""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike

from veduta.checks import Vector
from veduta.geometry import rotation, scaling
from veduta.geometry.transforms import IDENTITY, Matrix
from veduta.scene import Camera, Material, Scene
from veduta.scene.lights import PunctualLight


def converted(scene: Scene, units: str | float | None, up: ArrayLike | str | None) -> Scene:
    """The same scene in other units, or standing along another axis. None keeps what it has."""
    if units is None and up is None:
        return scene
    if units is not None and scene.units is None:
        raise ValueError(
            f"cannot convert to units={units!r}, since the scene's own are not known; "
            'set scene.units first, to "m" or "mm" for example, or leave out units to keep the numbers'
        )
    result = Scene(up=scene.up if up is None else up, units=scene.units if units is None else units)
    scale = scene.units / result.units if scene.units and result.units else 1.0
    if scale == 1 and result.up == scene.up:
        return scene
    result.exposure, result.environment, result.fill_light = (
        scene.exposure,
        scene.environment,
        scene.fill_light,
    )
    result.add(scene, transform=scaling(scale) @ _turn(scene.up, result.up))
    for_scale = functools.cache(
        lambda glass: glass.replace(attenuation_distance=glass.attenuation_distance * scale)
    )
    for node in result.nodes if scale != 1 else ():
        if isinstance(node.light, PunctualLight):
            node.light = node.light.for_scale(scale)
        if node.camera:
            node.camera = _camera_for_scale(node.camera, scale)
        if node.base_geometry and isinstance(node.material, Material) and node.material.attenuation_distance:
            node.material = for_scale(node.material)
    return result


def _camera_for_scale(camera: Camera, scale: float) -> Camera:
    """A node's scale moves its camera, but changes none of the lengths in the lens."""
    near, far = (depth and depth * scale for depth in (camera.near, camera.far))
    if camera.yfov:
        return Camera.perspective(camera.pose, camera.yfov, camera.size, near, far)
    if camera.height:
        return Camera.orthographic(camera.pose, camera.height * scale, camera.size, near, far)
    if camera.is_linear and (near or far):
        clip_from_view = camera.projection_matrix @ np.diag([1, 1, 1, scale])
        return Camera.from_projection(camera.pose, clip_from_view, camera.size)
    return camera


def _turn(old: Vector, new: Vector) -> Matrix:
    """The smallest rotation from one direction to another; exact between the coordinate axes."""
    axis, cosine = np.cross(old, new), float(np.dot(old, new))
    sine = float(np.linalg.norm(axis))
    if sine == 0:
        if cosine > 0:
            return IDENTITY
        axis = np.cross(old, np.eye(3)[np.argmin(np.abs(old))])
    return np.round(rotation(axis, math.atan2(sine, cosine)), 15)
