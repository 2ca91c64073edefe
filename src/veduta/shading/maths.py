"""The functions that shaders call, with GLSL's names and meanings.

Each takes numbers and vectors, and a tuple, list, array or "#rrggbb" serves as a vector. They also work
on plain numbers outside a shader.
"""

import math
from collections.abc import Callable

import numpy as np

from veduta.shading.shaders import values
from veduta.shading.shaders.slopes import slope
from veduta.shading.shaders.values import Value, Vector, componentwise, describe, flatten, operand, operation


def _each(code: str, fold: Callable[..., Value]) -> Callable[[Value], Value]:
    scalar = operation(code, fold)
    return lambda x: componentwise(scalar, x)


def _vector(size: int, *parts: Value) -> Vector:
    components = [values.number(each) for each in flatten(parts)]
    if len(components) not in (1, size):
        raise TypeError(f"vec{size} takes 1 or {size} numbers in all, got {len(components)}")
    return Vector(components * (size // len(components)))


def vec2(*parts: Value) -> Vector:
    return _vector(2, *parts)


def vec3(*parts: Value) -> Vector:
    return _vector(3, *parts)


def vec4(*parts: Value) -> Vector:
    return _vector(4, *parts)


sin = _each("sine_of_turns({} * TURNS_PER_RADIAN)", np.sin)
cos = _each("sine_of_turns({} * TURNS_PER_RADIAN + 0.25)", np.cos)
acos = _each("arccos({})", lambda x: np.arccos(np.clip(x, -1, 1)))
exp2 = _each("exp2({})", np.exp2)
log2 = _each("any_log2({})", np.log2)
rint = _each("rint({})", np.rint)
inversesqrt = _each("rsqrt({})", lambda x: 1 / np.sqrt(x))
_least, _greatest = operation("minimum({}, {})", np.fmin), operation("maximum({}, {})", np.fmax)
_angle = operation("arctan2({}, {})", np.arctan2)


def floor(x: Value) -> Value:
    return componentwise(values.floor, x)


def ceil(x: Value) -> Value:
    return -floor(-operand(x))


def trunc(x: Value) -> Value:
    return where(operand(x) < 0, ceil(x), floor(x))


def fract(x: Value) -> Value:
    return operand(x) - floor(x)


def mod(x: Value, y: Value) -> Value:
    return componentwise(values.OPERATORS["%"], x, y)


def sign(x: Value) -> Value:
    return where(operand(x) > 0, 1.0, where(operand(x) < 0, -1.0, 0.0))


def sqrt(x: Value) -> Value:
    return componentwise(values.square_root, x)


def pow(x: Value, exponent: Value) -> Value:
    return componentwise(values.OPERATORS["**"], x, exponent)


def exp(x: Value) -> Value:
    return exp2(operand(x) * math.log2(math.e))


def log(x: Value, base: Value = math.e) -> Value:
    return log2(x) * (1 / log2(base))


def tan(x: Value) -> Value:
    return sin(x) / cos(x)


def asin(x: Value) -> Value:
    return math.pi / 2 - acos(x)


def atan(y: Value, x: Value = 1.0) -> Value:
    """The angle of the point (x, y), from -π to π."""
    return componentwise(_angle, y, x)


def radians(angle: Value) -> Value:
    return operand(angle) * (math.pi / 180)


def degrees(angle: Value) -> Value:
    return operand(angle) * (180 / math.pi)


def minimum(a: Value, b: Value) -> Value:
    return componentwise(_least, a, b)


def maximum(a: Value, b: Value) -> Value:
    return componentwise(_greatest, a, b)


def clamp(x: Value, low: Value = 0.0, high: Value = 1.0) -> Value:
    return minimum(maximum(x, low), high)


def where(condition: Value, yes: Value, no: Value) -> Value:
    """`yes if condition else no`, for each component."""
    return componentwise(lambda test, a, b: values.select(values.truth(test), a, b), condition, yes, no)


def mix(a: Value, b: Value, share: Value) -> Value:
    """`a` where `share` is 0, and `b` where it is 1."""
    return operand(a) + (operand(b) - operand(a)) * operand(share)


def step(edge: Value, x: Value) -> Value:
    return where(operand(x) < operand(edge), 0.0, 1.0)


def smoothstep(low: Value, high: Value, x: Value) -> Value:
    t = clamp((operand(x) - operand(low)) / (operand(high) - operand(low)))
    return t * t * (3 - 2 * t)


def dot(a: Value, b: Value) -> Value:
    if isinstance(operand(a), Vector) != isinstance(operand(b), Vector):
        raise TypeError(f"dot takes two vectors, got {describe(a)} and {describe(b)}")
    first, *others = flatten(operand(a) * operand(b))
    return sum(others, first)


def cross(a: Value, b: Value) -> Value:
    if len(flatten(a)) != 3 or len(flatten(b)) != 3:
        raise TypeError(f"cross takes two vectors of 3, got {describe(a)} and {describe(b)}")
    a, b = operand(a), operand(b)
    return a.yzx * b.zxy - a.zxy * b.yzx


def length(v: Value) -> Value:
    return sqrt(dot(v, v))


def distance(a: Value, b: Value) -> Value:
    return length(operand(a) - operand(b))


def normalize(v: Value) -> Value:
    """`v` at unit length. The zero vector stays zero."""
    return operand(v) * inversesqrt(dot(v, v) + 1e-36)


def reflect(incident: Value, normal: Value) -> Value:
    """As in GLSL, `incident` points at the surface, and the result away from it."""
    return operand(incident) - operand(normal) * (2 * dot(normal, incident))


def fwidth(x: Value) -> Value:
    """How much `x` changes across a pixel, as far as it follows from texture coordinates."""
    return componentwise(lambda each: abs(slope(each, "by_x")) + abs(slope(each, "by_y")), x)
