"""Rays: reading them from the caller's arrays, and bringing them into a tree's local space."""

from typing import Any, NamedTuple

from veduta.simd import (
    INFINITY,
    Doubles,
    Exact4,
    ExactMatrix,
    Floats,
    Ints,
    Reference,
    Stage,
    Struct,
    Vec3,
    Vector3,
    bits,
    call_kernel,
    dot,
    evaluate,
    fma,
    inlined,
    largest,
    local,
    maximum,
    minimum,
    product,
    splat,
    sqrt,
    transform_direction,
    transform_point,
    where,
    widen,
)
from veduta.spatial.inputs import Rows, load_numbers, load_vectors
from veduta.spatial.placing import Frame

# A ray that starts further away than this, in a tree's sizes, is moved up to it before it is rounded.
_FAR_AWAY = 64.0
# It stops this much short, since from far enough away even a float64 could round it past the tree.
_ALMOST = 1 - 2.0**-49
# Boxes are widened by this share of the coordinates' size, which covers all rounding in both tests.
_PADDING = 2.0**-20


class Lens(Struct):
    """A camera's rays. The matrices take a pixel (x, y, 1) to view space."""

    origin: ExactMatrix
    direction: ExactMatrix
    cuts: tuple[Exact4, Exact4]  # planes that keep their positive side
    start: float  # the least distance, where no plane sets one
    end: float
    bend: Stage  # (Sight, data) takes the place of `direction`, unless the camera is linear


class Sight(Struct):
    """Pixels, and the view-space directions in which they look: NaN for those that see nothing."""

    x: Doubles
    y: Doubles
    direction: Vector3[Doubles]


class Source(Struct):
    origins: Rows  # or pixels, if there is a camera
    directions: Rows
    max_distances: Rows
    has_camera: bool
    lens: Reference[Lens]
    pose: ExactMatrix


class Rays(NamedTuple):
    """In the world. Hits count from `start` to `end`; an invalid ray has those the wrong way round."""

    origin: Vector3[Doubles]
    direction: Vector3[Doubles]  # of unit length
    start: Doubles
    end: Floats


class LocalRays(NamedTuple):
    """In a tree's space. A ray is origin + t × direction for t ≥ 0, at a distance of start + t × scale."""

    origin: Vec3
    direction: Vec3  # its longest component is ±1
    axis: Ints  # which that is
    start: Floats
    scale: Floats
    padding: Floats


@inlined
def load_rays(source: Source, index: Ints) -> Rays:
    end = load_numbers(source.max_distances, index, 0)
    if source.has_camera:
        x, y = load_numbers(source.origins, index, 0), load_numbers(source.origins, index, 1)
        return camera_rays(source.lens, source.pose, x, y, end)
    origin, direction = load_vectors(source.origins, index), _unit(load_vectors(source.directions, index))
    return _checked(origin, direction, Doubles(0), end)


@inlined
def camera_rays(lens: Lens, pose: ExactMatrix, x: Doubles, y: Doubles, end: Doubles) -> Rays:
    """The rays through pixel coordinates, between the camera's planes."""
    pixel, start, end = Vector3(x, y, Doubles(1)), Doubles(lens.start), minimum(end, lens.end)
    origin = transform_direction(lens.origin, pixel)
    direction = _unit(_bent(lens, x, y) if lens.bend.entry else transform_direction(lens.direction, pixel))
    for i in range(2):
        height, rise = evaluate(lens.cuts[i], origin), dot(direction, widen(lens.cuts[i].xyz))
        start = where(rise > 0, maximum(start, -height / rise), start)
        end = where(rise < 0, minimum(end, -height / rise), where((rise == 0) & (height < 0), -INFINITY, end))
    return _checked(transform_point(pose, origin), transform_direction(pose, direction), start, end)


@inlined
def _bent(lens: Lens, x: Doubles, y: Doubles) -> Vector3[Doubles]:
    """By address, so that the kernels of linear cameras need not hold the other lenses' code."""
    sight = local(Sight)
    sight.x, sight.y = x, y
    call_kernel(lens.bend.entry, sight, lens.bend.data)
    return sight.direction


@inlined
def _checked(origin: Vector3[Doubles], direction: Vector3[Doubles], start: Doubles, end: Doubles) -> Rays:
    # A zero direction has become NaN by now.
    is_valid = abs(dot(origin, direction)) < 1e37
    return Rays(
        where(is_valid, origin, 0.0),
        where(is_valid, direction, 1.0),
        where(is_valid, start, 0.0),
        where(is_valid, Floats(end), -1.0),
    )


@inlined
def _unit(v: Vector3[Doubles]) -> Vector3[Doubles]:
    squared = dot(v, v)
    is_extreme = (squared < 1e-290) | (squared > 1e290)
    if bits(is_extreme):
        v = where(is_extreme, v / largest(abs(v)), v)
        squared = dot(v, v)
    return product(v, 1 / sqrt(squared))


@inlined
def enter(rays: Rays, frame: Frame) -> LocalRays:
    """`frame` may be one struct, or one for each lane."""
    matrix, centre = frame.matrix, widen(frame.centre)
    origin, direction = (
        transform_point(matrix, rays.origin - widen(frame.anchor)),
        transform_direction(matrix, rays.direction),
    )
    scale, start = 1 / largest(abs(direction)), rays.start

    away = centre - origin
    is_far = largest(abs(away)) > _FAR_AWAY
    if bits(is_far):  # the tree lies within √3 of its centre
        nearest = fma(dot(away, direction), _ALMOST / dot(direction, direction), product(scale, -2.0))
        start = where(is_far, maximum(start, nearest), start)
    rounded = splat(fma(direction, start, origin))
    return LocalRays(
        rounded,
        splat(product(direction, scale)),
        longest_axis(direction),
        Floats(start),
        Floats(scale),
        (largest(abs(rounded)) + largest(abs(splat(centre))) + 1) * _PADDING,
    )


@inlined
def rescaled(rays: LocalRays, factor: float) -> LocalRays:
    """The same rays in a space that is larger by a power of two, which rounds nothing."""
    return LocalRays(
        rays.origin * factor,
        rays.direction,
        rays.axis,
        rays.start,
        rays.scale / factor,
        rays.padding * factor,
    )


@inlined
def local_limit(distance: Any, start: Any, scale: Any) -> Any:
    """A t beyond which every hit is further than `distance`, whatever the rounding."""
    return (distance - start + (abs(distance) + abs(start)) * 3e-7) / scale


@inlined
def longest_axis(direction: Vector3[Any]) -> Ints:
    """Of equally long components, the last."""
    size = abs(direction)
    longest = largest(size)
    return where(size.z == longest, 2, where(size.y == longest, 1, 0))


@inlined
def turned(v: Vec3, axis: Ints) -> Vec3:
    """The components in cyclic order, ending with that of `axis`."""
    return where(axis == 2, v, where(axis == 0, Vec3(v.y, v.z, v.x), Vec3(v.z, v.x, v.y)))


@inlined
def reciprocal(direction: Floats) -> Floats:
    """Finite even for zero, so that the slab test never meets zero times infinity."""
    return 1 / where(abs(direction) < 1e-18, 1e-18, direction)
