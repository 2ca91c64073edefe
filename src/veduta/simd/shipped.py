"""Machine code that a release wheel carries. It lies in the package, and is trusted as the package is."""

from pathlib import Path

from veduta.simd import stored
from veduta.simd.target import MACHINE

_FOLDER = Path(__file__).parents[1] / "compiled" / MACHINE


def read(symbol: str) -> bytes | None:
    """The code that defines `symbol`, or None if the package has none for this machine, or it is damaged."""
    return stored.read(_FOLDER / symbol)


def write(symbol: str, code: bytes) -> None:
    """Put `code` into the package. Only the building of a release does so."""
    _FOLDER.mkdir(parents=True, exist_ok=True)
    stored.write(_FOLDER / symbol, code)
