"""Booleans, hulls and cuts."""

from veduta.modeling.solids.booleans import difference, intersection, union
from veduta.modeling.solids.cuts import cut, outline
from veduta.modeling.solids.hulls import convex_hull

__all__ = ["convex_hull", "cut", "difference", "intersection", "outline", "union"]
