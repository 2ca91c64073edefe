"""How wide a camera's pixel is at each place, for marks whose sizes are given in pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.scene import Camera
from veduta.scene.calibration import Optics

# Beside a fold or a pole, a lens squeezes or stretches without bound. Marks follow it only this far.
_MOST_STRETCH = 4.0
# The step of a finite difference, as a share of the distance from the eye.
_NUDGE = 1e-7
# A piece of a line spans at most this much of asinh(length along it / its distance from the eye).
# The distance is the cosh of that, so a straight taper follows it to within 1%.
_PIECE = 0.25


class PixelSize(NamedTuple):
    """In a scenery's space. A pixel that is not square counts as the square of the same area."""

    #: A linear camera's width at (x, y, z) is a x + b y + c z + d: negative behind a perspective one.
    plane: tuple[float, ...]
    optics: Optics | None = None
    pose: tuple[float, ...] = ()  # 3×4 by rows, if there are optics

    def at(self, points: NDArray[np.float32]) -> NDArray[np.float64]:
        """The widths at (N, ends, 3) points."""
        widths: NDArray[np.float64] = np.einsum("nek,k->ne", points, self.plane[:3]) + self.plane[3]
        if self.optics is None:
            return widths
        pose = np.reshape(self.pose, (3, 4))
        seen = (points - pose[:, 3]) @ pose[:, :3]
        distances = np.linalg.norm(seen, axis=-1)
        if self.optics.model != "pinhole":
            widths = distances / (self.optics.fx * self.optics.fy) ** 0.5
        with np.errstate(divide="ignore", invalid="ignore"):
            stretch = _pixels_per_area(self.optics, seen, distances) ** -0.5 / widths
        return widths * np.where(stretch > 0, stretch.clip(1 / _MOST_STRETCH, _MOST_STRETCH), 1)

    def pieces(self, segments: NDArray[np.float32]) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """Cut (N, 2, 3) segments so finely that the width changes evenly along each piece.

        The result is each piece's segment, and the (start, end) shares of the way along that.
        """
        start = segments[:, 0] - np.reshape(self.pose, (3, 4))[:, 3]
        along = segments[:, 1].astype(np.float64) - segments[:, 0]
        squared = np.maximum(np.vecdot(along, along), 1e-200)
        # Both in lengths of the segment: where its line comes nearest to the eye, and how near.
        nearest = -np.vecdot(start, along) / squared
        gap = np.maximum(np.linalg.norm(start + nearest[:, None] * along, axis=1) / np.sqrt(squared), 1e-6)
        first, last = np.arcsinh(-nearest / gap), np.arcsinh((1 - nearest) / gap)
        counts = np.maximum(np.ceil((last - first) / _PIECE), 1).astype(np.intp)
        owners = np.arange(len(segments)).repeat(counts)
        number = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        even = (number[:, None] + (0, 1)) / counts[owners, None]
        angles = first[owners, None] + even * (last - first)[owners, None]
        shares = nearest[owners, None] + gap[owners, None] * np.sinh(angles)
        return owners, np.where((even > 0) & (even < 1), shares, even).astype(np.float32)


def pixel_size(camera: Camera, eye: NDArray[np.float64]) -> PixelSize:
    """In the world less `eye`."""
    x, y, w = np.reshape(camera.pixel_from_view, (3, 4))
    across, ahead = np.cross(x[:3], y[:3]), w[:3]
    pixels_per_area = abs(across @ ahead) / np.linalg.norm(ahead) if ahead.any() else np.linalg.norm(across)
    turn, place = camera.pose[:3, :3], camera.pose[:3, 3] - eye
    slope = turn @ ahead
    plane = tuple((np.append(slope, w[3] - slope @ place) / pixels_per_area**0.5).tolist())
    if camera.is_linear:
        return PixelSize(plane)
    return PixelSize(plane, camera.optics, tuple(np.column_stack([turn, place]).ravel().tolist()))


def _pixels_per_area(
    optics: Optics, points: NDArray[np.float64], distances: NDArray[np.float64]
) -> NDArray[np.float64]:
    """On the surfaces of equal depth through view-space points; NaN where the lens does not see."""
    from veduta.scene.optics_arrays import pixels_of  # Its kernels are loaded only when needed.

    # Steps lead away from zero, so that none crosses a panorama's seam.
    steps = np.where(points < 0, -_NUDGE, _NUDGE) * distances[..., None]
    pixels = pixels_of(optics, points)
    rates = np.stack([pixels_of(optics, points + steps * axis) - pixels for axis in np.eye(3)], axis=-1)
    across = np.cross(rates[..., 0, :] / steps, rates[..., 1, :] / steps)
    return np.asarray(abs(across[..., 2]) if optics.model == "pinhole" else np.linalg.norm(across, axis=-1))
