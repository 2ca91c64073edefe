"""`veduta render`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import click
import numpy as np

import veduta as vd
from veduta.cli import options
from veduta.cli.reporting import progress, reporting
from veduta.files import atomic_write, extension
from veduta.images import check_image_path, write_image
from veduta.images.video import check_video_path


@click.command()
@click.argument("file")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    help="A picture: .png, .jpg or .webp. For motion: .gif, .webp, .mp4, or numbered .png or .jpg.",
)
@click.option(
    "--size",
    type=options.parse_size,
    metavar="WxH",
    help="In pixels.  [default: 1024x768, or the shape of the file's camera]",
)
@click.option(
    "--camera",
    type=options.parse_camera,
    metavar="N|fit",
    help="One of the file's cameras, from 0, or a view of the whole model.  [default: 0 if there is one]",
)
@click.option("--method", type=click.Choice(["raster"]), default="raster", show_default=True)
@click.option("--samples", type=click.Choice([1, 4]), default=4, show_default=True, help="For each pixel.")
@click.option(
    "--outputs",
    type=options.parse_outputs,
    default="color",
    show_default=True,
    metavar="NAME,...",
    help=f"Any of {', '.join(options.OUTPUTS)}. All but color are saved beside OUT, as .NAME.npy.",
)
@click.option(
    "--background",
    type=options.parse_background,
    default="transparent",
    show_default=True,
    metavar="COLOR|IMAGE|environment",
    help="A colour is a name, '#rrggbb' or linear r,g,b.",
)
@click.option("--environment", metavar="FILE", help="Light the model with a panorama, such as .hdr or .exr.")
@click.option(
    "--shadows", type=click.Choice(["map", "ray", "volume", "none"]), default="map", show_default=True
)
@click.option("--occlusion", is_flag=True, help="Let nearby surfaces dim ambient light.")
@click.option("--ground", is_flag=True, help="Add a floor that shows only the shadow that falls on it.")
@click.option(
    "--wireframe",
    type=click.Choice(["over", "only"]),
    is_flag=False,
    flag_value="over",
    help="Draw the edges, over the surfaces unless 'only' follows.",
)
@click.option("--lighting", type=click.Choice(["auto", "studio", "scene"]), default="auto", show_default=True)
@click.option(
    "--tonemap", type=click.Choice(["neutral", "aces", "agx", "none"]), default="neutral", show_default=True
)
@click.option("--exposure", type=float, help="A factor on the light.  [default: suits the file's lights]")
@click.option("--turntable", is_flag=True, help="Turn the model once around its up axis.")
@click.option(
    "--animate",
    is_flag=False,
    flag_value="",
    metavar="[CLIP]",
    help="Play a clip: its name, its number from 0, or 'all'.  [default: 0]",
)
@click.option(
    "--frames", type=int, help="How many.  [default: the clip in real time; 72 for a turntable; 6 on a sheet]"
)
@click.option("--fps", type=float, default=25, show_default=True, help="Frames in a second.")
@click.option(
    "--sheet", is_flag=True, help="One picture of labelled views: six sides, or moments of the motion."
)
@options.root_option
@reporting()
def render(
    file: str,
    output: str,
    camera: int | str | None,
    outputs: tuple[str, ...],
    environment: str | None,
    turntable: bool,
    animate: str | None,
    frames: int | None,
    fps: float,
    sheet: bool,
    size: tuple[int, int] | None,
    root: str | None,
    **look: Any,
) -> None:
    """Render the model in FILE to a picture or a video."""
    moves = turntable or animate is not None
    circles = turntable or (sheet and not moves)
    if frames is not None and not moves:
        raise click.UsageError("--frames needs --turntable or --animate")
    if extension(output) in (".gif", ".mp4") and not moves:
        raise click.UsageError("a video needs --turntable or --animate")
    if outputs != ("color",) and (moves or sheet):
        raise click.UsageError("--turntable, --animate and --sheet give only --outputs color")
    if isinstance(camera, int) and circles:
        raise click.UsageError("--turntable and --sheet place the camera themselves, so leave out --camera")
    if moves and not sheet:
        check_video_path(output, fps)
    else:
        check_image_path(output)

    scene, settings = vd.load(file, root=root), _settings(**look)
    if environment is not None:
        scene.environment = vd.Environment(Path(environment))
    number = None if circles else _chosen_camera(scene, camera, file)
    motion: dict[str, Any] = {
        "clip": _chosen_clip(scene, animate),
        "turntable": turntable,
        "frames": frames,
        "camera": number,
    }
    if sheet:
        write_image(output, vd.render_sheet(scene, size=size, **motion, **settings))
    elif moves:
        planned = vd.shots(scene, size=size, fps=fps, **motion)
        if settings["ground"] and animate is not None:
            settings["ground"] = planned.floor()
        with progress(planned, "Rendering") as shots:
            rendered = (vd.render(shot.scene, shot.camera, outputs=outputs, **settings) for shot in shots)
            vd.write_video(output, rendered, fps=fps)
    else:
        view = None if number is None else scene.cameras[number]
        _save(vd.render(scene, view, size=size, outputs=outputs, **settings), output)


def _settings(
    method: str,
    samples: int,
    shadows: str,
    occlusion: bool,
    tonemap: str,
    wireframe: str | None,
    **others: Any,
) -> dict[str, Any]:
    """The options that say how things look, as arguments of `vd.render`."""
    return {
        "method": {"raster": vd.Raster}[method](
            samples=samples, shadows=None if shadows == "none" else shadows, occlusion=occlusion
        ),
        "tonemap": None if tonemap == "none" else tonemap,
        "wireframe": True if wireframe == "over" else wireframe,
        **others,
    }


def _save(frame: vd.Frame, output: str) -> None:
    for name in frame.outputs:
        if name == "color":
            frame.save(output)
        else:
            with atomic_write(f"{os.path.splitext(output)[0]}.{name}.npy") as array_file:
                np.save(array_file, getattr(frame, name))


def _chosen_camera(scene: vd.Scene, choice: int | str | None, file: str) -> int | None:
    """The number of one of the scene's cameras, or None to fit the scene."""
    count = len(scene.cameras)
    if isinstance(choice, int):
        if choice >= count:
            raise vd.FileError(file, f"there is no camera {choice}: the file has {count}, counted from 0")
        return choice
    return 0 if count and choice is None else None


def _chosen_clip(scene: vd.Scene, text: str | None) -> int | str | tuple[vd.Clip, ...] | None:
    """A clip's own name goes before any other meaning."""
    if text == "":
        return 0
    if text is None or any(clip.name == text for clip in scene.clips):
        return text
    if text == "all" and scene.clips:
        return scene.clips
    return int(text) if text.isdecimal() else text
