"""Subdivision, smoothing, deformers and normals."""

from veduta.modeling.refining.deformers import bend, stretch, taper, twist
from veduta.modeling.refining.mapping import deform
from veduta.modeling.refining.shading import corner_normals, vertex_normals
from veduta.modeling.refining.smoothing import smooth
from veduta.modeling.refining.subdivision import subdivide

__all__ = [
    "bend",
    "corner_normals",
    "deform",
    "smooth",
    "stretch",
    "subdivide",
    "taper",
    "twist",
    "vertex_normals",
]
