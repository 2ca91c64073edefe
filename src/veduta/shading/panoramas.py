"""Looking up an environment's radiance, sharp or blurred, by direction.

Maps are equirectangular. In a panorama's own space +Y is the top row, −Z the middle and +X to its right.
"""

from math import pi

from veduta.scene.trigonometry import arctan2
from veduta.simd import (
    Array,
    Floats,
    Int32,
    Ints,
    Matrix,
    Reference,
    Single,
    Struct,
    Uniform3,
    Vec2,
    Vec3,
    bits,
    clamp,
    floor,
    gather_coherent_rows,
    inlined,
    kernel,
    log2,
    maximum,
    minimum,
    mix,
    saturate,
    sqrt,
    transform_direction,
    where,
)

#: Level k is blurred by a GGX lobe of α = 2⁻ᵏ, so level 0 is also the irradiance. This one is not blurred.
SHARP = 7

# As for punctual lights: the halo of so slight a roughness keeps a small sun from slipping between pixels.
_LEAST_ALPHA = 2e-3


class Levels(Struct):
    """Maps laid end to end. Each has a border of one texel, which holds what lies across that edge."""

    texels: Array[Uniform3]
    shapes: Array[Single]  # [level][width, height]
    starts: Array[Int32]


class Panorama(Struct):
    levels: Reference[Levels]
    panorama_from_world: Matrix
    intensity: Single


class Probe(Struct):
    """A question for `look_up`, and its answer."""

    direction: Vec3  # in the world, of any length
    roughness: Floats
    radiance: Vec3


@inlined
def coordinates_of(panorama: Panorama, direction: Vec3) -> Vec2:
    """Where a world direction lies on the maps, from (0, 0) at the top left to (1, 1)."""
    return own_coordinates(transform_direction(panorama.panorama_from_world, direction))


@inlined
def own_coordinates(own: Vec3) -> Vec2:
    """The same for a direction in the panorama's own space."""
    longitude, from_pole = arctan2(own.x, -own.z), arctan2(sqrt(own.x * own.x + own.z * own.z), own.y)
    return saturate(Vec2(0.5 + longitude * (0.5 / pi), from_pole * (1 / pi)))


@inlined
def sample_level(levels: Levels, level: Ints, uv: Vec2) -> Vec3:
    """Bilinear. `uv` must lie in 0-1."""
    shape = Vec2(levels.shapes[2 * level], levels.shapes[2 * level + 1])
    at, stride = uv * shape + 0.5, Ints(shape.x) + 2
    corner = floor(at)
    first, within = levels.starts[level] + Ints(corner.y) * stride + Ints(corner.x), at - corner
    upper, lower = _along_row(levels, first, within.x), _along_row(levels, first + stride, within.x)
    return mix(upper, lower, within.y)


@inlined
def _along_row(levels: Levels, first: Ints, blend: Floats) -> Vec3:
    left, right = gather_coherent_rows(levels.texels, first, 2)
    mixed: Vec3 = mix(left, right, blend)
    return mixed


@kernel
def look_up(probe: Probe, panorama: Panorama) -> None:
    uv = coordinates_of(panorama, probe.direction)
    alpha = clamp(probe.roughness * probe.roughness, _LEAST_ALPHA, 1.0)
    # Past the last blurred level, its share falls as α², as the tail of the lobe does.
    last = alpha * (1 << SHARP - 1)
    level = where(last < 1, SHARP - last * last, maximum(-log2(alpha), 0.0))
    rougher = minimum(Ints(level), SHARP - 1)
    radiance, blend = sample_level(panorama.levels, rougher, uv), level - Floats(rougher)
    if bits(blend > 0):
        radiance = mix(radiance, sample_level(panorama.levels, rougher + 1, uv), blend)
    probe.radiance = radiance * panorama.intensity
