"""Each output as a picture for people to look at."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.images import palettes
from veduta.render.frames import painting
from veduta.render.frames.painting import Canvas
from veduta.simd import Kernel, empty, run_tasks, tasks_for

Pictures = Mapping[str, NDArray[Any]]

_PIXELS_FOR_A_TASK = 16384
# Automatic ranges are no narrower, or a flat wall and a still scene would show their rounding in full colour.
_LEAST_RELIEF, _LEAST_FLOW = 1e-3, 0.5
_IDS = ("node_id", "face_id", "label")
_POSITIONS = ("position", "object_position")
_LIGHT = ("radiance", "albedo")
_NORMALS = ("normal", "camera_normal")
#: The outputs that tell where nothing is, and the bits that they hold there.
_COVERS = {"depth": 0, "node_id": -1, "face_id": -1}


def preview(pictures: Pictures, name: str, limits: ArrayLike | None) -> NDArray[np.uint8]:
    """(..., H, W, 4): sRGB, and transparent where nothing is."""
    if limits is not None and name not in ("depth", "flow"):
        raise ValueError(f"limits are for the previews of depth and flow, not of {name}")
    values = np.ascontiguousarray(pictures[name])
    if name == "color":
        return values.copy()
    if values.dtype == bool:
        greys = values * np.uint32(0x00FFFFFF) | np.uint32(0xFF000000)
        return np.asarray(greys[..., None].view(np.uint8))
    if name == "depth" or name in _IDS:
        values = values[..., None]
    colors = empty((*values.shape[:-1], 4), np.uint8)
    if colors.size:
        canvas = Canvas(pixels=colors.size // 4, channels=values.shape[-1], colors=colors.view(np.int32))
        _cover(canvas, pictures, name)
        paint, table, low, span = _style(canvas, name, values, limits)
        low, span = (np.full(canvas.channels, each, np.float64) for each in (low, span))
        canvas.update(table=table, low=low, scale=1 / np.where(np.abs(span) > 1e-300, span, np.inf))
        run_tasks(paint, _tasks(canvas), canvas, values)
    return colors


def _cover(canvas: Canvas, pictures: Pictures, name: str) -> None:
    if name in _IDS:
        canvas.update(cover=np.ascontiguousarray(pictures[name]), nothing=-1)
    elif name not in ("depth", "radiance") and (known := [each for each in _COVERS if each in pictures]):
        canvas.update(
            cover=np.ascontiguousarray(pictures[known[0]]).view(np.int32), nothing=_COVERS[known[0]]
        )


def _style(
    canvas: Canvas, name: str, values: NDArray[Any], limits: ArrayLike | None
) -> tuple[Kernel, palettes.Words, ArrayLike, ArrayLike]:
    """The kernel, its table, the numbers that the table starts at, and how far it reaches from there."""
    if name in _IDS:
        return painting.paint_ids, palettes.distinct_colors(), 0, 1
    if name == "depth":
        near, far = _depths(canvas, values) if limits is None else checks.floats("limits", limits, (2,))
        return painting.paint_ramp, palettes.ramp("viridis"), far, near - far
    if name == "flow":
        longest = (
            _longest(canvas, values) if limits is None else checks.number("limits", limits, positive=True)
        )
        return painting.paint_wheel, palettes.flow_wheel(), 0, longest
    paint = painting.paint_doubles if values.dtype == np.float64 else painting.paint_singles
    table = palettes.srgb_bytes() if name in _LIGHT else np.empty(0, np.int32)
    if name == "uv":
        return painting.paint_repeats, table, 0, 1
    if name in _POSITIONS:
        low, high = _ranges(canvas, values)
        # One scale for all axes, or the rounding of a flat wall would fill a whole channel.
        span = (high - low).max()
        return paint, table, (low + high - span) / 2, span
    return (paint, table, -1, 2) if name in _NORMALS else (paint, table, 0, 1)


def _ranges(canvas: Canvas, values: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The least and the greatest of each channel; zeros for an empty picture."""
    ranges = np.empty((_tasks(canvas), canvas.channels, 2))
    measure = painting.measure_doubles if values.dtype == np.float64 else painting.measure_singles
    run_tasks(measure, len(ranges), canvas, values, ranges)
    low, high = ranges[..., 0].min(axis=0), ranges[..., 1].max(axis=0)
    return np.where(low <= high, low, 0), np.where(low <= high, high, 0)


def _depths(canvas: Canvas, depth: NDArray[np.float32]) -> tuple[float, float]:
    (near,), (far,) = _ranges(canvas, depth)
    return near, max(far, near * (1 + _LEAST_RELIEF))


def _longest(canvas: Canvas, flow: NDArray[np.float32]) -> float:
    lengths = np.empty(_tasks(canvas))
    run_tasks(painting.measure_lengths, len(lengths), canvas, flow, lengths)
    return max(float(lengths.max()), _LEAST_FLOW)


def _tasks(canvas: Canvas) -> int:
    return tasks_for(canvas.pixels, _PIXELS_FOR_A_TASK)
