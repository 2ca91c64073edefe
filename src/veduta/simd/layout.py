"""How annotated types lie in memory, and how Python values are packed into that form."""

import ctypes
import functools
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from veduta.simd.arrays import Array
from veduta.simd.lanes import Doubles, Floats, Ints, Vector2, Vector3, Vector4
from veduta.simd.target import WIDTH

_Target = TypeVar("_Target")

#: A field or element that holds a struct's address, not the struct.
Reference = Annotated[_Target, "by address"]

# NumPy's C ABI puts an array's data pointer just after the object's header, where `PyArray_DATA` reads it.
# Asking `array.ctypes` takes ten times as long: longer than a small kernel runs.
_DATA_OFFSET = object.__basicsize__
_word_at = ctypes.c_size_t.from_address


class Layout:
    """The memory form of one type."""

    dtype: np.dtype[Any]

    def flatten(self, value: Any, keep: list[object]) -> Sequence[Any]:
        """The numbers that `format` packs. Whatever they point to is appended to `keep`."""
        raise TypeError(f"only a kernel can write a {self}")

    @functools.cached_property
    def format(self) -> str:
        """The format for the `struct` module."""
        base = self.dtype.base
        return f"{self.dtype.itemsize // base.itemsize}{'q' if base == np.int64 else base.char}"

    @property
    def alignment(self) -> int:
        return self.dtype.base.itemsize


@dataclass(frozen=True)
class Number(Layout):
    dtype: np.dtype[Any]

    def flatten(self, value: Any, keep: list[object]) -> Sequence[Any]:
        return (value,)


@dataclass(frozen=True)
class Lanes(Layout):
    element: np.dtype[Any]

    @property
    def dtype(self) -> np.dtype[Any]:  # type: ignore[override]
        return np.dtype((self.element, (WIDTH,)))

    @property
    def alignment(self) -> int:
        return 4 * WIDTH


@dataclass(frozen=True)
class Repeated(Layout):
    """`count` elements side by side."""

    element: Layout
    count: int

    @property
    def dtype(self) -> np.dtype[Any]:  # type: ignore[override]
        return np.dtype((self.element.dtype.base, (self.count, *self.element.dtype.shape)))

    @property
    def alignment(self) -> int:
        return self.element.alignment

    def flatten(self, value: Any, keep: list[object]) -> Sequence[Any]:
        if isinstance(self.element, Number):
            return value  # type: ignore[no-any-return]
        return [number for item in value for number in self.element.flatten(item, keep)]


class Components(Repeated):
    """A vector, read and written whole."""


class Items(Repeated):
    """A tuple, read and written whole."""


class Inline(Repeated):
    """An array inside a struct. A long one of numbers starts on a lane boundary."""

    @property
    def alignment(self) -> int:
        return max(self.element.alignment, 4 * WIDTH if self.count >= WIDTH else 1)


@dataclass(frozen=True)
class Record(Layout):
    """A struct, in place."""

    struct: type["Struct"]

    @property
    def dtype(self) -> np.dtype[Any]:  # type: ignore[override]
        return self.struct.dtype

    @property
    def format(self) -> str:
        return f"{self.dtype.itemsize}s"

    @property
    def alignment(self) -> int:
        return max(field.layout.alignment for field in self.struct.fields.values())

    def flatten(self, value: Any, keep: list[object]) -> Sequence[Any]:
        _require(value, self.struct)
        keep.append(dict(value._kept))  # a copy, as the bytes are
        return (value._bytes,)


@dataclass(frozen=True)
class Pointer(Layout):
    """A struct's address."""

    struct: type["Struct"]
    dtype = np.dtype(np.int64)

    def flatten(self, value: Any, keep: list[object]) -> Sequence[Any]:
        _require(value, self.struct)
        keep.append(value)
        return (value.address,)


@dataclass(frozen=True)
class Span(Layout):
    """An array's address and length."""

    element: Layout
    dtype = np.dtype((np.int64, (2,)))

    @functools.cached_property
    def _number(self) -> np.dtype[Any]:
        return self.element.dtype.base

    @functools.cached_property
    def _stride(self) -> int:
        return self.element.dtype.itemsize

    def flatten(self, value: Any, keep: list[object]) -> Sequence[Any]:
        if not (isinstance(value, np.ndarray) and value.dtype == self._number and value.flags.c_contiguous):
            value = self._from_list(value, keep)
        keep.append(value)
        return _word_at(id(value) + _DATA_OFFSET).value, value.nbytes // self._stride

    def _from_list(self, value: Any, keep: list[object]) -> np.ndarray[Any, Any]:
        if not isinstance(value, list):
            found = (
                f"{value.dtype} with strides {value.strides}" if hasattr(value, "strides") else type(value)
            )
            raise TypeError(f"a kernel needs a C-contiguous array of {self._number}, not {found}")
        pack = struct.Struct("=" + self.element.format).pack
        rows = b"".join(pack(*self.element.flatten(item, keep)) for item in value)
        return np.frombuffer(rows, self._number)


def address_of(array: np.ndarray[Any, Any]) -> int:
    """The address of a contiguous array's first element."""
    return _word_at(id(array) + _DATA_OFFSET).value


def _require(value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"a kernel needs a {kind.__name__}, not a {type(value).__name__}")


_SIMPLE: dict[object, Layout] = {
    int: Number(np.dtype(np.int64)),
    float: Number(np.dtype(np.float64)),
    Any: Number(np.dtype(np.float64)),  # a uniform vector's component, before it is narrowed
    bool: Number(np.dtype(np.bool_)),
    Floats: Lanes(np.dtype(np.float32)),
    Doubles: Lanes(np.dtype(np.float64)),
    Ints: Lanes(np.dtype(np.int32)),
}
VECTOR_SIZES: dict[object, int] = {Vector2: 2, Vector3: 3, Vector4: 4}


def layout_of(annotation: Any) -> Layout:
    """The layout that an annotation stands for."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        match layout_of(arguments[0]), arguments[1]:
            case Record(target), "by address":
                return Pointer(target)
            case Span(element), int(count):
                return Inline(element, count)
            case Components(_, count), dtype:
                return Components(Number(np.dtype(dtype)), count)
            case Number(), dtype:
                return Number(np.dtype(dtype))
    elif origin is Array:
        return Span(layout_of(arguments[0]))
    elif origin in VECTOR_SIZES:
        return Components(layout_of(arguments[0]), VECTOR_SIZES[origin])
    elif origin is tuple and len(set(arguments)) == 1:
        return Items(layout_of(arguments[0]), len(arguments))
    elif annotation in _SIMPLE:
        return _SIMPLE[annotation]
    elif isinstance(annotation, type) and issubclass(annotation, Struct):
        return Record(annotation)
    raise TypeError(f"a kernel cannot keep a {annotation} in memory")


class Field:
    """One field of a struct. Python can write most fields, and read back numbers and what it wrote."""

    def __init__(self, name: str, layout: Layout, offset: int) -> None:
        self.name, self.layout, self.offset = name, layout, offset

    @functools.cached_property
    def _codec(self) -> struct.Struct:
        return struct.Struct("=" + self.layout.format)

    def __set__(self, owner: "Struct", value: Any) -> None:
        keep: list[object] = [value]
        write, numbers = self._codec.pack_into, self.layout.flatten(value, keep)
        try:
            write(owner._bytes, self.offset, *numbers)
        finally:  # Ctrl-C lands just after a call, and must not leave a pointer to memory that nothing keeps
            owner._kept[self.name] = keep

    def __get__(self, owner: "Struct", _: type) -> Any:
        if isinstance(self.layout, Inline):
            return self._codec.unpack_from(owner._bytes, self.offset)
        if self.name not in owner._kept:  # never written from Python
            return (
                self.layout.struct()
                if isinstance(self.layout, Record)
                else self._codec.unpack_from(owner._bytes, self.offset)
            )
        return owner._kept[self.name][0]


class _NumberField(Field):
    def __set__(self, owner: "Struct", value: Any) -> None:
        self._codec.pack_into(owner._bytes, self.offset, value)

    def __get__(self, owner: "Struct", _: type) -> Any:
        return self._codec.unpack_from(owner._bytes, self.offset)[0]


class Struct:
    """A record that Python and kernels share, declared with annotations as a dataclass is.

    Kernels get it by reference. Fields that are not given are zero. It keeps alive all that it points to.
    """

    fields: ClassVar[dict[str, Field]]
    dtype: ClassVar[np.dtype[np.void]]  # for arrays of this struct

    def __init_subclass__(cls) -> None:
        cls.fields, end, alignment = {}, 0, 1
        for name, annotation in get_type_hints(cls, include_extras=True).items():
            if get_origin(annotation) is not ClassVar:
                layout = layout_of(annotation)
                alignment = max(alignment, layout.alignment)
                kind = _NumberField if isinstance(layout, Number) else Field
                cls.fields[name] = field = kind(name, layout, end + -end % layout.alignment)
                setattr(cls, name, field)
                end = field.offset + layout.dtype.itemsize
        cls.dtype = np.dtype(
            {
                "names": list(cls.fields),
                "formats": [field.layout.dtype for field in cls.fields.values()],
                "offsets": [field.offset for field in cls.fields.values()],
                "itemsize": end + -end % alignment,
            }
        )

    def __init__(self, **values: Any) -> None:
        self._bytes = bytearray(self.dtype.itemsize)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self._bytes))
        self._kept: dict[str, list[object]] = {}
        for name, value in values.items():
            self.fields[name].__set__(self, value)

    def replace(self, **values: Any) -> Self:
        """A copy with some fields changed."""
        twin = type(self)()
        twin._bytes[:], twin._kept = self._bytes, dict(self._kept)
        twin.update(**values)
        return twin

    def update(self, **values: Any) -> None:
        """Write fields from Python values: arrays for `Array`s, and sequences for vectors and tuples."""
        for name, value in values.items():
            self.fields[name].__set__(self, value)


class Stage(Struct):
    """A kernel to call by address, with a struct of its own as the last argument. All zero, it is none."""

    entry: int
    data: int

    def __init__(self, kernel: Any = None, data: Struct | None = None) -> None:
        super().__init__(
            entry=0 if kernel is None else kernel.address, data=0 if data is None else data.address
        )
        self._kept["data"] = [data]
