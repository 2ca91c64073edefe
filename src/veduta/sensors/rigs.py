"""Cameras around a scene, all aimed at one point from one distance."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.scene import Camera, Scene
from veduta.scene.framing import FILL, USUAL_AZIMUTH, USUAL_ELEVATION, USUAL_YFOV, view_axes
from veduta.scene.scene import as_scene

MAX_CAMERAS = 1_000_000

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_RIGHT_ANGLE = math.pi / 2
_BORDER_SAMPLES = 65


def orbit_cameras(
    scene: Scene | Geometry,
    count: int,
    size: tuple[int, int] | None = None,
    *,
    elevation: float = USUAL_ELEVATION,
    azimuth: float = USUAL_AZIMUTH,
    camera: Camera | None = None,
    target: ArrayLike | None = None,
    distance: float | None = None,
) -> list[Camera]:
    """Cameras evenly spaced on a circle about `scene.up`, counter-clockwise as seen from above.

    Args:
        size: (width, height), to which `camera` is resized. Without either, 512 × 512.
        elevation, azimuth: where the first one stands, in radians above and to the right of the front.
        camera: one whose lens they all take. By default, a pinhole with a field of view of 30°.
        target: the point that they look at; by default, the centre of the scene's bounding sphere.
        distance: from the target; by default, far enough for the whole scene to show from any side.
    """
    count = checks.integer("count", count, 1, MAX_CAMERAS)
    azimuths = checks.number("azimuth", azimuth) + 2 * math.pi * np.arange(count) / count
    elevations = np.full(count, _checked_elevation(elevation))
    return _aimed(as_scene(scene), azimuths, elevations, _lens(camera, size), target, distance)


def sphere_cameras(
    scene: Scene | Geometry,
    count: int,
    size: tuple[int, int] | None = None,
    *,
    elevation: tuple[float, float] = (-_RIGHT_ANGLE, _RIGHT_ANGLE),
    camera: Camera | None = None,
    target: ArrayLike | None = None,
    distance: float | None = None,
) -> list[Camera]:
    """Cameras spread evenly over a sphere, on a Fibonacci spiral from the top down.

    `elevation` is the lowest and the highest, in radians: (0, π/2) keeps to the upper half. The other
    arguments are those of `orbit_cameras`.
    """
    count = checks.integer("count", count, 1, MAX_CAMERAS)
    lowest, highest = map(_checked_elevation, checks.floats("elevation", elevation, (2,)))
    if lowest > highest:
        raise ValueError(f"elevation is (lowest, highest), got ({lowest:g}, {highest:g})")
    # Bands of equal height have equal areas.
    heights = np.interp(np.arange(count) + 0.5, (0, count), (math.sin(highest), math.sin(lowest)))
    azimuths = USUAL_AZIMUTH + _GOLDEN_ANGLE * np.arange(count)
    return _aimed(as_scene(scene), azimuths, np.arcsin(heights), _lens(camera, size), target, distance)


def _checked_elevation(elevation: float) -> float:
    return checks.number("elevation, in radians,", elevation, -_RIGHT_ANGLE, _RIGHT_ANGLE)


def _lens(camera: Camera | None, size: tuple[int, int] | None) -> Camera:
    """At the origin, looking down −Z."""
    if camera is None:
        return Camera.perspective(np.eye(4), USUAL_YFOV, (512, 512) if size is None else size)
    lens = checks.instance("camera", camera, Camera).with_pose(np.eye(4))
    return lens if size is None else lens.resized(size)


def _aimed(
    scene: Scene,
    azimuths: NDArray[np.float64],
    elevations: NDArray[np.float64],
    lens: Camera,
    target: ArrayLike | None,
    distance: float | None,
) -> list[Camera]:
    centre, radius = scene.bounding_sphere
    aim = np.array(centre if target is None else checks.vector("target", target))
    if distance is None:
        distance = _framing_distance(lens, radius + math.dist(aim, centre) or 1.0)
    distance = checks.number("distance", distance, 0)
    poses = np.tile(np.eye(4), (len(azimuths), 1, 1))
    poses[:, :3, :3] = [view_axes(scene.up, *angles).T for angles in zip(azimuths, elevations, strict=True)]
    poses[:, :3, 3] = aim + distance * poses[:, :3, 2]
    return [lens.with_pose(pose) for pose in poses]


def _framing_distance(lens: Camera, radius: float) -> float:
    """How far ahead a ball must lie to clear the near plane and the rays through the picture's border."""
    along = np.linspace(0, 1, _BORDER_SAMPLES)
    border = np.array([(a, b) for side in (0, 1) for each in along for a, b in ((side, each), (each, side))])
    _, directions = lens.rays(border * lens.size - 0.5)
    # A fisheye may have no ray at its border, or one that points backwards.
    angles = np.arccos(np.clip(np.nan_to_num(-directions[:, 2]), 0, 1))
    has_parallel_rays = np.ptp(directions, axis=0).max() == 0
    narrowest = math.pi / 4 if has_parallel_rays else min(angles.min(), math.pi / 3)
    if narrowest == 0:
        raise ValueError("the camera's axis runs along the border of its picture, so distance must be given")
    return max(radius / math.sin(math.atan(FILL * math.tan(narrowest))), radius / FILL + (lens.near or 0))
