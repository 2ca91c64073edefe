"""`veduta view`."""

from __future__ import annotations

import contextlib
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import veduta as vd
from veduta.cli import options, parsers
from veduta.cli.reporting import reporting
from veduta.errors import printable

if TYPE_CHECKING:
    from veduta.viewer.viewer import Viewer
    from veduta.viewer.watching import WatchedModel

_LOOK_EVERY = 0.25  # seconds


@click.command()
@click.argument("file")
@options.serving_options
@click.option(
    "--camera",
    type=parsers.parse_camera,
    default="fit",
    show_default=True,
    metavar="N|fit",
    help="Start from one of the file's cameras, from 0, or a view of the whole model.",
)
@options.method_option
@options.look_options("the page's own")
@click.option("--wireframe", is_flag=True, help="Draw the edges over the surfaces.")
@options.root_option
@reporting()
def view(
    file: str,
    no_browser: bool,
    host: str,
    port: int | None,
    camera: int | str,
    environment: str | None,
    root: str | None,
    **settings: Any,
) -> None:
    """Turn the model in FILE in a browser. It reloads when the file changes."""
    from veduta.viewer.showing import show
    from veduta.viewer.viewer import Viewer
    from veduta.viewer.watching import WatchedModel

    model = WatchedModel(file, root)
    sky = None if environment is None else vd.Environment(Path(environment))
    scene, problems = _load(model, sky)
    for problem in problems:
        click.echo(f"Warning: {problem}", err=True)
    number = options.chosen_camera(scene, camera, file)
    start = None if number is None else scene.cameras[number]
    settings["title"] = Path(file).name
    # Ctrl-C is how this command is meant to end.
    with contextlib.suppress(KeyboardInterrupt), Viewer(scene, start, **settings) as viewer:
        del scene  # or it would outlive its successors
        show(viewer, block=False, browser=not no_browser, host=host, port=port)
        click.echo("Ctrl-C stops it.", err=True)
        while viewer.is_open:
            viewer.wait(_LOOK_EVERY)
            if model.is_due():
                _reload(model, sky, viewer)


def _load(model: WatchedModel, sky: vd.Environment | None) -> tuple[vd.Scene, list[str]]:
    """The scene and its warnings, which cannot wait for the command's end."""
    with warnings.catch_warnings(record=True, action="always", category=vd.FileWarning) as caught:
        scene = model.load()
    if sky is not None:
        scene.environment = sky
    return scene, [printable(str(warning.message)) for warning in caught]


def _reload(model: WatchedModel, sky: vd.Environment | None, viewer: Viewer) -> None:
    def tell(text: str, is_error: bool) -> None:
        click.echo(text, err=True)
        viewer.notify(text, error=is_error)

    try:
        scene, problems = _load(model, sky)
    except (vd.FileError, ImportError, MemoryError) as error:
        return tell(f"Kept the last good scene. {printable(str(error)) or 'Out of memory.'}", True)
    if model.has_changed():
        return  # while it was read; it will be due again
    viewer.scene = scene
    tell(f"Reloaded {printable(viewer.title)}.", False)
    for problem in problems:
        tell(f"Warning: {problem}", True)
