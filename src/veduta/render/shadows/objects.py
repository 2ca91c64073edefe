"""A light's shadow maps and a mesh's shadow volume, for looking at."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.render.shadows.lamps import Lamps, lamps_of
from veduta.render.shadows.rims import is_closed, welded
from veduta.scene import Camera, Node, Scene
from veduta.scene.lights import Light
from veduta.scene.scene import as_mesh, as_scene


class ShadowMap(NamedTuple):
    """What a light sees: (H, W) float32 `depth`, 0 for nothing, as if rendered through `camera`."""

    depth: NDArray[np.float32]
    camera: Camera


def shadow_maps(scene: Scene | Mesh, light: Light | Node, *, side: int = 1024) -> list[ShadowMap]:
    """The depth maps of all that casts shadows, from a light in world coordinates or a node that holds one.

    There is one for each part of the light's view that has casters, finer ones before those they lie in.
    An area light is seen from its centre. `side` is the texels along each map's longer side.
    """
    from veduta.render.shadows.casters import casters_of
    from veduta.render.shadows.maps import SMALLEST_SIDE, draw_maps

    lamps, side = _centre_of(light), checks.integer("side", side, SMALLEST_SIDE, 8192)
    casters = casters_of(as_scene(scene).snapshot()).snapshot
    if not casters.layout.meshes:
        return []
    return [drawn for drawn, _ in draw_maps(casters, lamps, side, 1 << 62)[0]]


def shadow_volume(mesh: Mesh, light: Light | Node, *, length: float | None = None) -> Mesh:
    """The closed surface, facing out, of the space that a mesh hides from a light's centre.

    It reaches at least `length` past each face; by default, twice the diagonal of the mesh's bounds.
    """
    from veduta.render.shadows.extrusion import extrude

    mesh, lamps = as_mesh("mesh", mesh), _centre_of(light)
    diagonal = math.dist(*mesh.bounds)
    length = 2 * diagonal if length is None else checks.number("length", length, positive=True)
    is_solid = mesh.derived(is_closed) and mesh.volume > 0
    return extrude(mesh.derived(welded), lamps.points[0], length, is_solid).to_mesh()


def _centre_of(light: Light | Node) -> Lamps:
    held, matrix = (light.light, light.world_transform) if isinstance(light, Node) else (light, np.eye(4))
    if not isinstance(held, Light):
        raise TypeError(f"light must be a light, or a node that holds one; got {checks.describe(light)}")
    lamps = lamps_of(held, matrix)
    return lamps._replace(points=lamps.points.mean(axis=0, keepdims=True))
