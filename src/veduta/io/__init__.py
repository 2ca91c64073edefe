"""Model files. Each format has a module whose `read(source)` returns a `Scene`."""

from veduta.io.loading import import_readers, load

__all__ = ["import_readers", "load"]
