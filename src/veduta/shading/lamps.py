"""Each kind of light as a stage: a kernel that finds what arrives at a batch's points."""

import math

import numpy as np
from numpy.typing import NDArray

from veduta.scene.lights import AreaLight, DirectionalLight, Light, PunctualLight, SpotLight
from veduta.shading.form_factors import disc_form_factor, polygon_form_factor
from veduta.shading.surface import Arrival, Batch
from veduta.simd import (
    Array,
    Exact3,
    Floats,
    Single,
    Struct,
    Uniform3,
    Vec3,
    bits,
    clamp,
    cross,
    direction_of,
    dot,
    inlined,
    kernel,
    maximum,
    rsqrt,
    saturate,
    splat,
    sqrt,
    where,
)

_DISC_SIDES = 32
_FAINT = 1e18  # squared radii from an area light, past which float32 would overflow
_NARROWEST_RAMP = 1e-12  # of a spot light whose two angles are equal


class PackedLight(Struct):
    stage: int  # the address of a kernel (batch, light, arrivals); 0 for a distant light, which needs none
    position: Exact3  # in the world
    towards: Uniform3  # the unit direction to a distant light; for others, against the way they face
    intensity: Uniform3  # over π for all but area lights: the radiance of a white matt surface that faces it
    softness: Single  # see `Arrival`

    inverse_range: Single
    attenuation: Uniform3
    # A spot's ramp is linear in the squared chord from its axis, which unlike a cosine resolves a thin beam.
    outer_chord_squared: Single
    ramp_slope: Single

    inverse_radius: Single  # an area light is measured in units of its bounding radius
    outline: Array[Uniform3]  # about its centre, clockwise from the front, ending where it starts
    is_round: bool


@inlined
def offset_to(batch: Batch, light: PackedLight, group: int) -> Vec3:
    """From the surface to the light."""
    return splat(light.position - batch.eye) - batch.surfaces[group].position


@kernel
def _from_point(batch: Batch, light: PackedLight, arrivals: Array[Arrival]) -> None:
    for group in range(batch.groups):
        offset, arrival = offset_to(batch, light, group), arrivals[group]
        nearness = rsqrt(clamp(dot(offset, offset), 1e-36, 1e36))
        arrival.towards, arrival.strength = offset * nearness, light.intensity * (nearness * nearness)
        arrival.softness = Floats(0)


@kernel
def _from_shaped_point(batch: Batch, light: PackedLight, arrivals: Array[Arrival]) -> None:
    """A point with a range, its own attenuation or a cone, as in KHR_lights_punctual."""
    terms = light.attenuation
    for group in range(batch.groups):
        offset, arrival = offset_to(batch, light, group), arrivals[group]
        squared = clamp(dot(offset, offset), 1e-36, 1e36)
        nearness = rsqrt(squared)
        towards, distance = offset * nearness, squared * nearness
        spent = distance * light.inverse_range
        kept = saturate(1 - (spent * spent) * (spent * spent))
        if light.ramp_slope:
            chord = towards - light.towards
            ramp = saturate((light.outer_chord_squared - dot(chord, chord)) * light.ramp_slope)
            kept *= ramp * ramp
        divisor = maximum(terms.x + terms.y * distance + terms.z * squared, 1e-36)
        arrival.towards, arrival.strength = towards, light.intensity * (kept / divisor)
        arrival.softness = Floats(0)


@kernel
def _from_area(batch: Batch, light: PackedLight, arrivals: Array[Arrival]) -> None:
    """One direction stands for the whole shape: that of its vector irradiance, so matt surfaces are exact."""
    backwards = splat(light.towards)
    for group in range(batch.groups):
        centre, normal = offset_to(batch, light, group) * light.inverse_radius, batch.surfaces[group].normal
        elevation, tilt = dot(centre, normal), cross(normal, backwards)
        rise = sqrt(dot(tilt, tilt))  # of the rim above the centre, as the surface sees it
        # The margin keeps rounding from lighting the wall that the light is set in.
        is_lit = (dot(centre, backwards) > 1e-6) & (elevation > -rise) & (dot(centre, centre) < _FAINT)
        is_whole_disc = is_lit & (elevation >= rise) & light.is_round
        factor = splat(Vec3(0, 0, 0))
        if bits(is_whole_disc):
            factor = where(is_whole_disc, disc_form_factor(centre, backwards), factor)
        if bits(is_lit & ~is_whole_disc):
            factor = where(
                is_lit & ~is_whole_disc, polygon_form_factor(centre, light.outline, normal), factor
            )
        arrival, towards = arrivals[group], direction_of(factor)
        size = dot(factor, towards)
        arrival.towards = where(size > 0, towards, normal)
        # With this α², a mirror's highlight peaks at the light's own radiance.
        arrival.strength, arrival.softness = light.intensity * size, 0.25 * size


def pack_light(light: Light, world_from_light: NDArray[np.float64]) -> PackedLight:
    """A light in the world."""
    if isinstance(light, AreaLight):
        return _pack_area(light, world_from_light)
    packed = PackedLight(intensity=[channel * light.intensity / math.pi for channel in light.color])
    if isinstance(light, DirectionalLight | SpotLight):
        packed.update(towards=_against(world_from_light[:3, :3] @ light.direction))
    if isinstance(light, SpotLight):
        inner, outer = (4 * math.sin(angle / 2) ** 2 for angle in (light.inner_angle, light.outer_angle))
        packed.update(outer_chord_squared=outer, ramp_slope=1 / max(outer - inner, _NARROWEST_RAMP))
    if isinstance(light, PunctualLight):
        is_shaped = light.range or light.attenuation or isinstance(light, SpotLight)
        packed.update(
            stage=(_from_shaped_point if is_shaped else _from_point).address,
            position=(world_from_light[:3] @ (*light.position, 1)).tolist(),
            inverse_range=_reciprocal(light.range or math.inf),
            attenuation=light.attenuation or (0, 0, 1),
        )
    return packed


def _pack_area(light: AreaLight, world_from_light: NDArray[np.float64]) -> PackedLight:
    centre, half_u, half_v = light.axes(world_from_light)
    if light.is_disc:
        # Where the horizon cuts a disc, or a scale stretches it, a polygon of the same area stands in.
        step = 2 * math.pi / _DISC_SIDES
        angles = np.arange(_DISC_SIDES + 1) % _DISC_SIDES * step
        corners = np.stack([np.sin(angles), np.cos(angles)], 1) * math.sqrt(step / math.sin(step))
    else:
        corners = np.array([(1, 1), (1, -1), (-1, -1), (-1, 1), (1, 1)])
    outline = corners @ (half_u, half_v)
    distances = np.linalg.norm(outline, axis=1)
    is_round = light.is_disc and np.ptp(distances) < 1e-5 * distances[0]
    scale = _reciprocal(math.hypot(*half_u) if is_round else distances.max())
    return PackedLight(
        stage=_from_area.address,
        position=centre.tolist(),
        towards=_against(np.cross(half_u, half_v)),
        intensity=[channel * light.intensity for channel in light.color],
        inverse_radius=scale,
        outline=(outline * scale).astype(np.float32),
        is_round=is_round,
    )


def _against(direction: NDArray[np.float64]) -> list[float]:
    """The opposite unit vector; zero under a scale that leaves no direction."""
    components = direction.tolist()
    length = math.hypot(*components) or 1
    return [-each / length for each in components]


def _reciprocal(length: float) -> float:
    return 1 / max(length, 1e-30)
