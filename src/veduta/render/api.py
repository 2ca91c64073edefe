"""`render`: checks its arguments, chooses the defaults, and runs the method."""

import functools
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.raster.lens import make_lens
from veduta.raster.pipeline import rasterize
from veduta.render.deferred import Benches, Shading, shade_tile
from veduta.render.film import Development
from veduta.render.frame import Frame
from veduta.render.outputs import Outputs, write_depth, write_ids
from veduta.scene import Camera, Scene
from veduta.scene.colors import Color, parse_color
from veduta.scene.scene import as_scene
from veduta.shading.display import TONE_MAPS
from veduta.shading.lights import scene_lighting, studio_lighting
from veduta.shading.materials import pack_materials
from veduta.simd import Kernel, empty, get_threads

DEFAULT_SIZE = (1024, 768)

# For each output: the shape of a pixel, its dtype, and the stage that writes it.
_OUTPUTS: dict[str, tuple[tuple[int, ...], np.dtype[Any], Kernel]] = {
    "color": ((4,), np.dtype(np.uint8), shade_tile),
    "radiance": ((3,), np.dtype(np.float32), shade_tile),
    "depth": ((), np.dtype(np.float32), write_depth),
    "node_id": ((), np.dtype(np.int32), write_ids),
    "face_id": ((), np.dtype(np.int32), write_ids),
}


@dataclass(frozen=True)
class Raster:
    """The rasterizer's settings. `samples` is 4 for anti-aliasing, or 1 for none."""

    samples: int = 4

    def __post_init__(self) -> None:
        object.__setattr__(self, "samples", checks.choice("samples", self.samples, (1, 4)))


_METHODS = {"raster": Raster()}


class _Memory(threading.local):
    def __init__(self) -> None:
        self.benches = Benches()


_memory = _Memory()


def render(
    scene: Scene | Mesh,
    camera: Camera | Sequence[Camera] | None = None,
    *,
    size: tuple[int, int] | None = None,
    method: str | Raster = "raster",
    outputs: str | Iterable[str] = ("color", "depth"),
    lighting: str = "auto",
    background: Color | None = None,
    tonemap: str | None = "neutral",
    exposure: float | None = None,
) -> Frame:
    """Draw a scene, or a bare mesh.

    Args:
        camera: None frames the scene. A list of cameras of one size stacks the views.
        size: (width, height), to which a camera is resized. Without either, 1024 × 768.
        method: "raster", or a `Raster` with other settings.
        outputs: any of "color", "radiance", "depth", "node_id" and "face_id".
        lighting: "scene" for its own lights, "studio", or "auto" for the studio if it has none.
        background: a colour, or None for transparent.
        tonemap: "neutral" (Khronos PBR Neutral), or None to clip.
        exposure: a factor on radiance before tone mapping; None is `scene.exposure`, except where the
            studio replaces the scene's own lights.
    """
    started = perf_counter()
    scene = as_scene(scene)
    cameras = _cameras(scene, camera, size)
    if not isinstance(method, Raster):
        method = _METHODS[checks.choice("method", method, _METHODS)]
    names = _output_names(outputs)
    checks.choice("lighting", lighting, ("auto", "scene", "studio"))
    tone_map = TONE_MAPS[checks.choice("tonemap", tonemap, TONE_MAPS)]
    backdrop = (0, 0, 0, 0) if background is None else parse_color("background", background)
    if exposure is not None:
        exposure = checks.number("exposure", exposure, 0)
    is_stack = camera is not None and not isinstance(camera, Camera)
    pictures = _allocate(names, (len(cameras),) if is_stack else (), cameras[0].size)

    snapshot, workers = scene.snapshot(), get_threads()
    stages, shades, needs_centres = _plan(names)
    shading, in_studio = Shading(), False
    if shades:
        own = scene_lighting(snapshot, scene.environment)
        in_studio = lighting == "studio" or (lighting == "auto" and not (own.lights or own.has_dome))
        if exposure is None:  # a file's exposure suits its own lights, not the studio's
            exposure = 1.0 if in_studio and own.lights else scene.exposure
        _memory.benches.reserve(benches=workers, run_of=workers * len(snapshot.world_from_object))
        shading.update(
            development=_development(exposure, tone_map, backdrop),
            materials=snapshot.layout.derived(pack_materials),
            lighting=own,
            memory=_memory.benches,
        )

    traces = []
    for view, each in enumerate(cameras):
        targets = {name: picture[view] if is_stack else picture for name, picture in pictures.items()}
        if "color" in targets:
            targets["color"] = targets["color"].view(np.int32)
        shading.outputs = Outputs(**targets)
        if in_studio:
            shading.lighting = studio_lighting(each.pose)
        lens = make_lens(each.pixel_from_view, each.clip_planes, each.size, method.samples, needs_centres)
        traces.append((started, rasterize(snapshot, each.pose, lens, stages, shading, workers)))
        started = perf_counter()
    return Frame(pictures, cameras if is_stack else cameras[0], traces)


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
    names = tuple(checks.choice("each of outputs", name, _OUTPUTS) for name in outputs)
    if not names:
        raise ValueError(f"outputs is empty; expected some of {', '.join(_OUTPUTS)}")
    return names


def _allocate(
    names: tuple[str, ...], views: tuple[int, ...], size: tuple[int, int]
) -> dict[str, NDArray[Any]]:
    shape = (*views, size[1], size[0])
    return {name: empty(shape + _OUTPUTS[name][0], _OUTPUTS[name][1]) for name in names}


@functools.lru_cache(8)
def _development(exposure: float, tone_map: int, background: tuple[float, ...]) -> Development:
    return Development(exposure=exposure, tone_map=tone_map, background=background)


@functools.lru_cache(64)
def _plan(names: tuple[str, ...]) -> tuple[NDArray[np.int64], bool, bool]:
    """The stages' addresses, whether any shades, and whether any reads the hits at pixel centres."""
    stages = dict.fromkeys(_OUTPUTS[name][2] for name in names)
    addresses = np.array([stage.address for stage in stages], np.int64)
    return addresses, shade_tile in stages, any(stage is not shade_tile for stage in stages)
