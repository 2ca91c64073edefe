"""Model files. Each format has a module whose `read(source)` returns a `Scene`."""

from veduta.io.loading import load

__all__ = ["load"]
