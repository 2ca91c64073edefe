"""Resizing pictures of linear light, with a tent filter: it cannot ring, and loses no bright speck."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.images.image import Image
from veduta.images.srgb import srgb_to_linear
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Int32,
    Single,
    Struct,
    Task,
    after,
    kernel,
    lane_index,
    load,
    run_tasks,
    share,
    store,
    tasks_for,
)

Pixels = NDArray[np.float32]


class _Filter(Struct):
    """For each output along one axis, which inputs it sums."""

    inputs: int
    outputs: int
    taps: int
    stride: int  # `outputs`, rounded up to whole lane groups
    indices: Array[Int32]  # [tap][output]
    weights: Array[Single]


def linear_pixels(image: Image) -> Pixels:
    """(H, W, 3 or 4) linear light, none of it negative, with straight alpha in 0-1."""
    pixels = image.pixels
    if pixels.dtype.kind == "f":
        values = np.clip(pixels, 0, 1e30) if image.is_linear else srgb_to_linear(pixels)
        values[..., 3:] = np.clip(pixels[..., 3:], 0, 1)
    else:
        levels = np.linspace(0, 1, 1 << 8 * pixels.itemsize)
        values = (levels if image.is_linear else srgb_to_linear(levels)).astype(np.float32)[pixels]
        values[..., 3:] = pixels[..., 3:] / (len(levels) - 1)
    return np.asarray(values, np.float32)


def resample(pixels: Pixels, size: tuple[int, int], *, is_panorama: bool = False) -> Pixels:
    """(H, W, channels) at another (width, height). A panorama wraps around, and its poles count for less."""
    (height, width, channels), (new_width, new_height) = pixels.shape, size
    if (width, height) == size:
        return pixels
    rows, row_weights = _tent(height, new_height)
    rows = rows.clip(0, height - 1)
    if is_panorama and new_height < height:
        row_weights = row_weights * np.sin((rows + 0.5) * (math.pi / height))
    columns, column_weights = _tent(width, new_width)
    columns = columns % width if is_panorama else columns.clip(0, width - 1)
    numbers = (columns[..., None] * channels + np.arange(channels)).reshape(len(columns), -1)
    down = _filter(height, rows, row_weights)
    across = _filter(width * channels, numbers, column_weights.repeat(channels, axis=1))
    result, tasks = np.empty((new_height, new_width, channels), np.float32), tasks_for(new_height, 16)
    lines = np.empty((tasks, width * channels), np.float32)
    run_tasks(_resample, tasks, np.ascontiguousarray(pixels), down, across, lines, result)
    return result


def _tent(inputs: int, outputs: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """(taps, outputs) indices, which may lie outside the picture, and their weights."""
    radius = inputs / outputs
    centres = (np.arange(outputs) + 0.5) * radius - 0.5
    if radius <= 1:
        indices = np.floor(centres).astype(np.intp) + np.arange(2)[:, None]
        return indices, 1 - np.abs(indices - centres)
    # The tent is integrated over each input, so that all of them count alike at any ratio.
    edges = np.floor(centres - radius + 0.5).astype(np.intp) + np.arange(math.ceil(2 * radius) + 2)[:, None]
    along = np.clip((edges - 0.5 - centres) / radius, -1, 1)
    return edges[:-1], np.diff(along - along * np.abs(along) / 2, axis=0)


def _filter(inputs: int, indices: NDArray[Any], weights: NDArray[np.float64]) -> _Filter:
    taps, outputs = indices.shape
    spare = (0, 0), (0, -outputs % WIDTH)
    return _Filter(
        inputs=inputs,
        outputs=outputs,
        taps=taps,
        stride=outputs + spare[1][1],
        indices=np.pad(indices, spare).astype(np.int32),
        weights=np.pad(weights / weights.sum(axis=0), spare).astype(np.float32),
    )


@kernel
def _resample(
    task: Task,
    pixels: Array[Single],
    down: _Filter,
    across: _Filter,
    lines: Array[Single],
    result: Array[Single],
) -> None:
    line, (first, end) = after(lines, task.number * across.inputs), share(task, down.outputs)
    whole = across.inputs - across.inputs % WIDTH
    for y in range(first, end):
        for x in range(across.inputs):
            line[x] = 0.0
        for tap in range(y, down.taps * down.stride, down.stride):
            row, weight = after(pixels, down.indices[tap] * across.inputs), down.weights[tap]
            for x in range(0, whole, WIDTH):
                store(line, x, load(line, x) + load(row, x) * weight)
            for x in range(whole, across.inputs):
                line[x] += row[x] * weight
        for x in range(0, across.outputs, WIDTH):
            total = Floats(0)
            for tap in range(x, across.taps * across.stride, across.stride):
                total += line[load(across.indices, tap)] * load(across.weights, tap)
            store(result, y * across.outputs + x, total, x + lane_index() < across.outputs)
