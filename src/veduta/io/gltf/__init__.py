"""glTF 2.0: read as JSON or GLB, and written as GLB."""

from veduta.io.gltf.reading.scenes import read
from veduta.io.target import Target
from veduta.scene import Scene

__all__ = ["read", "write"]


def write(scene: Scene, target: Target) -> None:
    """Write a GLB file."""
    from veduta.io.gltf.writing import scenes  # It brings kernels that reading does without.

    scenes.write(scene, target)
