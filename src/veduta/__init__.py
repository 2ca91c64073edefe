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
from veduta.render import Frame, Raster, Stats, render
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
from veduta.simd import get_threads, set_threads
from veduta.spatial import AllHits, Hits, closest_point, occluded, pick, raycast, raycast_all

__all__ = [
    "AllHits",
    "Camera",
    "DirectionalLight",
    "Environment",
    "FileError",
    "FileWarning",
    "Frame",
    "Hits",
    "Image",
    "Material",
    "Mesh",
    "Node",
    "PerCorner",
    "PerFace",
    "Phong",
    "PointLight",
    "Polygons",
    "Raster",
    "Scene",
    "Stats",
    "Texture",
    "change_of_frame",
    "closest_point",
    "get_threads",
    "linear",
    "load",
    "look_at",
    "occluded",
    "orthographic",
    "perspective",
    "pick",
    "raycast",
    "raycast_all",
    "render",
    "rotation",
    "scaling",
    "set_threads",
    "transform_points",
    "translation",
]
