"""glTF 2.0, as JSON or GLB."""

from veduta.io.gltf.reader import read

__all__ = ["read"]
