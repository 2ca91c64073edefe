"""Transforms and coordinates in glTF's terms: no shear, and only float32 in arrays."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.transforms import Matrix
from veduta.io.gltf.vocabulary import REST
from veduta.io.gltf.writing.builder import Json
from veduta.scene.animation.trs import TRS_PARTS, matrix_rows, trs_of

Point = NDArray[np.float64]

# At this many times their extent from the origin, points have lost four bits of float32.
_FAR = 16


def far_origin(points: NDArray[Any], bounds: NDArray[np.float64], least_extent: float = 0) -> Point | None:
    """The point to measure others from, if float32 would blur them where they are."""
    low, high = bounds.tolist()
    extent = max(*map(operator.sub, high, low), least_extent)
    is_near = max(map(abs, map(operator.add, low, high))) / 2 <= _FAR * extent
    if is_near or (points == points.astype(np.float32)).all():
        return None
    return np.asarray((bounds[0] + bounds[1]) / 2)


def shear_of(matrix: Matrix, trs: NDArray[np.float64]) -> float:
    """The most by which `trs` misses a number of `matrix`, as a share of the scale along its axis."""
    numbers = trs.tolist()
    scale, rows = numbers[TRS_PARTS["scale"]], matrix.tolist()
    made = matrix_rows(numbers, numbers[TRS_PARTS["rotation"]], scale)
    errors = [
        abs(a - b) / abs(size) if size else math.inf
        for row, exact in zip(made, rows, strict=False)
        for a, b, size in zip(row, exact, scale, strict=False)
        if a != b
    ]
    return max(errors, default=0)


def steps_without_shear(matrix: Matrix) -> list[NDArray[np.float64]]:
    """Two transforms, outermost first, whose product is `matrix`."""
    # Any linear map is a rotation, then a scale, then another rotation.
    outer, inner = np.eye(4), np.eye(4)
    outer[:3, :3], scale, inner[:3, :3] = np.linalg.svd(matrix[:3, :3])
    for turn, axis in ((outer, outer[:3, 0]), (inner, inner[0, :3])):
        if np.linalg.det(turn) < 0:
            axis *= -1
            scale[0] *= -1
    return [np.concatenate([matrix[:3, 3], trs_of(outer)[TRS_PARTS["rotation"]], scale]), trs_of(inner)]


def trs_fields(trs: NDArray[np.float64]) -> Json:
    """A node's translation, rotation and scale, where they are not the defaults."""
    numbers = trs.tolist()
    length = math.hypot(*(rotation := numbers[TRS_PARTS["rotation"]]))
    numbers[TRS_PARTS["rotation"]] = [each / length for each in rotation] if length else REST["rotation"]
    return {
        name: values for name, part in TRS_PARTS.items() if (values := tuple(numbers[part])) != REST[name]
    }
