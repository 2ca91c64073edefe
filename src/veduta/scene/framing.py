"""Where a scene's geometry lies, and where a camera must stand to see it all."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.checks import Vector
from veduta.geometry.transforms import Matrix, cross, perpendicular
from veduta.scene.snapshot import Snapshot

# The share of the picture's width or height that the geometry spans.
FILL = 0.9

# The three-quarter view that cameras take unless told otherwise.
USUAL_YFOV, USUAL_AZIMUTH, USUAL_ELEVATION = math.radians(30), math.radians(35), math.radians(20)

# The least gap between the eye and the geometry, as a share of the geometry's size.
_CLEARANCE = 0.1

# Each round of centring costs a pass over the geometry, and two come within 1% of the picture's size.
_CENTRING_ROUNDS = 2


def world_bounds(snapshot: Snapshot) -> NDArray[np.float64]:
    """(2, 3) tight bounds of everything drawn; zeros if that is nothing."""
    if not snapshot.boxed.layout.geometries:
        return checks.read_only(np.zeros((2, 3)))
    least, greatest = _reach(snapshot, np.concatenate([-np.eye(3), np.eye(3)]), radii=False).reshape(2, 3)
    return checks.read_only(np.array([0 - least, greatest]))


def fitted_pose(
    snapshot: Snapshot, up: Vector, azimuth: float, elevation: float, yfov: float, aspect: float
) -> Matrix:
    """The pose from which a perspective camera frames everything drawn, centred and with a margin."""
    axes = view_axes(up, azimuth, elevation)
    slopes = FILL * math.tan(yfov / 2) * np.array([aspect, 1])
    eye = _fitted_eye(snapshot, axes, slopes) if snapshot.boxed.layout.geometries else np.array([0, 0, 1])
    pose = np.eye(4)
    pose[:3, :3] = axes.T
    pose[:3, 3] = eye @ axes
    return pose


def view_axes(up: Vector, azimuth: float, elevation: float) -> NDArray[np.float64]:
    """Rows of a camera's right, up and back. At zero angles it stands on +Z if Y is up, on −Y if Z is."""
    east = perpendicular(up)
    x, y, z = np.array([east, up, cross(east, up)])
    right = math.cos(azimuth) * x - math.sin(azimuth) * z
    level = math.sin(azimuth) * x + math.cos(azimuth) * z
    back = math.cos(elevation) * level + math.sin(elevation) * y
    return np.array([right, cross(tuple(back), tuple(right)), back])


def _fitted_eye(snapshot: Snapshot, axes: NDArray[np.float64], slopes: NDArray[np.float64]) -> NDArray[Any]:
    """The eye, in coordinates along `axes`, whose frustum of half-width `slopes` (x, y) just holds the scene.

    A vertex lies between two opposite sides when ±(x − eye.x) ≤ slope (eye.z − z). Over all vertices,
    that is reach(±x + slope z) ≤ ±eye.x + slope eye.z: with equality, two equations for the eye.
    """

    def sides(slope: NDArray[np.float64]) -> NDArray[np.float64]:
        tilt = slope[:, None] * axes[2]
        return np.concatenate([tilt + axes[:2], tilt - axes[:2]])

    reaches = _reach(snapshot, np.concatenate([sides(slopes), axes, -axes]))
    high, low = reaches[:4].reshape(2, 2)
    greatest, least = reaches[4:7], -reaches[7:]
    extent = (greatest - least).max()
    rounding = 1e-14 * np.abs(reaches[4:]).max()
    if extent <= rounding:  # A point has no size to go by.
        return np.array([greatest[0], greatest[1], greatest[2] + max(1, 1e6 * rounding)])
    depth = max(((high + low) / (2 * slopes)).max(), greatest[2] + _CLEARANCE * extent)

    # One pair of sides now has slack, and the picture is centred at the slope where that runs out.
    # The slack is concave in the slope and negative at zero, so false position closes in from above.
    slack_at_zero = least[:2] - greatest[:2] - 1e-9 * extent
    for _ in range(_CENTRING_ROUNDS):
        slack = np.maximum(2 * slopes * depth - (high + low), 0)
        slopes = slopes * slack_at_zero / (slack_at_zero - slack)
        high, low = _reach(snapshot, sides(slopes)).reshape(2, 2)
    return np.append((high - low) / 2, depth)


def _reach(snapshot: Snapshot, directions: NDArray[np.float64], *, radii: bool = True) -> NDArray[np.float64]:
    from veduta.scene.extent import reach  # Its kernels are loaded only when needed.

    return reach(snapshot, directions, radii=radii)
