# mypy: disable-error-code="empty-body"
"""Memory, as kernels see it. Nothing here checks an index unless `CHECK_BOUNDS` is set."""

from typing import Annotated, Any, Generic, TypeVar, overload

import numpy as np

from veduta.simd.lanes import Floats, Ints, Mask, Vector2, Vector3, Vector4, primitive

# Narrow types exist only in memory: a kernel reads them as int or float.
Byte = Annotated[int, np.uint8]
UInt16 = Annotated[int, np.uint16]
Int32 = Annotated[int, np.int32]
Single = Annotated[float, np.float32]

#: One vector of float32, which all lanes share. It combines with lanes and with float64 alike.
Uniform2 = Annotated[Vector2[Any], np.float32]
Uniform3 = Annotated[Vector3[Any], np.float32]
Uniform4 = Annotated[Vector4[Any], np.float32]

_Element = TypeVar("_Element")


class Array(Generic[_Element]):
    """A flat run of elements. Python passes a C-contiguous NumPy array of any shape, or a list of structs.

    As a field, `Annotated[Array[T], n]` holds n elements inside the struct itself.

    An index of `Ints` gathers or scatters. For structs it picks one in each lane, whose numbers and vectors
    are then read and written as lanes; such an array holds under 4 GiB. Float64 gathers as `Doubles`.
    """

    def __len__(self) -> int: ...
    @overload
    def __getitem__(self, index: int) -> _Element: ...
    @overload
    def __getitem__(self: "Array[int]", index: Ints) -> Ints: ...
    @overload
    def __getitem__(self, index: Ints) -> Any: ...
    def __getitem__(self, index: Any) -> Any: ...
    def __setitem__(self, index: int | Ints, value: _Element | Floats | Ints) -> None: ...


@primitive
def after(array: Array[_Element], start: int) -> Array[_Element]:
    """The elements from `start` on, without a copy."""


@primitive
def local(struct: type[_Element]) -> _Element:
    """An uninitialised struct on the stack, which lives until the function returns."""


@overload
def load(array: Array[int], start: int) -> Ints: ...
@overload
def load(array: Array[float], start: int) -> Floats: ...
@primitive
def load(array: Any, start: int) -> Any:
    """WIDTH consecutive elements."""


@overload
def load_strided(array: Array[int], start: int, stride: int) -> Ints: ...
@overload
def load_strided(array: Array[float], start: int, stride: int) -> Floats: ...
@primitive
def load_strided(array: Any, start: int, stride: int) -> Any:
    """Runs of four consecutive elements, each `stride` after the last, until the lanes are full."""


@primitive
def store(array: Array[Any], start: int, value: Floats | Ints, mask: Mask | None = None) -> None:
    """Write WIDTH consecutive elements, or only those of `mask`."""


@primitive
def stream(array: Array[Any], start: int, value: Any) -> None:
    """Write WIDTH elements of 32 or 64 bits past the caches, which spares reading what they replace.

    It pays for whole cache lines that nothing will read soon. Where `start` is not aligned, it is `store`.
    Call `finish_streams` before another thread reads them.
    """


@primitive
def finish_streams() -> None:
    """Wait until all that this thread has streamed can be seen by others."""


@primitive
def store_strided(array: Array[Any], start: int, stride: int, value: Floats | Ints) -> None:
    """The inverse of `load_strided`."""


@primitive
def gather_rows(array: Array[Any], starts: Ints, count: int) -> tuple[Any, ...]:
    """`count` consecutive 32-bit numbers, or uniform vectors, from each lane's start.

    Rows are fetched whole and transposed, which beats a gather for each number. `count` is a constant.
    Up to three numbers past each row are read: see `padded`. The array holds under 2³² numbers.
    """


@primitive
def gather_coherent_rows(array: Array[Any], starts: Ints, count: int) -> tuple[Any, ...]:
    """`gather_rows`, with a short cut for when all lanes want the same row."""


@primitive
def store_rows(array: Array[Any], start: int, columns: tuple[Any, ...]) -> None:
    """Write one row for each lane, end to end. It holds that lane of each of `columns`."""


@primitive
def prefetch(array: Array[Any], index: int | Ints) -> None:
    """Start fetching an element's cache line, or each lane's. Any index is harmless."""


@primitive
def atomic_add(array: Array[int], index: int, amount: int) -> int:
    """Add to an int64 and return its old value. All atomic operations fall into one global order."""


@primitive
def atomic_load(array: Array[int], index: int) -> int:
    """Read an int64 that other threads write."""


@primitive
def atomic_store(array: Array[int], index: int, value: int) -> None:
    """Write an int64 that other threads read."""


@primitive
def pause() -> None:
    """Tell the processor that this thread is spinning."""


@primitive
def call_kernel(address: int, *arguments: object) -> None:
    """Run the kernel at `address`. Nothing checks the arguments against its signature."""


@primitive
def call_c(address: int, *arguments: int) -> None:
    """Call a C function that takes integers or pointers."""
