"""`VolumeMaterial`, and volumes as a snapshot holds them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.transforms import Matrix
from veduta.geometry.volume import Volume
from veduta.images.srgb import srgb_bytes
from veduta.scene.colormaps import Colormap, checked_table
from veduta.scene.materials import BaseMaterial, Material, Phong

_FINEST_STEP, _COARSEST_STEP = 0.01, 100


class VolumeMaterial(BaseMaterial):
    """The colour and opacity of a volume's values. Lights, exposure and tone mapping are skipped.

    Whatever is None is chosen to suit the volume.

    Attributes:
        colormap: a name, or two or more colours at even steps, as in `ColorMapped`.
        vmin, vmax: the values at the colour map's ends.
        opacity: the share of light, from 0 to 1, that a layer as deep as `thickness` stops. One number,
            a list at even steps from `vmin` to `vmax`, or a dict from values to opacities.
        thickness: in the volume's own units. By default, a hundredth of its longest side.
        shading: from 0 to 1, how much a boundary darkens as it turns away, to show its shape.
        step: the distance between samples along a ray, in voxels.
        table: (1025, 3) linear colours from `vmin` to `vmax`, or None.
    """

    colormap: Colormap | None
    vmin: float | None
    vmax: float | None
    opacity: dict[float, float] | tuple[float, ...] | None
    thickness: float | None
    shading: float
    step: float
    table: NDArray[np.float32] | None

    def __init__(
        self,
        colormap: Colormap | None = None,
        *,
        vmin: float | None = None,
        vmax: float | None = None,
        opacity: Mapping[float, float] | ArrayLike | None = None,
        thickness: float | None = None,
        shading: float = 0.8,
        step: float = 0.5,
        name: str | None = None,
    ) -> None:
        arguments = {
            "colormap": colormap,
            "vmin": None if vmin is None else checks.number("vmin", vmin),
            "vmax": None if vmax is None else checks.number("vmax", vmax),
            "opacity": None if opacity is None else _checked_opacity(opacity),
            "thickness": None if thickness is None else checks.number("thickness", thickness, positive=True),
            "shading": checks.number("shading", shading, 0, 1),
            "step": checks.number("step", step, _FINEST_STEP, _COARSEST_STEP),
            "name": checks.label("name", name),
        }
        vars(self).update(
            arguments,
            table=None if colormap is None else checked_table(colormap),
            has_base_color=colormap is not None,
            double_sided=True,
            alpha_mode="blend",
            alpha_cutoff=0.5,
            _arguments=arguments,
        )

    def __repr__(self) -> str:
        defaults = VolumeMaterial()._arguments
        given = (
            f"{key}={value!r}"
            for key, value in self._arguments.items()
            if value is not None and (defaults[key] is None or value != defaults[key])
        )
        return f"VolumeMaterial({', '.join(given)})"


class PlacedVolume(NamedTuple):
    node_id: int
    volume: Volume
    material: VolumeMaterial
    world_from_object: Matrix


_AUTOMATIC = VolumeMaterial()


def volume_material(material: BaseMaterial | None) -> VolumeMaterial:
    """What a node's material stands for on a volume. One meant for surfaces lends its colour."""
    if isinstance(material, VolumeMaterial):
        return material
    if material is None:
        return _AUTOMATIC
    if not isinstance(material, Material | Phong):
        raise ValueError(f"a Volume cannot be drawn with {material!r}; give its node a VolumeMaterial")
    color = material.diffuse if isinstance(material, Phong) else material.base_color
    return VolumeMaterial(srgb_bytes(np.array([color[:3]] * 2)))


def _checked_opacity(opacity: Mapping[float, float] | ArrayLike) -> dict[float, float] | tuple[float, ...]:
    checked: dict[float, float] | tuple[float, ...]
    if isinstance(opacity, Mapping):
        values = [checks.number("each key of opacity", value) for value in opacity]
        shares = [checks.number("each opacity", share, 0, 1) for share in opacity.values()]
        checked = dict(sorted(zip(values, shares, strict=True)))
    else:
        listed = checks.floats("opacity", np.atleast_1d(checks.as_array("opacity", opacity)), ("N",))
        checked = tuple(checks.number("each opacity", share, 0, 1) for share in listed.tolist())
    if not checked:
        raise ValueError("opacity is empty; expected at least one number from 0 to 1")
    return checked
