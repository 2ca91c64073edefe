"""Argument checks, run once at each public call.

Every check takes the argument's name and value, and returns the value in the one form that the
rest of the library expects. A wrong kind of value raises TypeError; a wrong value, ValueError.
"""

import math
import operator
import os
import reprlib
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

T = TypeVar("T")
Vector = tuple[float, float, float]

MAX_SIDE = 16384
"""The longest side of a picture, in pixels."""

MAX_MAGNITUDE = 1e30
"""The largest coordinate. It leaves float32, which ends at 3e38, room for sums."""

_AXES: dict[str, Vector] = {"x": (1.0, 0.0, 0.0), "y": (0.0, 1.0, 0.0), "z": (0.0, 0.0, 1.0)}
_FLOAT64 = np.dtype(np.float64)
_UNSIGNED: dict[object, np.dtype[Any]] = {np.dtype(f"i{size}"): np.dtype(f"u{size}") for size in (4, 8)}
_SMALL_ARRAY = 8192  # elements; BLAS starts no threads for so few


def describe(value: object) -> str:
    """A short account of a value, for an error message."""
    if isinstance(value, np.ndarray) and value.size > 4:
        return f"an array of shape {value.shape}"
    return reprlib.repr(value)


def instance(name: str, value: object, kind: type[T]) -> T:
    """An object of one of veduta's classes."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, got {describe(value)}")
    return value


def choice(name: str, value: object, allowed: Collection[T]) -> T:
    """The member of `allowed` that equals `value`."""
    if not isinstance(value, np.ndarray):
        for option in allowed:
            if option == value:
                return option
    raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, got {describe(value)}")


def flag(name: str, value: object) -> bool:
    """True or False. Strings are refused, since "false" would count as true."""
    if isinstance(value, int | np.bool_ | np.integer) and value in (0, 1):
        return bool(value)
    raise TypeError(f"{name} must be True or False, got {describe(value)}")


def label(name: str, value: object) -> str | None:
    """A string or None."""
    if value is None or isinstance(value, str):
        return value
    raise TypeError(f"{name} must be a string or None, got {describe(value)}")


def path(name: str, value: object) -> str:
    """A file's or a folder's name."""
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"{name} must be a string or a path, got {describe(value)}")


def items(name: str, value: Any, kind: type | None = None) -> list[Any]:
    """Anything that can be looped over, as a new list. With a `kind`, each item must be one."""
    if not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0:
        raise TypeError(f"{name} must be a list, got {describe(value)}")
    return list(value) if kind is None else [instance(f"each of {name}", each, kind) for each in value]


def mapping(name: str, value: Any) -> Mapping[Any, Any]:
    """A dict, or anything like one."""
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a dict, got {describe(value)}")
    return value


def is_endless(value: object) -> bool:
    """Whether it is the number +∞, which stands for no limit. Unlike `==`, this copes with arrays."""
    return isinstance(value, float | np.floating) and value == math.inf


def number(
    name: str,
    value: Any,
    minimum: float = -MAX_MAGNITUDE,
    maximum: float = MAX_MAGNITUDE,
    *,
    positive: bool = False,
) -> float:
    """A finite number from `minimum` to `maximum` inclusive; above zero too, if `positive`."""
    try:
        finite = math.isfinite(value)
    except TypeError:
        raise TypeError(f"{name} must be a number, got {describe(value)}") from None
    except OverflowError:
        finite = False
    if not finite:
        raise ValueError(f"{name} must be finite, got {describe(value)}")
    result = float(value)
    if positive and result <= 0:
        raise ValueError(f"{name} must be greater than 0, got {result:g}")
    if result < minimum:
        raise ValueError(f"{name} must be at least {minimum:g}, got {result:g}")
    if result > maximum:
        raise ValueError(f"{name} must be at most {maximum:g}, got {result:g}")
    return result


def integer(name: str, value: Any, minimum: int | None = None, maximum: int | None = None) -> int:
    """An integer from `minimum` to `maximum` inclusive."""
    try:
        result = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, got {describe(value)}") from None
    if minimum is not None and result < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {result}")
    if maximum is not None and result > maximum:
        raise ValueError(f"{name} must be at most {maximum}, got {result}")
    return result


def size(value: Any) -> tuple[int, int]:
    """A picture's (width, height) in pixels."""
    try:
        width, height = value
        width, height = operator.index(width), operator.index(height)
    except (TypeError, ValueError):
        raise TypeError(f"size must be two integers, (width, height), got {describe(value)}") from None
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise ValueError(f"size must be from 1 to {MAX_SIDE} pixels a side, got ({width}, {height})")
    return width, height


def vector(name: str, value: Any) -> Vector:
    """Three finite numbers, as Python floats."""
    # Cameras are built every frame, so the usual spellings skip NumPy.
    try:
        x, y, z = value.tolist() if type(value) is np.ndarray else value
        if type(value) in (tuple, list, np.ndarray) and math.hypot(x, y, z) <= MAX_MAGNITUDE:
            return float(x), float(y), float(z)
    except (TypeError, ValueError, OverflowError):
        pass
    x, y, z = floats(name, value, (3,)).tolist()
    return x, y, z


def direction(name: str, value: Any) -> Vector:
    """Three finite numbers, not all zero, scaled to unit length; or the name of an axis."""
    if isinstance(value, str):
        return _AXES[choice(name, value.lower(), _AXES)]
    x, y, z = vector(name, value)
    length = math.hypot(x, y, z)
    if length == 0:
        raise ValueError(f"{name} must be a direction, got the zero vector")
    return x / length, y / length, z / length


def as_array(name: str, value: Any) -> NDArray[Any]:
    """Any array-like as an array, without a copy where none is needed."""
    if type(value) is np.ndarray:
        return value
    if hasattr(value, "detach"):  # A tensor that records gradients refuses to be read directly.
        value = value.detach()
    try:
        return np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must have rows of equal length, got {describe(value)}") from None
    except (TypeError, RuntimeError) as error:
        raise TypeError(f"{name} cannot be read as an array: {error}") from None


def array(name: str, value: Any, shape: tuple[Any, ...] | None = None) -> NDArray[Any]:
    """An array of real numbers, in the dtype it came in. It may share memory with `value`.

    In `shape`, an integer is a required length, a string names a free one, and a leading `...`
    stands for any number of axes: `("V", 3)`, `(..., 2)`. An empty list counts as no rows.
    """
    result = as_array(name, value)
    if result.dtype.kind not in "fiub":
        raise TypeError(f"{name} must be an array of real numbers, got {describe(value)} ({result.dtype})")
    if shape is None or result.shape == shape:
        return result
    has_rows = len(shape) == 2 and not isinstance(shape[0], int)
    if has_rows and result.shape[-1:] == shape[1:] and (result.ndim == 2 or shape[0] is ...):
        return result  # the usual case
    if result.shape == (0,) and has_rows:
        return result.reshape(0, shape[1] if isinstance(shape[1], int) else 0)
    wanted, found = shape, result.shape
    if shape and shape[0] is ...:
        wanted = shape[1:]
        found = found[max(len(found) - len(wanted), 0) :]
    if len(found) != len(wanted) or any(
        isinstance(length, int) and length != actual for length, actual in zip(wanted, found, strict=True)
    ):
        spelled = ", ".join("..." if length is ... else str(length) for length in shape)
        comma = "," if len(shape) == 1 else ""
        raise ValueError(f"{name} must have shape ({spelled}{comma}), got {result.shape}")
    return result


def is_moderate(values: NDArray[Any]) -> bool:
    """Whether there is no NaN, no infinity and no magnitude above MAX_MAGNITUDE."""
    # A sum of squares takes a fraction of the time of two reductions, which counts in files of many parts.
    is_small = values.size <= _SMALL_ARRAY and values.dtype.kind == "f"
    if is_small and math.sqrt(np.vdot(values, values)) < MAX_MAGNITUDE / 2:
        return True
    # NaN survives min and max and fails both comparisons, so no temporary array is needed.
    return not values.size or (float(values.min()) >= -MAX_MAGNITUDE and float(values.max()) <= MAX_MAGNITUDE)


def finite(name: str, values: NDArray[Any]) -> None:
    """Refuse NaN, infinity and magnitudes above MAX_MAGNITUDE, naming the first such element."""
    if is_moderate(values):
        return
    culprit = first_where(name, values, ~(np.abs(values) <= np.float64(MAX_MAGNITUDE)))
    raise ValueError(f"{name} must be finite and at most {MAX_MAGNITUDE:g} in magnitude, but {culprit}")


def first_where(name: str, values: NDArray[Any], wrong: NDArray[np.bool_]) -> str:
    """The first wrong element, spelled as "vertices[2, 0] is nan"."""
    index = np.unravel_index(np.argmax(wrong), values.shape)
    subscript = f"[{', '.join(map(str, index))}]" if index else ""
    return f"{name}{subscript} is {values[index]!s}"


def floats(
    name: str, value: Any, shape: tuple[Any, ...] | None = None, dtype: DTypeLike = np.float64
) -> NDArray[Any]:
    """A finite, C-contiguous, read-only copy in `dtype`. See `array` for `shape`."""
    values = array(name, value, shape)
    finite(name, values)
    return read_only(np.array(values, dtype=dtype, order="C"))


def are_indices(values: NDArray[Any], count: int) -> bool:
    """Whether all are at least 0 and below `count`, which is at most 2³¹."""
    if not values.size:
        return True
    if (unsigned := _UNSIGNED.get(values.dtype)) is None:
        return float(values.min()) >= 0 and float(values.max()) < count
    values = values.view(unsigned)  # negative ones are large, seen so
    # `argmax` starts several times as quickly as `max`, but may copy the array.
    return (values.item(values.argmax()) if values.size <= _SMALL_ARRAY else int(values.max())) < count


def integers(name: str, value: Any, shape: tuple[Any, ...] | None = None) -> NDArray[np.int32]:
    """A C-contiguous, read-only int32 copy of indices or counts. Floats must be whole."""
    values = array(name, value, shape)
    if values.dtype.kind == "b":
        raise TypeError(f"{name} must hold integers, got booleans")
    if values.dtype.kind == "f" and (fractional := values != np.floor(values)).any():
        raise ValueError(f"{name} must hold integers, but {first_where(name, values, fractional)}")
    if not are_indices(values, 2**31):
        culprit = first_where(name, values, (values < 0) | (values >= np.float64(2**31)))
        raise ValueError(f"{name} is out of range: {culprit}, expected an index from 0 to {2**31 - 1}")
    return read_only(np.array(values, dtype=np.int32, order="C"))


def affine(name: str, value: Any) -> NDArray[np.float64]:
    """A read-only float64 copy of a finite 4×4 matrix whose last row is (0, 0, 0, 1)."""
    # Scenes move thousands of nodes in a frame, so the usual spelling skips the general checks.
    if type(value) is np.ndarray and value.dtype is _FLOAT64 and value.shape == (4, 4):
        matrix = value.copy()
    else:
        matrix = array(name, value, (4, 4)).astype(np.float64, order="C")
    entries = matrix.ravel().tolist()
    if not math.hypot(*entries) <= MAX_MAGNITUDE:
        finite(name, matrix)
    if entries[12:] != [0.0, 0.0, 0.0, 1.0]:
        # Inverting a matrix in float32 leaves rounding errors in this row.
        if math.dist(entries[12:], (0, 0, 0, 1)) > 1e-5:
            hint = "; it looks transposed" if entries[3::4] == [0, 0, 0, 1] else ""
            raise ValueError(f"{name} must be affine, with last row [0, 0, 0, 1], got {entries[12:]}{hint}")
        matrix[3] = 0, 0, 0, 1
    return read_only(matrix)


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    """Lock an array that the caller owns against writing, and return it."""
    values.setflags(False)  # type: ignore[call-arg]  # `write`: naming it would treble the cost
    return values
