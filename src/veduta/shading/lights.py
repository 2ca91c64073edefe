"""Lights as kernels see them, and the studio that stands in when a scene has none."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.scene import DirectionalLight, Environment, PointLight
from veduta.scene.lights import Light
from veduta.scene.snapshot import Snapshot
from veduta.simd import (
    Array,
    Exact3,
    Floats,
    Single,
    Struct,
    Uniform3,
    Vec3,
    clamp,
    dot,
    inlined,
    mix,
    rsqrt,
    saturate,
    splat,
)


class PackedLight(Struct):
    is_point: bool
    position: Exact3  # in the world
    towards: Uniform3  # the unit direction to a distant light
    intensity: Uniform3  # divided by π: the radiance of a white matt surface that faces it
    softness: Single  # widens highlights, as a lamp of some size would: a GGX α²


class Lighting(Struct):
    """The lights, and an ambient dome that fades from `sky` along `up` to `ground` below."""

    lights: Array[PackedLight]
    has_points: bool
    has_dome: bool
    up: Uniform3
    sky: Uniform3
    ground: Uniform3


class Arrival(NamedTuple):
    """Light as it reaches a point."""

    towards: Vec3
    strength: Vec3  # irradiance at normal incidence, divided by π


@inlined
def arrival(light: PackedLight, position: Vec3, eye: Exact3) -> Arrival:
    """`position` is in eye space, whose origin is `eye` in the world."""
    if not light.is_point:
        return Arrival(splat(light.towards), splat(light.intensity))
    offset = splat(light.position - eye) - position
    nearness = rsqrt(clamp(dot(offset, offset), 1e-36, 1e36))
    return Arrival(offset * nearness, light.intensity * (nearness * nearness))


@inlined
def dome(lighting: Lighting, direction: Vec3, roughness: Floats | float) -> Vec3:
    """The dome's radiance, blurred about `direction`. A roughness of 1 gives irradiance over π."""
    steepness = 0.5 / (0.15 + 0.85 * roughness)
    return mix(lighting.ground, lighting.sky, saturate(0.5 + steepness * dot(direction, lighting.up)))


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
    lights = [_pack(light, np.frombuffer(matrix).reshape(4, 4)) for light, matrix in shining]
    has_points = any(light.is_point for light in lights)
    return Lighting(lights=lights, has_points=has_points, has_dome=any(ambient), sky=ambient, ground=ambient)


def _pack(light: Light, world_from_light: NDArray[np.float64]) -> PackedLight:
    intensity = [channel * light.intensity / math.pi for channel in light.color]
    if isinstance(light, PointLight):
        return PackedLight(
            is_point=True, position=world_from_light[:3] @ (*light.position, 1), intensity=intensity
        )
    assert isinstance(light, DirectionalLight)
    travel = (world_from_light[:3, :3] @ light.direction).tolist()
    length = math.hypot(*travel) or 1
    return PackedLight(towards=[-each / length for each in travel], intensity=intensity)


def _studio_lights() -> NDArray[np.void]:
    """A warm key from the upper left, a cool fill from the right, and a rim light: in view space."""
    towards = np.array([(-0.55, 0.62, 0.56), (0.85, 0.05, 0.52), (0.3, 0.6, -0.74)])
    lights = np.zeros(len(towards), PackedLight.dtype)
    lights["towards"] = towards / np.linalg.norm(towards, axis=1, keepdims=True)
    lights["intensity"] = [(0.78, 0.75, 0.70), (0.17, 0.185, 0.21), (0.3, 0.3, 0.32)]
    lights["softness"] = [0.015, 0.03, 0.02]
    return lights


_STUDIO_LIGHTS = _studio_lights()


def studio_lighting(world_from_view: NDArray[np.float64]) -> Lighting:
    """Three soft lamps under a graded dome, which gives metal something to reflect. All follow the camera."""
    lights = _STUDIO_LIGHTS.copy()
    lights["towards"] = _STUDIO_LIGHTS["towards"] @ world_from_view[:3, :3].T
    up = world_from_view[:3, 1].tolist()
    return Lighting(lights=lights, has_dome=True, up=up, sky=(0.40, 0.41, 0.43), ground=(0.075, 0.07, 0.065))
