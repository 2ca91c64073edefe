"""The `veduta` command."""

import atexit
import gc

import click

from veduta.cli.batch import batch
from veduta.cli.convert import convert
from veduta.cli.demo import demo
from veduta.cli.info import info
from veduta.cli.render import render
from veduta.cli.view import view
from veduta.cli.warmup import warmup

atexit.register(gc.freeze)  # Python's last collections would take as long as a small model does.


@click.group(
    commands=[render, batch, view, info, convert, demo, warmup],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="veduta", message="veduta %(version)s")
def main() -> None:
    """Render, view, inspect and convert 3D models, with no GPU, OpenGL or display."""
