"""Bézier curves and patches."""

from veduta.modeling.bezier.curves import BezierCurve
from veduta.modeling.bezier.patches import BezierPatch
from veduta.modeling.bezier.tessellation import tessellate

__all__ = ["BezierCurve", "BezierPatch", "tessellate"]
