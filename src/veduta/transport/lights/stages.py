"""Lights as things to draw samples from: the stages that stand for them, and what they read and write.

Positions are in the scenery's space, and densities per steradian.
"""

from veduta.simd import Array, Floats, Reference, Single, Stage, Struct, Vec2, Vec3
from veduta.transport.lights.bunches import Bunches


class Offer(Struct):
    """Light that would reach WIDTH points, if nothing were in the way."""

    random: Vec2
    margin: Floats  # how far from the surface's position the shadow ray will start
    direction: Vec3  # the results
    distance: Floats  # of the shadow ray, which must end short of the light; negative if it casts no shadow
    light: Vec3  # radiance over the density of drawing it; for a punctual light, irradiance head on
    density: Floats  # to weigh against the BSDF's; infinite if no bounce can find this light


class Source(Struct):
    """One or more lights, which together get one shadow ray from each point, or two."""

    stage: Stage  # (batch, offers, data) reads each surface's `position` and `normal`; none is dark
    is_punctual: bool
    doublings: int  # of its one sample


class Sighting(Struct):
    """WIDTH rays, and the light that they find from things that are not surfaces."""

    origin: Vec3
    direction: Vec3
    distance: Floats  # to the surface that ends the ray, or infinity
    travelled: Floats  # from the latest bounce to `origin`, through whatever is see-through
    density: Floats  # with which that bounce drew the direction; infinite if no offer competes with it
    radiance: Vec3  # the result, weighted against the offers


class Lights(Struct):
    sources: Array[Source]  # the glowing parts come first, if there is any of `glow_densities`
    sky: Stage  # (sightings, groups, data) for rays that leave the scene; none if it is black
    panels: Stage  # likewise for any ray: the area lights that it passes through; none if there are none
    glow_densities: Array[Single]  # for each part, its share of the offered power in a unit of area, or 0
    bunches: Reference[Bunches]  # of those parts
