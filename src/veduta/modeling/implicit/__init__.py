"""Implicit surfaces."""

from veduta.modeling.implicit.distances import (
    box_field,
    capsule_field,
    cylinder_field,
    sphere_field,
    torus_field,
)
from veduta.modeling.implicit.fields import Field
from veduta.modeling.implicit.particles import blobs
from veduta.modeling.implicit.surfaces import isosurface

__all__ = [
    "Field",
    "blobs",
    "box_field",
    "capsule_field",
    "cylinder_field",
    "isosurface",
    "sphere_field",
    "torus_field",
]
