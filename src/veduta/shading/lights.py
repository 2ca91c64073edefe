"""Lights as kernels see them, and the studio that stands in when a scene has none."""

import functools
import math
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.checks import Vector
from veduta.scene import DirectionalLight, Environment, PointLight, Scene
from veduta.scene.lights import Light
from veduta.scene.snapshot import Snapshot
from veduta.shading.surface import BATCH_GROUPS, NEEDS_POSITION, Arrival, Batch
from veduta.simd import (
    Array,
    Exact3,
    Floats,
    Single,
    Struct,
    Uniform3,
    Vec3,
    after,
    call_kernel,
    clamp,
    dot,
    inlined,
    kernel,
    mix,
    rsqrt,
    saturate,
    splat,
)


class PackedLight(Struct):
    stage: int  # the address of a kernel (batch, light, arrivals); 0 for a distant light, which needs none
    position: Exact3  # in the world
    towards: Uniform3  # the unit direction to a distant light
    intensity: Uniform3  # divided by π: the radiance of a white matt surface that faces it
    softness: Single  # see `Arrival`


class Lighting(Struct):
    """The lights, and an ambient dome that fades from `sky` along `up` to `ground` below.

    `sources` is for Python: each of `lights` as (light, world_from_light).
    If `is_studio`, they are the studio's key, fill and rim lamps, in that order.
    """

    lights: Array[PackedLight]
    needs: int  # what the lights read of a `Surface`
    is_studio: bool
    has_ambient: bool
    up: Uniform3
    sky: Uniform3
    ground: Uniform3
    sources: ClassVar[Sequence[tuple[Light, NDArray[np.float64]]]] = ()


class Incident(NamedTuple):
    """Light as a material gets it: see `Arrival`. Its strength includes shadows."""

    towards: Vec3
    strength: Vec3
    softness: Floats


@inlined
def illuminate(batch: Batch, lighting: Lighting) -> None:
    """Find the lights that reach a batch, and how much of each does. Lit materials begin with this."""
    batch.light_count = len(lighting.lights)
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
    steepness = 0.5 / (0.15 + 0.85 * roughness)
    return mix(splat(lighting.ground), lighting.sky, saturate(0.5 + steepness * dot(direction, lighting.up)))


@kernel
def _from_point(batch: Batch, light: PackedLight, arrivals: Array[Arrival]) -> None:
    for group in range(batch.groups):
        offset, arrival = splat(light.position - batch.eye) - batch.surfaces[group].position, arrivals[group]
        nearness = rsqrt(clamp(dot(offset, offset), 1e-36, 1e36))
        arrival.towards, arrival.strength = offset * nearness, light.intensity * (nearness * nearness)
        arrival.softness = Floats(0)


def choose_lighting(
    scene: Scene, snapshot: Snapshot, mode: str, world_from_view: NDArray[np.float64]
) -> tuple[Lighting, float]:
    """The lighting for "scene", "studio" or "auto", and the exposure that suits it."""
    own = scene_lighting(snapshot, scene.environment)
    if mode == "scene" or (mode == "auto" and (own.sources or own.has_ambient)):
        return own, scene.exposure
    # A file's exposure suits its own lights, not the studio's.
    return studio_lighting(world_from_view), 1.0 if own.sources else scene.exposure


def scene_lighting(snapshot: Snapshot, environment: Environment | None) -> Lighting:
    """The scene's own lights that give any light."""
    return _lighting(snapshot.derived(_shining), environment)


def _shining(snapshot: Snapshot) -> tuple[tuple[Light, bytes], ...]:
    """Lights and their matrices, in a form that compares equal while other things in the scene change."""
    return tuple(
        (light, matrix.tobytes()) for light, matrix in snapshot.lights if light.intensity and any(light.color)
    )


@functools.lru_cache(8)
def _lighting(shining: tuple[tuple[Light, bytes], ...], environment: Environment | None) -> Lighting:
    ambient = (
        [0.0] * 3 if environment is None else [each * environment.intensity for each in environment.color]
    )
    sources = [(light, np.frombuffer(matrix).reshape(4, 4)) for light, matrix in shining]
    lights = [_pack(*source) for source in sources]
    needs = NEEDS_POSITION if any(light.stage for light in lights) else 0
    lighting = Lighting(lights=lights, needs=needs, has_ambient=any(ambient), sky=ambient, ground=ambient)
    vars(lighting)["sources"] = sources
    return lighting


def _pack(light: Light, world_from_light: NDArray[np.float64]) -> PackedLight:
    intensity = [channel * light.intensity / math.pi for channel in light.color]
    if isinstance(light, PointLight):
        return PackedLight(
            stage=_from_point.address,
            position=world_from_light[:3] @ (*light.position, 1),
            intensity=intensity,
        )
    assert isinstance(light, DirectionalLight)
    travel = (world_from_light[:3, :3] @ light.direction).tolist()
    length = math.hypot(*travel) or 1
    return PackedLight(towards=[-each / length for each in travel], intensity=intensity)


def _lamp(towards: Vector, radiance: Vector) -> DirectionalLight:
    return DirectionalLight(np.negative(towards), math.pi, radiance, shadows=False)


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
        sky=(0.40, 0.41, 0.43),
        ground=(0.075, 0.07, 0.065),
    )
    vars(lighting)["sources"] = [(lamp, world_from_view) for lamp in _STUDIO_LAMPS]
    return lighting
