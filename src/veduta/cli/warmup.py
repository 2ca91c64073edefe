"""`veduta warmup`."""

import importlib
import pkgutil
from types import ModuleType

import click

import veduta
from veduta.cli.reporting import reporting

# The one runs the command, and the other brings Numba, which a full cache does without.
_WITHOUT_KERNELS = ("veduta.__main__", "veduta.simd.compiler")


@click.command()
@reporting()
def warmup() -> None:
    """Compile every kernel now, so that no later run has to."""
    from veduta.simd import compile_all

    import_kernels()
    compile_all()
    click.echo("All kernels are compiled.")


def import_kernels(package: ModuleType = veduta) -> None:
    """Kernels become known as their modules are imported, which for many is only when a scene needs them."""
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if found.name not in _WITHOUT_KERNELS:
            module = importlib.import_module(found.name)
            if found.ispkg:
                import_kernels(module)
