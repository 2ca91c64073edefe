"""How large a camera's pixels are in the scene, and so which type its positions need."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.scene import Camera
from veduta.scene.snapshot import Snapshot

# Rounding to float32 moves a point by up to this share of its distance from the origin.
_ROUNDING = 2.0**-24
# In pixels. It leaves most of a hundredth for the arithmetic before it.
_ALLOWED = 0.003
_LENSES_REMEMBERED = 64


class PixelSizes(NamedTuple):
    """Each is (x, y): at some distance, a pixel is x × distance + y wide."""

    least: tuple[float, float]
    usual: tuple[float, float]


_known: dict[object, PixelSizes] = {}


def pixel_sizes(camera: Camera) -> PixelSizes:
    """Measured between neighbouring rays across the picture, which serves any lens."""
    key = camera.optics or camera.pixel_from_view, camera.size
    if (sizes := _known.get(key)) is None:
        if len(_known) >= _LENSES_REMEMBERED:
            _known.clear()
        grid = np.stack(np.meshgrid(*(np.linspace(0, side - 1, 9) for side in camera.size)), axis=-1)
        steps = np.array([(0, 0), (0.25, 0), (0, 0.25)])
        origins, directions = camera.with_pose(np.eye(4)).rays(grid.reshape(-1, 1, 2) + steps)
        widths = [
            4 * np.linalg.norm(each[:, 1:] - each[:, :1], axis=-1).ravel() for each in (directions, origins)
        ]
        found = np.stack(widths, axis=1)
        found = found[np.isfinite(found).all(axis=1)] if np.isfinite(found[:, 0]).any() else np.zeros((1, 2))
        least, usual = found.min(axis=0).tolist(), np.median(found, axis=0).tolist()
        sizes = _known[key] = PixelSizes((least[0], least[1]), (usual[0], usual[1]))
    return sizes


def position_dtype(snapshot: Snapshot, cameras: Sequence[Camera]) -> np.dtype[Any]:
    """float32, unless its rounding could move a point that a camera sees by a noticeable part of a pixel."""
    centres, half_sizes, origins = snapshot.boxed.derived(_boxes)
    for camera in cameras:
        eye, (angle, spacing) = camera.pose[:3, 3], pixel_sizes(camera).least
        offsets = np.abs(centres - eye)
        # Against a pixel's width, rounding is worst at a box's nearest point or at its farthest.
        distances = _lengths(np.maximum([offsets - half_sizes, offsets + half_sizes], 0))
        distances = np.maximum(distances, camera.near or 0)
        reach = np.maximum(_lengths(origins - eye), _lengths(eye)) + distances
        if (_ROUNDING * reach > _ALLOWED * (angle * distances + spacing)).any():
            return np.dtype(np.float64)
    return np.dtype(np.float32)


def _boxes(snapshot: Snapshot) -> tuple[NDArray[np.float64], ...]:
    """For each row, in the world: the centre and half size of a box around it, and its own origin."""
    layout, matrices = snapshot.layout, snapshot.world_from_object
    bounds = np.reshape([each.bounds for each in layout.geometries], (-1, 2, 3)).take(
        layout.mesh_index, axis=0
    )
    linear, origins, low, high = matrices[:, :3, :3], matrices[:, :3, 3], bounds[:, 0], bounds[:, 1]
    centres = np.einsum("nij,nj->ni", linear, (low + high) / 2) + origins
    return centres, np.einsum("nij,nj->ni", np.abs(linear), (high - low) / 2), origins


def _lengths(vectors: NDArray[np.float64]) -> Any:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))
