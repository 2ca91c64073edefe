"""Primitives and sweeps."""

from veduta.modeling.shapes.geodesic import icosphere
from veduta.modeling.shapes.guides import axes, frustum, grid
from veduta.modeling.shapes.lofting import loft
from veduta.modeling.shapes.primitives import arrow, box, capsule, cone, cylinder, plane, sphere, torus
from veduta.modeling.shapes.revolving import revolve
from veduta.modeling.shapes.sweeping import extrude, sweep

__all__ = [
    "arrow",
    "axes",
    "box",
    "capsule",
    "cone",
    "cylinder",
    "extrude",
    "frustum",
    "grid",
    "icosphere",
    "loft",
    "plane",
    "revolve",
    "sphere",
    "sweep",
    "torus",
]
