"""Wavefront OBJ, with its MTL material libraries."""

from veduta.io.obj.reader import read
from veduta.io.obj.writer import write

__all__ = ["read", "write"]
