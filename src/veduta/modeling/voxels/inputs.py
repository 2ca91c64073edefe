"""What sections and blocks share: finding the volume, and choosing and colouring its values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Volume
from veduta.geometry.transforms import IDENTITY, Matrix
from veduta.geometry.volume import finite_range
from veduta.images import colormaps
from veduta.images.srgb import srgb_bytes
from veduta.scene import Scene
from veduta.scene.colormaps import Colormap, ColorMapped


def placed_volume(volume: Volume | Scene) -> tuple[Volume, Matrix]:
    """A volume as it is, or the only visible one in a scene; and the matrix that takes it to the world."""
    if not isinstance(volume, Scene):
        return checks.instance("volume", volume, Volume), IDENTITY
    found = [(each.volume, each.world_from_object) for each in volume.snapshot().volumes]
    if len(found) != 1:
        raise ValueError(f"volume must be a Volume or a scene with one, but this scene has {len(found)}")
    return found[0]


def field_of(volume: Volume, attribute: str | None) -> NDArray[Any]:
    """The numbers of a named attribute, or else the values."""
    if attribute is None:
        return volume.values
    if checks.label("attribute", attribute) not in volume.voxel_data:
        raise ValueError(f"the volume has no attribute {attribute!r}; it has {list(volume.voxel_data)}")
    field = checks.array(f"voxel_data[{attribute!r}]", volume.voxel_data[attribute])
    return field[..., 0] if field.shape[3:] == (1,) else field


def holds_colors(field: NDArray[Any]) -> bool:
    """Whether a field is RGB or RGBA, as against one number for each voxel."""
    if field.shape[3:] not in ((), (3,), (4,)):
        raise ValueError(
            f"an attribute needs 1, 3 or 4 numbers a voxel to give colours, not {field.shape[3:]}"
        )
    return field.ndim == 4


def mapped_colors(
    samples: NDArray[Any], field: NDArray[Any], colormap: Colormap, vmin: float | None, vmax: float | None
) -> NDArray[np.uint8]:
    """(..., 4) sRGB, transparent for NaN. The map spans the whole field, so that all its parts match."""
    if vmin is not None and vmax is not None:
        extremes = vmin, vmax
    else:  # Booleans span both values even if they hold one, or full would look the same as empty.
        extremes = (0, 1) if field.dtype == bool else finite_range(field)
    scale = ColorMapped(extremes, colormap, vmin=vmin, vmax=vmax)
    mapped = ColorMapped(samples.ravel(), colormap, vmin=scale.vmin, vmax=scale.vmax)
    steps = np.rint(np.nan_to_num(mapped.levels).clip(0, 1) * colormaps.STEPS).astype(np.intp)
    alpha = np.where(np.isnan(mapped.levels), 0, 255).astype(np.uint8)
    return np.column_stack([srgb_bytes(mapped.table)[steps], alpha]).reshape(*samples.shape, 4)
