"""`render`'s `flow_to`: for each view, the scene and camera that its flow leads to."""

from typing import Any, NamedTuple

from veduta import checks
from veduta.scene import Camera, Scene
from veduta.scene.scene import as_scene


class Destination(NamedTuple):
    scene: Scene
    camera: Camera


def checked_destinations(
    flow_to: object, scene: Scene, cameras: tuple[Camera, ...], size: tuple[int, int] | None
) -> tuple[Destination, ...]:
    """Whichever of scene and camera `flow_to` leaves out stays the same."""
    if _is_pair(flow_to):
        scenes, later_cameras = _pair(flow_to)
    else:
        scenes, later_cameras = zip(*map(_pair, _items(flow_to)), strict=True)
    scenes = [scene if each is None else _checked_scene(each) for each in _items(scenes)]
    destinations = []
    for camera, later_scene, later in zip(
        cameras, _for_each(scenes, cameras), _for_each(_items(later_cameras), cameras), strict=True
    ):
        later = camera if later is None else checks.instance("the camera of flow_to", later, Camera)
        destinations.append(Destination(later_scene, later if size is None else later.resized(size)))
    return tuple(destinations)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def _items(value: Any) -> list[Any]:
    if _is_list(value) and not value:
        raise ValueError("flow_to must not hold an empty list")
    return list(value) if _is_list(value) else [value]


def _is_pair(value: Any) -> bool:
    """Whether it is (scene, camera), of which either may be a list, rather than a list of two."""
    if not (_is_list(value) and len(value) == 2):
        return False
    scenes, cameras = map(_items, value)
    are_cameras = all(isinstance(each, Camera | None) for each in cameras)
    return are_cameras and not any(isinstance(each, Camera) for each in scenes)


def _pair(value: Any) -> tuple[Any, Any]:
    if _is_pair(value):
        return value[0], value[1]
    return (None, value) if isinstance(value, Camera) else (value, None)


def _checked_scene(value: Any) -> Scene:
    try:
        return as_scene(value)
    except TypeError:
        raise TypeError(
            f"flow_to must be (scene, camera), either alone, or a list of those; got {checks.describe(value)}"
        ) from None


def _for_each(items: list[Any], cameras: tuple[Camera, ...]) -> list[Any]:
    if len(items) not in (1, len(cameras)):
        raise ValueError(f"flow_to lists {len(items)} views, but {len(cameras)} are rendered")
    return items if len(items) > 1 else items * len(cameras)
