"""Drawing one view of a request by the method that it names."""

from abc import ABC, abstractmethod

from veduta.raster.pipeline import Report
from veduta.render.backgrounds import development_for
from veduta.render.detail import as_seen
from veduta.render.refraction import with_refraction
from veduta.render.request import Request
from veduta.render.settings import PathTracer, Raster
from veduta.render.shadows import surroundings_for, with_ground
from veduta.render.stats import Trace
from veduta.render.views import LABELS, OF_FULL_MESH, Look, Pictures, draw_view
from veduta.scene import Camera
from veduta.shading.lights import choose_lighting


class Method(ABC):
    """In place of a method's settings: something that draws each view in its own way, as the command does."""

    @abstractmethod
    def draw(self, request: Request, camera: Camera, pictures: Pictures, started: float) -> Trace:
        """Fill the arrays, by their outputs' names."""


def draw_by_method(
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
