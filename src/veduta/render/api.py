"""`render` and `refine`: from the user's arguments to a method's frames."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.raster.pipeline import Report
from veduta.render.backgrounds import development_for
from veduta.render.detail import as_seen
from veduta.render.frame import Frame
from veduta.render.refraction import with_refraction
from veduta.render.request import Request, checked_request
from veduta.render.settings import PathTracer, Raster
from veduta.render.shadows import surroundings_for, with_ground
from veduta.render.stacks import draw_views
from veduta.render.stats import Trace
from veduta.render.views import LABELS, OF_FULL_MESH, Look, allocate, draw_view
from veduta.render.wireframes import Wireframe
from veduta.scene import Camera, Scene
from veduta.scene.colors import Color
from veduta.scene.textures import ImageLike
from veduta.shading.lights import choose_lighting

if TYPE_CHECKING:
    from veduta.render.tracing import Refinement

_METHODS: dict[str, Raster | PathTracer] = {"raster": Raster(), "path": PathTracer()}

Pictures = dict[str, NDArray[Any]]
FlowTo = Scene | Geometry | Camera | Sequence[Any]


class Method(ABC):
    """In place of a method's settings: something that draws each view in its own way, as the command does."""

    @abstractmethod
    def draw(self, request: Request, camera: Camera, pictures: Pictures, started: float) -> Trace:
        """Fill the arrays, by their outputs' names."""


def render(
    scene: Scene | Geometry,
    camera: Camera | Sequence[Camera] | None = None,
    *,
    size: tuple[int, int] | None = None,
    method: str | Raster | PathTracer | Method = "raster",
    outputs: str | Iterable[str] = ("color", "depth"),
    lighting: str = "auto",
    background: Color | ImageLike | None = None,
    tonemap: str | None = "neutral",
    exposure: float | None = None,
    ground: bool | float = False,
    wireframe: bool | Color | Wireframe | None = None,
    flow_to: FlowTo | None = None,
) -> Frame:
    """Draw a scene, or bare geometry.

    Args:
        camera: None frames the scene. A list of cameras of one size stacks the views.
        size: (width, height), to which a camera is resized. Without either, 1024 × 768.
        method: "raster" or "path"; or a `Raster` or a `PathTracer` with other settings.
        outputs: any of "color", "radiance", "depth", "node_id", "face_id", "label", "position",
            "object_position", "normal", "camera_normal", "barycentric", "uv", "albedo", "flow", "flow_valid".
        lighting: "scene" for its own lights, "studio", or "auto" for the studio if it has none.
        background: a colour, an image, "environment", or None for transparent.
        tonemap: "neutral" (Khronos PBR Neutral), "aces", "agx", None to clip, or "raw" to skip sRGB too.
        exposure: a factor on radiance before tone mapping; None is `scene.exposure`, except where the
            studio replaces the scene's own lights.
        ground: True or a height adds a plane that shows only the shadow on it.
        wireframe: True draws edges over the surfaces, "only" draws them alone; or a colour or `Wireframe`.
        flow_to: the (scene, camera) that flow leads to, or just the one that changes; lists for a stack.
            It adds "flow" and "flow_valid" to `outputs`, unless that has one of them.
    """
    started = perf_counter()
    if not isinstance(method, Raster | PathTracer | Method):
        method = _METHODS[checks.choice("method", method, _METHODS)]
    request = checked_request(
        scene, camera, size, outputs, lighting, background, tonemap, exposure, ground, wireframe, flow_to
    )
    cameras, is_stack = request.cameras, camera is not None and not isinstance(camera, Camera)
    pictures = allocate(
        request.outputs, cameras[0].size, (len(cameras),) if is_stack else (), request.position_dtype
    )
    if not is_stack:
        return Frame(
            pictures, cameras[0], [_draw(request, method, cameras[0], pictures, started)], source=request
        )

    def draw_one(view: int) -> Trace:
        targets = {name: picture[view] for name, picture in pictures.items()}
        return _draw(request.of_view(view), method, cameras[view], targets, perf_counter())

    if isinstance(method, Raster):
        traces = draw_views(draw_one, len(cameras), cameras[0].size)
    else:
        traces = [draw_one(view) for view in range(len(cameras))]
    return Frame(pictures, cameras, traces, source=request)


def _draw(
    request: Request, method: Raster | PathTracer | Method, camera: Camera, pictures: Pictures, started: float
) -> Trace:
    if isinstance(method, Raster):
        return Trace(started, rasterize(request, camera, method, pictures))
    if isinstance(method, Method):
        return method.draw(request, camera, pictures, started)
    from veduta.render.tracing import Refinement  # only those who trace load all that

    refinement = Refinement(request, camera, method)
    refinement.finish()
    return refinement.write(pictures)


def refine(
    scene: Scene | Geometry,
    camera: Camera | None = None,
    *,
    size: tuple[int, int] | None = None,
    method: str | PathTracer = "path",
    outputs: str | Iterable[str] = ("color", "depth"),
    lighting: str = "auto",
    background: Color | ImageLike | None = None,
    tonemap: str | None = "neutral",
    exposure: float | None = None,
    ground: bool | float = False,
    wireframe: bool | Color | Wireframe | None = None,
    flow_to: FlowTo | None = None,
) -> "Refinement":
    """Path trace one view bit by bit: an iterator of ever better frames, the last of which is `render`'s."""
    from veduta.render.tracing import Refinement

    if not isinstance(method, PathTracer):
        checks.choice("method, unless it is a PathTracer,", method, ("path",))
        method = PathTracer()
    if camera is not None:
        checks.instance("camera", camera, Camera)
    request = checked_request(
        scene, camera, size, outputs, lighting, background, tonemap, exposure, ground, wireframe, flow_to
    )
    return Refinement(request, request.cameras[0], method)


def rasterize(request: Request, camera: Camera, method: Raster, pictures: Pictures) -> Report:
    scene, look = with_ground(request.scene, request.ground), None
    snapshot = as_seen(scene.snapshot(), camera) if OF_FULL_MESH.isdisjoint(pictures) else scene.snapshot()
    if "color" in pictures or "radiance" in pictures:
        lights, suited = choose_lighting(scene, snapshot, request.lighting, camera.pose)
        exposure = suited if request.exposure is None else request.exposure
        development = development_for(request.background, camera, request.tonemap, exposure)
        surroundings = surroundings_for(scene, snapshot, lights, camera, method)
        look = Look(lights, surroundings, development, method.samples, method.pattern)
        look = with_refraction(snapshot, camera, look)
    if not LABELS.isdisjoint(pictures):
        if method.pattern != "centred":
            raise ValueError('labels belong to the centres of pixels, so they need pattern="centred"')
        from veduta.render.labels import draw_labelled  # only those who ask for labels load them

        return draw_labelled(request, snapshot, camera, pictures, look)
    if snapshot.volumes:
        from veduta.render.volumes import draw_with_volumes  # only scenes that have them load it

        return draw_with_volumes(snapshot, camera, pictures, look, request.background)
    return draw_view(snapshot, camera, pictures, look)
