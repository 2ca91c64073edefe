"""`ColorMapped`: the material that shows a scalar field."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import Lines, Mesh, PerFace, PointCloud
from veduta.geometry.attributes import linear_rgba
from veduta.geometry.base import Geometry
from veduta.geometry.points import checked_colors
from veduta.images import Linear, colormaps
from veduta.images.srgb import srgb_bytes
from veduta.scene.colors import RGB, Color, parse_rgb
from veduta.scene.materials import BaseMaterial

Colormap = str | Sequence[str] | ArrayLike | Linear

# In lengths of the map. A value beyond this is held to it, so that interpolation never overflows.
_FARTHEST = 1e12
_MOST_LETTERS = 200


class ColorMapped(BaseMaterial):
    """Values that are interpolated first and then coloured. Lights, exposure and tone mapping are skipped.

    Attributes:
        values: float64, one for each vertex or point; or, given as `PerFace`, for each face or segment.
        colormap: a name, or two or more colours at even steps: "#rrggbb" strings or an sRGB array.
        vmin, vmax: the values at the map's ends, by default the least and greatest finite ones.
        nan_color: for NaN, and for every face or segment that has it at a corner.
        shading: from 0 to 1, how much a surface darkens as it turns away, to show its shape.
        double_sided, decal: as in `Material`.
        table: (1025, 3) linear colours from `vmin` to `vmax`.
        levels: float32 `values`, from 0 at `vmin` to 1 at `vmax`.
        corners: once `bound_to` a geometry, (elements, k) indices into `levels`; None if they run in step.
    """

    values: NDArray[np.float64]
    colormap: Colormap
    vmin: float
    vmax: float
    nan_color: RGB
    shading: float
    table: NDArray[np.float32]
    levels: NDArray[np.float32]
    corners: NDArray[np.int32] | None
    _is_per_face: bool

    def __init__(
        self,
        values: ArrayLike | PerFace,
        colormap: Colormap = "viridis",
        *,
        vmin: float | None = None,
        vmax: float | None = None,
        nan_color: Color = "#808080",
        shading: float = 0.0,
        double_sided: bool = True,
        decal: bool = False,
        name: str | None = None,
    ) -> None:
        is_per_face = isinstance(values, PerFace)
        given = checks.array("values", values.values if isinstance(values, PerFace) else values, ("N",))
        numbers = checks.read_only(given.astype(np.float64))
        low, high = _range(numbers, vmin, vmax)
        with np.errstate(over="ignore", invalid="ignore"):
            # Without a range, what equals its one value takes the middle of the map.
            levels = (numbers - low) / (high - low) if high != low else np.sign(numbers - low) + 0.5
        options = {
            "colormap": colormap,
            "nan_color": parse_rgb("nan_color", nan_color),
            "shading": checks.number("shading", shading, 0, 1),
            "double_sided": checks.flag("double_sided", double_sided),
            "decal": checks.flag("decal", decal),
            "name": checks.label("name", name),
        }
        vars(self).update(
            options,
            values=numbers,
            vmin=low,
            vmax=high,
            table=checked_table(colormap),
            levels=checks.read_only(np.clip(levels, -_FARTHEST, _FARTHEST).astype(np.float32)),
            corners=None,
            has_base_color=True,
            alpha_mode="opaque",
            alpha_cutoff=0.5,
            _is_per_face=is_per_face,
            _arguments={"values": PerFace(numbers) if is_per_face else numbers, "vmin": vmin, "vmax": vmax}
            | options,
        )

    def colorbar(
        self, height: int = 256, *, label: str | None = None, color: Color = 0.0
    ) -> NDArray[np.uint8]:
        """(height, W, 4) sRGB with straight alpha: the map, with ticks and a `label` written in `color`."""
        height = checks.integer("height", height, 16, checks.MAX_SIDE)
        if len(checks.label("label", label) or "") > _MOST_LETTERS:
            raise ValueError(
                f"label must have at most {_MOST_LETTERS} characters, got {checks.describe(label)}"
            )
        ink = tuple(srgb_bytes(parse_rgb("color", color)).tolist())
        return colormaps.draw_colorbar(self.table, self.vmin, self.vmax, height, label, ink)

    def bound_to(self, geometry: Geometry) -> Self:
        """A copy that knows which values each triangle, segment or point of a geometry takes."""
        corners: NDArray[np.int32] | None = None
        if isinstance(geometry, Mesh) and self._is_per_face:
            count, element = len(geometry.faces), "faces"
            if len(self.values) != count:  # they may be for its polygons
                sizes = geometry.polygons.sizes
                count, corners = len(sizes), np.arange(len(sizes), dtype=np.int32).repeat(sizes - 2)[:, None]
        elif isinstance(geometry, Mesh):
            count, element, corners = len(geometry.vertices), "vertices", geometry.faces
        elif isinstance(geometry, Lines) and self._is_per_face:
            count, element = len(geometry.segments), "segments"
        elif isinstance(geometry, Lines):
            count, element, corners = len(geometry.points), "points", geometry.segments
        else:
            count, element = len(checks.instance("geometry", geometry, PointCloud).points), "points"
        if len(self.values) != count:
            raise ValueError(
                f"a ColorMapped has {len(self.values)} values, but its node's geometry has {count} {element}"
            )
        bound = object.__new__(type(self))
        vars(bound).update(vars(self), corners=corners)
        return bound

    def __repr__(self) -> str:
        return f"<ColorMapped: {len(self.values)} values, from {self.vmin:g} to {self.vmax:g}>"


def _range(values: NDArray[np.float64], vmin: float | None, vmax: float | None) -> tuple[float, float]:
    """`vmin` may be the greater, which reverses the map, but only if both are given."""
    finite = values[np.abs(values) <= checks.MAX_MAGNITUDE]
    least, greatest = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    low = least if vmin is None else checks.number("vmin", vmin)
    high = greatest if vmax is None else checks.number("vmax", vmax)
    return min(low, high) if vmin is None else low, max(low, high) if vmax is None else high


def checked_table(colormap: Any) -> NDArray[np.float32]:
    if isinstance(colormap, str):
        name = checks.choice("colormap", colormap.removesuffix("_r"), colormaps.NAMES)
        return np.ascontiguousarray(colormaps.named_table(name)[:: 1 if name == colormap else -1])
    if isinstance(colormap, list | tuple) and any(isinstance(each, str) for each in colormap):
        colors = np.array([parse_rgb("each of colormap", each) for each in colormap])
    else:
        rows = checks.array(
            "colormap", colormap.values if isinstance(colormap, Linear) else colormap, ("N", "3 or 4")
        )
        if not rows.size or rows.shape[1] not in (3, 4):
            raise ValueError(f"colormap must be rows of 3 or 4 channels, got shape {rows.shape}")
        checked = checked_colors(colormap, len(rows))
        assert checked is not None
        colors = linear_rgba(checked)[:, :3]
    if len(colors) < 2:
        raise ValueError(f"colormap must have at least 2 colours, got {len(colors)}")
    return colormaps.table_through(colors)
