"""Sines and arctangents in lanes, good to the last few bits."""

from math import factorial, pi, tan
from typing import TypeVar

from veduta.simd import Doubles, Floats, inlined, maximum, minimum, where

# Taylor's series in x², highest power first, each long enough for the range that it is used on.
_SINC = tuple((-1) ** n / factorial(2 * n + 1) for n in reversed(range(11)))
_COSINE = tuple((-1) ** n / factorial(2 * n) for n in reversed(range(11)))
_ARCTANGENT = tuple((-1) ** n / (2 * n + 1) for n in reversed(range(19)))
# For float32. Its highest term is eased, to make up for those that are left out.
_SHORT_ARCTANGENT = (1 / 15, *_ARCTANGENT[-6:])

_TAN_EIGHTH = tan(pi / 8)

_Lanes = TypeVar("_Lanes", Floats, Doubles)


@inlined
def sinc_and_cosine(squared: Doubles) -> tuple[Doubles, Doubles]:
    """sin(x) / x and cos(x) from x², for x within ±π."""
    quarter = squared * 0.25
    sinc, cosine = _series(_SINC, quarter), _series(_COSINE, quarter)  # of half the angle
    return sinc * cosine, cosine * cosine - sinc * sinc * quarter


@inlined
def angle_of(x: Doubles, y: Doubles) -> Doubles:
    """From the X axis to (x, y), within ±π. It is 0 at the origin."""
    return _angle(x, y, _ARCTANGENT, 1e-300)


@inlined
def arctan2(y: Floats, x: Floats) -> Floats:
    """`angle_of(x, y)` in float32. A small angle keeps all its precision."""
    return _angle(x, y, _SHORT_ARCTANGENT, 1e-36)


@inlined
def _angle(x: _Lanes, y: _Lanes, series: tuple[float, ...], tiny: float) -> _Lanes:
    low, high = minimum(abs(x), abs(y)), maximum(maximum(abs(x), abs(y)), tiny)
    is_steep = low > high * _TAN_EIGHTH  # then it is measured from the diagonal
    tangent = where(is_steep, low - high, low) / where(is_steep, low + high, high)
    angle = tangent * _series(series, tangent * tangent)
    angle = where(is_steep, angle + pi / 4, angle)
    angle = where(abs(y) > abs(x), pi / 2 - angle, angle)
    angle = where(x < 0, pi - angle, angle)
    return where(y < 0, -angle, angle)


@inlined
def _series(coefficients: tuple[float, ...], x: _Lanes) -> _Lanes:
    total = x * coefficients[0] + coefficients[1]
    for i in range(2, len(coefficients)):
        total = total * x + coefficients[i]
    return total
