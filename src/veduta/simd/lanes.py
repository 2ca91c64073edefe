# mypy: disable-error-code="empty-body"
"""The values that kernels compute with, and the operations on them.

A lane value holds `WIDTH` numbers in one register, and every operator acts on all of them. A Python
number beside one is copied to every lane. Kinds of lanes never mix: convert with `Floats(...)`,
`Ints(...)` or `Doubles(...)`.

These are declarations, for readers and type checkers. `compiler` gives each its machine code.
"""

import functools
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, cast, overload

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Number = TypeVar("_Number")


def primitive(declaration: _Function) -> _Function:
    """Mark an operation that the compiler turns straight into instructions."""

    @functools.wraps(declaration)
    def refuse(*_: object) -> None:
        raise TypeError(f"{declaration.__name__} can only be called in a kernel")

    return cast(_Function, refuse)


class Mask:
    """A truth value in each lane. `Mask(n)` takes lane i from bit i of n."""

    def __init__(self, bits: int) -> None: ...
    def __and__(self, other: "Mask | bool") -> "Mask": ...
    def __or__(self, other: "Mask | bool") -> "Mask": ...
    def __xor__(self, other: "Mask | bool") -> "Mask": ...
    def __invert__(self) -> "Mask": ...


class _Numbers(Generic[_Number]):
    def __init__(self, value: "float | Floats | Ints | Doubles") -> None: ...
    def __getitem__(self, lane: int) -> _Number: ...
    def __add__(self, other: Self | _Number) -> Self: ...
    def __radd__(self, other: _Number) -> Self: ...
    def __sub__(self, other: Self | _Number) -> Self: ...
    def __rsub__(self, other: _Number) -> Self: ...
    def __mul__(self, other: Self | _Number) -> Self: ...
    def __rmul__(self, other: _Number) -> Self: ...
    def __neg__(self) -> Self: ...
    def __abs__(self) -> Self: ...
    def __lt__(self, other: Self | _Number) -> Mask: ...
    def __le__(self, other: Self | _Number) -> Mask: ...
    def __gt__(self, other: Self | _Number) -> Mask: ...
    def __ge__(self, other: Self | _Number) -> Mask: ...
    def __eq__(self, other: Self | _Number) -> Mask: ...  # type: ignore[override]
    def __ne__(self, other: Self | _Number) -> Mask: ...  # type: ignore[override]


class _Reals(_Numbers[float]):
    def __truediv__(self, other: Self | float) -> Self: ...
    def __rtruediv__(self, other: float) -> Self: ...


class Floats(_Reals):
    """A float32 in each lane. A product may fuse with a sum; use `fma` where rounding must repeat."""


class Doubles(_Reals):
    """A float64 in each lane, at twice the cost of `Floats`."""


class Ints(_Numbers[int]):
    """An int32 in each lane. Arithmetic wraps, and conversion from reals rounds toward zero."""

    def __and__(self, other: Self | int) -> Self: ...
    def __or__(self, other: Self | int) -> Self: ...
    def __xor__(self, other: Self | int) -> Self: ...
    def __lshift__(self, other: Self | int) -> Self: ...
    def __rlshift__(self, other: int) -> Self: ...
    def __rshift__(self, other: Self | int) -> Self: ...
    def __rrshift__(self, other: int) -> Self: ...
    def __invert__(self) -> Self: ...


Real = TypeVar("Real", Floats, Doubles, float)


class Vector(Generic[Real]):
    """Two to four components of one kind. Operators, and most functions here, act on each."""

    x: Real
    y: Real

    def __init__(self, *components: Real | float) -> None: ...
    def __getitem__(self, axis: int) -> Real: ...
    def __add__(self, other: Self | Real | float) -> Self: ...
    def __radd__(self, other: Real | float) -> Self: ...
    def __sub__(self, other: Self | Real | float) -> Self: ...
    def __rsub__(self, other: Real | float) -> Self: ...
    def __mul__(self, other: Self | Real | float) -> Self: ...
    def __rmul__(self, other: Real | float) -> Self: ...
    def __truediv__(self, other: Self | Real | float) -> Self: ...
    def __rtruediv__(self, other: Real | float) -> Self: ...
    def __neg__(self) -> Self: ...
    def __abs__(self) -> Self: ...


class Vector2(Vector[Real]):
    """A position on the screen or in a texture."""


class Vector3(Vector[Real]):
    """A point, a direction or a colour."""

    z: Real
    xy: Vector2[Real]


class Vector4(Vector[Real]):
    """A homogeneous point, a plane, or a colour with alpha."""

    z: Real
    w: Real
    xy: Vector2[Real]
    xyz: Vector3[Real]


Vec2 = Vector2[Floats]
Vec3 = Vector3[Floats]
Vec4 = Vector4[Floats]

#: One vector of float64, not one for each lane.
Exact2 = Vector2[float]
Exact3 = Vector3[float]
Exact4 = Vector4[float]

_Value = TypeVar("_Value", bound=_Numbers[Any] | Vector[Any])
_Lanes = TypeVar("_Lanes", Floats, Ints)
_Shaped = TypeVar("_Shaped")


@primitive
def lane_index() -> Ints:
    """0, 1, ..., WIDTH - 1."""


@overload
def splat(vector: Vector2[Any]) -> Vec2: ...
@overload
def splat(vector: Vector3[Any]) -> Vec3: ...
@overload
def splat(vector: Vector4[Any]) -> Vec4: ...
@primitive
def splat(vector: Any) -> Any:
    """A vector as lanes of float32. A single one is copied to every lane."""


@overload
def widen(vector: Vector2[Any]) -> Vector2[Doubles]: ...
@overload
def widen(vector: Vector3[Any]) -> Vector3[Doubles]: ...
@primitive
def widen(vector: Any) -> Any:
    """A vector as lanes of float64."""


@overload
def where(mask: Mask, yes: _Value, no: _Value | float) -> _Value: ...
@overload
def where(mask: Mask, yes: float, no: _Value) -> _Value: ...
@overload
def where(mask: Mask, yes: int, no: int) -> Ints: ...
@overload
def where(mask: Mask, yes: float, no: float) -> Floats: ...
@primitive
def where(mask: Mask, yes: Any, no: Any) -> Any:
    """`yes` in the lanes of `mask`, and `no` in the others."""


@primitive
def minimum(a: _Value, b: _Value | float) -> _Value:
    """The lesser in each lane; `b` if either is NaN."""


@primitive
def maximum(a: _Value, b: _Value | float) -> _Value:
    """The greater in each lane; `b` if either is NaN."""


@primitive
def fma(a: _Value, b: Any, c: Any) -> _Value:
    """a * b + c, rounded the same way wherever it stands."""


@primitive
def product(a: _Value, b: Any) -> _Value:
    """a * b, rounded by itself: never fused with a sum."""


@primitive
def dot(a: Vector[Real], b: Vector[Real]) -> Real:
    """The dot product, as a chain of `fma`. A shorter `b` is padded with zeros."""


@primitive
def floor(x: _Shaped) -> _Shaped:
    """The greatest whole number not above `x`, of the same type."""


@primitive
def rint(x: _Shaped) -> _Shaped:
    """The nearest whole number, of the same type."""


@primitive
def sqrt(x: _Shaped) -> _Shaped:
    """The square root."""


@primitive
def rsqrt(x: Floats) -> Floats:
    """1 / sqrt(x) for positive, normal `x`, to about 22 bits."""


@primitive
def single(x: _Shaped) -> _Shaped:
    """A Python float, or a vector of them, rounded to the nearest float32."""


@primitive
def float_bits(x: Floats) -> Ints:
    """The bit pattern of each lane."""


@primitive
def from_bits(pattern: Ints) -> Floats:
    """The floats that have these bit patterns."""


@primitive
def reverse_bits(x: Ints) -> Ints:
    """Each lane's 32 bits in the opposite order."""


@primitive
def shift_down(x: Ints, count: int) -> Ints:
    """`x >> count`, with zeros shifted in whatever the sign."""


@primitive
def bits(mask: Mask) -> int:
    """The mask as an integer, lane 0 in bit 0. `if bits(mask):` skips work that no lane needs."""


@primitive
def count_bits(n: int) -> int:
    """How many bits of `n` are set."""


@primitive
def lowest_bit(n: int) -> int:
    """The position of the lowest set bit of `n`, which must not be zero."""


@primitive
def least(x: _Numbers[_Number]) -> _Number:
    """The least of all lanes, none of which may be NaN."""


@primitive
def greatest(x: _Numbers[_Number]) -> _Number:
    """The greatest of all lanes, none of which may be NaN."""


@primitive
def sum_lanes(x: _Numbers[_Number]) -> _Number:
    """The sum of all lanes."""


@primitive
def permute(x: _Lanes, source: Ints) -> _Lanes:
    """Lane i takes `x[source[i] % WIDTH]`."""


@primitive
def compress(x: _Value, mask: Mask) -> _Value:
    """The lanes of `mask`, moved down in order to the first lanes. The rest hold anything."""


@primitive
def expand(x: _Value, mask: Mask) -> _Value:
    """The inverse of `compress`: the first lanes, spread over those of `mask`. The rest hold anything."""


@primitive
def deinterleave(low: _Lanes, high: _Lanes) -> tuple[_Lanes, _Lanes]:
    """The even and the odd lanes of `low` followed by `high`."""
