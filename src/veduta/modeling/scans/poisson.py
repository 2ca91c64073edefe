"""The field whose gradient best matches oriented points (Kazhdan et al. 2006), solved on a grid by FFT.

Lengths here are in cells, and grid sample (0, 0, 0) is at the origin.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.rows import point_at
from veduta.geometry.transforms import unit_vectors
from veduta.memory import check_room
from veduta.simd import Array, Single, get_threads, kernel

Grid = NDArray[np.float32]

_BLUR = 0.8
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
# The field is pulled to zero at the points over each of these distances in turn.
_PULLS = (12.0, 4.0, 2.0)


def implicit_field(
    points: NDArray[Any], normals: NDArray[Any], radii: NDArray[Any], shape: tuple[int, ...]
) -> Grid:
    """Values that are zero at the points and negative behind them. Each stands for a disc of its radius."""
    spots, owners, weights = _discs(points, normals, radii)
    # Give every part of the surface the same say, however many discs overlap there.
    weights /= _read(_blurred(_spread(spots, weights, shape), 1.0), spots)
    field = _integrate(spots, normals[owners] * weights[:, None], shape)
    # Around an open surface, the level that passes through the points drifts from place to place.
    areas = np.bincount(owners, weights)
    field -= np.average(_read(field, points), weights=areas)
    for reach in _PULLS:
        field -= _local_mean(points, _read(field, points), areas, shape, reach)
    return field


def _discs(points: NDArray[Any], normals: NDArray[Any], radii: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """Spots under a cell apart on each point's disc, whose they are, and weights that fade to its rim."""
    counts = np.ceil(math.pi * radii**2).astype(np.intp).clip(1)
    check_room(f"a surface of {counts.sum():,} cells", 160.0 * counts.sum())
    owners = np.repeat(np.arange(len(points)), counts)
    ranks = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    shares, angles = ranks / counts[owners], _GOLDEN_ANGLE * ranks + owners
    across = unit_vectors(np.cross(normals, np.eye(3)[abs(normals).argmin(axis=1)]))
    along, reach = np.cross(normals, across), radii[owners] * np.sqrt(shares)
    spots = points[owners]
    spots += across[owners] * (reach * np.cos(angles))[:, None]
    spots += along[owners] * (reach * np.sin(angles))[:, None]
    return spots, owners, (1 - shares) ** 2


def _integrate(spots: NDArray[Any], vectors: NDArray[Any], shape: tuple[int, ...]) -> Grid:
    """Solve ∇²f = ∇·v, with no flow through the grid's sides, which the cosine transform makes diagonal."""
    from scipy import fft

    # A dipole for each vector: the difference of two charges half a cell to either side.
    lengths = np.linalg.norm(vectors, axis=1)
    half = vectors / (2 * lengths[:, None])
    divergence = _spread(spots - half, lengths, shape)
    divergence -= _spread(spots + half, lengths, shape)
    spectrum = fft.dctn(divergence, overwrite_x=True, workers=get_threads())
    x, y, z = np.ix_(*(np.square(np.pi * np.arange(size, dtype=np.float32) / size) for size in shape))
    squares = x + y + z
    squares[0, 0, 0] = np.inf  # the constant is free
    spectrum *= np.exp(-(_BLUR**2) / 2 * squares) / -squares
    return fft.idctn(spectrum, overwrite_x=True, workers=get_threads())  # type: ignore[no-any-return]


def _local_mean(
    points: NDArray[Any], values: NDArray[Any], areas: NDArray[Any], shape: tuple[int, ...], reach: float
) -> Grid:
    """The mean of the values within about `reach` of each sample, fading to zero away from the points."""
    step = int(reach)  # so smooth a field needs only a coarse grid
    coarse = tuple(size // step + 2 for size in shape)
    total, weight = (_blurred(_spread(points / step, w, coarse), 1.0) for w in (values * areas, areas))
    mean = total / (weight + np.float32(0.02 * step * step))
    for axis in (2, 1, 0):
        below, past = np.divmod(np.arange(shape[axis]), step)
        shares = (past / step).astype(np.float32).reshape(-1, *[1] * (2 - axis))
        mean = mean.take(below, axis) + shares * np.diff(mean, axis=axis).take(below, axis)
    return mean


def _blurred(grid: Grid, deviation: float) -> Grid:
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(grid, deviation, truncate=3, output=grid)  # type: ignore[no-any-return]


def _read(grid: Grid, points: NDArray[Any]) -> NDArray[Any]:
    from scipy.ndimage import map_coordinates

    return map_coordinates(grid, points.T, order=1, mode="nearest")  # type: ignore[no-any-return]


def _spread(points: NDArray[Any], weights: NDArray[Any], shape: tuple[int, ...]) -> Grid:
    """A grid in which each weight is shared among the eight samples around its point."""
    grid = np.zeros(shape, np.float32)
    _add_trilinear(np.ascontiguousarray(points), np.asarray(weights, np.float64), *shape, grid)
    return grid


@kernel
def _add_trilinear(
    points: Array[float], weights: Array[float], width: int, height: int, depth: int, grid: Array[Single]
) -> None:
    for row in range(len(weights)):
        point = point_at(points, row)
        x = min(max(point.x, 0.0), width - 1.001)
        y = min(max(point.y, 0.0), height - 1.001)
        z = min(max(point.z, 0.0), depth - 1.001)
        for corner in range(8):
            i, j, k = int(x) + (corner >> 2), int(y) + (corner >> 1 & 1), int(z) + (corner & 1)
            share = (1 - abs(x - i)) * (1 - abs(y - j)) * (1 - abs(z - k))
            grid[(i * height + j) * depth + k] += weights[row] * share
