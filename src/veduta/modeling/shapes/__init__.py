"""Primitives and sweeps."""

from veduta.modeling.shapes.geodesic import icosphere
from veduta.modeling.shapes.guides import axes, frustum, grid
from veduta.modeling.shapes.primitives import arrow, box, capsule, cone, cylinder, plane, sphere, torus

__all__ = [
    "arrow",
    "axes",
    "box",
    "capsule",
    "cone",
    "cylinder",
    "frustum",
    "grid",
    "icosphere",
    "plane",
    "sphere",
    "torus",
]
