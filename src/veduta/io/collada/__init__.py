"""COLLADA 1.4 and 1.5, read through assimp."""

from veduta.io.collada.reader import read

__all__ = ["read"]
