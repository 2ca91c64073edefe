"""What the automatic camera frames: the scene, and the shadow that it casts on the ground."""

import math

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import PointCloud
from veduta.render.settings import Raster
from veduta.scene import Camera, Scene
from veduta.scene.framing import pose_along, view_axes
from veduta.scene.snapshot import Snapshot

# A shadow counts if it ends within this many diagonals of the scene's bounds from their centre. A low sun's
# does not, nor that of a lamp that is shut in, and the model must not shrink for what would be cut anyway.
_REACH = 1.25
_SIDE = 64  # of the picture that finds the shadow, in pixels
_FAINTEST = 12  # the least alpha, of 255, at which the picture's edge would show as a cut


def scene_to_frame(scene: Scene, ground: bool | float, lighting: str) -> Scene:
    """The scene for `Camera.fit`: with a ground, a copy that has points where the shadow lies."""
    if ground is False:
        return scene
    known = scene.snapshot().derived(_latest)
    key = ground, lighting, scene.up, scene.environment, scene.fill_light, scene.exposure
    if (copy := known.get(key)) is None:
        copy = scene.copy()
        copy.add(PointCloud(_shadowed_points(scene, ground, lighting)))
        known.clear()
        known[key] = copy
    return copy


def _latest(snapshot: Snapshot) -> dict[object, Scene]:
    return {}


def _shadowed_points(scene: Scene, ground: bool | float, lighting: str) -> NDArray[np.float64]:
    """(N, 3), found by drawing the ground from above, which serves every kind of light."""
    from veduta.render.api import render  # It checks its arguments with this module.
    from veduta.render.shadows.ground import resting_height

    centre, reach = scene.bounds.mean(axis=0), _REACH * math.dist(*scene.bounds)
    if not 1e-20 < reach < 1e20:  # nothing to see, or beyond what a camera takes
        return np.empty((0, 3))
    axes = view_axes(scene.up, 0, math.pi / 2)
    height = resting_height(scene) if ground is True else ground
    eye = centre + reach * axes[2]
    camera = Camera.orthographic(pose_along(axes, eye), 2 * reach, (_SIDE, _SIDE))
    frame = render(
        scene, camera, method=Raster(samples=1), outputs=("color", "depth"), lighting=lighting, ground=height
    )
    is_shadow = (frame.color[..., 3] >= _FAINTEST) & (frame.depth == 0)
    points = camera.unproject(None, eye @ axes[2] - height)
    is_beyond = np.linalg.norm(points - centre, axis=-1) > reach * (1 - 2 / _SIDE)  # the outermost pixels too
    return np.empty((0, 3)) if is_beyond[is_shadow].any() else np.asarray(points[is_shadow])
