"""A frame's pixels as points."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import PointCloud
from veduta.images import Linear
from veduta.scene import Camera

_IDS = ("node_id", "face_id", "label")


def point_cloud(pictures: Mapping[str, NDArray[Any]], camera: Camera | tuple[Camera, ...]) -> PointCloud:
    """A point for each pixel that shows something, row by row and view by view."""
    is_seen = _seen(pictures)
    chosen, axes = np.flatnonzero(is_seen), is_seen.ndim
    cameras = camera if isinstance(camera, tuple) else (camera,)
    height, width = is_seen.shape[-2:]
    ends = np.searchsorted(chosen, np.arange(len(cameras) + 1) * height * width)
    spans = [(each, slice(ends[i], ends[i + 1])) for i, each in enumerate(cameras)]

    def taken(name: str) -> NDArray[Any]:
        return pictures[name].reshape(-1, *pictures[name].shape[axes:]).take(chosen, axis=0)

    if "position" in pictures:
        points = taken("position")
    else:
        pixels, rows, depth = np.empty((len(chosen), 2)), chosen // width, taken("depth")
        pixels[:, 0] = chosen - rows * width  # `%` is far slower
        pixels[:, 1] = rows - rows // height * height
        parts = [each.unproject(pixels[span], depth[span]) for each, span in spans]
        points = parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, 3)), *parts])

    normals = taken("normal") if "normal" in pictures else None
    if normals is None and "camera_normal" in pictures:
        normals = taken("camera_normal")
        for each, span in spans:
            normals[span] = normals[span] @ each.pose[:3, :3].T

    colors: NDArray[Any] | Linear | None = None
    if "color" in pictures:
        colors = taken("color")[:, :3]
    elif "albedo" in pictures:
        colors = Linear(taken("albedo"))

    ids = {name: taken(name) for name in _IDS if name in pictures}
    if isinstance(camera, tuple):
        ids["view"] = np.arange(len(cameras), dtype=np.int32).repeat(np.diff(ends))
    return PointCloud(points, colors=colors, normals=normals, vertex_data=ids)


def _seen(pictures: Mapping[str, NDArray[Any]]) -> NDArray[np.bool_]:
    if "depth" in pictures:
        return np.asarray(pictures["depth"] != 0)
    for name in ("node_id", "face_id"):
        if name in pictures and "position" in pictures:
            return pictures[name] >= 0
    raise ValueError(f"a point cloud needs depth: render with outputs={(*pictures, 'depth')}")
