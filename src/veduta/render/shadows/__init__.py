"""Shadows, ambient occlusion and the ground. The work is imported only when a view needs it."""

import numpy as np

from veduta import checks
from veduta.render.settings import Raster
from veduta.render.shadows.objects import ShadowMap, shadow_maps, shadow_volume
from veduta.scene import Camera, Scene
from veduta.scene.snapshot import Snapshot
from veduta.shading.lights import Lighting
from veduta.shading.surface import Surroundings

__all__ = ["ShadowMap", "checked_ground", "shadow_maps", "shadow_volume", "surroundings_for", "with_ground"]

_OPEN = Surroundings()


def checked_ground(ground: object) -> bool | float:
    """`render`'s `ground`: False, True for just under the scene, or a height."""
    return bool(ground) if isinstance(ground, bool | np.bool_ | None) else checks.number("ground", ground)


def with_ground(scene: Scene, ground: bool | float) -> Scene:
    """The scene to rasterize."""
    if ground is False:
        return scene
    from veduta.render.shadows.ground import grounded

    return grounded(scene, None if ground is True else ground)


def surroundings_for(
    scene: Scene, snapshot: Snapshot, lighting: Lighting, camera: Camera, method: Raster
) -> Surroundings:
    """The shadows and ambient occlusion of one view."""
    if not (method.occlusion or (method.shadows and lighting.sources and not lighting.is_studio)):
        return _OPEN
    from veduta.render.shadows.surroundings import find_surroundings

    return find_surroundings(snapshot, lighting, camera, method)
