"""What lies behind the scene, and how radiance becomes colour."""

import functools
from typing import Any

from veduta.render.film import Development
from veduta.scene import Camera, Scene
from veduta.scene.colors import parse_color
from veduta.shading.display import TONE_MAPS


def checked_background(background: Any, scene: Scene) -> Any:
    """`render`'s argument, in the form that `development_for` takes."""
    return (0, 0, 0, 0) if background is None else parse_color("background", background)


def development_for(background: Any, camera: Camera, tonemap: str | None, exposure: float) -> Development:
    return _plain(exposure, TONE_MAPS[tonemap], background)


@functools.lru_cache(8)
def _plain(exposure: float, tone_map: int, background: tuple[float, ...]) -> Development:
    return Development(exposure=exposure, tone_map=tone_map, background=background)
