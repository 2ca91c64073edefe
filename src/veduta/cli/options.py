"""The options that several commands have, and what they ask for."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

import veduta as vd
from veduta.cli.methods import OPTIONS
from veduta.cli.parsers import OUTPUTS, parse_background, parse_outputs
from veduta.render.frames.filing import usual_outputs
from veduta.render.frames.saving import CONTAINERS

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator for several options, which the help lists in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            option(command)
        return command

    return decorate


root_option = click.option(
    "--root", metavar="FOLDER", help="Let the model pull in files under FOLDER rather than its own folder."
)

serving_options = _together(
    click.option("--no-browser", is_flag=True, help="Only print the address."),
    click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on."),
    click.option(
        "--port", type=click.IntRange(0, 65535), help="The first port to try; 0 for any.  [default: 8642]"
    ),
)

method_option = click.option(
    "--method", type=click.Choice(list(OPTIONS)), default="raster", show_default=True
)

#: Those that `methods.settings_for` takes.
method_options = _together(
    method_option,
    click.option(
        "--samples", type=int, help="For each pixel.  [default: 4, or 1 for jagged edges; path: 64]"
    ),
    click.option(
        "--bounces", type=int, help="Path, radiosity: 1 is direct light alone.  [default: no limit]"
    ),
    click.option("--seconds", type=float, help="Path: stop tracing each picture after so long."),
    click.option(
        "--noise", type=float, help="Path: stop wherever the relative error is below this, such as 0.02."
    ),
    click.option("--denoise", is_flag=True, help="Path: filter the noise away. Needs veduta[denoise]."),
    click.option("--seed", type=int, help="Path, radiosity: picks the random numbers.  [default: 0]"),
    click.option(
        "--aperture", type=float, help="Path: the lens's radius in the model's units, for depth of field."
    ),
    click.option(
        "--focus", type=float, help="Path: the depth that is sharp.  [default: the picture's middle]"
    ),
    click.option(
        "--patches",
        type=click.IntRange(1),
        metavar="INTEGER",
        help="Radiosity: how many to bake.  [default: 20000]",
    ),
    click.option(
        "--shadows", type=click.Choice(["map", "ray", "volume", "none"]), help="Raster.  [default: map]"
    ),
    click.option("--occlusion", is_flag=True, help="Raster: let nearby surfaces dim ambient light."),
)

output_options = _together(
    click.option(
        "--outputs",
        type=parse_outputs,
        metavar="NAME,...",
        help=f"Any of {', '.join(OUTPUTS)}. An .exr or .npz holds them all; otherwise all but color are "
        "saved beside the picture, as .NAME.npy.  [default: color, with radiance for .exr]",
    ),
    click.option(
        "--previews", is_flag=True, help="Also save all outputs but color in colours, as .NAME.preview.png."
    ),
    click.option(
        "--depth-scale", type=float, help="Save depth times this as a 16-bit .depth.png, not as .npy."
    ),
)

wireframe_option = click.option(
    "--wireframe",
    type=click.Choice(["over", "only"]),
    is_flag=False,
    flag_value="over",
    callback=lambda _context, _option, kind: True if kind == "over" else kind,
    help="Draw the edges, over the surfaces unless 'only' follows.",
)


def look_options(usual_background: str) -> Callable[[Command], Command]:
    """The surroundings, the light and its development. `usual_background` is for the help."""
    return _together(
        click.option(
            "--background",
            type=parse_background,
            metavar="COLOR|IMAGE|environment",
            help=f"A colour is a name, '#rrggbb' or linear r,g,b.  [default: {usual_background}]",
        ),
        click.option(
            "--environment", metavar="FILE", help="Light the model with a panorama, such as .hdr or .exr."
        ),
        click.option(
            "--ground", is_flag=True, help="Add a floor that shows only the shadow that falls on it."
        ),
        click.option(
            "--lighting", type=click.Choice(["auto", "studio", "scene"]), default="auto", show_default=True
        ),
        click.option(
            "--tonemap",
            type=click.Choice(["neutral", "aces", "agx", "none"]),
            default="neutral",
            show_default=True,
            callback=lambda _context, _option, name: None if name == "none" else name,
        ),
        click.option(
            "--exposure", type=float, help="A factor on the light.  [default: suits the file's lights]"
        ),
    )


def chosen_outputs(
    outputs: tuple[str, ...] | None, kind: str, previews: bool, depth_scale: float | None
) -> tuple[str, ...]:
    """What `output_options` ask for, when pictures have the extension `kind`."""
    outputs = outputs or usual_outputs(kind)
    if depth_scale is not None and ("depth" not in outputs or kind in CONTAINERS):
        raise click.UsageError("--depth-scale needs depth among --outputs, and a format that cannot hold it")
    if previews and outputs == ("color",):
        raise click.UsageError("--previews needs --outputs other than color, such as color,depth,normal")
    return outputs


def chosen_camera(scene: vd.Scene, choice: int | str | None, file: str) -> int | None:
    """The number of one of the scene's cameras, or None to fit the scene."""
    count = len(scene.cameras)
    if isinstance(choice, int):
        if choice >= count:
            raise vd.FileError(file, f"there is no camera {choice}: the file has {count}, counted from 0")
        return choice
    return 0 if count and choice is None else None
