"""A shader's arguments: their checked values, and the inputs that stand in for them while it is traced."""

import itertools
import numbers
import os
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from veduta import checks
from veduta.images import Image, Linear
from veduta.scene.textures import Texture, as_texture
from veduta.shading.shaders.inputs import Sampler, Uniform
from veduta.shading.shaders.values import (
    Scalar,
    UnknownValueError,
    Value,
    Vector,
    ancestry,
    flatten,
    is_vector,
)

MAX_NUMBERS = 1024  # in one parameter


def checked(name: str, value: Any) -> Any:
    """None, a bool, a number, a texture, or tuples of numbers, which may be nested."""
    if value is None or isinstance(value, Texture):
        return value
    if isinstance(value, Linear) and np.ndim(value.values) < 2:  # as one colour is in any case
        value = value.values
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Real):
        number = checks.number(name, value)
        return int(number) if isinstance(value, numbers.Integral) else number
    if isinstance(value, str) and value.startswith("#"):
        return tuple(flatten(value, name))
    if isinstance(value, tuple | list) and value and all(map(is_vector, value)):
        value = [flatten(row, name) for row in value]
    if isinstance(value, tuple | list | np.ndarray) or hasattr(value, "detach"):
        array = checks.array(name, value)
        is_table = array.ndim == 2 and array.shape[1] <= 4
        if array.ndim < 2 or is_table:
            if not 0 < array.size <= MAX_NUMBERS:
                raise ValueError(f"{name} must hold from 1 to {MAX_NUMBERS} numbers, got {array.size}")
            listed = checks.floats(name, array).tolist()
            return tuple(map(tuple, listed) if is_table else listed) if array.ndim else listed
    if isinstance(value, str | bytes | os.PathLike | Image | Linear) or np.ndim(value):
        return as_texture(name, value)
    raise TypeError(f"{name} must be a number, a vector, a colour or a texture, got {checks.describe(value)}")


def form_of(value: Any) -> Hashable:
    """All that a trace depends on."""
    if isinstance(value, tuple):
        return len(value), form_of(value[0])
    return "float" if type(value) is int else type(value).__name__


def stand_in(name: str, value: Any, places: Iterator[int] | None = None) -> Value:
    """What the shader gets for a checked value."""
    places = places or itertools.count()
    if value is None or isinstance(value, Texture):
        return value and Sampler(name)
    if isinstance(value, tuple):
        items = tuple(stand_in(name, item, places) for item in value)
        return Vector(items) if is_vector(items) else items
    number = Scalar("Floats(numbers[{slot}])", origin=Uniform(name, next(places)))
    return number != 0 if isinstance(value, bool) else number


def needed_by(error: BaseException | None) -> set[str]:
    """The parameters whose values would have avoided `error`, if any would."""
    if not isinstance(error, UnknownValueError) or error.value.varies:
        return set()
    return {each.origin.parameter for each in ancestry([error.value]) if isinstance(each.origin, Uniform)}
