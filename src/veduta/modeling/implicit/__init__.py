"""Implicit surfaces."""

from veduta.modeling.implicit.surfaces import isosurface

__all__ = ["isosurface"]
