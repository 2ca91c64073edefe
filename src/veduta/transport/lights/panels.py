"""Area lights: points are drawn on them by area, and bounces find them too. They block nothing."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.scene import AreaLight
from veduta.shading.surface import Batch
from veduta.shading.warps import in_disc, power_heuristic
from veduta.simd import (
    Array,
    Floats,
    Ints,
    Mask,
    Single,
    Stage,
    Struct,
    Uniform3,
    Vec2,
    Vec3,
    bits,
    dot,
    inlined,
    kernel,
    largest,
    local,
    maximum,
    rsqrt,
    splat,
    where,
)
from veduta.transport.lights.flats import offer_point, per_steradian
from veduta.transport.lights.reservoirs import Reservoir, begin, boost, dealt, takes, worth
from veduta.transport.lights.stages import Offer, Sighting, Source
from veduta.transport.spots import ROUNDING

# Generous, as the wall that a light is set in may be much larger than the light, and is rounded to match.
_MARGIN = 16 * ROUNDING


class _Panel(Struct):
    """Its points are centre + s half_u + t half_v, with (s, t) in the square ±1 or the unit disc."""

    centre: Uniform3
    half_u: Uniform3
    half_v: Uniform3
    normal: Uniform3
    to_s: Uniform3  # the gradients of s and t
    to_t: Uniform3
    radiance: Uniform3
    per_area: Single
    radius: Single  # of a sphere around it
    extent: Single  # its greatest coordinate
    # These are 0 or 1: numbers, so that each lane can read those of its own panel.
    is_disc: Single
    casts_shadows: Single


class _Panels(Struct):
    panels: Array[_Panel]
    lights_backs: bool


def panel_stages(
    lights: list[tuple[AreaLight, NDArray[np.float64]]], eye: Any, lights_backs: bool
) -> tuple[Stage, list[Source]]:
    """`Lights.panels`, and the sources that go with it."""
    panels = [panel for light, matrix in lights if (panel := _pack(light, matrix, eye))]
    hands = [_Panels(panels=hand, lights_backs=lights_backs) for hand in dealt(panels)]
    sources = [
        Source(stage=Stage(_offer_any if len(each.panels) > 1 else _offer_one, each)) for each in hands
    ]
    return Stage(_see, _Panels(panels=panels)) if panels else Stage(), sources


def _pack(light: AreaLight, world_from_light: NDArray[np.float64], eye: Any) -> _Panel | None:
    """None under a scale that leaves it no area that a float32 can hold."""
    centre, half_u, half_v = light.axes(world_from_light)
    normal = np.cross(half_u, half_v)
    size, radius = math.hypot(*normal), math.hypot(*half_u) + math.hypot(*half_v)
    if not 1e-36 < size < 1e36:
        return None
    centre, normal = centre - eye, normal / size
    return _Panel(
        centre=centre.tolist(),
        half_u=half_u.tolist(),
        half_v=half_v.tolist(),
        normal=normal.tolist(),
        to_s=(np.cross(half_v, normal) / size).tolist(),
        to_t=(np.cross(normal, half_u) / size).tolist(),
        radiance=[channel * light.intensity for channel in light.color],
        per_area=1 / (size * (math.pi if light.is_disc else 4)),
        radius=radius,
        extent=np.abs(centre).max() + radius,
        is_disc=light.is_disc,
        casts_shadows=light.shadows,
    )


@inlined
def _offer(panel: _Panel, position: Vec3, random: Vec2, offer: Offer) -> None:
    at, is_disc = 2 * random - 1, Floats(panel.is_disc) > 0
    if bits(is_disc):
        at = where(is_disc, in_disc(random), at)
    offset = (splat(panel.centre) - position) + splat(panel.half_u) * at.x + splat(panel.half_v) * at.y
    margin, per_area = Floats(panel.extent) * _MARGIN, Floats(panel.per_area)
    offer_point(offer, offset, splat(panel.normal), Mask(0), margin, per_area, splat(panel.radiance))
    offer.distance = where(Floats(panel.casts_shadows) > 0, offer.distance, -1.0)


@kernel
def _offer_one(batch: Batch, offers: Array[Offer], panels: _Panels) -> None:
    for group in range(batch.groups):
        _offer(panels.panels[0], batch.surfaces[group].position, offers[group].random, offers[group])


@kernel
def _offer_any(batch: Batch, offers: Array[Offer], panels: _Panels) -> None:
    """The offer's `density` leaves out the chance of the choice. So does `_see`, so the weights sum to 1."""
    reservoir = local(Reservoir)
    for group in range(batch.groups):
        surface, offer, chosen = batch.surfaces[group], offers[group], Ints(0)
        begin(reservoir, offer.random)
        for number in range(len(panels.panels)):
            weight = _worth(panels.panels[number], surface.position, surface.normal, panels.lights_backs)
            chosen = where(takes(reservoir, number, weight), number, chosen)
        _offer(panels.panels[chosen], surface.position, Vec2(reservoir.random, offer.random.y), offer)
        offer.light *= boost(reservoir)


@inlined
def _worth(panel: _Panel, position: Vec3, normal: Vec3, lights_backs: bool) -> Floats:
    """As for a point light, with the distance and both cosines eased by the panel's size."""
    offset = splat(panel.centre) - position
    nearness, height = rsqrt(dot(offset, offset) + panel.radius * panel.radius), -dot(offset, panel.normal)
    solid_angle = (height + panel.radius) * nearness * (nearness * nearness / panel.per_area)
    rise = dot(offset, normal)
    cosine = ((abs(rise) if lights_backs else rise) + panel.radius) * nearness
    return where(height > 0, worth(panel.radiance * solid_angle, cosine, lights_backs), 0.0)


@kernel
def _see(sightings: Array[Sighting], groups: int, panels: _Panels) -> None:
    for group in range(groups):
        sighting, total = sightings[group], splat(Vec3(0, 0, 0))
        for number in range(len(panels.panels)):
            total += panels.panels[number].radiance * _share_seen(panels.panels[number], sighting)
        sighting.radiance = total


@inlined
def _share_seen(panel: _Panel, sighting: Sighting) -> Floats:
    start = sighting.origin - panel.centre
    height, cosine = dot(start, panel.normal), -dot(sighting.direction, panel.normal)
    distance = height / cosine
    point = start + sighting.direction * distance
    s, t = dot(point, panel.to_s), dot(point, panel.to_t)
    is_inside = (s * s + t * t if panel.is_disc else maximum(abs(s), abs(t))) <= 1
    if panel.casts_shadows:
        # A panel shows in front of a surface in its own plane. A ray that goes on from there is past it.
        margin = (panel.extent + largest(abs(start))) * _MARGIN
        is_reached = height - margin <= sighting.distance * cosine
    else:
        is_reached = sighting.travelled == 0  # the first stretch of a ray finds it, through everything
    is_seen = is_inside & is_reached & (cosine > 0) & (height > panel.extent * _MARGIN)
    density = per_steradian(Floats(panel.per_area), sighting.travelled + distance, cosine)
    return where(is_seen, power_heuristic(sighting.density, density), 0.0)
