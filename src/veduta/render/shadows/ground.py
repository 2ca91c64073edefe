"""A plane under a scene that shows only the shadow that falls on it."""

import math

import numpy as np

from veduta.geometry import Mesh
from veduta.render.shadows.casters import casters_of
from veduta.render.shadows.lamps import axes_along, cap_directions, distant_lamps
from veduta.render.shadows.maps import map_tests
from veduta.render.shadows.probes import NEEDS, Shadow, find_openness, pack_shadow
from veduta.scene import Scene
from veduta.scene.extent import reach
from veduta.scene.framing import world_bounds
from veduta.scene.materials import BaseMaterial
from veduta.scene.snapshot import Snapshot
from veduta.shading.lights import Lighting, diffuse_ambient, illuminate, incident
from veduta.shading.materials import PackedMaterial, pack_material
from veduta.shading.surface import BATCH_GROUPS, Batch, emit, emit_alpha
from veduta.simd import (
    Floats,
    Stage,
    Vec3,
    call_kernel,
    dot,
    kernel,
    largest,
    maximum,
    saturate,
    splat,
)

# In diagonals of the scene's bounds: half the plane's width, and its gap below a scene that rests on it.
_HALF_WIDTH, _GAP = 32, 1e-4
# Ambient light is a dome of lamps with coarse maps, whose blur hides the steps from one to the next.
# It ends well above the horizon, which keeps the shadow near the model.
_DOME_LAMPS, _DOME_LOWEST = 64, 0.6
# Those steps grow with the scene's height, so the maps' texels do too, within limits on a map's side.
_TEXELS_IN_HEIGHT, _LEAST_SIDE, _MOST_SIDE = 12, 28, 56
# The share of ambient light that comes from that part of the sky.
_DOME_SHARE = 1 - _DOME_LOWEST**2


class ShadowCatcher(BaseMaterial):
    """Black, with the share of the light that is hidden as its alpha. It shows only from above."""

    dome: Shadow

    def __init__(self, dome: Shadow) -> None:
        vars(self).update(
            dome=dome,
            has_base_color=True,
            double_sided=False,
            alpha_mode="blend",
            alpha_cutoff=0.5,
            name=None,
        )

    def __repr__(self) -> str:
        return "ShadowCatcher()"


def grounded(scene: Scene, height: float | None) -> Scene:
    """A copy of the scene with the ground at `height` along its up, or else just under it."""
    snapshot, key = scene.snapshot(), (height, scene.up, scene.exposure, scene.environment, scene.fill_light)
    if not casters_of(snapshot).snapshot.layout.meshes:
        return scene
    latest = snapshot.derived(_latest)
    if (copy := latest.get(key)) is None:
        axes, (low, high) = axes_along(np.array(scene.up)), scene.bounds
        size, centre = math.dist(low, high), (low + high) / 2
        if height is None:
            height = resting_height(scene)
        rise = height - centre @ axes[2]
        corners = (
            np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ axes[:2] * (_HALF_WIDTH * (size + abs(rise)))
        )
        copy = scene.copy()
        plane = Mesh(corners + centre + axes[2] * rise, [(0, 1, 2), (0, 2, 3)])
        copy.add(plane, material=ShadowCatcher(_dome(snapshot, scene.up)))
        latest.clear()
        latest[key] = copy
    return copy


def resting_height(scene: Scene) -> float:
    """Along the scene's up, just under its lowest point."""
    return -float(reach(scene.snapshot(), -np.array([scene.up]))[0]) - _GAP * math.dist(*scene.bounds)


def _latest(snapshot: Snapshot) -> dict[object, Scene]:
    return {}


def _dome(snapshot: Snapshot, up: tuple[float, float, float]) -> Shadow:
    """It is kept while only lights move."""
    casters = casters_of(snapshot).snapshot
    domes = casters.derived(_domes)
    if up not in domes:
        lamps = distant_lamps(cap_directions(_DOME_LAMPS, _DOME_LOWEST) @ axes_along(np.array(up)))
        side = _dome_side(casters, up)
        tests = map_tests(casters, lamps, side, 4 * _DOME_LAMPS * side**2)
        domes[up] = pack_shadow(lamps, [[test] for test in tests])
    return domes[up]


def _dome_side(casters: Snapshot, up: tuple[float, float, float]) -> int:
    low, high = casters.derived(world_bounds)
    height = float((high - low) @ np.abs(up))
    side = _TEXELS_IN_HEIGHT * math.dist(low, high) / height if height else math.inf
    return round(min(max(side, _LEAST_SIDE), _MOST_SIDE))


def _domes(casters: Snapshot) -> dict[object, Shadow]:
    return {}


class _PackedCatcher(PackedMaterial):
    """A material, followed by what its stage needs besides."""

    dome: Stage


@pack_material.register
def _pack_catcher(material: ShadowCatcher) -> PackedMaterial:
    stages = {"stage": _shade.address, "alpha_stage": _clear.address}
    dome = Stage(find_openness, material.dome)
    return _PackedCatcher(**stages, needs=NEEDS, is_lit=True, is_phantom=True, dome=dome)


@kernel
def _clear(batch: Batch, material: PackedMaterial, lighting: Lighting) -> None:
    for group in range(batch.groups):
        emit_alpha(batch, group, Floats(0))


@kernel
def _shade(batch: Batch, material: _PackedCatcher, lighting: Lighting) -> None:
    # The studio's lamps turn with the camera, so there only the dome counts, and the shadow stays put.
    batch.light_count = 0
    if not lighting.is_studio:
        illuminate(batch, lighting)
    if lighting.has_ambient:
        call_kernel(material.dome.entry, batch, material.dome.data)
    for group in range(batch.groups):
        normal, total, hidden = batch.surfaces[group].normal, Floats(0), Floats(0)
        if lighting.has_ambient:
            total = largest(diffuse_ambient(lighting, normal))
            hidden = total * _DOME_SHARE * (1 - batch.openness[group])
        for i in range(batch.light_count):
            light, arrival = lighting.lights[batch.lights[i]], batch.arrivals[i * BATCH_GROUPS + group]
            towards, strength, _ = incident(batch, lighting, i, group)
            cosine = maximum(dot(normal, towards), 0.0)
            whole = largest(arrival.strength if light.stage else splat(light.intensity))
            total, hidden = total + whole * cosine, hidden + (whole - largest(strength)) * cosine
        emit(batch, group, splat(Vec3(0, 0, 0)))
        emit_alpha(batch, group, saturate(hidden / total))
