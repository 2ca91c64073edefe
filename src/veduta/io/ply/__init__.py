"""PLY: read as text or in either byte order, and written in binary."""

from veduta.io.ply.reader import read
from veduta.io.ply.writer import write

__all__ = ["read", "write"]
