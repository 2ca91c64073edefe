"""OpenCV's distortion: a map of the plane, its inverse, and the disc in which it is one-to-one.

Further out the polynomials fold back over the picture, which no lens does. Nothing is seen there.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from veduta.scene.trigonometry import sinc_and_cosine
from veduta.simd import (
    WIDTH,
    Doubles,
    Exact2,
    Exact3,
    Exact4,
    Mask,
    Struct,
    bits,
    greatest,
    inlined,
    kernel,
    lane_index,
    minimum,
    sqrt,
    where,
)
from veduta.simd.lanes import Vector2

# Newton's method takes about five steps, and more only beside a fold.
_MOST_STEPS = 100
# Squared errors, relative to 1 + r²: where it stops, and what will do if rounding stops it sooner.
_CONVERGED, _CLOSE_ENOUGH = 1e-26, 1e-21
# A step that must be cut to this share is pressing against the rim of the disc.
_STUCK = 2.0**-30

# The search for a fold looks at so many points on each ring, and at rings this far apart (times 1 + r²).
_SPOKES = 128
_SPOKE_ANGLE = math.tau / _SPOKES
_RING_GAP = 1 / 256


class Distortion(Struct):
    numerator: Exact4  # of the radial factor: the coefficients of r², r⁴, r⁶ and r⁸
    denominator: Exact3
    tangential: Exact2  # p1, p2
    prism: Exact4  # s1 to s4
    limit: float  # the radius of the disc
    reach: float  # no point of the disc lands further from the centre


class Distorted(NamedTuple):
    """Where a point lands, and the derivatives of that."""

    point: Vector2[Doubles]
    by_x: Vector2[Doubles]
    by_y: Vector2[Doubles]


def distortion_of(
    numerator: Sequence[float],
    denominator: Sequence[float] = (0, 0, 0),
    tangential: Sequence[float] = (0, 0),
    prism: Sequence[float] = (0, 0, 0, 0),
    *,
    widest: float,
) -> Distortion:
    """Its disc ends at the first fold, or at the radius `widest`."""
    limit = min(_radial_fold(numerator, denominator), widest)
    terms = Distortion(
        numerator=numerator, denominator=denominator, tangential=tangential, prism=prism, limit=limit
    )
    _survey(terms, any(tangential) or any(prism))
    return terms


@inlined
def distort(terms: Distortion, x: Doubles, y: Doubles) -> Distorted:
    k, d, p, s = terms.numerator, terms.denominator, terms.tangential, terms.prism
    r2 = x * x + y * y
    factor = 1 + r2 * (k.x + r2 * (k.y + r2 * (k.z + r2 * k.w)))
    rate = k.x + r2 * (2 * k.y + r2 * (3 * k.z + r2 * (4 * k.w)))  # by r²
    if d.x != 0 or d.y != 0 or d.z != 0:
        below = 1 / (1 + r2 * (d.x + r2 * (d.y + r2 * d.z)))
        factor = factor * below
        rate = (rate - factor * (d.x + r2 * (2 * d.y + r2 * (3 * d.z)))) * below
    # OpenCV's terms, regrouped as (x, y) × factor + r² × shift.
    factor = factor + (2 * p.y) * x + (2 * p.x) * y
    shift_x, shift_y = (p.y + s.x) + r2 * s.y, (p.x + s.z) + r2 * s.w
    rate_x, rate_y = 2 * (x * rate + shift_x + r2 * s.y), 2 * (y * rate + shift_y + r2 * s.w)
    return Distorted(
        Vector2(x * factor + r2 * shift_x, y * factor + r2 * shift_y),
        Vector2(factor + x * (rate_x + 2 * p.y), x * rate_y + y * (2 * p.y)),
        Vector2(y * rate_x + x * (2 * p.x), factor + y * (rate_y + 2 * p.x)),
    )


@inlined
def undistort(terms: Distortion, u: Doubles, v: Doubles) -> tuple[Doubles, Doubles, Mask]:
    """The point of the disc that lands on (u, v), and whether there is one.

    Newton's method, from the centre. A step that leaves the disc, or comes no closer, is halved.
    """
    error = u * u + v * v
    scale, is_in_reach = 1 + error, error <= terms.reach * terms.reach
    x, y, step_x, step_y, share = Doubles(0), Doubles(0), u, v, Doubles(1)
    for _ in range(_MOST_STEPS):
        # A lane that is done stays put, so that its result does not depend on its neighbours.
        is_busy = is_in_reach & (error > scale * _CONVERGED) & (share > _STUCK)
        if not bits(is_busy):
            break
        new_x, new_y = x + step_x * share, y + step_y * share
        landed = distort(terms, new_x, new_y)
        miss_x, miss_y = u - landed.point.x, v - landed.point.y
        new_error, inverse = miss_x * miss_x + miss_y * miss_y, 1 / _determinant(landed)
        is_better = is_busy & (new_error < error * (1 - 0.5 * share)) & is_in_disc(terms, new_x, new_y)
        x, y, error = (
            where(is_better, new_x, x),
            where(is_better, new_y, y),
            where(is_better, new_error, error),
        )
        step_x = where(is_better, (miss_x * landed.by_y.y - miss_y * landed.by_y.x) * inverse, step_x)
        step_y = where(is_better, (miss_y * landed.by_x.x - miss_x * landed.by_x.y) * inverse, step_y)
        share = where(is_better, minimum(share * 4, 1.0), share * 0.5)
    return x, y, is_in_reach & (error <= scale * _CLOSE_ENOUGH)


@inlined
def is_in_disc(terms: Distortion, x: Doubles, y: Doubles) -> Mask:
    return x * x + y * y <= terms.limit * terms.limit


@inlined
def _determinant(landed: Distorted) -> Doubles:
    return landed.by_x.x * landed.by_y.y - landed.by_x.y * landed.by_y.x


def _radial_fold(numerator: Sequence[float], denominator: Sequence[float]) -> float:
    """Just short of the first radius at which r N(r²) / D(r²) stops rising, or has a pole."""
    above, below = np.array([1, *numerator], float), np.array([1, *denominator], float)
    # The derivative is (r N)′ D − N (r D′), over D².
    slope = np.convolve(above * (1, 3, 5, 7, 9), below) - np.convolve(above, below * (0, 2, 4, 6))
    # Highest power first, these are polynomials in 1 / r². They lead with 1, however small the others are.
    roots = np.concatenate([np.roots(slope), np.roots(below)])
    largest = roots.real[roots.imag == 0].max(initial=0)
    return (1 - 1e-9) / math.sqrt(largest) if largest > 0 else math.inf


@kernel
def _survey(terms: Distortion, is_lopsided: bool) -> None:
    """Set the reach. Terms that are not radial bring the fold nearer on one side, and the limit with it."""
    if is_lopsided:
        inner = outer = 0.0
        while inner == outer and outer < terms.limit:
            outer = min(inner + _RING_GAP * (1 + inner * inner), 2 * inner + _RING_GAP, terms.limit)
            inner = outer if _ring(terms, outer)[0] else inner
        while outer - inner > 1e-9 * outer:
            middle = (inner + outer) / 2
            inner, outer = (middle, outer) if _ring(terms, middle)[0] else (inner, middle)
        terms.limit = inner
    terms.reach = _ring(terms, terms.limit)[1] * (1.001 if is_lopsided else 1 + 1e-12)


@inlined
def _ring(terms: Distortion, radius: float) -> tuple[bool, float]:
    """Whether a circle is clear of folds, and how far from the centre it lands at most."""
    folds, furthest = 0, 0.0
    for first in range(0, _SPOKES, WIDTH):
        angle = Doubles(lane_index() + (first - _SPOKES // 2)) * _SPOKE_ANGLE
        sinc, cosine = sinc_and_cosine(angle * angle)
        landed = distort(terms, cosine * radius, sinc * angle * radius)
        u, v = landed.point.x, landed.point.y
        folds |= bits(~(_determinant(landed) > 0))
        furthest = max(furthest, greatest(sqrt(u * u + v * v)))
    return folds == 0, furthest
