"""A material's colour and opacity maps as tables, with what it leaves open chosen to suit the volume."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.volume import Volume
from veduta.images.colormaps import STEPS, table_through
from veduta.scene.materials import LIGHT_GREY
from veduta.scene.volumes import VolumeMaterial

_SOFT, _DENSE = (0.75, 0.33, 0.2), (0.93, 0.88, 0.76)  # linear: skin and bone
_SOFT_OPACITY, _DENSE_OPACITY = 0.05, 0.9
# An opacity of 1 stops a ray at its first sample, whatever the step and the thickness.
_OPAQUE = 1e20
_PADDING_GAP = 0.1  # of the range of values
_MOST_SAMPLES, _BINS = 1 << 18, 256


class Table(NamedTuple):
    """`STEPS + 1` rows, at even steps from one value to another. Values beyond take the nearest end."""

    low: float
    high: float
    rows: NDArray[np.float32]


def color_table(volume: Volume, material: VolumeMaterial) -> Table:
    """Linear colours."""
    if material.table is not None:
        return Table(*_range(volume, material), material.table)
    is_automatic = material.vmin is None and material.vmax is None
    if not (thresholds := volume.derived(_thresholds)):
        return Table(*_range(volume, material), table_through(np.array([LIGHT_GREY[:3]] * 2)))
    low, high = thresholds if is_automatic else _range(volume, material)
    return Table(low, high, table_through(np.array([_SOFT, _SOFT, _DENSE])))


def extinction_table(volume: Volume, material: VolumeMaterial) -> Table:
    """How many times light halves within the material's thickness."""
    opacity = material.opacity
    if opacity is None:
        opacity = _automatic_opacity(volume) if material.vmin is None and material.vmax is None else (0, 1)
    if isinstance(opacity, dict):
        low, high = min(opacity), max(opacity)
        places, shares = (np.array(list(opacity)) - low) / (high - low or 1), list(opacity.values())
    else:
        (low, high), places, shares = _range(volume, material), np.linspace(0, 1, len(opacity)), list(opacity)
    with np.errstate(divide="ignore"):
        halvings = -np.log1p(-np.interp(np.linspace(0, 1, STEPS + 1), places, shares)) / math.log(2)
    return Table(low, high, np.minimum(halvings, _OPAQUE).astype(np.float32))


def _range(volume: Volume, material: VolumeMaterial) -> tuple[float, float]:
    """`vmin` may be the greater, which reverses the maps, but only if both are given."""
    (least, greatest), vmin, vmax = volume.value_range, material.vmin, material.vmax
    low, high = least if vmin is None else vmin, greatest if vmax is None else vmax
    return min(low, high) if vmin is None else low, max(low, high) if vmax is None else high


def _automatic_opacity(volume: Volume) -> dict[float, float]:
    """A mask is a solid. In a scan the background is clear, the soft is faint, and the dense stands out."""
    if volume.derived(_is_signed_field):
        ramp = -volume.value_range[0] / 1000
        return {-ramp: 1, ramp: 0}
    if thresholds := volume.derived(_thresholds):
        soft, dense = thresholds
        ramp = (dense - soft) / 5
        return {
            soft: 0,
            soft + ramp: _SOFT_OPACITY,
            dense - ramp: _SOFT_OPACITY,
            dense + ramp: _DENSE_OPACITY,
        }
    low, high = volume.value_range
    if low == high:
        return {low: float(low != 0)}
    return {low + 0.499 * (high - low): 0, low + 0.501 * (high - low): 1}


def _is_signed_field(volume: Volume) -> bool:
    """Whether it is negative inside a shape and rises outwards, as a signed distance does.

    A scan is the other way round, with the air outside lowest. Noise is negative on half of the border.
    """
    values = volume.values
    if values.dtype.kind != "f" or not volume.value_range[0] < 0:
        return False
    sides = np.concatenate([values.take((0, -1), axis).ravel() for axis in range(3)])
    corners = values[np.ix_(*[(0, -1)] * 3)]
    coarse = values[tuple(slice(None, None, max(side // 32, 1)) for side in values.shape)]
    return bool((sides > 0).mean() > 0.75 and (coarse <= corners.min()).mean() >= 0.5)


def _thresholds(volume: Volume) -> tuple[float, float] | None:
    """The two values that best part the voxels into three classes, by Otsu's method. None for a solid."""
    if volume.values.dtype == bool or volume.derived(_is_signed_field):
        return None
    voxels = volume.values.ravel()
    if len(voxels) > _MOST_SAMPLES:  # A regular stride could fall in step with the grid.
        voxels = voxels[np.random.default_rng(0).integers(len(voxels), size=_MOST_SAMPLES)]
    low, high = volume.value_range
    sample = voxels[np.isfinite(voxels)].astype(np.float64)
    if not ((sample > low) & (sample < high)).any():
        return None
    # Scanners pad the corners with a negative value far below air's, which must not count as a class.
    if low < 0 and (rest := sample[sample > low]).min() - low > _PADDING_GAP * (high - low):
        sample, low = rest, float(rest.min())
    counts = np.histogram((sample - low) / (high - low), _BINS, (0, 1))[0]
    weights, moments = (np.append(0, each.cumsum()) for each in (counts, counts * (np.arange(_BINS) + 0.5)))
    # What the class of bins i to j adds to the variance between classes, but for a constant.
    gain = (moments - moments[:, None]) ** 2 / np.maximum(weights - weights[:, None], 1)
    total = np.triu(gain[0, :, None] + gain + gain[:, -1], 1)
    # Empty bins make ties, of which the middle keeps clear of the classes on both sides.
    first, second = low + (high - low) / _BINS * np.argwhere(total == total.max()).mean(axis=0)
    return float(first), float(second)
