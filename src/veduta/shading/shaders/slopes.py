"""How a value changes from one pixel to the next, by the chain rule.

A GPU subtracts neighbouring pixels, which gives a seam wherever `fract` wraps. Derivatives have none.
"""

import math
from collections.abc import Callable

from veduta.shading.shaders.values import Scalar, Value, ancestry, select

_SINE = "sine_of_turns({} * TURNS_PER_RADIAN)"

# Each rule takes the result, the operands, and then their slopes. What has no rule counts as constant.
_RULES: dict[str, Callable[..., Value]] = {
    "{} + {}": lambda _, a, b, da, db: da + db,
    "{} - {}": lambda _, a, b, da, db: da - db,
    "{} * {}": lambda _, a, b, da, db: da * b + a * db,
    "{} / {}": lambda result, a, b, da, db: (da - result * db) / b,
    "-{}": lambda _, a, da: -da,
    "abs({})": lambda _, a, da: select(a < 0, -da, da),
    "sqrt({})": lambda result, a, da: 0.5 * da / result,
    "rsqrt({})": lambda result, a, da: -0.5 * da * result / a,
    "exp2({})": lambda result, a, da: math.log(2) * result * da,
    "any_log2({})": lambda _, a, da: da / (math.log(2) * a),
    "any_power({}, {})": lambda result, a, b, da, db: result * b * da / a,
    "arccos({})": lambda _, a, da: -da / (1 - a * a) ** 0.5,
    "arctan2({}, {})": lambda _, y, x, dy, dx: (x * dy - y * dx) / (x * x + y * y),
    "minimum({}, {})": lambda _, a, b, da, db: select(a < b, da, db),
    "maximum({}, {})": lambda _, a, b, da, db: select(a > b, da, db),
    "where({}, {}, {})": lambda _, test, a, b, dtest, da, db: select(test, da, db),
    _SINE: lambda _, a, da: Scalar(_SINE, a + math.pi / 2) * da,
    "sine_of_turns({} * TURNS_PER_RADIAN + 0.25)": lambda _, a, da: -Scalar(_SINE, a) * da,
}


def slope(value: Value, step: str) -> Value:
    """The change of one number for a `step` of one pixel: "by_x" or "by_y", as in a `Footprint`."""
    slopes: dict[Scalar, Value] = {}
    for each in ancestry([value]):
        if each.code.startswith("footprints_of"):
            slopes[each] = Scalar(each.code.replace(".uv.", f".{step}."), varies=True, origin=each.origin)
        elif each.code in _RULES and any(operand in slopes for operand in each.operands):
            inner = [slopes.get(operand, 0.0) for operand in each.operands]
            slopes[each] = _RULES[each.code](each, *each.operands, *inner)
    return slopes.get(value, 0.0)
