"""The one test of rays against triangles, which every index uses.

It is watertight (Woop, Benthin and Wald 2013). Space is sheared so that the ray runs along z through the
origin; each edge's side is then a 2D cross product, whose sign is exact, and which two triangles compute
alike. Edges and corners belong to all the triangles that meet there.

Lanes may hold triangles or rays. Every operation has its rounding spelled out, so both give the same bits.
"""

from typing import NamedTuple

from veduta.simd import (
    Floats,
    Mask,
    Vec2,
    Vec3,
    Vector3,
    bits,
    cross2,
    fma,
    inlined,
    largest,
    product,
    smallest,
    splat,
    subroutine,
    where,
    widen,
)


class Crossing(NamedTuple):
    is_hit: Mask  # the ray's line passes through the triangle
    along: Floats  # the signed step along the sheared z
    weights: Vec2  # of corners b and c
    area: Floats  # positive if the corners run counter-clockwise in the sheared xy


@inlined
def shear(corner: Vec3, origin: Vec3, slope: Vec2) -> Vec3:
    """The axes of all three are turned so that z is the ray's longest."""
    offset = corner - origin
    return Vec3(fma(-offset.z, slope.x, offset.x), fma(-offset.z, slope.y, offset.y), offset.z)


@inlined
def sides(a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    """For the edge opposite each corner, on which side the ray passes. Rounding can only turn one to zero."""
    return Vec3(_side(b, c), _side(c, a), _side(a, b))


@inlined
def _side(p: Vec3, q: Vec3) -> Floats:
    return product(p.x, q.y) - product(p.y, q.x)


@inlined
def may_hit(edges: Vec3) -> Mask:
    return (smallest(edges) >= 0) | (largest(edges) <= 0)


@inlined
def cross_triangles(a: Vec3, b: Vec3, c: Vec3) -> Crossing:
    """The whole test, for sheared corners."""
    edges = sides(a, b, c)
    # A side may be zero only by rounding; and in a triangle seen edge on, all three have few digits left.
    size = abs(product(a.x, b.y)) + abs(product(b.x, c.y)) + abs(product(c.x, a.y))
    is_unsure = (smallest(abs(edges)) < 1e-30) | (32 * abs(edges.x + edges.y + edges.z) < size)
    is_hit = may_hit(edges)
    if bits(is_hit & is_unsure):
        edges = where(is_unsure, exact_sides(a, b, c), edges)
        is_hit = may_hit(edges)
    return crossing_from(a, b, c, edges, is_hit)


@inlined
def crossing_from(a: Vec3, b: Vec3, c: Vec3, edges: Vec3, is_hit: Mask) -> Crossing:
    area = edges.x + edges.y + edges.z
    weights = product(edges, 1 / area)
    along = fma(weights.z, c.z - a.z, fma(weights.y, b.z - a.z, a.z))
    return Crossing(is_hit & (abs(area) > 0), along, Vec2(weights.y, weights.z), area)


@subroutine
def exact_sides(a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    """`sides` in float64, where the products are exact; scaled so that they cannot underflow afterwards."""
    p, q, r = widen(a.xy), widen(b.xy), widen(c.xy)
    edges = Vector3(cross2(q, r), cross2(r, p), cross2(p, q))
    return splat(edges / (largest(abs(edges)) + 1e-300))


@inlined
def claims(a: Vec3, b: Vec3, c: Vec3) -> tuple[Mask, Mask]:
    """For hits: whether each is on an edge, and whether it would still hit if the ray were nudged.

    The nudge is the same for all triangles, so exactly one of those that tile a patch claims each ray.
    """
    edges = exact_sides(a, b, c)
    sign = where(edges.x + edges.y + edges.z < 0, -1.0, 1.0)
    corners, is_claimed = (b, c, a, b), Mask(-1)
    for edge in range(3):
        step = (corners[edge + 1].xy - corners[edge].xy) * sign
        is_claimed &= (edges[edge] != 0) | (step.y < 0) | ((step.y == 0) & (step.x > 0))
    return smallest(abs(edges)) == 0, is_claimed
