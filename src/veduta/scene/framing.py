"""Where a scene's geometry lies, and where a camera must stand to see it all."""

import math

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.checks import Vector
from veduta.geometry.transforms import IDENTITY, Matrix, cross, perpendicular
from veduta.scene.snapshot import Snapshot

# The share of the picture's width or height that the geometry spans.
FILL = 0.9

# The three-quarter view that cameras take unless told otherwise.
USUAL_YFOV, USUAL_AZIMUTH, USUAL_ELEVATION = math.radians(30), math.radians(35), math.radians(20)

# The least gap between the eye and the geometry, as a share of the geometry's size.
CLEARANCE = 0.1

# Each round of centring costs a pass over the geometry, and two come within 1% of the picture's size.
_CENTRING_ROUNDS = 2

_BOTH_WAYS = (-1, 0, 0), (0, -1, 0), (0, 0, -1), (1, 0, 0), (0, 1, 0), (0, 0, 1)


def world_bounds(snapshot: Snapshot) -> NDArray[np.float64]:
    """(2, 3) tight bounds of everything drawn; zeros if that is nothing."""
    if not snapshot.boxed.layout.geometries:
        return checks.read_only(np.zeros((2, 3)))
    least, greatest = _reach(snapshot, np.array(_BOTH_WAYS), radii=False).reshape(2, 3)
    return checks.read_only(np.array([0 - least, greatest]))


def fitted_pose(
    snapshot: Snapshot, up: Vector, azimuth: float, elevation: float, yfov: float, aspect: float
) -> Matrix:
    """The pose from which a perspective camera frames everything drawn, centred and with a margin."""
    axes = view_axes(up, azimuth, elevation)
    slope = FILL * math.tan(yfov / 2)
    eye = (
        _fitted_eye(snapshot, axes, [slope * aspect, slope])
        if snapshot.boxed.layout.geometries
        else (0, 0, 1)
    )
    return pose_along(axes, np.dot(eye, axes))


def pose_along(axes: NDArray[np.float64], eye: NDArray[np.float64]) -> Matrix:
    """The pose of a camera with these `view_axes`."""
    pose = IDENTITY.copy()
    pose[:3, :3], pose[:3, 3] = axes.T, eye
    return pose


def view_axes(up: Vector, azimuth: float, elevation: float) -> NDArray[np.float64]:
    """Rows of a camera's right, up and back. At zero angles it stands on +Z if Y is up, on −Y if Z is."""
    east = perpendicular(up)
    sine, cosine, rise, level = math.sin(azimuth), math.cos(azimuth), math.sin(elevation), math.cos(elevation)
    turned = [
        (cosine, 0, -sine),
        (-rise * sine, level, -rise * cosine),
        (level * sine, rise, level * cosine),
    ]
    return np.array(turned).dot([east, up, cross(east, up)])  # type: ignore[no-any-return]


def _fitted_eye(snapshot: Snapshot, axes: NDArray[np.float64], slopes: list[float]) -> Vector:
    """The eye, in coordinates along `axes`, whose frustum of half-width `slopes` (x, y) just holds the scene.

    A vertex lies between two opposite sides when ±(x − eye.x) ≤ slope (eye.z − z). Over all vertices,
    that is reach(±x + slope z) ≤ ±eye.x + slope eye.z: with equality, two equations for the eye.
    """

    def measure(slopes: list[float], *others: Vector) -> list[float]:
        """The reach towards the right, top, left and bottom sides, and along other directions in the view."""
        x, y = slopes
        directions = np.array([(1, 0, x), (0, 1, y), (-1, 0, x), (0, -1, y), *others]).dot(axes)
        return _reach(snapshot, directions).tolist()  # type: ignore[no-any-return]

    reaches = measure(slopes, *_BOTH_WAYS)
    backwards, forwards = reaches[4:7], reaches[7:]
    spans = [a + b for a, b in zip(backwards, forwards, strict=True)]
    extent, rounding = max(spans), 1e-14 * max(map(abs, reaches[4:]))
    if extent <= rounding:  # A point has no size to go by.
        return forwards[0], forwards[1], forwards[2] + max(1, 1e6 * rounding)
    depths = [(reaches[axis] + reaches[axis + 2]) / (2 * slopes[axis]) for axis in (0, 1)]
    depth = max(*depths, forwards[2] + CLEARANCE * extent)

    # One pair of sides now has slack, and the picture is centred at the slope where that runs out.
    # The slack is concave in the slope and negative at zero, so false position closes in from above.
    for _ in range(_CENTRING_ROUNDS):
        for axis in (0, 1):
            slack = max(2 * slopes[axis] * depth - (reaches[axis] + reaches[axis + 2]), 0)
            slack_at_zero = -spans[axis] - 1e-9 * extent
            slopes[axis] *= slack_at_zero / (slack_at_zero - slack)
        reaches = measure(slopes)
    return (reaches[0] - reaches[2]) / 2, (reaches[1] - reaches[3]) / 2, depth


def _reach(snapshot: Snapshot, directions: NDArray[np.float64], *, radii: bool = True) -> NDArray[np.float64]:
    from veduta.scene.extent import reach  # Its kernels are loaded only when needed.

    return reach(snapshot, directions, radii=radii)
