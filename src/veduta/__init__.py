"""A 3D engine that needs no GPU, no OpenGL and no display."""

import importlib
from typing import TYPE_CHECKING

from veduta.errors import FileError, FileWarning
from veduta.geometry import (
    Lines,
    Mesh,
    PerCorner,
    PerFace,
    PointCloud,
    Polygons,
    Volume,
    change_of_frame,
    look_at,
    orthographic,
    perspective,
    rotation,
    scaling,
    transform_points,
    translation,
)
from veduta.images import Image, linear, read_photo, write_image
from veduta.io import load, save
from veduta.render import (
    Frame,
    PathTracer,
    Raster,
    ShadowMap,
    Stats,
    refine,
    render,
    shadow_maps,
    shadow_volume,
)
from veduta.render.wireframes import Wireframe
from veduta.scene import (
    AreaLight,
    Camera,
    Clip,
    DirectionalLight,
    Environment,
    Material,
    Morph,
    Node,
    Phong,
    PointLight,
    Scene,
    Skin,
    SpotLight,
    Texture,
    Track,
)
from veduta.scene.colormaps import ColorMapped
from veduta.scene.volumes import VolumeMaterial
from veduta.simd import get_threads, set_threads

if TYPE_CHECKING:
    from veduta import batch as batch
    from veduta import modeling as modeling
    from veduta import radiosity as radiosity
    from veduta import sensors as sensors
    from veduta import spatial as spatial
    from veduta.images.video import write_video
    from veduta.radiosity import FormFactors, bake_radiosity, form_factors
    from veduta.render.frames.annotations import Annotation
    from veduta.render.sheets import render_sheet
    from veduta.scene.shots import Shot, Shots, shots
    from veduta.sensors import Lidar, Scan, orbit_cameras, sphere_cameras
    from veduta.shading.shaders import Shader, ShaderError, ShaderMaterial, shader
    from veduta.spatial import (
        AllHits,
        Hits,
        closest_point,
        contains,
        occluded,
        pick,
        raycast,
        raycast_all,
        signed_distance,
    )
    from veduta.viewer import Viewer
    from veduta.viewer.showing import show

__all__ = [
    "AllHits",
    "Annotation",
    "AreaLight",
    "Camera",
    "Clip",
    "ColorMapped",
    "DirectionalLight",
    "Environment",
    "FileError",
    "FileWarning",
    "FormFactors",
    "Frame",
    "Hits",
    "Image",
    "Lidar",
    "Lines",
    "Material",
    "Mesh",
    "Morph",
    "Node",
    "PathTracer",
    "PerCorner",
    "PerFace",
    "Phong",
    "PointCloud",
    "PointLight",
    "Polygons",
    "Raster",
    "Scan",
    "Scene",
    "Shader",
    "ShaderError",
    "ShaderMaterial",
    "ShadowMap",
    "Shot",
    "Shots",
    "Skin",
    "SpotLight",
    "Stats",
    "Texture",
    "Track",
    "Viewer",
    "Volume",
    "VolumeMaterial",
    "Wireframe",
    "bake_radiosity",
    "change_of_frame",
    "closest_point",
    "contains",
    "form_factors",
    "get_threads",
    "linear",
    "load",
    "look_at",
    "occluded",
    "orbit_cameras",
    "orthographic",
    "perspective",
    "pick",
    "raycast",
    "raycast_all",
    "read_photo",
    "refine",
    "render",
    "render_sheet",
    "rotation",
    "save",
    "scaling",
    "set_threads",
    "shader",
    "shadow_maps",
    "shadow_volume",
    "shots",
    "show",
    "signed_distance",
    "sphere_cameras",
    "transform_points",
    "translation",
    "write_image",
    "write_video",
]

# What few programs use is imported on first use, which keeps `import veduta` quick.
_PACKAGES = "batch", "modeling", "radiosity", "sensors", "spatial"
_MODULES = {
    "images.video": ["write_video"],
    "radiosity": ["FormFactors", "bake_radiosity", "form_factors"],
    "render.frames.annotations": ["Annotation"],
    "render.sheets": ["render_sheet"],
    "scene.shots": ["Shot", "Shots", "shots"],
    "sensors": ["Lidar", "Scan", "orbit_cameras", "sphere_cameras"],
    "shading.shaders": ["Shader", "ShaderError", "ShaderMaterial", "shader"],
    "spatial": [
        "AllHits",
        "Hits",
        "closest_point",
        "contains",
        "occluded",
        "pick",
        "raycast",
        "raycast_all",
        "signed_distance",
    ],
    "viewer": ["Viewer"],
    "viewer.showing": ["show"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

if not TYPE_CHECKING:  # or a type checker would let any misspelt name pass

    def __getattr__(name):
        if name in _PACKAGES:
            return importlib.import_module(f"veduta.{name}")
        if name in _HOMES:
            globals()[name] = getattr(importlib.import_module(f"veduta.{_HOMES[name]}"), name)
            return globals()[name]
        raise AttributeError(f"module 'veduta' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_PACKAGES})
