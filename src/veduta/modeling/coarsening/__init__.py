"""Simplification and levels of detail."""

from veduta.modeling.coarsening.simplification import levels_of_detail, simplify

__all__ = ["levels_of_detail", "simplify"]
