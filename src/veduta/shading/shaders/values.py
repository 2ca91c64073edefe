"""What a shader computes with while it is traced: numbers not yet known, and vectors of them.

Arithmetic on a `Scalar` records an operation, so a shader's result is a graph that leads back to its
inputs. Arithmetic on known numbers is simply done.
"""

import itertools
import numbers
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn

import numpy as np

from veduta import checks
from veduta.scene.colors import parse_color

#: A Python number or truth value, a `Scalar`, a `Vector`, or a sequence that stands for one.
Value = Any

_serials = itertools.count()
_SWIZZLES = "xyzw", "rgba"


class Loop:
    """One loop over the lights. For each variable that it carries: its value before and after a turn."""

    def __init__(self) -> None:
        self.initial: dict[Scalar, Value] = {}
        self.following: dict[Scalar, Value] = {}


def _operator(name: str, *, is_reflected: bool = False) -> Callable[..., Value]:
    def method(*operands: Value) -> Value:
        return componentwise(OPERATORS[name], *(operands[::-1] if is_reflected else operands))

    return method


class Operand:
    """Python's operators, for `Scalar` and `Vector`."""

    __array_ufunc__ = None  # so that a NumPy array on the left gives way
    __hash__ = object.__hash__

    __add__, __radd__ = _operator("+"), _operator("+", is_reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", is_reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", is_reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", is_reflected=True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", is_reflected=True)
    __mod__, __rmod__ = _operator("%"), _operator("%", is_reflected=True)
    __pow__, __rpow__ = _operator("**"), _operator("**", is_reflected=True)
    __and__ = __rand__ = _operator("&")
    __or__ = __ror__ = _operator("|")
    __xor__ = __rxor__ = _operator("^")
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("<", "<=", ">", ">="))
    __eq__, __ne__ = _operator("=="), _operator("!=")
    __neg__, __pos__, __abs__, __invert__ = map(_operator, ("negative", "positive", "abs", "~"))


class UnknownValueError(TypeError):
    """Python asked for the value of a `Scalar`."""

    def __init__(self, value: "Scalar") -> None:
        super().__init__("this needs a constant, but the value is known only when a pixel is drawn")
        self.value = value


class Scalar(Operand):
    """One number, or truth value, that is known only when a pixel is drawn.

    Attributes:
        code: the kernel expression that gives it, with `{}` for each of `operands`.
        varies: whether it differs between pixels.
        loop: the loop over the lights in which it changes, if any.
        origin: for an input, what the kernel must be given for it. For a loop's result, the loop.
    """

    def __init__(
        self,
        code: str,
        *operands: Value,
        is_truth: bool = False,
        varies: bool = False,
        loop: Loop | None = None,
        origin: object = None,
    ) -> None:
        unknown = [each for each in operands if isinstance(each, Scalar)]
        self.code, self.operands, self.is_truth, self.origin = code, operands, is_truth, origin
        self.loop: Loop | None = loop or next((each.loop for each in unknown if each.loop), None)
        self.varies: bool = varies or any(each.varies for each in unknown)
        self.serial = next(_serials)

    def _refuse(self) -> NoReturn:
        raise UnknownValueError(self)

    __bool__ = __float__ = __index__ = _refuse

    def __repr__(self) -> str:
        return "<a truth value>" if self.is_truth else "<a number>"


class Vector(Operand):
    """Two to four numbers. Operators act on each, and swizzles such as `.xy` and `.bgr` pick some."""

    def __init__(self, components: Iterable[Value]) -> None:
        self.components = tuple(components)

    def __len__(self) -> int:
        return len(self.components)

    def __iter__(self) -> Iterator[Value]:
        return iter(self.components)

    def __getitem__(self, index: int | slice) -> Value:
        if isinstance(index, slice):
            return operand(self.components[index])
        if not -len(self) <= index < len(self):
            raise IndexError(f"{describe(self)} has no component {index}")
        return self.components[index]

    def __getattr__(self, name: str) -> Value:
        if name.startswith("_"):
            raise AttributeError(name)
        return operand([self.components[axis] for axis in self.axes(name)])

    def axes(self, swizzle: str) -> list[int]:
        for letters in _SWIZZLES:
            if len(swizzle) <= 4 and set(swizzle) <= set(letters[: len(self)]):
                return [letters.index(letter) for letter in swizzle]
        known = " or ".join(letters[: len(self)] for letters in _SWIZZLES)
        raise AttributeError(f"{describe(self)} has no .{swizzle}; its components are {known}")

    def __bool__(self) -> NoReturn:
        raise TypeError("a vector is neither true nor false: test one component, or use any() or all()")

    def __repr__(self) -> str:
        return f"vec{len(self)}{self.components}"


def describe(value: Value) -> str:
    if isinstance(value, Vector):
        return f"a vector of {len(value)}"
    return "a number" if isinstance(value, Scalar) else checks.describe(value)


def is_number(value: Value) -> bool:
    return isinstance(value, Scalar | numbers.Real | np.bool_)


def is_truth(value: Value) -> bool:
    return value.is_truth if isinstance(value, Scalar) else isinstance(value, bool | np.bool_)


def is_vector(value: Value) -> bool:
    """Whether `value` is a `Vector`, or a sequence or a colour that stands for one."""
    if isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim == 1):
        return 2 <= len(value) <= 4 and all(map(is_number, value))
    return isinstance(value, Vector) or (isinstance(value, str) and value.startswith("#"))


def flatten(value: Value, name: str = "a colour") -> list[Value]:
    """The numbers in `value`, however they are nested."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if is_number(value):
        return [value]
    if isinstance(value, Vector | tuple | list):
        return [number for item in value for number in flatten(item, name)]
    if is_vector(value):
        return list(parse_color(name, value)[: 4 if len(value) in (5, 9) else 3])
    raise TypeError(f"expected a number or a vector, got {describe(value)}")


def operand(value: Value) -> Value:
    """`value` as one number, or as a `Vector`."""
    if isinstance(value, Operand):
        return value
    components = flatten(value)
    if not 1 <= len(components) <= 4:
        raise TypeError(f"a vector has 2 to 4 components, not {len(components)}")
    return Vector(components) if len(components) > 1 else components[0]


def componentwise(function: Callable[..., Value], *values: Value) -> Value:
    """`function` of each component. A single number goes with all of them."""
    operands = [operand(value) for value in values]
    sizes = sorted({len(each) for each in operands if isinstance(each, Vector)})
    if len(sizes) > 1:
        advice = "; .rgb leaves out alpha" if sizes == [3, 4] else ""
        raise TypeError(f"cannot combine a vector of {sizes[0]} with a vector of {sizes[1]}{advice}")
    if not sizes:
        return function(*operands)
    columns = [each if isinstance(each, Vector) else [each] * sizes[0] for each in operands]
    return Vector(map(function, *columns))


def number(value: Value) -> Value:
    """As in Python, true counts as 1."""
    if isinstance(value, Scalar):
        return select(value, 1.0, 0.0) if value.is_truth else value
    return int(value) if is_truth(value) else value


def truth(value: Value) -> Value:
    """As in Python, any number but 0 counts as true."""
    if isinstance(value, Scalar):
        return value if value.is_truth else value != 0
    return bool(value)


def operation(code: str, fold: Callable[..., Any], *, gives_truth: bool = False) -> Callable[..., Value]:
    """A function of numbers that records `code`, or calls `fold` if they are all known."""

    def apply(*operands: Value) -> Value:
        operands = tuple(map(number, operands))
        if any(isinstance(each, Scalar) for each in operands):
            return Scalar(code, *operands, is_truth=gives_truth)
        with np.errstate(all="ignore"):
            return np.asarray(fold(*map(np.float64, operands))).item()

    return apply


def negate(a: Value) -> Value:
    return Scalar("~{}", a, is_truth=True) if isinstance(a, Scalar) else not a


def both(a: Value, b: Value) -> Value:
    if not isinstance(a, Scalar):
        return b if a else False
    return Scalar("{} & {}", a, b, is_truth=True) if isinstance(b, Scalar) else both(b, a)


def either(a: Value, b: Value) -> Value:
    if not isinstance(a, Scalar):
        return True if a else b
    return Scalar("{} | {}", a, b, is_truth=True) if isinstance(b, Scalar) else either(b, a)


def select(condition: Value, yes: Value, no: Value) -> Value:
    """One of two numbers or truth values."""
    if not isinstance(condition, Scalar):
        return yes if condition else no
    if yes is no or (not isinstance(yes, Scalar) and not isinstance(no, Scalar) and yes == no):
        return yes
    if not (is_truth(yes) and is_truth(no)):
        return Scalar("where({}, {}, {})", condition, number(yes), number(no))
    if yes is condition or yes is True:
        return either(condition, no)
    return either(both(condition, yes), both(negate(condition), no))


def pair(a: Value, b: Value, function: Callable[[Value, Value], Value]) -> Value:
    """`function` of the matching numbers in two values of one form. Raises TypeError if the forms differ."""
    if isinstance(a, tuple | list) and type(a) is type(b) and len(a) == len(b):
        items = [pair(x, y, function) for x, y in zip(a, b, strict=True)]
        return getattr(a, "_make", type(a))(items)
    if all(is_number(each) or is_vector(each) for each in (a, b)):
        return componentwise(function, a, b)
    if a is b:
        return a
    raise TypeError(f"cannot choose between {describe(a)} and {describe(b)} from pixel to pixel")


def choose(condition: Value, yes: Value, no: Value) -> Value:
    """`select`, for values of any form."""
    if yes is no or not isinstance(condition, Scalar):
        return yes if yes is no or condition else no
    return pair(yes, no, lambda a, b: select(condition, a, b))


def ancestry(values: Iterable[Value]) -> list[Scalar]:
    """`values` and all that they are computed from, each after its operands."""
    found: dict[int, Scalar] = {}
    pending = list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, Scalar) and value.serial not in found:
            found[value.serial] = value
            pending += value.operands
            if value.loop and value in value.loop.initial:
                pending += value.loop.initial[value], value.loop.following.get(value)
    return [found[serial] for serial in sorted(found)]


floor = operation("floor({})", np.floor)
_divide = operation("{} / {}", operator.truediv)
_multiply = operation("{} * {}", operator.mul)
_general_power = operation("any_power({}, {})", np.power)
square_root = operation("sqrt({})", np.sqrt)


def _power(x: Value, exponent: Value) -> Value:
    """A small whole exponent is done by multiplying, which is exact and quicker."""
    if isinstance(x, Scalar) and not isinstance(exponent, Scalar):
        if exponent == 0.5:
            return square_root(x)
        if exponent in (0, 1):
            return number(x) if exponent else 1.0
        if exponent in range(-16, 0):
            return _divide(1, _power(x, -exponent))
        if exponent in range(2, 257):
            root = _power(x, exponent // 2)
            return root * root * x if exponent % 2 else root * root
    return _general_power(x, exponent)


def _bitwise(code: str, fold: Callable[..., int], on_truths: Callable[..., Value]) -> Callable[..., Value]:
    on_numbers = operation(f"Floats({code})", lambda *operands: fold(*map(int, operands)))
    return lambda *operands: (on_truths if all(map(is_truth, operands)) else on_numbers)(*operands)


OPERATORS: dict[str, Callable[..., Value]] = {
    "+": operation("{} + {}", operator.add),
    "-": operation("{} - {}", operator.sub),
    "*": _multiply,
    "/": _divide,
    "//": lambda a, b: floor(_divide(a, b)),
    "%": lambda a, b: a - _multiply(b, floor(_divide(a, b))),
    "**": _power,
    "negative": operation("-{}", operator.neg),
    "positive": number,
    "abs": operation("abs({})", abs),
    "&": _bitwise("whole({}) & whole({})", operator.and_, both),
    "|": _bitwise("whole({}) | whole({})", operator.or_, either),
    "^": _bitwise("whole({}) ^ whole({})", operator.xor, lambda a, b: select(a, negate(b), b)),
    "~": _bitwise("~whole({})", operator.invert, negate),
    **{
        symbol: operation(f"{{}} {symbol} {{}}", getattr(operator, name), gives_truth=True)
        for symbol, name in {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}.items()
    },
}
