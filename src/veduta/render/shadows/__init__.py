"""Shadows, ambient occlusion and the ground."""

from veduta.render.settings import Raster
from veduta.scene import Camera, Scene
from veduta.scene.snapshot import Snapshot
from veduta.shading.lights import Lighting
from veduta.shading.surface import Surroundings


def with_ground(scene: Scene, ground: object) -> Scene:
    """The scene to draw, for `render`'s `ground`."""
    return scene


def surroundings_for(
    scene: Scene, snapshot: Snapshot, lighting: Lighting, camera: Camera, method: Raster
) -> Surroundings:
    """The shadows of one view."""
    return Surroundings()
