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
# A ray has met what the nearest pixel shows if their distances differ by less than this share.
_SAME_PLACE = 0.01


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
    """What the nearest pixel shows.

    It draws the few pixels around, from what the picture has prepared. A ray would need an index, which
    takes seconds to build for a huge mesh, and is built anew for each frame of a clip.
    """
    x, y = (math.floor(each + 0.5) for each in pixel)
    window = camera.cropped((x - _REACH, y - _REACH, x + _REACH + 1, y + _REACH + 1))
    frame = render(scene, window, outputs=("depth", "node_id", "face_id", "normal"))
    seen = np.argwhere(frame.node_id >= 0)
    for row, column in seen[np.square(seen - _REACH).sum(axis=1).argsort(kind="stable")]:
        node, face_id = scene.node(int(frame.node_id[row, column])), int(frame.face_id[row, column])
        is_mesh = isinstance(node.base_geometry, Mesh)
        if is_mesh and not row == column == _REACH:
            continue
        position: NDArray[Any] = window.unproject((column, row), frame.depth[row, column])
        if isinstance(cloud := node.base_geometry, PointCloud):
            position = transform_points(node.world_transform, cloud.points[face_id])
        distance = float(np.linalg.norm(position - camera.rays(pixel)[0]))
        normal = frame.normal[row, column] if is_mesh else np.full(3, np.nan, np.float32)
        return Spot(node.id, face_id, position, normal, distance)
    return None


def picked_at(scene: Scene, camera: Camera, pixel: Pixel) -> Spot:
    """What is drawn there, as `pick` gives it if that meets the same. Its `node_id` is -1 for nothing.

    Rays pass through all but meshes, and are stopped by those even where alpha hides them.
    """
    drawn = drawn_at(scene, camera, pixel)
    if drawn is None:
        return Spot(-1, -1, np.full(3, np.nan), np.full(3, np.nan, np.float32), math.inf)
    if not isinstance(scene.node(drawn.node_id).base_geometry, Mesh):
        return drawn
    from veduta.spatial import pick  # The first picture need not wait for this.

    hits = pick(scene, camera, pixel)
    met = Spot(int(hits.node_id), int(hits.face_id), hits.position, hits.normal, float(hits.distance))
    is_near = met.face_id == drawn.face_id or math.isclose(met.distance, drawn.distance, rel_tol=_SAME_PLACE)
    return met if met.node_id == drawn.node_id and is_near else drawn
