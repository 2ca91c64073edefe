"""`veduta convert`."""

import click

import veduta as vd
from veduta.cli import options
from veduta.cli.reporting import reporting
from veduta.io.saving import written_format
from veduta.scene.scene import UNITS

_UNITS, _AXES = click.Choice(list(UNITS), case_sensitive=False), click.Choice("xyz", case_sensitive=False)


@click.command()
@click.argument("file", metavar="IN")
@click.argument("output", metavar="OUT")
@click.option("--units", type=_UNITS, help="Convert lengths to these units.")
@click.option("--up", type=_AXES, help="Turn the model so that this axis is up.")
@click.option("--from-units", type=_UNITS, help="The units of IN, if it does not say, or is wrong.")
@click.option("--from-up", type=_AXES, help="The up axis of IN, if not its format's usual one.")
@options.root_option
@reporting()
def convert(
    file: str,
    output: str,
    units: str | None,
    up: str | None,
    from_units: str | None,
    from_up: str | None,
    root: str | None,
) -> None:
    """Save the model in IN as OUT: .glb, .obj, .ply, .stl or .3mf."""
    written_format(output)
    scene = vd.load(file, root=root)
    scene.units, scene.up = from_units or scene.units, from_up or scene.up
    if units and scene.units is None:
        raise vd.FileError(file, "it does not state its units, so --units needs --from-units too")
    vd.save(scene, output, units=units, up=up)
