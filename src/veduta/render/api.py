"""`render` and `refine`: from the user's arguments to a method's frames."""

from collections.abc import Iterable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.render.frames.frame import Frame
from veduta.render.methods import Method, draw_by_method
from veduta.render.request import checked_request
from veduta.render.settings import PathTracer, Raster
from veduta.render.stacks import draw_views
from veduta.render.stats import Trace
from veduta.render.views import allocate
from veduta.render.wireframes import Wireframe
from veduta.scene import Camera, Scene
from veduta.scene.colors import Color
from veduta.scene.textures import ImageLike

if TYPE_CHECKING:
    from veduta.render.tracing import Refinement

_METHODS: dict[str, Raster | PathTracer] = {"raster": Raster(), "path": PathTracer()}
_AnyMethod = Raster | PathTracer | Method

FlowTo = Scene | Geometry | Camera | Sequence[Any]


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
    if not isinstance(method, _AnyMethod):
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
            pictures,
            cameras[0],
            [draw_by_method(request, method, cameras[0], pictures, started)],
            source=request,
        )

    def draw_one(view: int) -> Trace:
        targets = {name: picture[view] for name, picture in pictures.items()}
        return draw_by_method(request.of_view(view), method, cameras[view], targets, perf_counter())

    if isinstance(method, Raster):
        traces = draw_views(draw_one, len(cameras), cameras[0].size)
    else:
        traces = [draw_one(view) for view in range(len(cameras))]
    return Frame(pictures, cameras, traces, source=request)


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
