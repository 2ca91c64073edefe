"""`veduta render`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

import veduta as vd
from veduta.cli import options
from veduta.cli.methods import OPTIONS, Drawer, drawer_for
from veduta.cli.reporting import Interrupted, progress, reporting
from veduta.files import extension
from veduta.images import check_image_path, write_image
from veduta.images.video import check_video_path
from veduta.render.saving import CONTAINERS, check_frame_path


@click.command()
@click.argument("file")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    help=".png, .jpg, .webp, .exr, .npy or .npz. For motion: .gif, .webp, .mp4, or numbered pictures.",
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
@click.option("--method", type=click.Choice(list(OPTIONS)), default="raster", show_default=True)
@click.option("--samples", type=int, help="For each pixel.  [default: 4, or 1 for jagged edges; path: 64]")
@click.option("--bounces", type=int, help="Path, radiosity: 1 is direct light alone.  [default: no limit]")
@click.option("--seconds", type=float, help="Path: stop tracing each picture after so long.")
@click.option(
    "--noise", type=float, help="Path: stop wherever the relative error is below this, such as 0.02."
)
@click.option("--denoise", is_flag=True, help="Path: filter the noise away. Needs veduta[denoise].")
@click.option("--seed", type=int, help="Path, radiosity: picks the random numbers.  [default: 0]")
@click.option(
    "--aperture", type=float, help="Path: the lens's radius in the model's units, for depth of field."
)
@click.option("--focus", type=float, help="Path: the depth that is sharp.  [default: the picture's middle]")
@click.option(
    "--patches",
    type=click.IntRange(1),
    metavar="INTEGER",
    help="Radiosity: how many to bake.  [default: 20000]",
)
@click.option(
    "--outputs",
    type=options.parse_outputs,
    metavar="NAME,...",
    help=f"Any of {', '.join(options.OUTPUTS)}. An .exr or .npz holds them all; otherwise all but color are "
    "saved beside OUT, as .NAME.npy.  [default: color, with radiance for .exr]",
)
@click.option(
    "--previews", is_flag=True, help="Also save all outputs but color in colours, as .NAME.preview.png."
)
@click.option("--depth-scale", type=float, help="Save depth times this as a 16-bit .depth.png, not as .npy.")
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
    "--shadows", type=click.Choice(["map", "ray", "volume", "none"]), help="Raster.  [default: map]"
)
@click.option("--occlusion", is_flag=True, help="Raster: let nearby surfaces dim ambient light.")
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
    outputs: tuple[str, ...] | None,
    previews: bool,
    depth_scale: float | None,
    environment: str | None,
    turntable: bool,
    animate: str | None,
    frames: int | None,
    fps: float,
    sheet: bool,
    size: tuple[int, int] | None,
    root: str | None,
    method: str,
    tonemap: str,
    wireframe: str | None,
    **settings: Any,
) -> None:
    """Render the model in FILE to a picture or a video."""
    outputs = outputs or (("color", "radiance") if extension(output) == ".exr" else ("color",))
    if depth_scale is not None and ("depth" not in outputs or extension(output) in CONTAINERS):
        raise click.UsageError("--depth-scale needs depth among --outputs, and an OUT that cannot hold it")
    if previews and outputs == ("color",):
        raise click.UsageError("--previews needs --outputs other than color, such as color,depth,normal")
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
    is_video = moves and not sheet
    drawer = drawer_for(method, settings, wireframe, shows_bar=sys.stderr.isatty() and not is_video)
    settings.update(method=drawer, tonemap=None if tonemap == "none" else tonemap)
    if is_video:
        check_video_path(output, fps)
    else:
        (check_image_path if sheet else check_frame_path)(output)

    scene = vd.load(file, root=root)
    if environment is not None:
        scene.environment = vd.Environment(Path(environment))
    number = None if circles else _chosen_camera(scene, camera, file)
    motion: dict[str, Any] = {
        "clip": _chosen_clip(scene, animate),
        "turntable": turntable,
        "frames": frames,
        "camera": number,
    }
    with drawer:
        if sheet:
            write_image(output, vd.render_sheet(scene, size=size, **motion, **settings))
            saved = "the sheet as far as it was drawn"
        elif moves:
            planned = vd.shots(scene, size=size, fps=fps, **motion)
            if settings["ground"] and animate is not None:
                settings["ground"] = planned.floor()
            with progress(planned, "Rendering") as shots:
                vd.write_video(output, _finished_frames(shots, drawer, settings), fps=fps)
            saved = f"{drawer.views} of {len(planned)} frames"
        else:
            view = None if number is None else scene.cameras[number]
            frame = vd.render(scene, view, size=size, outputs=outputs, **settings)
            _save(frame, output, depth_scale)
            if previews:
                _save_previews(frame, output)
            saved = "the picture" if drawer.views else _unfinished(frame)
    if drawer.is_interrupted:
        raise Interrupted(f"saved {saved} to {output}")


def _finished_frames(
    shots: Iterable[vd.Shot], drawer: Drawer, settings: dict[str, Any]
) -> Iterator[vd.Frame]:
    """One that Ctrl-C cuts short is left out."""
    for number, shot in enumerate(shots):
        frame = vd.render(shot.scene, shot.camera, outputs="color", **settings)
        if drawer.views > number:
            yield frame
        elif number:
            return
        else:
            raise KeyboardInterrupt


def _unfinished(frame: vd.Frame) -> str:
    assert isinstance(frame.camera, vd.Camera)
    width, height = frame.camera.size
    return f"the unfinished picture, with {frame.stats.paths / (width * height):,.1f} samples a pixel,"


def _save(frame: vd.Frame, output: str, depth_scale: float | None) -> None:
    stem, kind = os.path.splitext(output)[0], extension(output)
    if kind in CONTAINERS or (kind == ".npy" and len(frame.outputs) == 1 and depth_scale is None):
        frame.save(output)
        return
    # Depth goes first: if it overflows, nothing has been written.
    for name in sorted(frame.outputs, key="depth".__ne__):
        if name == "depth" and depth_scale is not None:
            frame.save(f"{stem}.depth.png", name, scale=depth_scale)
        else:
            frame.save(output if name == "color" else f"{stem}.{name}.npy", name)


def _save_previews(frame: vd.Frame, output: str) -> None:
    for name in frame.outputs:
        if name != "color":
            frame.save(f"{os.path.splitext(output)[0]}.{name}.preview.png", name, preview=True)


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
