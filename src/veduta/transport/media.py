"""The insides of solid glass. A medium is the number of the part that a ray is in, or NO_PART."""

from veduta.shading.scattering.glass import fresnel
from veduta.shading.scattering.stages import Matter, Scattering
from veduta.simd import Floats, Ints, Mask, Vec3, clamp, dot, exp2, inlined, largest, maximum, sqrt, where
from veduta.transport.parts import Part, Scenery
from veduta.transport.streams import NO_PART


@inlined
def transmittance(scenery: Scenery, medium: Ints, distance: Floats) -> Vec3:
    """Beer and Lambert's law."""
    absorption: Vec3 = where(medium != NO_PART, scenery.parts[maximum(medium, 0)].absorption, 0.0)
    halvings = absorption * clamp(distance, 0.0, 1e30)
    return Vec3(exp2(-halvings.x), exp2(-halvings.y), exp2(-halvings.z))


@inlined
def medium_behind(part: Part, number: int, side: Floats, medium: Ints) -> Ints:
    """For rays that cross the surface of the part with this number."""
    return where(side > 0, number, NO_PART) if part.scattering.is_solid else medium


@inlined
def goes_within(scattering: Scattering, side: Floats, crosses: Mask) -> Mask:
    """Whether a ray that leaves a surface runs on inside that surface's own solid."""
    return ((side < 0) ^ crosses) & scattering.is_solid


@inlined
def unbent_share(matter: Matter) -> Vec3:
    """What a smooth solid lets through if its two faces are parallel, as a pane's are."""
    boundary, cosine = matter.boundary, abs(dot(matter.normal, matter.view))
    squared = boundary.index * boundary.index
    # A ray that has not been bent meets the far face at the angle at which it would leave it.
    cosine = where(boundary.side < 0, sqrt(maximum(1 - (1 - cosine * cosine) * squared, 0.0)), cosine)
    share = boundary.share * squared * (1 - largest(fresnel(boundary, cosine)))
    return where(boundary.alpha == 0, boundary.tint * share, 0.0)
