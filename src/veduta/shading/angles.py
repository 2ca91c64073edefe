"""The sine and the arctangent, in lanes."""

from math import pi

from veduta.simd import Floats, inlined, maximum, minimum, rint, where

_TAN_EIGHTH = 2**0.5 - 1


@inlined
def arctan2(y: Floats, x: Floats) -> Floats:
    """The angle of (x, y), from −π to π. A small one keeps all of float32's precision."""
    low, high = minimum(abs(x), abs(y)), maximum(maximum(abs(x), abs(y)), 1e-36)
    is_steep = low > high * _TAN_EIGHTH
    t = where(is_steep, low - high, low) / where(is_steep, low + high, high)
    s = t * t
    series = 1 + s * (-1 / 3 + s * (1 / 5 + s * (-1 / 7 + s * (1 / 9 + s * (-1 / 11 + s * (1 / 15))))))
    angle = t * series + where(is_steep, pi / 4, 0.0)
    angle = where(abs(y) > abs(x), pi / 2 - angle, angle)
    angle = where(x < 0, pi - angle, angle)
    return where(y < 0, -angle, angle)


@inlined
def sine_of_turns(turns: Floats) -> Floats:
    """Folded into a quarter turn either side of zero, where Taylor's series is good to 1e-7."""
    t = turns - rint(turns)
    x = 2 * pi * maximum(minimum(t, 0.5 - t), -0.5 - t)
    s = x * x
    return x * (1 + s * (-1 / 6 + s * (1 / 120 + s * (-1 / 5040 + s * (1 / 362880 - s * (1 / 39916800))))))
