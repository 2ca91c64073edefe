"""What lies under a pixel: `pick`'s answer, unless points, lines or a volume are drawn there."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh, PointCloud, transform_points
from veduta.render import render
from veduta.scene import Camera, Scene
from veduta.spatial import pick
from veduta.viewer.events import Pixel

# Where no mesh is hit, a point or a line may be missed by this many pixels.
_REACH = 5


class Spot(NamedTuple):
    node_id: int
    face_id: int
    position: NDArray[np.float64]
    normal: NDArray[np.float32]
    distance: float


def pixel_at(camera: Camera, x: float, y: float) -> Pixel:
    """From fractions of the picture's width and height."""
    return x * camera.size[0] - 0.5, y * camera.size[1] - 0.5


def spot_at(scene: Scene, camera: Camera, pixel: Pixel) -> Spot:
    """Its `node_id` is -1 if there is nothing."""
    hits, snapshot = pick(scene, camera, pixel), scene.snapshot()
    spot = Spot(int(hits.node_id), int(hits.face_id), hits.position, hits.normal, float(hits.distance))
    if snapshot.layout.has_marks or snapshot.volumes:
        return _drawn_near(scene, camera, pixel, 0 if hits.hit else _REACH) or spot
    return spot


def _drawn_near(scene: Scene, camera: Camera, pixel: Pixel, reach: int) -> Spot | None:
    """Rays pass through all but meshes, so this draws the few pixels around, and takes the nearest."""
    x, y = (math.floor(each + 0.5) for each in pixel)
    window = camera.cropped((x - reach, y - reach, x + reach + 1, y + reach + 1))
    frame = render(scene, window, outputs=("depth", "node_id", "face_id"))
    seen = np.argwhere(frame.node_id >= 0)
    for row, column in seen[np.square(seen - reach).sum(axis=1).argsort(kind="stable")]:
        node, face_id = scene.node(int(frame.node_id[row, column])), int(frame.face_id[row, column])
        if isinstance(node.base_geometry, Mesh):
            continue
        position: NDArray[Any] = window.unproject((column, row), frame.depth[row, column])
        if isinstance(cloud := node.base_geometry, PointCloud):
            position = transform_points(node.world_transform, cloud.points[face_id])
        distance = float(np.linalg.norm(position - camera.rays(pixel)[0]))
        return Spot(node.id, face_id, position, np.full(3, np.nan, np.float32), distance)
    return None
