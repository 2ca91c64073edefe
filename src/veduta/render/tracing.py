"""`Refinement`: one view that the path tracer is at work on."""

import math
from collections.abc import Callable
from time import perf_counter
from typing import Self

import numpy as np
from numpy.typing import NDArray

from veduta.pathtrace.denoising import denoised, denoiser
from veduta.pathtrace.film import Film
from veduta.pathtrace.jobs import job_for
from veduta.pathtrace.paths import MISSED
from veduta.pathtrace.progress import Bar
from veduta.raster.pipeline import Report
from veduta.render.backgrounds import Surround, development_for
from veduta.render.frames.frame import Frame
from veduta.render.frames.sources import source_of
from veduta.render.request import Request
from veduta.render.settings import PathTracer
from veduta.render.stats import Trace
from veduta.render.traced_pixels import backdrop_of, develop_means
from veduta.render.views import LABELS, Look, Pictures, allocate, draw_view
from veduta.scene import Camera
from veduta.shading.lights import choose_lighting
from veduta.shading.surface import Surroundings
from veduta.simd import get_threads
from veduta.transport.lights.choosing import choose_traced_lighting

_SHADED = ("color", "radiance")
# The iterator gives a frame whenever the samples have doubled, or else after this long.
_FRAME_SECONDS = 1.0
# Sums of this still fit a float32.
_BRIGHTEST = 1e34


class Refinement:
    """An iterator of ever better frames. It works only while it is asked for the next, or to `finish`.

    It shows the scene as that was when it was made.
    """

    def __init__(self, request: Request, camera: Camera, method: PathTracer) -> None:
        started, scene = perf_counter(), request.scene
        self._camera, self._method, self._names, self._seconds = camera, method, request.outputs, 0.0
        self._position_dtype = request.position_dtype
        self._source = source_of(scene) if {"node_id", "face_id"} & {*request.outputs} else None
        # Labels belong to the ray through each pixel's centre, and the rasterizer finds that fastest.
        self._labels = allocate(_labels_needed(request, method), camera.size, (), request.position_dtype)
        self._trace = Trace(started, _draw_labels(request, camera, self._labels) if self._labels else None)
        self._film: Film | None = None
        self._snapshot, self._background = scene.snapshot(), request.background
        self._veil_look: Look | None = None
        self._is_finished, self._bar = False, Bar(method.progress)
        if any(name in request.outputs for name in _SHADED):
            started = perf_counter()
            self._film = self._prepare(request)
            self._trace = self._trace._replace(preparing_seconds=perf_counter() - started)

    @property
    def samples(self) -> int:
        """How many each pixel has, but for those that `noise` has let off."""
        return self._film.samples if self._film else 0

    @property
    def is_finished(self) -> bool:
        return self._is_finished

    @property
    def noise(self) -> NDArray[np.float32]:
        """(H, W): an estimate of the standard error around each pixel, as a share of its brightness."""
        return self._film.noise() if self._film else np.zeros_like(self._labels["depth"])

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        if self._is_finished:
            raise StopIteration
        self.advance()
        return self.frame()

    def advance(self, is_wanted: Callable[[], bool] = lambda: True) -> bool:
        """Work until the next frame is due. Gives up, and returns False, soon after `is_wanted()` does."""
        samples, deadline = 2 * self.samples, perf_counter() + _FRAME_SECONDS
        try:
            self._work(lambda: self.samples >= samples or perf_counter() > deadline, is_wanted)
        except _Unwanted:
            return False
        return True

    def finish(self) -> None:
        """Do all the rest. If Ctrl-C interrupts this, `frame` gives what there is, and work can go on."""
        self._work(lambda: False, lambda: True)

    def frame(self) -> Frame:
        """The picture so far. Pixels that have no sample yet show the background."""
        pictures = allocate(self._names, self._camera.size, (), self._position_dtype)
        return Frame(pictures, self._camera, [self.write(pictures)], source=self._source)

    def write(self, pictures: Pictures, may_denoise: bool = True) -> Trace:
        """`frame`, into arrays by their outputs' names."""
        if not self._snapshot.volumes:
            return self._write_surfaces(pictures, may_denoise)
        from veduta.render.volumes import VolumePass  # only scenes that have them load it

        for name in LABELS.intersection(pictures):  # these show the volumes already
            pictures[name][...] = self._labels[name]
        pictures = {name: picture for name, picture in pictures.items() if name not in LABELS}
        volumes = VolumePass(self._snapshot, self._camera, tuple(pictures), self._background)
        trace = self._write_surfaces(volumes.surfaces, may_denoise)
        volumes.finish(pictures, self._veil_look)
        return trace

    def _write_surfaces(self, pictures: Pictures, may_denoise: bool) -> Trace:
        for name in pictures.keys() & self._labels.keys():
            pictures[name][...] = self._labels[name]
        if not self._film:
            return self._trace
        means = self._film.means
        if self._method.denoise and may_denoise:
            means = denoised(means, self._development.exposure)
        if self._blind is not None:
            means = _emptied(means, self._blind)
        develop_means(means, self._backdrop, self._development, pictures)
        return self._trace._replace(
            paths=int(self._film.counts.sum(dtype=np.int64)), tracing_seconds=self._seconds
        )

    def _prepare(self, request: Request) -> Film:
        scene, camera, method, workers = request.scene, self._camera, self._method, get_threads()
        if method.denoise:
            denoiser()  # so that its absence is known before the work, not after
        lighting, suited = choose_traced_lighting(scene, scene.snapshot(), request.lighting, camera.pose)
        exposure = suited if request.exposure is None else request.exposure
        self._development = development_for(request.background, camera, request.tonemap, exposure)
        self._backdrop = backdrop_of(request.background, camera)
        self._blind = _blind_pixels(camera)
        job = job_for(
            scene,
            camera,
            lighting,
            workers,
            bounces=method.bounces,
            seed=method.seed,
            aperture=method.aperture,
            focus=method.focus or (_middle_depth(self._labels["depth"]) if method.aperture else math.inf),
            ground=_ground_height(request),
            wants_guides=method.denoise,
        )
        white = 1 / min(max(exposure, 1e-30), 1e30)
        job.update(exposure=exposure, brightest=min((method.clamp or math.inf) * white, _BRIGHTEST))
        if isinstance(request.background, Surround) and request.lighting != "studio":
            job.shows_sky = bool(method.aperture)  # then it must be blurred too
        elif self._backdrop[:, 3].any():
            # Backgrounds skip exposure, but what is seen through glass does not.
            job.update(backdrop=self._backdrop * np.array([white, white, white, 1], np.float32))
        if self._snapshot.volumes:  # The background is laid in with them, since it lies behind them.
            self._backdrop = backdrop_of((0, 0, 0, 0), camera)
            lights, _ = choose_lighting(scene, self._snapshot, request.lighting, camera.pose)
            self._veil_look = Look(lights, Surroundings(), self._development, 4)
        return Film(job, camera.size, workers)

    def _work(self, is_enough: Callable[[], bool], is_wanted: Callable[[], bool]) -> None:
        film, method = self._film, self._method
        if self._is_finished or not film:
            self._is_finished = True
            return
        started, budget = perf_counter() - self._seconds, method.seconds or math.inf

        def carry_on(samples: float) -> bool:
            self._seconds = perf_counter() - started
            if not is_wanted():
                raise _Unwanted
            self._bar.show(max(samples / method.samples, self._seconds / budget))
            return self._seconds < budget or not film.samples

        try:
            while not self._is_finished:
                if film.add_pass(method.samples, carry_on) and method.noise:
                    film.retire(method.noise)
                has_time = carry_on(film.samples)
                self._is_finished = not has_time or film.samples >= method.samples or film.is_smooth
                if not self._is_finished and is_enough():
                    return
            self._bar.show(1)
        except BaseException:
            self._bar.close()
            raise
        self._bar.close()


class _Unwanted(Exception):
    """Leaves a pass unfinished, as Ctrl-C does."""


def _labels_needed(request: Request, method: PathTracer) -> tuple[str, ...]:
    """Depth goes with any other label. Volumes end at it, and a lens without a `focus` focuses by it."""
    labels = set(request.outputs).difference(_SHADED)
    if labels or request.scene.snapshot().volumes or (method.aperture and not method.focus):
        labels.add("depth")
    return tuple(labels)


def _draw_labels(request: Request, camera: Camera, pictures: Pictures) -> Report:
    """Depth and ids are those of the surfaces alone, which `VolumePass` begins with."""
    snapshot = request.scene.snapshot()
    if LABELS.isdisjoint(pictures):
        return draw_view(snapshot, camera, pictures)
    from veduta.render.labels import draw_labelled  # only those who ask for labels load them

    if snapshot.volumes:
        draw_view(snapshot, camera, {name: each for name, each in pictures.items() if name not in LABELS})
        pictures = {name: each for name, each in pictures.items() if name in LABELS}
    return draw_labelled(request, snapshot, camera, pictures, None)


def _blind_pixels(camera: Camera) -> NDArray[np.bool_] | None:
    """(H, W): those that the lens cannot invert. None if there are none."""
    if camera.optics is None:
        return None
    from veduta.scene.optics_arrays import direction_table  # only such cameras load it

    blind: NDArray[np.bool_] = np.isnan(direction_table(camera.optics, camera.size)[0, 2])
    return blind if blind.any() else None


def _emptied(means: NDArray[np.float32], blind: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Some samples of a pixel at the rim may see, though its centre, and so its depth, does not."""
    missed = np.zeros(means.shape[2:], np.float32)
    missed[MISSED, 3] = 1
    return np.where(blind[..., None, None], missed, means)


def _middle_depth(depth: NDArray[np.float32]) -> float:
    """That of the surface nearest to the middle of the picture; infinite if there is none."""
    seen = np.argwhere(depth > 0)
    if not len(seen):
        return math.inf
    row, column = seen[np.square(2 * seen + 1 - depth.shape).sum(axis=1).argmin()]
    return float(depth[row, column])


def _ground_height(request: Request) -> float | None:
    if isinstance(request.ground, bool):
        from veduta.render.shadows.ground import resting_height

        return resting_height(request.scene) if request.ground else None
    return request.ground
