"""`render`: checks its arguments, chooses the defaults, and runs the method."""

from collections.abc import Iterable, Sequence
from time import perf_counter

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.render.backgrounds import checked_background, development_for
from veduta.render.frame import Frame
from veduta.render.refraction import with_refraction
from veduta.render.settings import Raster
from veduta.render.shadows import surroundings_for, with_ground
from veduta.render.views import OUTPUTS, Look, allocate, draw_view
from veduta.render.wireframes import Wireframe, with_wireframe
from veduta.scene import Camera, Scene
from veduta.scene.colors import Color
from veduta.scene.scene import as_scene
from veduta.scene.textures import ImageLike
from veduta.shading.display import TONE_MAPS
from veduta.shading.lights import choose_lighting

DEFAULT_SIZE = (1024, 768)


_METHODS = {"raster": Raster()}


def render(
    scene: Scene | Geometry,
    camera: Camera | Sequence[Camera] | None = None,
    *,
    size: tuple[int, int] | None = None,
    method: str | Raster = "raster",
    outputs: str | Iterable[str] = ("color", "depth"),
    lighting: str = "auto",
    background: Color | ImageLike | None = None,
    tonemap: str | None = "neutral",
    exposure: float | None = None,
    ground: bool | float = False,
    wireframe: bool | Color | Wireframe | None = None,
) -> Frame:
    """Draw a scene, or bare geometry.

    Args:
        camera: None frames the scene. A list of cameras of one size stacks the views.
        size: (width, height), to which a camera is resized. Without either, 1024 × 768.
        method: "raster", or a `Raster` with other settings.
        outputs: any of "color", "radiance", "depth", "node_id" and "face_id".
        lighting: "scene" for its own lights, "studio", or "auto" for the studio if it has none.
        background: a colour, an image, "environment", or None for transparent.
        tonemap: "neutral" (Khronos PBR Neutral), "aces", "agx", or None to clip.
        exposure: a factor on radiance before tone mapping; None is `scene.exposure`, except where the
            studio replaces the scene's own lights.
        ground: True or a height adds a plane that shows only the shadow on it.
        wireframe: True draws edges over the surfaces, "only" draws them alone; or a colour or `Wireframe`.
    """
    started = perf_counter()
    scene = as_scene(scene)
    cameras = _cameras(scene, camera, size)
    if not isinstance(method, Raster):
        method = _METHODS[checks.choice("method", method, _METHODS)]
    names = _output_names(outputs)
    checks.choice("lighting", lighting, ("auto", "scene", "studio"))
    checks.choice("tonemap", tonemap, TONE_MAPS)
    backdrop = checked_background(background, scene)
    if exposure is not None:
        exposure = checks.number("exposure", exposure, 0)
    is_stack = camera is not None and not isinstance(camera, Camera)
    pictures = allocate(names, cameras[0].size, (len(cameras),) if is_stack else ())

    scene = with_ground(with_wireframe(scene, wireframe), ground)
    snapshot, traces = scene.snapshot(), []
    for view, each in enumerate(cameras):
        look = None
        if "color" in pictures or "radiance" in pictures:
            lights, suited = choose_lighting(scene, snapshot, lighting, each.pose)
            development = development_for(backdrop, each, tonemap, suited if exposure is None else exposure)
            surroundings = surroundings_for(scene, snapshot, lights, each, method)
            look = with_refraction(snapshot, each, Look(lights, surroundings, development, method.samples))
        targets = {name: picture[view] for name, picture in pictures.items()} if is_stack else pictures
        traces.append((started, draw_view(snapshot, each, targets, look)))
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
    names = tuple(checks.choice("each of outputs", name, OUTPUTS) for name in outputs)
    if not names:
        raise ValueError(f"outputs is empty; expected some of {', '.join(OUTPUTS)}")
    return names
