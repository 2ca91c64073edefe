"""Powers of ten at twice float64's precision, so that numbers pass to text and back without loss.

A number is held as the sum of a float and a much smaller remainder (Dekker, 1971).
"""

from veduta.simd import inlined, product, subroutine

#: The largest power of ten that a float64 holds exactly.
EXACT_POWER = 22

_SPLITTER = 2.0**27 + 1
_HEADROOM = 2.0**128


@inlined
def power_of_ten(exponent: int) -> float:
    """Exact for exponents from 0 to `EXACT_POWER`."""
    power, square = 1.0, 10.0
    while exponent:
        if exponent & 1:
            power *= square
        square *= square
        exponent >>= 1
    return power


@inlined
def _rounded_product(a: float, b: float) -> float:
    """Fusing this with the next sum would lose the very rounding error that is to be measured."""
    return product(a, b)  # type: ignore[type-var]


@inlined
def _halves(x: float) -> tuple[float, float]:
    """Two floats of 26 bits each, which add up to `x`."""
    spread = _rounded_product(x, _SPLITTER)
    high = spread - (spread - x)
    return high, x - high


@inlined
def _exact_product(a: float, b: float) -> tuple[float, float]:
    rounded = _rounded_product(a, b)
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(b)
    return rounded, a_high * b_high - rounded + a_high * b_low + a_low * b_high + a_low * b_low


@subroutine
def shifted(value: float, rest: float, exponent: int) -> tuple[float, float]:
    """(value + rest) × 10^exponent, as the nearest float and a remainder. `value` is positive."""
    # Work away from the ends of float64's range, where splitting overflows and remainders vanish.
    is_small = value < 1 or (exponent < 0 and value < _HEADROOM)
    scale = _HEADROOM if is_small else 1 / _HEADROOM
    value, rest = value * scale, rest * scale
    while exponent:
        step = min(abs(exponent), EXACT_POWER)
        power = power_of_ten(step)
        if exponent > 0:
            value, error = _exact_product(value, power)
            rest, exponent = rest * power + error, exponent - step
        else:
            quotient = value / power
            back, error = _exact_product(quotient, power)
            value, rest, exponent = quotient, (value - back - error + rest) / power, exponent + step
    nearest = value + rest
    return nearest / scale, (rest - (nearest - value)) / scale
