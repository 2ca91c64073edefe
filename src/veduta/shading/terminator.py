"""Where a shadow ray starts on a coarse mesh that stands for a smooth surface."""

from veduta.shading.surface import Surface, Triangle
from veduta.simd import Floats, Vec2, Vec3, dot, inlined, maximum, saturate

# A face grazes a light when the cosine between them is less than this.
_GRAZING = 0.15


@inlined
def grazing_share(surface: Surface, towards: Vec3) -> Floats:
    """How much of `bulge` a ray to a light in this direction needs."""
    return saturate(1 - dot(surface.face_normal, towards) * (1 / _GRAZING))


@inlined
def bulge(corners: Triangle, weights: Vec2, side: Floats) -> Vec3:
    """The step from a point of a triangle up to its corners' tangent planes, blended.

    Without it, a coarse smooth mesh shadows its own faces along the terminator.
    See Hanika, "Hacking the Shadow Terminator", 2021.
    """
    to_a = -(corners.ab * weights.x + corners.ac * weights.y)
    a = corners.normal_a * side
    b, c = a + corners.normal_ab * side, a + corners.normal_ac * side
    return (
        a * (maximum(dot(to_a, a), 0.0) * (1 - weights.x - weights.y))
        + b * (maximum(dot(to_a + corners.ab, b), 0.0) * weights.x)
        + c * (maximum(dot(to_a + corners.ac, c), 0.0) * weights.y)
    )
