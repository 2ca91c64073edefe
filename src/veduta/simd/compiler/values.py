"""A kernel's values while its code is being written, and their Numba types.

An operation is one Python function, an emitter, from a builder and such values to another. A value is:

- an LLVM value: int (i64), float (double), bool (i1), or a vector of WIDTH lanes
- a `Vec`, a tuple or a named tuple of values
- a `Run` (an array), a `Place` (a struct) or `Places` (a struct in each lane)
- None, or something known at compile time: a struct's class, or the `Static` type of a function
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, register_model

from veduta.simd.layout import Layout, Struct
from veduta.simd.target import WIDTH

Value = Any
Builder = Any
Emitter = Callable[..., Value]
_Emitter = TypeVar("_Emitter", bound=Emitter)

BOOL, BYTE, INT32, INT = ir.IntType(1), ir.IntType(8), ir.IntType(32), ir.IntType(64)
SINGLE, FLOAT = ir.FloatType(), ir.DoubleType()
ADDRESS = BYTE.as_pointer()
MASK, INTS, FLOATS, DOUBLES = (ir.VectorType(element, WIDTH) for element in (BOOL, INT32, SINGLE, FLOAT))

#: The emitter for each operator, built-in function and primitive.
EMITTERS: dict[object, Emitter] = {}


def emits(*operations: object) -> Callable[[_Emitter], _Emitter]:
    def register(emitter: _Emitter) -> _Emitter:
        EMITTERS.update(dict.fromkeys(operations, emitter))
        return emitter

    return register


class Vec(tuple[Value, ...]):
    """The components of a vector, all of one LLVM type."""


@dataclass(frozen=True)
class Run:
    """An array."""

    element: Layout
    address: Value
    length: Value


@dataclass(frozen=True)
class Place:
    """A struct."""

    struct: type[Struct]
    address: Value


@dataclass(frozen=True)
class Places:
    """One struct for each lane, at unsigned offsets in bytes from a common address."""

    struct: type[Struct]
    address: Value
    offsets: Value


def is_lanes(value: Value) -> bool:
    return isinstance(getattr(value, "type", None), ir.VectorType)


def element_type(value: Value) -> Any:
    return value.type.element if is_lanes(value) else value.type


def is_real(value: Value) -> bool:
    return element_type(value) in (SINGLE, FLOAT)


def constant(value: Value) -> int:
    """The Python integer behind a value that must be known at compile time."""
    if not (isinstance(value, ir.Constant) and isinstance(value.constant, int)):
        raise TypeError("this argument must be a constant integer")
    return value.constant


def shuffle(builder: Builder, a: Value, b: Value, picks: Sequence[int]) -> Value:
    """The given lanes of `a` followed by `b`."""
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INT32, len(picks)), list(picks)))


def intrinsic(builder: Builder, name: str, result: Any, *arguments: Value) -> Value:
    """Call an LLVM intrinsic. `{}` in its name stands for the first argument's type."""
    if "{}" in name:
        name = name.format(suffix(arguments[0].type))
    prototype = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), arguments)


def suffix(llvm_type: Any) -> str:
    if isinstance(llvm_type, ir.VectorType):
        return f"v{llvm_type.count}{llvm_type.element.intrinsic_name}"
    return str(llvm_type.intrinsic_name)


class _Native(types.Type):  # type: ignore[misc]
    """The Numba type of lanes, vectors, arrays and structs. `detail` tells those of one `form` apart."""

    def __init__(self, name: str, llvm_type: Any, form: type | None = None, detail: Any = None) -> None:
        self.llvm_type, self.form, self.detail = llvm_type, form, detail
        super().__init__(name)

    @property
    def key(self) -> object:
        return self.name, self.detail


@register_model(_Native)
class _NativeModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, native: _Native) -> None:
        super().__init__(manager, native, native.llvm_type)


class Static(types.Dummy):  # type: ignore[misc]
    """The Numba type of one Python object that is known at compile time."""

    def __init__(self, value: Any) -> None:
        self.value = value
        super().__init__(getattr(value, "__name__", repr(value)))

    @property
    def key(self) -> object:
        return self.value


register_model(Static)(models.OpaqueModel)

_PLAIN = {BOOL: types.boolean, INT: types.int64, FLOAT: types.float64} | {
    lanes: _Native(name, lanes)
    for lanes, name in ((MASK, "Mask"), (INTS, "Ints"), (FLOATS, "Floats"), (DOUBLES, "Doubles"))
}
_RUN, _PLACES = ir.LiteralStructType([ADDRESS, INT]), ir.LiteralStructType([ADDRESS, INTS])


def type_of(value: Value) -> Any:
    """A value's Numba type."""
    match value:
        case None:
            return types.none
        case Static():
            return value
        case Vec():
            name = f"Vector{len(value)}[{type_of(value[0])}]"
            return _Native(name, ir.ArrayType(value[0].type, len(value)), Vec, len(value))
        case tuple():
            return types.BaseTuple.from_types([type_of(item) for item in value], type(value))
        case Run(element):
            return _Native(f"Array[{element}]", _RUN, Run, element)
        case Place(struct):
            return _Native(struct.__name__, ADDRESS, Place, struct)
        case Places(struct):
            return _Native(f"{struct.__name__} in each lane", _PLACES, Places, struct)
    return _PLAIN[value.type]


def unbox(builder: Builder, numba_type: Any, boxed: Any) -> Value:
    """The value that Numba holds as the LLVM value `boxed`."""
    if isinstance(numba_type, types.IntegerLiteral):
        return INT(numba_type.literal_value)
    if isinstance(numba_type, Static):
        return numba_type if isinstance(numba_type, types.Callable) else numba_type.value
    if numba_type == types.none:
        return None
    if isinstance(numba_type, types.BaseTuple):
        items = [unbox(builder, item, builder.extract_value(boxed, i)) for i, item in enumerate(numba_type)]
        named = isinstance(numba_type, types.BaseNamedTuple)
        return numba_type.instance_class(*items) if named else tuple(items)
    form = getattr(numba_type, "form", None)
    if form is Vec:
        return Vec(builder.extract_value(boxed, axis) for axis in range(numba_type.detail))
    if form in (Run, Places):
        return form(numba_type.detail, builder.extract_value(boxed, 0), builder.extract_value(boxed, 1))
    return Place(numba_type.detail, boxed) if form is Place else boxed


def box(context: Any, builder: Builder, value: Value) -> Any:
    """The one LLVM value in which Numba holds `value`."""
    match value:
        case None | Static():
            return context.get_dummy_value()
        case Vec():
            return cgutils.pack_array(builder, value)
        case tuple():
            return context.make_tuple(
                builder, type_of(value), [box(context, builder, item) for item in value]
            )
        case Run(_, address, second) | Places(_, address, second):
            return cgutils.pack_struct(builder, [address, second])
        case Place(_, address):
            return address
    return value
