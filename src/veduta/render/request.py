"""`render`'s arguments, checked, with their defaults chosen."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from veduta import checks
from veduta.images import Image
from veduta.render.backgrounds import Background, checked_background
from veduta.render.flow_targets import Destination, checked_destinations
from veduta.render.framing import scene_to_frame
from veduta.render.shadows import checked_ground
from veduta.render.views import FLOWS, OUTPUTS, POSITIONS
from veduta.render.wireframes import with_wireframe
from veduta.scene import Camera, Scene
from veduta.scene.scene import as_scene
from veduta.shading.display import TONE_MAPS

DEFAULT_SIZE = (1024, 768)


class Request(NamedTuple):
    scene: Scene
    cameras: tuple[Camera, ...]
    outputs: tuple[str, ...]
    lighting: str
    background: Background
    tonemap: str | None
    exposure: float | None
    ground: bool | float
    destinations: tuple[Destination, ...] = ()  # of flow: one for each camera, if it is wanted
    position_dtype: DTypeLike = np.float32

    def of_view(self, view: int) -> "Request":
        """The part that concerns one of the cameras."""
        return self._replace(cameras=(self.cameras[view],), destinations=self.destinations[view : view + 1])


def checked_request(
    scene: Any,
    camera: object,
    size: tuple[int, int] | None,
    outputs: str | Iterable[str],
    lighting: str,
    background: object,
    tonemap: str | None,
    exposure: float | None,
    ground: object,
    wireframe: object,
    flow_to: object = None,
) -> Request:
    scene = as_scene(scene)
    backdrop = checked_background(background, scene)
    if camera is None and size is None and isinstance(backdrop, Image):
        size = backdrop.size
    lighting, floor = checks.choice("lighting", lighting, ("auto", "scene", "studio")), checked_ground(ground)
    framed = scene_to_frame(scene, floor, lighting) if camera is None else scene
    cameras, names = _cameras(framed, camera, size), _output_names(outputs)
    return Request(
        with_wireframe(scene, wireframe),
        cameras,
        _with_flow(names, flow_to),
        lighting,
        backdrop,
        checks.choice("tonemap", tonemap, TONE_MAPS),
        None if exposure is None else checks.number("exposure", exposure, 0),
        floor,
        () if flow_to is None else checked_destinations(flow_to, scene, cameras, size),
        _position_dtype(names, scene, cameras),
    )


def _with_flow(names: tuple[str, ...], flow_to: object) -> tuple[str, ...]:
    """`flow_to` can have no other use, so by itself it asks for flow."""
    has_flow = FLOWS[0] in names or FLOWS[1] in names
    if has_flow and flow_to is None:
        raise ValueError(
            "flow needs to know where things go: pass flow_to=(scene, camera), or one of the two"
        )
    return names if has_flow or flow_to is None else names + FLOWS


def _position_dtype(names: tuple[str, ...], scene: Scene, cameras: tuple[Camera, ...]) -> DTypeLike:
    if not (POSITIONS[0] in names or POSITIONS[1] in names):
        return np.float32
    from veduta.render.labels import position_dtype  # only those who ask for labels load them

    return position_dtype(scene.snapshot(), cameras)


def _cameras(scene: Scene, camera: object, size: tuple[int, int] | None) -> tuple[Camera, ...]:
    if camera is None:
        return (Camera.fit(scene, DEFAULT_SIZE if size is None else size),)
    if isinstance(camera, Camera):
        return (camera if size is None else camera.resized(size),)
    if not (isinstance(camera, list | tuple) and camera and all(isinstance(each, Camera) for each in camera)):
        raise TypeError(
            f"camera must be a Camera, a list of one or more, or None; got {checks.describe(camera)}"
        )
    cameras = tuple(each if size is None else each.resized(size) for each in camera)
    if len(sizes := {each.size for each in cameras}) > 1:
        raise ValueError(
            f"cameras in a list must have one size, or be given one with size=; got {sorted(sizes)}"
        )
    return cameras


def _output_names(outputs: str | Iterable[str]) -> tuple[str, ...]:
    if isinstance(outputs, str) or not isinstance(outputs, Iterable):
        outputs = (outputs,)
    names = tuple(checks.choice("each of outputs", name, OUTPUTS) for name in outputs)
    if not names:
        raise ValueError(f"outputs is empty; expected some of {', '.join(OUTPUTS)}")
    return names
