"""`batch.render`: from the user's options to a job, all checked before any model is touched."""

import contextlib
import dataclasses
import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from veduta import checks
from veduta.batch.manifests import read_lines
from veduta.batch.mapping import map
from veduta.batch.rendering.cameras import USUAL_SIZE, files_left_out, read_cameras
from veduta.batch.rendering.job import RIGS, RenderJob
from veduta.batch.sheets.page import contact_sheet
from veduta.batch.storage import Store
from veduta.batch.summaries import Summary
from veduta.errors import FileError, FileWarning
from veduta.files import FilePath, read_bytes
from veduta.images import Image
from veduta.images.writing import PICTURE_EXTENSIONS
from veduta.render import PathTracer, Raster
from veduta.render.baking import Radiosity
from veduta.render.frames.filing import usual_outputs
from veduta.render.frames.saving import CONTAINERS, check_frame_path
from veduta.render.request import checked_request
from veduta.render.views import LABELS
from veduta.render.wireframes import Wireframe
from veduta.scene import Camera, Environment, Scene
from veduta.scene.colors import Color
from veduta.scene.textures import ImageLike
from veduta.sensors.rigs import MAX_CAMERAS

_SHEET = "index.html"
_FORMATS = tuple(suffix[1:] for suffix in (*PICTURE_EXTENSIONS, *CONTAINERS))
_Method = Raster | PathTracer | Radiosity
_METHODS: dict[str, _Method] = {"raster": Raster(), "path": PathTracer(), "radiosity": Radiosity()}


def render(
    files: FilePath | Iterable[FilePath],
    out: FilePath,
    *,
    views: int | None = None,
    rig: str = "orbit",
    cameras: FilePath | Camera | Sequence[Camera] | None = None,
    size: tuple[int, int] | None = None,
    flat: bool = False,
    format: str = "png",
    outputs: str | Iterable[str] | None = None,
    previews: bool = False,
    depth_scale: float | None = None,
    method: str | _Method = "raster",
    environment: FilePath | Environment | None = None,
    lighting: str = "auto",
    background: Color | ImageLike | None = None,
    tonemap: str | None = "neutral",
    exposure: float | None = None,
    ground: bool | float = False,
    wireframe: bool | Color | Wireframe | None = None,
    root: FilePath | None = None,
    **running: Any,
) -> Summary:
    """Render each model into a folder of its own under `out`, with its cameras, and write `index.html`.

    Args:
        views: how many, on an "orbit" or a "sphere" as `rig` says. None is one: the file's first
            camera, or else a view that fits the model.
        cameras: in place of `views`: cameras, or a `transforms.json` or `cameras.json`.
        size: (width, height), to which `cameras` are resized. Without either, 512 × 512.
        flat: one picture for each model, straight in `out`.
        format: "png", "jpg" or "webp", with other outputs beside it as .npy; or "exr" or "npz" for all.
        outputs: by default "color", with "radiance" for "exr".
        previews: also save all outputs but colour as pictures to look at.
        depth_scale: save depth times this as a 16-bit PNG.
        method: as for `vd.render`; or "radiosity" or a `Radiosity`, which bakes each model once.
        environment: a panorama's file or an `Environment`, to light every model.
        root: as for `vd.load`.
        running: the options of `batch.map`, such as `workers`, `timeout` and `scheduler`.

    The others are those of `vd.render`.
    """
    suffix = "." + checks.choice("format", format, _FORMATS)
    check_frame_path(f"a picture{suffix}")
    size = None if size is None else checks.size(size)
    sky = _checked_environment(environment)
    look, names = _checked_look(
        usual_outputs(suffix) if outputs is None else outputs,
        has_environment=sky is not None,
        lighting=lighting,
        background=background,
        tonemap=tonemap,
        exposure=exposure,
        ground=ground,
        wireframe=wireframe,
    )
    out = checks.path("out", out)
    if root is not None and not os.path.isdir(checks.path("root", root)):
        raise FileError(root, "root is not a folder")
    job = RenderJob(
        views=None if views is None else checks.integer("views", views, 1, MAX_CAMERAS),
        rig=checks.choice("rig", rig, RIGS),
        cameras=_checked_cameras(cameras, size),
        size=size or USUAL_SIZE,
        flat=checks.flag("flat", flat),
        suffix=suffix,
        outputs=names,
        previews=checks.flag("previews", previews),
        depth_scale=None if depth_scale is None else checks.number("depth_scale", depth_scale, positive=True),
        method=_checked_method(method),
        environment=sky,
        root=None if root is None else os.path.abspath(root),
        look=look,
    )
    _check_together(job)
    for name in () if flat else files_left_out(job.cameras):
        warnings.warn(f"{name} cannot describe these cameras, so it is left out", FileWarning, stacklevel=2)
    return _run(job, files, out, running)


def _run(
    job: RenderJob, files: FilePath | Iterable[FilePath], out: FilePath, running: dict[str, Any]
) -> Summary:
    store = Store(out, running.get("storage_options"))
    store.check_own(_SHEET)  # now, not after hours of work
    try:
        summary = map(job, files, out, flat=job.flat, **running)
    except BaseException:
        with contextlib.suppress(Exception):  # which would hide the cause
            # Where there are no locks, writing would end a run that has taken over.
            if any(read_lines(store)) and not store.is_taken():
                _write_sheet(store)
        raise
    _write_sheet(store)
    return summary


def _write_sheet(store: Store) -> None:
    title = os.path.basename(store.label)
    store.write_own(_SHEET, contact_sheet(lambda: read_lines(store), title))


def _checked_look(
    outputs: str | Iterable[str], has_environment: bool, background: Any, **look: Any
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """`vd.render`'s own checks, made on an empty scene. Gives its arguments, and the outputs' names."""
    shows_sky = isinstance(background, str) and background == "environment"
    if shows_sky and not has_environment:
        raise ValueError('background="environment" needs an environment')
    camera = Camera.perspective(np.eye(4), 1, USUAL_SIZE)
    request = checked_request(
        Scene(), camera, None, outputs, background=None if shows_sky else background, **look
    )
    if isinstance(request.background, Image) and isinstance(background, str | os.PathLike):
        background = read_bytes(background)
    return look | {"background": background}, tuple(dict.fromkeys(request.outputs))


def _checked_environment(environment: FilePath | Environment | None) -> Environment | bytes | None:
    if environment is None or isinstance(environment, Environment):
        return environment
    if not isinstance(environment, str | os.PathLike):
        raise TypeError(f"environment must be a file or an Environment, got {checks.describe(environment)}")
    Environment(Path(environment))  # so that a broken file fails now, and under its name
    return read_bytes(environment)


def _checked_cameras(
    cameras: FilePath | Camera | Sequence[Camera] | None, size: tuple[int, int] | None
) -> tuple[Camera, ...]:
    if cameras is None:
        return ()
    if isinstance(cameras, str | os.PathLike):
        return tuple(read_cameras(cameras, size))
    listed = [cameras] if isinstance(cameras, Camera) else checks.items("cameras", cameras, Camera)
    if not listed:
        raise ValueError("cameras is empty")
    # Copies, since what a camera has worked out so far would count in the job's key.
    return tuple(camera.with_pose(camera.pose).resized(size or camera.size) for camera in listed)


def _checked_method(method: str | _Method) -> _Method:
    if not isinstance(method, _Method):
        return _METHODS[checks.choice("method", method, _METHODS)]
    if not isinstance(method, PathTracer):
        return method
    if method.denoise:
        from veduta.pathtrace.denoising import denoiser

        denoiser()
    return dataclasses.replace(method, progress=False)


def _check_together(job: RenderJob) -> None:
    if job.views is not None and job.cameras:
        raise ValueError("give views or cameras, not both")
    if job.rig != "orbit" and job.views is None:
        raise ValueError(f'rig="{job.rig}" needs views')
    if job.depth_scale is not None and ("depth" not in job.outputs or job.suffix in CONTAINERS):
        raise ValueError('depth_scale needs "depth" among outputs, and a format that cannot hold it')
    if job.previews and job.outputs == ("color",):
        raise ValueError('previews needs outputs other than "color"')
    if isinstance(job.method, Raster) and job.method.pattern != "centred" and LABELS & set(job.outputs):
        raise ValueError('labels belong to the centres of pixels, so they need pattern="centred"')
    is_thumbnail = job.outputs == ("color",) and job.suffix in PICTURE_EXTENSIONS
    if job.flat and not (is_thumbnail and (job.views or len(job.cameras)) <= 1):
        raise ValueError("flat gives one picture for each model: one view of color, as png, jpg or webp")
