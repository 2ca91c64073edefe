"""Repairing meshes."""

from veduta.modeling.mending.holes import fill_holes
from veduta.modeling.mending.repairing import repair
from veduta.modeling.mending.wrapping import watertight

__all__ = ["fill_holes", "repair", "watertight"]
