"""Scenes: a hierarchy of nodes that carry geometry, materials, lights and cameras."""

from veduta.scene.animation import Clip, Morph, Skin, Track
from veduta.scene.camera import Camera
from veduta.scene.lights import AreaLight, DirectionalLight, Environment, Light, PointLight, SpotLight
from veduta.scene.materials import Material, Phong
from veduta.scene.node import Node
from veduta.scene.scene import Scene, as_scene
from veduta.scene.snapshot import Layout, Snapshot
from veduta.scene.textures import Texture

__all__ = [
    "AreaLight",
    "Camera",
    "Clip",
    "DirectionalLight",
    "Environment",
    "Layout",
    "Light",
    "Material",
    "Morph",
    "Node",
    "Phong",
    "PointLight",
    "Scene",
    "Skin",
    "Snapshot",
    "SpotLight",
    "Texture",
    "Track",
    "as_scene",
]
