"""Elementary functions in lanes. LLVM's own would call the C library once for each lane.

The polynomials are minimax fits of the relative error.
"""

from math import pi
from typing import Any, TypeVar

from veduta.simd.kernel import inlined
from veduta.simd.lanes import (
    Doubles,
    Floats,
    Ints,
    Vector,
    float_bits,
    floor,
    from_bits,
    maximum,
    minimum,
    sqrt,
    where,
)

_Clamped = TypeVar("_Clamped", bound=Floats | Doubles | Ints | Vector[Any])
_Mixed = TypeVar("_Mixed", bound=Floats | Vector[Any])

INFINITY = float("inf")
_MANTISSA_BITS = 23
_EXPONENT_FIELD = 0xFF << _MANTISSA_BITS
_SQRT_HALF_BITS = 0x3F3504F3


@inlined
def clamp(x: _Clamped, low: _Clamped | float, high: _Clamped | float) -> _Clamped:
    """`x` held between `low` and `high`. NaN becomes `low`, so the result is safe to index with."""
    return minimum(maximum(x, low), high)


@inlined
def saturate(x: _Mixed) -> _Mixed:
    return clamp(x, 0.0, 1.0)


@inlined
def mix(a: _Mixed, b: _Mixed, share: Floats | float) -> _Mixed:
    """`a` where `share` is 0, and `b` where it is 1."""
    return a + (b - a) * share  # type: ignore[operator, return-value]


@inlined
def binade(x: float) -> float:
    """The power of two at or below `x`, held to 2^±120. Scaling by it rounds nothing."""
    return from_bits(float_bits(Floats(min(max(x, 1e-36), 1e36))) & _EXPONENT_FIELD)[0]


@inlined
def exp2(x: Floats) -> Floats:
    """2 to the power `x`, within 3e-7 relative. Holding `x` to ±64 keeps products clear of denormals."""
    x = clamp(x, -64.0, 64.0)
    whole = floor(x)
    f = x - whole
    fraction = 1.0 + f * (
        0.69315072 + f * (0.24017048 + f * (0.055780985 + f * (0.009040232 + f * 0.0018573881)))
    )
    return from_bits(float_bits(fraction) + (Ints(whole) << _MANTISSA_BITS))


@inlined
def log2(x: Floats) -> Floats:
    """The logarithm of a positive `x`, within 3e-6 relative. Zero gives -127."""
    exponent = (float_bits(x) - _SQRT_HALF_BITS) >> _MANTISSA_BITS
    m = from_bits(float_bits(x) - (exponent << _MANTISSA_BITS)) - 1.0  # from √½ - 1 to √2 - 1
    tail = -0.35937163 + m * (0.29569959 + m * (-0.2693204 + m * 0.17162453))
    ratio = 1.4426964 + m * (-0.72136358 + m * (0.48062676 + m * tail))
    return Floats(exponent) + m * ratio


@inlined
def power(x: Floats, exponent: Floats | float) -> Floats:
    """`x` to a positive power, for `x` of zero or more."""
    return exp2(log2(x) * exponent)


@inlined
def arccos(x: Floats) -> Floats:
    """The angle whose cosine is `x`, within 2e-6. `x` is held to ±1."""
    a = minimum(abs(x), 1.0)
    ratio = 1.5707952 + a * (
        -0.21450943 + a * (0.087852614 + a * (-0.044892142 + a * (0.019273371 + a * -0.0043070599)))
    )
    angle = sqrt(1.0 - a) * ratio
    return where(x < 0.0, pi - angle, angle)
