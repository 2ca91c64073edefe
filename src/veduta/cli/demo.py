"""`veduta demo`."""

import importlib

import click

import veduta as vd
from veduta.cli import options
from veduta.cli.reporting import reporting
from veduta.demos import DEMOS


@click.command()
@click.argument("name", type=click.Choice(list(DEMOS)), required=False, metavar="[NAME]")
@options.serving_options
@reporting()
def demo(name: str | None, no_browser: bool, host: str, port: int | None) -> None:
    """Open an interactive demo in a browser, or list them."""
    if name is None:
        click.echo("\n".join(f"{each:10}{subject}" for each, subject in DEMOS.items()))
        return
    with importlib.import_module(f"veduta.demos.{name}").build() as viewer:
        vd.show(viewer, browser=not no_browser, host=host, port=port)
