"""`veduta render`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

import veduta as vd
from veduta.cli import options, parsers
from veduta.cli.methods import Drawer, drawer_for
from veduta.cli.reporting import Interrupted, progress, reporting
from veduta.files import extension
from veduta.images import check_image_path, write_image
from veduta.images.video import check_video_path
from veduta.render.frames.filing import save_outputs
from veduta.render.frames.saving import check_frame_path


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
    type=parsers.parse_size,
    metavar="WxH",
    help="In pixels.  [default: 1024x768, or the shape of the file's camera]",
)
@click.option(
    "--camera",
    type=parsers.parse_camera,
    metavar="N|fit",
    help="One of the file's cameras, from 0, or a view of the whole model.  [default: 0 if there is one]",
)
@options.method_options
@options.output_options
@options.look_options("transparent")
@options.wireframe_option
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
    wireframe: bool | str | None,
    **settings: Any,
) -> None:
    """Render the model in FILE to a picture or a video."""
    outputs = options.chosen_outputs(outputs, extension(output), previews, depth_scale)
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
    settings["method"] = drawer
    if is_video:
        check_video_path(output, fps)
    else:
        (check_image_path if sheet else check_frame_path)(output)

    scene = vd.load(file, root=root)
    if environment is not None:
        scene.environment = vd.Environment(Path(environment))
    number = None if circles else options.chosen_camera(scene, camera, file)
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
            save_outputs(frame, output, depth_scale, previews)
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


def _chosen_clip(scene: vd.Scene, text: str | None) -> int | str | tuple[vd.Clip, ...] | None:
    """A clip's own name goes before any other meaning."""
    if text == "":
        return 0
    if text is None or any(clip.name == text for clip in scene.clips):
        return text
    if text == "all" and scene.clips:
        return scene.clips
    return int(text) if text.isdecimal() else text
