"""Attributes that are checked and converted when assigned, and the rules that several classes share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from veduta import checks

T = TypeVar("T")
Matrix = NDArray[np.float64]


class Checked(Generic[T]):
    """An attribute that holds `rule(name, value, *others)`, where `others` are attributes of its owner.

    It has no `__get__`, so Python reads it from the instance as quickly as a plain attribute.
    """

    def __init__(self, rule: Callable[..., T], *others: str) -> None:
        self._rule, self._others = rule, others

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: object, value: Any) -> None:
        others = [getattr(instance, other) for other in self._others]
        vars(instance)[self._name] = self._rule(self._name, value, *others)

    if TYPE_CHECKING:

        def __get__(self, instance: object, owner: type | None = None) -> T: ...


def optional(rule: Callable[..., T]) -> Callable[..., T | None]:
    """`rule`, or None."""
    return lambda name, value, *others: None if value is None else rule(name, value, *others)


def defaulting(rule: Callable[..., T], default: object) -> Callable[..., T]:
    """`rule`, with None standing for `default`."""
    return lambda name, value: rule(name, default if value is None else value)


def instance_of(kind: type) -> Callable[[str, Any], Any]:
    return lambda name, value: checks.instance(name, value, kind)


def list_of(kind: type) -> Callable[[str, Any], list[Any]]:
    """A list is kept and not copied, so that the caller's edits to it count."""

    def rule(name: str, value: Any) -> list[Any]:
        members = checks.items(name, value, kind)
        return value if isinstance(value, list) else members

    return rule


def real(name: str, value: Any) -> float:
    """Whatever `float` takes, and arrays or tensors of one element, which networks tend to give."""
    if getattr(value, "ndim", 0):
        value = checks.as_array(name, value).squeeze()
    try:
        return float(value)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must be a number, got {checks.describe(value)}") from None
    except OverflowError:
        raise ValueError(f"{name} must be finite, got {checks.describe(value)}") from None


def finite(name: str, value: Any) -> float:
    return checks.number(name, real(name, value))


def extent(name: str, value: Any) -> float:
    """A positive number that can be divided by."""
    return checks.number(name, positive(name, value), 1 / checks.MAX_MAGNITUDE)


def truth(name: str, value: Any) -> bool:
    """pyrender only asks whether it is true, so None and any number will do."""
    return value is not None and bool(real(name, value))


def pixels(name: str, value: Any) -> int:
    """A side of a viewport, less any fraction. It may be 0 until something is drawn."""
    return int(between(0, checks.MAX_SIDE)(name, value))


def positive(name: str, value: Any) -> float:
    if not (number := real(name, value)) > 0:
        raise ValueError(f"{name} must be positive, got {number}")
    return number


def between(low: float, high: float) -> Callable[[str, Any], float]:
    def rule(name: str, value: Any) -> float:
        if not low <= (number := real(name, value)) <= high:
            raise ValueError(f"{name} must be from {low:g} to {high:g}, got {number}")
        return number

    return rule


class Named:
    """Anything can serve as a name: it is kept as a string."""

    name = Checked(optional(lambda _, value: str(value)))
