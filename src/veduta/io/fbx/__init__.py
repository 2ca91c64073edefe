"""FBX 7, as text or binary, read through assimp."""

from veduta.io.fbx.reader import read

__all__ = ["read"]
