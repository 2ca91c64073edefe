"""`veduta render`."""

from __future__ import annotations

import os
from typing import Any

import click
import numpy as np

import veduta as vd
from veduta.cli import options
from veduta.cli.reporting import reporting
from veduta.files import atomic_write
from veduta.images import check_image_path


@click.command()
@click.argument("file")
@click.option("-o", "--output", required=True, metavar="OUT", help="The picture: .png, .jpg or .webp.")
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
    metavar="COLOR",
    help="A name, '#rrggbb' or linear r,g,b.",
)
@click.option("--lighting", type=click.Choice(["auto", "studio", "scene"]), default="auto", show_default=True)
@click.option("--tonemap", type=click.Choice(["neutral", "none"]), default="neutral", show_default=True)
@click.option("--exposure", type=float, help="A factor on the light.  [default: suits the file's lights]")
@options.root_option
@reporting()
def render(
    file: str,
    output: str,
    camera: int | str | None,
    method: str,
    samples: int,
    outputs: tuple[str, ...],
    tonemap: str,
    root: str | None,
    **settings: Any,
) -> None:
    """Render the model in FILE to a picture."""
    check_image_path(output)
    scene = vd.load(file, root=root)
    frame = vd.render(
        scene,
        _chosen_camera(scene, camera, file),
        method={"raster": vd.Raster}[method](samples=samples),
        outputs=outputs,
        tonemap=None if tonemap == "none" else tonemap,
        **settings,
    )
    for name in outputs:
        if name == "color":
            frame.save(output)
        else:
            with atomic_write(f"{os.path.splitext(output)[0]}.{name}.npy") as array_file:
                np.save(array_file, getattr(frame, name))


def _chosen_camera(scene: vd.Scene, choice: int | str | None, file: str) -> vd.Camera | None:
    """None asks `render` to fit the scene."""
    cameras = scene.cameras
    if isinstance(choice, int):
        if choice >= len(cameras):
            raise vd.FileError(
                file, f"there is no camera {choice}: the file has {len(cameras)}, counted from 0"
            )
        return cameras[choice]
    return cameras[0] if cameras and choice is None else None
