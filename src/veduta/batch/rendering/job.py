"""What a worker does with one model."""

import functools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from veduta.batch.rendering.cameras import write_cameras, write_json
from veduta.batch.rendering.fields import Fields, View
from veduta.errors import FileError, FileWarning
from veduta.images import read_photo
from veduta.images.writing import PICTURE_EXTENSIONS
from veduta.io import load
from veduta.render import Frame, PathTracer, Raster, render
from veduta.render.baking import Radiosity
from veduta.render.frames.filing import save_outputs
from veduta.render.framing import scene_to_frame
from veduta.scene import Camera, Environment, Scene
from veduta.sensors import orbit_cameras, sphere_cameras

RIGS = ("orbit", "sphere")
_THUMBNAIL = "thumbnail.png"


@dataclass(frozen=True)
class RenderJob:
    """`batch.render`'s options, checked. Files go as their bytes: a worker may not reach them, and a change
    in them must change the job's key.

    Attributes:
        cameras: those that all models share. If there are none, `views` and `rig` place them.
        suffix: of the pictures, with its dot.
        look: the rest of `vd.render`'s arguments.
    """

    views: int | None
    rig: str
    cameras: tuple[Camera, ...]
    size: tuple[int, int]
    flat: bool
    suffix: str
    outputs: tuple[str, ...]
    previews: bool
    depth_scale: float | None
    method: Raster | PathTracer | Radiosity
    environment: Environment | bytes | None
    root: str | None
    look: dict[str, Any]

    def __call__(self, path: Path, folder: Path) -> Fields:
        """Returns what the contact sheet needs to find a picture that a browser can show."""
        scene = self._load(path)
        cameras = self._cameras_for(scene)
        drawn, settings = self._prepared(scene, cameras[0])
        digits = max(len(str(len(cameras) - 1)), 3)
        has_pictures = "color" in self.outputs and self.suffix in PICTURE_EXTENSIONS
        views, is_blank = [], True
        # One view at a time, so that a thousand need no more memory than one.
        for number, camera in enumerate(cameras):
            frame = render(drawn, camera, outputs=self.outputs, **settings)
            target = folder / f"{number:0{digits}}{self.suffix}"
            files = save_outputs(frame, target, self.depth_scale, self.previews)
            views.append(View(camera, {name: Path(file).name for name, file in files.items()}))
            is_blank = is_blank and _is_blank(frame)
            if number == 0 and not has_pictures:
                shown = "color" if "color" in self.outputs else self.outputs[0]
                frame.save(folder / _THUMBNAIL, shown, preview=True)
        if is_blank:
            warnings.warn(f"{path.name}: no view shows anything of it", FileWarning, stacklevel=1)
        if self.flat:
            return {"suffix": self.suffix}
        write_cameras(folder, views, scene, self.depth_scale)
        if "node_id" in self.outputs:
            write_json(folder / "nodes.json", _node_table(drawn))
        return {"views": len(views), "picture": views[0].main_file if has_pictures else _THUMBNAIL}

    def _load(self, path: Path) -> Scene:
        scene = load(path, root=self.root)
        if not scene.snapshot().boxed.layout.geometries:
            raise FileError(path, "there is nothing to draw: it has no visible faces, lines or points")
        if self.environment is not None:
            sky = self.environment
            scene.environment = _environment_from(sky) if isinstance(sky, bytes) else sky
        return scene

    def _cameras_for(self, scene: Scene) -> Sequence[Camera]:
        if self.views is not None:
            return (orbit_cameras if self.rig == "orbit" else sphere_cameras)(scene, self.views, self.size)
        if self.cameras:
            return self.cameras
        # A room would be a closed box from outside, so its author's view goes first.
        if scene.cameras:
            return [scene.cameras[0].resized(self.size)]
        return [Camera.fit(scene_to_frame(scene, self.look["ground"], self.look["lighting"]), self.size)]

    def _prepared(self, scene: Scene, first: Camera) -> tuple[Scene, dict[str, Any]]:
        """The scene that all views draw, and `render`'s arguments."""
        settings: dict[str, Any] = self.look | {"method": self.method}
        if isinstance(settings["background"], bytes):
            settings["background"] = _background_from(settings["background"])
        if isinstance(self.method, Radiosity):
            scene = self.method.bake(scene, settings["lighting"], first)
            settings.update(method=self.method.raster, lighting="auto")
        return scene, settings


# A worker decodes and prefilters these once, not for each model.
_environment_from = functools.lru_cache(1)(Environment)
_background_from = functools.lru_cache(1)(read_photo)


def _is_blank(frame: Frame) -> bool:
    """False if its outputs cannot tell."""
    if "depth" in frame.outputs:
        return not frame.depth.any()
    return "color" in frame.outputs and not frame.color[..., 3].any()


def _node_table(scene: Scene) -> Fields:
    return {
        "nodes": [
            {"id": node.id, "name": node.name, "parent": None if node.parent is None else node.parent.id}
            for node in scene.nodes
        ]
    }
