"""Transforms and coordinates in glTF's terms: no shear, and only float32 in arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.transforms import Matrix
from veduta.io.gltf.vocabulary import REST
from veduta.io.gltf.writing.builder import Json
from veduta.scene.animation.trs import TRS_PARTS, matrix_of, trs_of

Point = NDArray[np.float64]

# At this many times their extent from the origin, points have lost four bits of float32.
_FAR = 16


def far_origin(points: NDArray[Any], bounds: NDArray[np.float64], least_extent: float = 0) -> Point | None:
    """The point to measure others from, if float32 would blur them where they are."""
    centre: Point = bounds.mean(axis=0)
    extent = max(float(np.ptp(bounds, axis=0).max()), least_extent)
    if np.abs(centre).max() <= _FAR * extent or np.array_equal(points, points.astype(np.float32)):
        return None
    return centre


def steps_of(matrix: Matrix, trs: NDArray[np.float64], tolerance: float) -> list[NDArray[np.float64]]:
    """Transforms without shear, outermost first, whose product is `matrix`: `trs` alone, if that will do."""
    errors = np.abs(matrix_of(trs) - matrix)[:3, :3]
    if (errors <= tolerance * np.abs(trs[TRS_PARTS["scale"]])).all():
        return [trs]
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
    parts = {name: trs[part] for name, part in TRS_PARTS.items()}
    length = np.linalg.norm(parts["rotation"])
    parts["rotation"] = parts["rotation"] / length if length else np.array(REST["rotation"])
    return {name: values for name, part in parts.items() if (values := tuple(part.tolist())) != REST[name]}
