"""`veduta warmup`."""

import click

from veduta.cli.reporting import reporting


@click.command()
@reporting()
def warmup() -> None:
    """Compile every kernel now, so that no later run has to."""
    from veduta import Raster, render  # noqa: F401  (imported for the kernels they bring)
    from veduta.io import import_readers
    from veduta.simd import compile_all

    import_readers()
    compile_all()
    click.echo("All kernels are compiled.")
