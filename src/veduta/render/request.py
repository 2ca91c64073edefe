"""`render`'s arguments, checked, with their defaults chosen."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from veduta import checks
from veduta.render.backgrounds import Background, checked_background
from veduta.render.shadows import checked_ground
from veduta.render.views import OUTPUTS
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
) -> Request:
    scene = as_scene(scene)
    return Request(
        with_wireframe(scene, wireframe),
        _cameras(scene, camera, size),
        _output_names(outputs),
        checks.choice("lighting", lighting, ("auto", "scene", "studio")),
        checked_background(background, scene),
        checks.choice("tonemap", tonemap, TONE_MAPS),
        None if exposure is None else checks.number("exposure", exposure, 0),
        checked_ground(ground),
    )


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
