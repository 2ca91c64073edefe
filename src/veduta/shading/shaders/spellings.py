"""What the functions of Python, `math` and NumPy mean when they are given a shader's values."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from veduta.shading import maths
from veduta.shading.shaders.values import Value, both, either, flatten, is_vector, number, operand, truth


def _reduction(function: Callable[[Value, Value], Value]) -> Callable[..., Value]:
    """Like `max`: of its arguments, or of the items of the only one."""
    return lambda *items: functools.reduce(function, items if len(items) > 1 else items[0])


def _sum(items: Value, start: Value = 0) -> Value:
    return sum(map(operand, items), operand(start))


def _round(x: Value, digits: int = 0) -> Value:
    return maths.rint(operand(x) * 10**digits) / 10**digits if digits else maths.rint(x)


def _clip(x: Value, low: Value, high: Value) -> Value:
    return maths.clamp(x, -math.inf if low is None else low, math.inf if high is None else high)


def multiply_matrices(a: Value, b: Value) -> Value:
    """`a @ b`, where one is a vector, and the other a vector or a sequence of rows."""
    if not is_vector(a):
        return operand([maths.dot(row, b) for row in a])
    return maths.dot(a, b) if is_vector(b) else _sum(x * operand(row) for x, row in zip(a, b, strict=True))


_SAME_NAMES = "sin", "cos", "tan", "exp", "exp2", "log", "log2", "sqrt", "floor", "ceil", "trunc"
_MEANINGS: dict[tuple[Any, ...], Callable[..., Value]] = {
    **{(getattr(math, name), getattr(np, name)): getattr(maths, name) for name in _SAME_NAMES},
    (min, np.min): _reduction(maths.minimum),
    (max, np.max): _reduction(maths.maximum),
    (sum, np.sum): _sum,
    (np.mean,): lambda items: _sum(items) / len(items),
    (any, np.any): lambda items: functools.reduce(either, map(truth, items), False),
    (all, np.all): lambda items: functools.reduce(both, map(truth, items), True),
    (abs, math.fabs, np.abs): lambda x: abs(operand(x)),
    (round, np.round, np.rint): _round,
    (int,): maths.trunc,
    (float, np.float32, np.float64): number,
    (bool,): truth,
    (divmod,): lambda a, b: (a // b, a % b),
    (pow, math.pow, np.power): maths.pow,
    (math.log10, np.log10): lambda x: maths.log(x, 10),
    (math.tanh, np.tanh): lambda x: 1 - 2 / (maths.exp(2 * operand(x)) + 1),
    (math.asin, np.arcsin): maths.asin,
    (math.acos, np.arccos): maths.acos,
    (math.atan, math.atan2, np.arctan, np.arctan2): maths.atan,
    (math.radians, np.radians): maths.radians,
    (math.degrees, np.degrees): maths.degrees,
    (math.hypot, np.hypot): lambda *sides: maths.sqrt(_sum(operand(side) ** 2 for side in sides)),
    (math.dist,): maths.distance,
    (np.array, np.asarray, np.stack, np.concatenate): lambda items, dtype=None: (
        operand(items) if len(flatten(items)) <= 4 else items
    ),
    (np.dot, np.matmul): multiply_matrices,
    (np.cross,): maths.cross,
    (np.linalg.norm,): maths.length,
    (np.clip,): _clip,
    (np.where,): maths.where,
    (np.minimum,): maths.minimum,
    (np.maximum,): maths.maximum,
    (np.sign,): maths.sign,
    (np.mod,): maths.mod,
}

#: By the `id` of the function, since what a shader calls need not be hashable.
SPELLINGS = {id(function): meaning for functions, meaning in _MEANINGS.items() for function in functions}

#: For the built-in functions that can take a generator over the lights: where each starts, and one step.
FOLDS: dict[str, tuple[Value, Callable[[Value, Value], Value]]] = {
    "sum": (0, lambda total, item: operand(total) + operand(item)),
    "max": (-math.inf, maths.maximum),
    "min": (math.inf, maths.minimum),
    "any": (False, lambda found, item: either(found, truth(item))),
    "all": (True, lambda found, item: both(found, truth(item))),
}
