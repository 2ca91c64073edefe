"""Sines and arctangents in lanes of float64, good to the last few bits."""

from math import factorial, pi, tan

from veduta.simd import Doubles, inlined, maximum, minimum, where

# Taylor's series in x², highest power first, each long enough for the range that it is used on.
_SINC = tuple((-1) ** n / factorial(2 * n + 1) for n in reversed(range(11)))
_COSINE = tuple((-1) ** n / factorial(2 * n) for n in reversed(range(11)))
_ARCTANGENT = tuple((-1) ** n / (2 * n + 1) for n in reversed(range(19)))

_TAN_EIGHTH = tan(pi / 8)


@inlined
def sinc_and_cosine(squared: Doubles) -> tuple[Doubles, Doubles]:
    """sin(x) / x and cos(x) from x², for x within ±π."""
    quarter = squared * 0.25
    sinc, cosine = _series(_SINC, quarter), _series(_COSINE, quarter)  # of half the angle
    return sinc * cosine, cosine * cosine - sinc * sinc * quarter


@inlined
def angle_of(x: Doubles, y: Doubles) -> Doubles:
    """From the X axis to (x, y), within ±π. It is 0 at the origin."""
    low, high = minimum(abs(x), abs(y)), maximum(maximum(abs(x), abs(y)), 1e-300)
    is_steep = low > high * _TAN_EIGHTH  # then it is measured from the diagonal
    tangent = where(is_steep, low - high, low) / where(is_steep, low + high, high)
    angle = tangent * _series(_ARCTANGENT, tangent * tangent)
    angle = where(is_steep, angle + pi / 4, angle)
    angle = where(abs(y) > abs(x), pi / 2 - angle, angle)
    angle = where(x < 0, pi - angle, angle)
    return where(y < 0, -angle, angle)


@inlined
def _series(coefficients: tuple[float, ...], x: Doubles) -> Doubles:
    total = Doubles(coefficients[0])
    for i in range(1, len(coefficients)):
        total = total * x + coefficients[i]
    return total
