"""A lens that bends straight lines, as a table of what each pixel sees. `bent.charting` fills it in."""

from typing import NamedTuple

from veduta.simd import (
    Array,
    Byte,
    Floats,
    Int32,
    Ints,
    Mask,
    Scratch,
    Single,
    Stage,
    Struct,
    Uniform3,
    Vec2,
    Vec3,
    cross,
    dot,
    float_bits,
    from_bits,
    inlined,
    shift_down,
)

_HIGH_HALF = -1 << 16


class RayMap(Scratch):
    """In view space. It depends on the lens and the picture's size alone."""

    is_radial: bool  # whether depth is along the ray, and not along the axis
    period: Single  # of a panorama, the pixels in a whole turn; otherwise 0
    project: Stage  # takes a `Projection`
    # For each pixel, as [tile][block][axis][lane]: see `Rays`.
    directions: Array[Single]
    steps: Array[Int32]
    # Around the samples of each block and of each tile: see `bent.cones`.
    block_cones: Array[Single]
    tile_cones: Array[Single]
    tile_sides: Array[Uniform3]  # for each tile, the inward normals of four planes through the eye
    finest: Array[Single]  # for each tile, the least angle that a pixel spans
    # For each tile, whether its pixels differ much in size, as at a fold or a pole, or some see nothing.
    is_uneven: Array[Byte]


class Projection(Struct):
    point: Vec3
    left: int
    top: int
    pixel: Vec2  # the result, from (left, top); NaN if the lens cannot see the point


class Rays(NamedTuple):
    """Through WIDTH pixels' centres."""

    direction: Vec3  # the point at depth 1, or NaN if the pixel sees nothing
    by_x: Vec3  # how that changes from one pixel to the next
    by_y: Vec3


@inlined
def can_see(rays: Rays) -> Mask:
    return rays.direction.z == rays.direction.z  # NaN is not


@inlined
def direction_within(rays: Rays, x: float, y: float) -> Vec3:
    """What is seen (x, y) pixels from the centres."""
    return rays.direction + rays.by_x * x + rays.by_y * y


@inlined
def pack_steps(by_x: Floats, by_y: Floats) -> Ints:
    """Eight bits of precision are enough to place a sample to a thousandth of a pixel."""
    return (float_bits(by_x) + 0x8000) & _HIGH_HALF | shift_down(float_bits(by_y) + 0x8000, 16)


@inlined
def unpack_rays(direction: Vec3, x: Ints, y: Ints, z: Ints) -> Rays:
    by_x = Vec3(from_bits(x & _HIGH_HALF), from_bits(y & _HIGH_HALF), from_bits(z & _HIGH_HALF))
    return Rays(direction, by_x, Vec3(from_bits(x << 16), from_bits(y << 16), from_bits(z << 16)))


@inlined
def pinholes_of(rays: Rays) -> tuple[Vec3, Vec3, Vec3]:
    """For each pixel, the linear projection that agrees with the lens there.

    These rows take view space to (x w, y w, w), where x and y are pixels from that one's centre.
    """
    ahead = cross(rays.by_x, rays.by_y)
    scale = 1 / dot(ahead, rays.direction)
    return cross(rays.by_y, rays.direction) * scale, cross(rays.direction, rays.by_x) * scale, ahead * scale
