"""3MF: a ZIP archive of XML models and their textures, for printing."""

from veduta.io.threemf.reader import read
from veduta.io.threemf.writer import write

__all__ = ["read", "write"]
