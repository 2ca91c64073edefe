"""What lies under a pixel."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh, PointCloud, transform_points
from veduta.render import render
from veduta.scene import Camera, Scene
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


def drawn_at(scene: Scene, camera: Camera, pixel: Pixel) -> Spot | None:
    """What the nearest pixel shows, with a NaN normal.

    It draws the few pixels around, from what the picture has prepared. A ray would need an index, which
    takes seconds to build for a huge mesh, and is built anew for each frame of a clip.
    """
    x, y = (math.floor(each + 0.5) for each in pixel)
    window = camera.cropped((x - _REACH, y - _REACH, x + _REACH + 1, y + _REACH + 1))
    frame = render(scene, window, outputs=("depth", "node_id", "face_id"))
    seen = np.argwhere(frame.node_id >= 0)
    for row, column in seen[np.square(seen - _REACH).sum(axis=1).argsort(kind="stable")]:
        node, face_id = scene.node(int(frame.node_id[row, column])), int(frame.face_id[row, column])
        if isinstance(node.base_geometry, Mesh) and not row == column == _REACH:
            continue
        position: NDArray[Any] = window.unproject((column, row), frame.depth[row, column])
        if isinstance(cloud := node.base_geometry, PointCloud):
            position = transform_points(node.world_transform, cloud.points[face_id])
        distance = float(np.linalg.norm(position - camera.rays(pixel)[0]))
        return Spot(node.id, face_id, position, np.full(3, np.nan, np.float32), distance)
    return None


def picked_at(scene: Scene, camera: Camera, pixel: Pixel) -> Spot:
    """`pick`'s answer, unless points, lines or a volume are drawn there. Its `node_id` is -1 for nothing."""
    drawn = drawn_at(scene, camera, pixel)
    if drawn and not isinstance(scene.node(drawn.node_id).base_geometry, Mesh):
        return drawn
    from veduta.spatial import pick  # The first picture need not wait for this.

    hits = pick(scene, camera, pixel)
    return Spot(int(hits.node_id), int(hits.face_id), hits.position, hits.normal, float(hits.distance))
