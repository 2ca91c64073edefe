"""From a plan of a view to its pictures, by `render` and `refine` alone."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.images import Image
from veduta.images.colormaps import over_color
from veduta.render import Frame, PathTracer, Raster, refine, render
from veduta.render.request import checked_request
from veduta.render.wireframes import Wireframe
from veduta.scene import Camera, Scene
from veduta.scene.camera import Size
from veduta.scene.colors import parse_color

_OPTIONS = {
    "lighting": "auto",
    "background": None,
    "tonemap": "neutral",
    "exposure": None,
    "ground": False,
    "wireframe": None,
}
_PREVIEWS = {"depth": "depth", "normal": "normal", "ids": "node_id"}
_DARK_INK, _LIGHT_INK, _GREY_INK = "#202020", "#d8dce2", "#808080"


class Plan(NamedTuple):
    """All that a picture depends on. Nothing in it ever changes, so plans that are equal look the same."""

    scene: Scene
    camera: Camera
    output: str
    raster: Raster
    tracer: PathTracer | None  # what draws it at rest, if the rasterizer does not
    options: Mapping[str, Any]
    backdrop: str | None  # the page's colour
    is_interim: bool = False  # whether it stands in for a bake


class Picture(NamedTuple):
    plan: Plan
    frame: Frame
    pixels: NDArray[np.uint8]
    seconds: float
    is_draft: bool = False
    is_final: bool = False
    samples: int = 0  # the path tracer's

    def depth_at(self, camera: Camera, x: float, y: float) -> float | None:
        """The depth, for `camera`, of what this shows at fractions of its width and height."""
        drawn_with, (width, height) = self.frame.camera, self.frame.depth.shape[::-1]
        assert isinstance(drawn_with, Camera)
        column, row = int(x * width), int(y * height)
        if not (0 <= column < width and 0 <= row < height and (seen := self.frame.depth[row, column]) > 0):
            return None
        depth = float(camera.depth_of(drawn_with.unproject((column, row), seen)))
        return depth if depth > 0 else None


class Abandoned(Exception):
    """The picture is no longer wanted."""


def checked_options(scene: Scene, given: Mapping[str, Any]) -> dict[str, Any]:
    """`render`'s options, all of them. A background's file is read once, here."""
    if unknown := given.keys() - _OPTIONS.keys():
        raise TypeError(
            f"a viewer has no option {min(unknown)!r}; of render's it takes {', '.join(_OPTIONS)}"
        )
    options: dict[str, Any] = _OPTIONS | dict(given)
    any_camera = Camera.perspective(np.eye(4), 1, (1, 1))
    background = checked_request(scene, any_camera, None, "color", **options).background
    return options | {"background": background} if isinstance(background, Image) else options


def letterboxed(size: Size, aspect: float | None) -> Size:
    """The largest picture of that width / height that fits."""
    width, height = checks.size(size)
    if aspect is None:
        return width, height
    return max(min(width, round(height * aspect)), 1), max(min(height, round(width / aspect)), 1)


def draft(plan: Plan, size: Size, is_smooth: bool) -> Picture:
    """A quick picture, while things move."""
    method = plan.raster if is_smooth else replace(plan.raster, samples=1)
    return _rasterized(plan, plan.camera.resized(size), method)._replace(is_draft=True)


def rasterized(plan: Plan) -> Picture:
    """At full size."""
    return _rasterized(plan, plan.camera, plan.raster)._replace(is_final=not (plan.tracer or plan.is_interim))


def finish(plan: Plan, is_wanted: Callable[[], bool]) -> Iterator[Picture]:
    """Ever better pictures at full size. Raises `Abandoned` soon after they are no longer wanted."""
    if plan.tracer is None:
        yield rasterized(plan)
        return
    started = perf_counter()
    refinement = refine(plan.scene, plan.camera, method=plan.tracer, **_arguments(plan))
    while not refinement.is_finished:
        if not refinement.advance(is_wanted):
            raise Abandoned
        frame, seconds = refinement.frame(), perf_counter() - started
        yield Picture(
            plan, frame, _pixels(plan, frame), seconds, False, refinement.is_finished, refinement.samples
        )


def _rasterized(plan: Plan, camera: Camera, method: Raster) -> Picture:
    started = perf_counter()
    frame = render(plan.scene, camera, method=method, **_arguments(plan))
    return Picture(plan, frame, _pixels(plan, frame), perf_counter() - started)


def _arguments(plan: Plan) -> dict[str, Any]:
    """Depth and ids are always drawn: zooming needs the one, and highlighting the other."""
    arguments = {**plan.options, "outputs": (_PREVIEWS.get(plan.output, "color"), "depth", "node_id")}
    arguments["outputs"] = tuple(dict.fromkeys(arguments["outputs"]))
    if arguments["background"] is None:
        arguments["background"] = plan.backdrop
    if plan.output == "wireframe":
        arguments["wireframe"] = Wireframe(_ink_on(arguments["background"]), only=True)
    return arguments


def _ink_on(background: Any) -> str:
    try:
        *color, alpha = parse_color("background", background)
    except (TypeError, ValueError):  # nothing, a picture or the environment
        return _GREY_INK
    return _GREY_INK if alpha < 1 else _DARK_INK if sum(color) / 3 > 0.18 else _LIGHT_INK


def _pixels(plan: Plan, frame: Frame) -> NDArray[np.uint8]:
    """Opaque, if there is a backdrop: a JPEG has to be."""
    is_preview = plan.output in _PREVIEWS
    pixels = frame.preview(_PREVIEWS[plan.output]) if is_preview else frame.color
    is_backed = not is_preview and plan.options["background"] is None
    if plan.backdrop is None or is_backed or pixels[..., 3].min() == 255:
        return pixels
    if not is_preview and plan.options["tonemap"] == "raw":
        # Blending leaves alpha below 1 even on an opaque background, as in OpenGL. Windows ignore that.
        return np.asarray(pixels | np.array([0, 0, 0, 255], np.uint8))
    return over_color(pixels, (*bytes.fromhex(plan.backdrop[1:]), 255))
