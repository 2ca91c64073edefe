"""Wavefront OBJ, with its MTL material libraries."""

from veduta.io.obj.reader import read

__all__ = ["read"]
