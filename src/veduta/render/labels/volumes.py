"""Labels at the pixels whose depth is a volume's. It has a place, a label and a motion, but no surface."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.render.labels.following import Following
from veduta.scene import Camera
from veduta.scene.volumes import PlacedVolume

# A volume's depth is where it has become dense enough, which shifts with the view. In voxels.
_DEPTH_SLACK = 2.0


def label_volume(
    placed: PlacedVolume,
    camera: Camera,
    seen: Mapping[str, NDArray[Any]],
    labels: Mapping[int, int],
    following: Following | None,
    pictures: Mapping[str, NDArray[Any]],
) -> None:
    """Write over `pictures` wherever `seen`, which holds depth and node ids, shows the volume."""
    rows, columns = np.nonzero(seen["node_id"] == placed.node_id)
    if not len(rows):
        return
    pixels, matrix = np.stack([columns, rows], axis=1), placed.world_from_object
    position = camera.unproject(pixels, seen["depth"][rows, columns])
    in_object = (position - matrix[:3, 3]) @ np.linalg.inv(matrix[:3, :3]).T
    values = {"position": position, "object_position": in_object, "label": labels.get(placed.node_id, -1)}
    if following:
        values |= _flow(placed, in_object, pixels, following, "flow_valid" in pictures)
    for name, picture in pictures.items():
        picture[rows, columns] = values.get(name, 0)


def _flow(
    placed: PlacedVolume, points: NDArray[Any], pixels: NDArray[Any], following: Following, is_judged: bool
) -> dict[str, Any]:
    later = next((each for each in following.snapshot.volumes if each.node_id == placed.node_id), None)
    if later is None or not np.array_equal(later.volume.bounds, placed.volume.bounds):
        return {"flow": np.nan}
    camera, linear = following.camera, later.world_from_object[:3, :3]
    moved = points @ linear.T + later.world_from_object[:3, 3]
    landed = camera.project(moved)
    is_valid: Any = ((landed >= -0.5) & (landed < np.subtract(camera.size, 0.5))).all(axis=1)
    if is_judged:
        slack = _DEPTH_SLACK * float(np.linalg.norm(linear * later.volume.spacing))
        depth = camera.depth_of(moved[is_valid])
        is_valid[is_valid] = following.shows(landed[is_valid], depth, placed.node_id, slack=slack)
    return {"flow": landed - pixels, "flow_valid": is_valid}
