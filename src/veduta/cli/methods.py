"""From `--method` and its options to what draws each view, and keeps what it can after Ctrl-C."""

import dataclasses
import signal
import sys
import threading
from typing import TYPE_CHECKING, Any, Self

import click

import veduta as vd
from veduta.render.baking import Radiosity
from veduta.render.methods import Method, rasterize
from veduta.render.request import Request
from veduta.render.stats import Trace
from veduta.render.views import Pictures
from veduta.render.wireframes import with_wireframe

if TYPE_CHECKING:
    from veduta.render.tracing import Refinement

#: The options that belong to each method.
OPTIONS = {
    "raster": ("samples", "shadows", "occlusion"),
    "path": ("samples", "bounces", "seconds", "noise", "denoise", "seed", "aperture", "focus"),
    "radiosity": ("samples", "patches", "bounces", "seed"),
}
_SETTINGS: dict[str, type[vd.Raster | vd.PathTracer | Radiosity]] = {
    "raster": vd.Raster,
    "path": vd.PathTracer,
    "radiosity": Radiosity,
}


class Drawer(Method):
    """Within `with`, a first Ctrl-C ends the drawing but not the saving. Views that are left are blank.

    Attributes:
        views: how many are finished.
    """

    def __init__(self, wireframe: bool | str | None) -> None:
        self.views, self.is_interrupted = 0, False
        self._wireframe, self._is_drawing = wireframe, False
        self._latest: Trace | None = None

    def __enter__(self) -> Self:
        self._listens = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if self._listens:
            signal.signal(signal.SIGINT, self._hear)
        return self

    def __exit__(self, *_: object) -> None:
        if self._listens:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def draw(self, request: Request, camera: vd.Camera, pictures: Pictures, started: float) -> Trace:
        try:
            self._is_drawing = True
            if not self.is_interrupted:
                self._latest = self._draw(request, camera, pictures, started)
                self.views += 1
                return self._latest
        except KeyboardInterrupt:
            self.is_interrupted = True
        finally:
            self._is_drawing = False
        for picture in pictures.values():
            picture.fill(0)
        self._latest = self._salvage(pictures) or self._latest
        if self._latest is None:
            raise KeyboardInterrupt
        return self._latest

    def _hear(self, *_: object) -> None:
        can_wait = self.views and not (self._is_drawing or self.is_interrupted)
        self.is_interrupted = True
        if not can_wait:
            raise KeyboardInterrupt

    def _draw(self, request: Request, camera: vd.Camera, pictures: Pictures, started: float) -> Trace:
        raise NotImplementedError

    def _salvage(self, pictures: Pictures) -> Trace | None:
        """Write what there is of an unfinished view, if anything."""
        return None

    def _wired(self, request: Request) -> Request:
        """The wireframe comes last, so that it is no part of what is baked."""
        return request._replace(scene=with_wireframe(request.scene, self._wireframe))


class _Rasterizing(Drawer):
    def __init__(self, wireframe: bool | str | None, raster: vd.Raster) -> None:
        super().__init__(wireframe)
        self._raster = raster

    def _draw(self, request: Request, camera: vd.Camera, pictures: Pictures, started: float) -> Trace:
        return Trace(started, rasterize(self._wired(request), camera, self._raster, pictures))


class _Baking(_Rasterizing):
    """A scene is baked once, however many cameras see it."""

    def __init__(self, wireframe: bool | str | None, radiosity: Radiosity) -> None:
        super().__init__(wireframe, radiosity.raster)
        self._radiosity = radiosity
        self._source: vd.Scene | None = None

    def _draw(self, request: Request, camera: vd.Camera, pictures: Pictures, started: float) -> Trace:
        if request.scene is not self._source:
            if self._source is None and sys.stderr.isatty():
                click.echo("Baking...", err=True)
            self._baked = self._radiosity.bake(request.scene, request.lighting, camera)
            self._source = request.scene
        return super()._draw(request._replace(scene=self._baked, lighting="auto"), camera, pictures, started)


class _Tracing(Drawer):
    def __init__(self, wireframe: bool | str | None, tracer: vd.PathTracer) -> None:
        super().__init__(wireframe)
        self._tracer = tracer
        self._unfinished: Refinement | None = None

    def _draw(self, request: Request, camera: vd.Camera, pictures: Pictures, started: float) -> Trace:
        from veduta.render.tracing import Refinement

        self._unfinished = Refinement(self._wired(request), camera, self._tracer)
        self._unfinished.finish()
        trace, self._unfinished = self._unfinished.write(pictures), None
        return trace

    def _salvage(self, pictures: Pictures) -> Trace | None:
        refinement, self._unfinished = self._unfinished, None
        # Denoising takes seconds, which someone who has pressed Ctrl-C does not want to wait.
        trace = refinement and refinement.write(pictures, may_denoise=False)
        return trace if trace and trace.paths else None


def settings_for(method: str, options: dict[str, Any]) -> vd.Raster | vd.PathTracer | Radiosity:
    """Take all methods' options out of `options`, where those that were not given are None or False."""
    taken = {
        name: options.pop(name) for name in list(options) if any(name in own for own in OPTIONS.values())
    }
    given = {name: value for name, value in taken.items() if value is not None and value is not False}
    for name in given:
        if name not in OPTIONS[method]:
            owners = " or ".join(each for each, own in OPTIONS.items() if name in own)
            raise click.UsageError(f"--{name} is for --method {owners}, not {method}")
    if "focus" in given and "aperture" not in given:
        raise click.UsageError("--focus needs --aperture")
    if method != "path" and given.get("samples", 1) not in (1, 4):
        raise click.UsageError("--samples must be 1 or 4, except with --method path")
    if given.get("shadows") == "none":
        given["shadows"] = None
    try:
        return _SETTINGS[method](**given)
    except ValueError as error:
        raise click.UsageError(f"--{error}") from None


def drawer_for(method: str, options: dict[str, Any], wireframe: bool | str | None, shows_bar: bool) -> Drawer:
    """It takes from `options` what `settings_for` does."""
    settings = settings_for(method, options)
    if isinstance(settings, vd.PathTracer):
        return _Tracing(wireframe, dataclasses.replace(settings, progress=shows_bar))
    if isinstance(settings, Radiosity):
        return _Baking(wireframe, settings)
    return _Rasterizing(wireframe, settings)
