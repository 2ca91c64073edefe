"""The sine, in lanes."""

from math import pi

from veduta.simd import Floats, inlined, maximum, minimum, rint


@inlined
def sine_of_turns(turns: Floats) -> Floats:
    """Folded into a quarter turn either side of zero, where Taylor's series is good to 1e-7."""
    t = turns - rint(turns)
    x = 2 * pi * maximum(minimum(t, 0.5 - t), -0.5 - t)
    s = x * x
    return x * (1 + s * (-1 / 6 + s * (1 / 120 + s * (-1 / 5040 + s * (1 / 362880 - s * (1 / 39916800))))))
