"""A 3D engine that needs no GPU, no OpenGL and no display."""

from veduta.errors import FileError, FileWarning
from veduta.geometry import (
    Mesh,
    PerCorner,
    PerFace,
    Polygons,
    change_of_frame,
    look_at,
    orthographic,
    perspective,
    rotation,
    scaling,
    transform_points,
    translation,
)
from veduta.images import Image, linear
from veduta.io import load
from veduta.scene import (
    Camera,
    DirectionalLight,
    Environment,
    Material,
    Node,
    Phong,
    PointLight,
    Scene,
    Texture,
)

__all__ = [
    "Camera",
    "DirectionalLight",
    "Environment",
    "FileError",
    "FileWarning",
    "Image",
    "Material",
    "Mesh",
    "Node",
    "PerCorner",
    "PerFace",
    "Phong",
    "PointLight",
    "Polygons",
    "Scene",
    "Texture",
    "change_of_frame",
    "linear",
    "load",
    "look_at",
    "orthographic",
    "perspective",
    "rotation",
    "scaling",
    "transform_points",
    "translation",
]
