"""PLY, as text or in either byte order."""

from veduta.io.ply.reader import read

__all__ = ["read"]
