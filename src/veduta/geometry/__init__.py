"""Immutable geometry, and the 4×4 transforms that place it."""

from veduta.geometry.attributes import PerCorner, PerFace
from veduta.geometry.lines import Lines
from veduta.geometry.mesh import Mesh
from veduta.geometry.points import PointCloud
from veduta.geometry.polygons import Polygons
from veduta.geometry.transforms import (
    change_of_frame,
    look_at,
    orthographic,
    perspective,
    rotation,
    scaling,
    transform_points,
    translation,
)
from veduta.geometry.volume import Volume

__all__ = [
    "Lines",
    "Mesh",
    "PerCorner",
    "PerFace",
    "PointCloud",
    "Polygons",
    "Volume",
    "change_of_frame",
    "look_at",
    "orthographic",
    "perspective",
    "rotation",
    "scaling",
    "transform_points",
    "translation",
]
