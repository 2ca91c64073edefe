"""Rectangles of a picture that are sure to hold all that each object covers."""

import itertools

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Lines, PointCloud
from veduta.geometry.base import Geometry
from veduta.scene import Camera

_TILE = 16
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))


def footprints(
    geometries: list[Geometry], world_from_object: NDArray[np.float64], camera: Camera
) -> NDArray[np.intp]:
    """(N, 4): left, top, right and bottom, within the picture. Those of objects outside it are empty."""
    if not geometries:
        return np.empty((0, 4), np.intp)
    bounds = np.array([each.bounds for each in geometries])
    corners = bounds[:, _CORNERS, np.arange(3)] @ world_from_object[:, :3, :3].swapaxes(1, 2)
    corners += world_from_object[:, None, :3, 3]
    low, high = (_through_matrix if camera.is_linear else _through_lens)(corners, camera)
    margins = np.array([_margin(each) for each in geometries])[:, None]
    is_bounded = np.isfinite(margins)
    margins = np.where(is_bounded, margins, 0)
    low, high = np.where(is_bounded, low - margins, 0), np.where(is_bounded, high + margins, np.inf)
    edges = np.hstack([np.floor(low), np.ceil(high) + 1])
    return np.asarray(np.clip(edges, 0, (*camera.size, *camera.size)), np.intp)


def _margin(geometry: Geometry) -> float:
    """How many pixels a geometry may reach beyond its bounds."""
    if isinstance(geometry, PointCloud):
        return 1 + float(np.max(geometry.size)) if geometry.units == "pixels" else np.inf
    return 1 + geometry.width if isinstance(geometry, Lines) else 1


def _through_matrix(corners: NDArray[np.float64], camera: Camera) -> tuple[NDArray[np.float64], ...]:
    """Least and greatest pixel coordinates. A box that is partly behind the eye may cover anything."""
    pixels = camera.project(corners)
    is_behind = np.isnan(pixels)
    low, high = (
        np.where(is_behind, -np.inf, pixels).min(axis=1),
        np.where(is_behind, np.inf, pixels).max(axis=1),
    )
    return low, np.where(is_behind.all(axis=1), -np.inf, high)


def _through_lens(corners: NDArray[np.float64], camera: Camera) -> tuple[NDArray[np.float64], ...]:
    """A lens bends a box's edges, so its corners bound nothing. Cones of directions are compared instead."""
    directions = camera.rays()[1]
    least = most = directions
    for axis in (0, 1):
        starts = np.arange(0, directions.shape[axis], _TILE)
        # These pass over the NaN of pixels that have no ray.
        least, most = np.fmin.reduceat(least, starts, axis), np.fmax.reduceat(most, starts, axis)
    middles, spreads = (least + most) / 2, np.linalg.norm(most - least, axis=2) / 2
    squares = (middles * middles).sum(axis=2)

    centres = corners.mean(axis=1)
    radii = np.linalg.norm(corners - centres[:, None], axis=2).max(axis=1)
    offsets = centres - camera.pose[:3, 3]
    low, high = np.full((len(corners), 2), np.inf), np.full((len(corners), 2), -np.inf)
    for row, (offset, radius) in enumerate(zip(offsets, radii, strict=True)):
        if (distance := np.linalg.norm(offset)) <= radius:
            low[row], high[row] = -np.inf, np.inf
            continue
        chord = 2 * np.sin(np.arcsin(radius / distance) / 2)
        rows, columns = np.nonzero(squares - middles @ (2 * offset / distance) + 1 <= (spreads + chord) ** 2)
        if len(rows):
            low[row] = columns.min() * _TILE, rows.min() * _TILE
            high[row] = (columns.max() + 1) * _TILE, (rows.max() + 1) * _TILE
    return low, high
