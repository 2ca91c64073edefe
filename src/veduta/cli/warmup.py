"""`veduta warmup`."""

import importlib
from pathlib import Path

import click

import veduta
from veduta.cli.reporting import reporting


@click.command()
@reporting()
def warmup() -> None:
    """Compile every kernel now, so that no later run has to."""
    from veduta.simd import compile_all

    import_kernels()
    compile_all()
    click.echo("All kernels are compiled.")


def import_kernels() -> None:
    """Import the modules that define kernels, and no others: some need extras that may not be installed."""
    package = Path(veduta.__file__).parent
    for path in sorted(package.rglob("*.py")):
        if b"\n@kernel" in path.read_bytes():
            importlib.import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
