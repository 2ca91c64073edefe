"""Model files. Each format has a module with `read(source)`, and some with `write(scene, target)`."""

from veduta.io.loading import load
from veduta.io.saving import save

__all__ = ["load", "save"]
