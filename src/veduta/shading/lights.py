"""Lights as kernels see them, and the studio that stands in when a scene has none."""

import functools
import math
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.checks import MAX_MAGNITUDE, Vector
from veduta.scene import DirectionalLight, Environment, Scene
from veduta.scene.lights import Light
from veduta.scene.snapshot import Snapshot
from veduta.shading.lamps import PackedLight as PackedLight
from veduta.shading.lamps import pack_light
from veduta.shading.panoramas import Probe, look_up
from veduta.shading.prefiltering import place_panorama, prefiltered
from veduta.shading.reach import culling_stage
from veduta.shading.surface import BATCH_GROUPS, NEEDS_POSITION, Batch
from veduta.simd import (
    Array,
    Floats,
    Stage,
    Struct,
    Uniform3,
    Vec3,
    after,
    call_kernel,
    dot,
    inlined,
    local,
    mix,
    saturate,
    splat,
)

#: A mirror shows the dome change from ground to sky where the sine of the elevation is within this of 0.
HORIZON_BAND = 0.15


class Lighting(Struct):
    """The lights, and an ambient dome that fades from `sky` along `up` to `ground` below.

    A `panorama` takes the dome's place; `sky` and `ground` are then its mean.

    `sources` is for Python: each of `lights` as (light, world_from_light). So is the scene's `environment`.
    If `is_studio`, they are the studio's key, fill and rim lamps, in that order.
    """

    lights: Array[PackedLight]
    needs: int  # what the lights read of a `Surface`
    culling: Stage  # (batch, data) adds the lights that reach a batch; none if all reach everywhere
    panorama: Stage  # (probe, data)
    is_studio: bool
    has_ambient: bool
    up: Uniform3
    sky: Uniform3
    ground: Uniform3
    sources: ClassVar[Sequence[tuple[Light, NDArray[np.float64]]]] = ()
    environment: ClassVar[Environment | None] = None


class Incident(NamedTuple):
    """Light as a material gets it: see `Arrival`. Its strength includes shadows."""

    towards: Vec3
    strength: Vec3
    softness: Floats


@inlined
def illuminate(batch: Batch, lighting: Lighting) -> None:
    """Find the lights that reach a batch, and how much of each does. Lit materials begin with this."""
    batch.light_count = 0 if lighting.culling.entry else len(lighting.lights)
    for i in range(batch.light_count):
        batch.lights[i] = i
    aim_lights(batch, lighting)
    surroundings = batch.surroundings
    for i in range(batch.light_count if len(surroundings.shadows) else 0):
        shadow = surroundings.shadows[batch.lights[i]]
        if shadow.entry:
            call_kernel(
                shadow.entry,
                batch,
                lighting.lights[batch.lights[i]],
                after(batch.arrivals, i * BATCH_GROUPS),
                shadow.data,
            )
    if surroundings.occlusion.entry:
        call_kernel(surroundings.occlusion.entry, batch, surroundings.occlusion.data)


@inlined
def aim_lights(batch: Batch, lighting: Lighting) -> None:
    """Work out the arrivals from the surfaces' positions as they now are. Shadows stay as they were."""
    if lighting.culling.entry:
        call_kernel(lighting.culling.entry, batch, lighting.culling.data)
    for i in range(batch.light_count):
        light = lighting.lights[batch.lights[i]]
        if light.stage:
            call_kernel(light.stage, batch, light, after(batch.arrivals, i * BATCH_GROUPS))


@inlined
def incident(batch: Batch, lighting: Lighting, i: int, group: int) -> Incident:
    """The ith of the batch's `light_count` lights."""
    light, arrival = lighting.lights[batch.lights[i]], batch.arrivals[i * BATCH_GROUPS + group]
    towards, strength, softness = splat(light.towards), splat(light.intensity), Floats(light.softness)
    if light.stage:
        towards, strength, softness = arrival.towards, arrival.strength, arrival.softness
    shadows = batch.surroundings.shadows
    if len(shadows) and shadows[batch.lights[i]].entry:
        strength *= arrival.visibility
    return Incident(towards, strength, softness)


@inlined
def openness(batch: Batch, group: int) -> Floats:
    """The share of ambient light that reaches the surface."""
    return batch.openness[group] if batch.surroundings.occlusion.entry else Floats(1)


@inlined
def diffuse_ambient(lighting: Lighting, normal: Vec3) -> Vec3:
    """Ambient irradiance, divided by π."""
    return specular_ambient(lighting, normal, Floats(1))


@inlined
def specular_ambient(lighting: Lighting, direction: Vec3, roughness: Floats) -> Vec3:
    """Ambient radiance from about `direction`, blurred as by a surface of that roughness."""
    if lighting.panorama.entry:
        probe = local(Probe)
        probe.direction, probe.roughness = direction, roughness
        call_kernel(lighting.panorama.entry, probe, lighting.panorama.data)
        return probe.radiance
    steepness = 0.5 / (HORIZON_BAND + (1 - HORIZON_BAND) * roughness)
    return mix(splat(lighting.ground), lighting.sky, saturate(0.5 + steepness * dot(direction, lighting.up)))


def choose_lighting(
    scene: Scene, snapshot: Snapshot, mode: str, world_from_view: NDArray[np.float64]
) -> tuple[Lighting, float]:
    """The lighting for "scene", "studio" or "auto", and the exposure that suits it."""
    own = scene_lighting(snapshot, scene.environment, scene.up)
    if mode == "auto" and scene.fill_light and own.sources and scene.environment is None:
        return filled(own, scene.up, scene.exposure), scene.exposure
    if mode == "scene" or (mode == "auto" and (own.sources or own.has_ambient)):
        return own, scene.exposure
    # A file's exposure suits its own lights, not the studio's.
    return studio_lighting(world_from_view), 1.0 if own.sources else scene.exposure


@functools.lru_cache(8)
def filled(own: Lighting, up: Vector, exposure: float) -> Lighting:
    """With the studio's dome, as bright as it usually looks."""
    sky, ground = ([min(channel / exposure, MAX_MAGNITUDE) for channel in color] for color in (_SKY, _GROUND))
    lighting = own.replace(has_ambient=True, up=up, sky=sky, ground=ground)
    vars(lighting)["sources"] = own.sources
    return lighting


def scene_lighting(snapshot: Snapshot, environment: Environment | None, up: Vector) -> Lighting:
    """The scene's own lights that give any light."""
    return _lighting(snapshot.derived(_shining), environment, up)


def lamp_lighting(snapshot: Snapshot) -> Lighting:
    """The same without an environment, which would have to be blurred."""
    return scene_lighting(snapshot, None, (0, 1, 0))


def _shining(snapshot: Snapshot) -> tuple[tuple[Light, bytes], ...]:
    """Lights and their matrices, in a form that compares equal while other things in the scene change."""
    return tuple(
        (light, matrix.tobytes()) for light, matrix in snapshot.lights if light.intensity and any(light.color)
    )


@functools.lru_cache(8)
def _lighting(
    shining: tuple[tuple[Light, bytes], ...], environment: Environment | None, up: Vector
) -> Lighting:
    sources = [(light, np.frombuffer(matrix).reshape(4, 4)) for light, matrix in shining]
    lights = [pack_light(*source) for source in sources]
    needs = NEEDS_POSITION if any(light.stage for light in lights) else 0
    lighting = Lighting(lights=lights, needs=needs, culling=culling_stage(lights), up=up)
    vars(lighting).update(sources=sources, environment=environment)
    if environment is not None:
        mean = prefiltered(environment.image).mean if environment.image else environment.color
        ambient = [min(channel * environment.intensity, MAX_MAGNITUDE) for channel in mean]
        lighting.update(has_ambient=any(ambient), sky=ambient, ground=ambient)
        if environment.image:
            lighting.update(panorama=Stage(look_up, place_panorama(environment, up)))
    return lighting


def _lamp(towards: Vector, radiance: Vector) -> DirectionalLight:
    return DirectionalLight(np.negative(towards), math.pi, radiance, shadows=False)


_SKY, _GROUND = (0.40, 0.41, 0.43), (0.075, 0.07, 0.065)
# A warm key from the upper left, a cool fill from the right, and a rim light: in view space.
_STUDIO_LAMPS = (
    _lamp((-0.55, 0.62, 0.56), (0.78, 0.75, 0.70)),
    _lamp((0.85, 0.05, 0.52), (0.17, 0.185, 0.21)),
    _lamp((0.3, 0.6, -0.74), (0.3, 0.3, 0.32)),
)
_STUDIO_LIGHTS = np.zeros(len(_STUDIO_LAMPS), PackedLight.dtype)
_STUDIO_LIGHTS["towards"] = np.negative([lamp.direction for lamp in _STUDIO_LAMPS])
_STUDIO_LIGHTS["intensity"] = [lamp.color for lamp in _STUDIO_LAMPS]
_STUDIO_LIGHTS["softness"] = [0.015, 0.03, 0.02]


def studio_lighting(world_from_view: NDArray[np.float64]) -> Lighting:
    """Three soft lamps under a graded dome, which gives metal something to reflect. All follow the camera."""
    lights = _STUDIO_LIGHTS.copy()
    lights["towards"] = _STUDIO_LIGHTS["towards"] @ world_from_view[:3, :3].T
    lighting = Lighting(
        lights=lights,
        is_studio=True,
        has_ambient=True,
        up=world_from_view[:3, 1].tolist(),
        sky=_SKY,
        ground=_GROUND,
    )
    vars(lighting)["sources"] = [(lamp, world_from_view) for lamp in _STUDIO_LAMPS]
    return lighting
