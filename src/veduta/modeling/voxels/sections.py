"""Cross-sections of a volume on any plane: as numbers, as a picture, or as a textured polygon."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import Mesh, Volume, transform_points
from veduta.geometry.attributes import linear_rgba
from veduta.geometry.points import checked_colors
from veduta.geometry.transforms import Matrix
from veduta.images.srgb import srgb_bytes
from veduta.memory import check_room
from veduta.modeling.voxels.inputs import field_of, holds_colors, mapped_colors, placed_volume
from veduta.scene import Material, Scene, Texture
from veduta.scene.colormaps import Colormap

_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_EDGES = np.array([(i, i | bit) for i in range(8) for bit in (1, 2, 4) if not i & bit])
_ROUNDING = 1e-9  # a share of the volume's size, or of a direction
_BYTES_PER_PIXEL = 120


class _Section(NamedTuple):
    field: NDArray[Any]
    samples: NDArray[np.float64]  # (H, W, ...); beyond the volume, those of its nearest voxel
    is_within: NDArray[np.bool_]  # (H, W)
    outline: NDArray[np.float64]  # (N, 3) in the world, counter-clockwise
    uv: NDArray[np.float64]  # (N, 2)


def slice_values(
    volume: Volume | Scene,
    normal: ArrayLike = (0, 0, 1),
    through: ArrayLike | None = None,
    *,
    up: ArrayLike | None = None,
    pixel: float | None = None,
    attribute: str | None = None,
    interpolate: bool | None = None,
) -> NDArray[np.float64]:
    """(H, W) values on the plane `through` a point, by default the middle; NaN beyond the volume.

    The picture is seen from the side that `normal` points to, with `up` on top, and just holds the cut.
    Its pixels are about `pixel` wide, by default the finest spacing along the plane. Values are trilinear,
    and so exact for a linear field; with `interpolate=False`, the default for booleans, they are the
    nearest voxel's.
    """
    section = _cut(volume, normal, through, up, pixel, attribute, interpolate)
    section.samples[~section.is_within] = np.nan
    return section.samples


def slice_image(
    volume: Volume | Scene,
    normal: ArrayLike = (0, 0, 1),
    through: ArrayLike | None = None,
    *,
    up: ArrayLike | None = None,
    pixel: float | None = None,
    attribute: str | None = None,
    interpolate: bool | None = None,
    colormap: Colormap = "gray",
    vmin: float | None = None,
    vmax: float | None = None,
) -> NDArray[np.uint8]:
    """`slice_values` as (H, W, 4) sRGB, transparent for NaN. The map spans the whole volume's values."""
    section = _cut(volume, normal, through, up, pixel, attribute, interpolate)
    picture = _picture(section, colormap, vmin, vmax)
    picture[~section.is_within] = 0
    return picture


def slice_plane(
    volume: Volume | Scene,
    normal: ArrayLike = (0, 0, 1),
    through: ArrayLike | None = None,
    *,
    pixel: float | None = None,
    attribute: str | None = None,
    interpolate: bool | None = None,
    colormap: Colormap = "gray",
    vmin: float | None = None,
    vmax: float | None = None,
) -> Scene:
    """A scene to add to another: the polygon where the plane cuts the volume, with `slice_image`, unlit."""
    section = _cut(volume, normal, through, None, pixel, attribute, interpolate)
    picture = _picture(section, colormap, vmin, vmax)
    material = Material(
        base_color=(1, 1, 1),
        base_color_texture=Texture(
            picture, wrap="clamp", filter="nearest" if interpolate is False else "linear"
        ),
        unlit=True,
        alpha_mode="opaque" if picture[..., 3].min() == 255 else "blend",
    )
    fan = [(0, i, i + 1) for i in range(1, len(section.outline) - 1)]
    scene = Scene(up=volume.up, units=volume.units) if isinstance(volume, Scene) else Scene()
    scene.add(Mesh(section.outline, fan, uv=section.uv), material=material, name="slice")
    return scene


def _cut(
    source: Volume | Scene,
    normal: ArrayLike,
    through: ArrayLike | None,
    up: ArrayLike | None,
    pixel: float | None,
    attribute: str | None,
    interpolate: bool | None,
) -> _Section:
    volume, matrix = placed_volume(source)
    if volume.is_empty:
        raise ValueError("an empty volume has no cross-section")
    if not np.linalg.slogdet(matrix[:3, :3])[0]:
        raise ValueError("a volume that its transform flattens has no cross-section")
    field = field_of(volume, attribute)
    is_smooth = field.dtype != bool if interpolate is None else checks.flag("interpolate", interpolate)
    axes = _axes(normal, up, source.up if isinstance(source, Scene) else (0, 1, 0))
    # Everything is measured from the volume's middle, so that its position costs no accuracy.
    middle, steps = transform_points(matrix, volume.bounds.mean(axis=0)), matrix[:3, :3] * volume.spacing
    height = 0.0 if through is None else float((checks.vector("through", through) - middle) @ axes[2])
    outline = _outline(((_CORNERS - 0.5) * volume.shape) @ steps.T @ axes.T, height)

    low, size = outline.min(axis=0), np.ptp(outline, axis=0)
    finest = max(_finest_spacing(steps, axes), size.max() / checks.MAX_SIDE)
    wanted = finest if pixel is None else checks.number("pixel", pixel, 1 / checks.MAX_MAGNITUDE)
    columns, rows = (max(round(float(side) / wanted), 1) for side in size)
    channels = math.prod(field.shape[3:])
    check_room(
        f"a section of {columns:,} × {rows:,} pixels", float(_BYTES_PER_PIXEL * channels * columns * rows)
    )
    x = low[0] + (np.arange(columns) + 0.5) * (size[0] / columns)
    y = low[1] + (np.arange(rows)[::-1, None] + 0.5) * (size[1] / rows)
    half = np.array(volume.shape)[:, None, None] / 2
    right, above, front = np.linalg.solve(steps, axes.T).T[..., None, None]
    offsets = right * x + above * y + front * height  # (3, H, W), in voxels
    return _Section(
        field,
        _sampled(field, offsets + (half - 0.5), is_smooth),
        np.asarray((np.abs(offsets) <= half * (1 + 4 * _ROUNDING)).all(axis=0)),
        middle + outline @ axes[:2] + height * axes[2],
        (outline - low) / size * (1, -1) + (0, 1),
    )


def _finest_spacing(steps: Matrix, axes: Matrix) -> float:
    """Of the voxels' sides that run along the plane. One that is nearly square to it shows little detail."""
    crossings = np.linalg.solve(steps, axes.T)  # voxels for each unit of the picture's right, up and normal
    slants = np.linalg.norm(crossings[:, :2], axis=1) / np.linalg.norm(crossings, axis=1)
    return float(1 / (np.minimum(math.sqrt(2) * slants, 1) / np.linalg.norm(steps, axis=0)).max())


def _axes(normal: ArrayLike, up: ArrayLike | None, usual_up: ArrayLike) -> Matrix:
    """(3, 3) the picture's right, its up, and the normal."""
    front = np.array(checks.direction("normal", normal))
    for choice in (usual_up, (0, 1, 0), (0, 0, -1)) if up is None else (checks.direction("up", up),):
        right = np.cross(np.asarray(choice, np.float64), front)
        if (length := np.linalg.norm(right)) > _ROUNDING:
            return np.array([right / length, np.cross(front, right / length), front])
    raise ValueError(f"up must not be parallel to normal, got {checks.describe(up)}")


def _outline(corners: NDArray[np.float64], height: float) -> NDArray[np.float64]:
    """(N, 2) counter-clockwise: where the box with these (8, 3) corners meets the plane z = `height`."""
    slack, above = _ROUNDING * np.abs(corners).max(), corners[:, 2] - height
    above[np.abs(above) <= slack] = 0
    start, end = _EDGES[np.sign(above[_EDGES]).prod(axis=1) < 0].T
    shares = (above[start] / (above[start] - above[end]))[:, None]
    points = np.vstack([corners[above == 0], corners[start] + shares * (corners[end] - corners[start])])[
        :, :2
    ]
    if len(points) < 3:
        raise ValueError(
            f"the plane misses the volume: it lies {abs(height):g} from the middle, "
            f"and that way the volume reaches {corners[:, 2].max():g}"
        )
    x, y = (points - points.mean(axis=0)).T
    return points[np.argsort(np.arctan2(y, x))]


def _sampled(field: NDArray[Any], at: NDArray[np.float64], is_smooth: bool) -> NDArray[np.float64]:
    """At (3, H, W) indices. Unlike SciPy's, it takes any dtype, and a NaN of no weight does not spread."""
    at = at.clip(0, np.array(field.shape[:3])[:, None, None] - 1)
    nearest = np.floor(at + 0.5)
    at = (
        np.where(np.abs(at - nearest) < _ROUNDING * max(field.shape[:3]), nearest, at)
        if is_smooth
        else nearest
    )
    low, high = np.floor(at).astype(np.intp), np.ceil(at).astype(np.intp)
    shares = (at - low).reshape(*at.shape, *[1] * (field.ndim - 3))

    def blended(*chosen: NDArray[np.intp]) -> NDArray[np.float64]:
        if (axis := len(chosen)) == 3:
            return np.asarray(field[chosen], np.float64)
        first = blended(*chosen, low[axis])
        if not shares[axis].any():
            return first
        second = blended(*chosen, high[axis])
        return np.where(np.isinf(first), first + second, first + (second - first) * shares[axis])

    with np.errstate(invalid="ignore"):  # infinite values
        return blended()


def _picture(
    section: _Section, colormap: Colormap, vmin: float | None, vmax: float | None
) -> NDArray[np.uint8]:
    field, samples = section.field, section.samples
    if not holds_colors(field):
        return mapped_colors(samples, field, colormap, vmin, vmax)
    rows = samples.reshape(-1, field.shape[3])
    is_missing = np.asarray(np.isnan(rows).any(axis=1))
    rows = np.where(is_missing[:, None], 0, rows)
    colors = checked_colors(
        (rows if field.dtype.kind == "f" else np.rint(rows)).astype(field.dtype), len(rows)
    )
    assert colors is not None
    rgba = linear_rgba(colors)
    alpha = np.where(is_missing, 0, np.rint(rgba[:, 3] * 255)).astype(np.uint8)
    return np.column_stack([srgb_bytes(rgba[:, :3]), alpha]).reshape(*samples.shape[:2], 4)
