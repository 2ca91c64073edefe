"""The decorators that mark kernels, and calling them from Python."""

import ctypes
import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, cast, get_type_hints

from veduta.simd import linker
from veduta.simd.layout import Layout, Number, Pointer, Record, layout_of

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Every kernel has this C signature: (packed arguments, and a `Task`'s fields) -> result.
_Entry = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p, *[ctypes.c_int64] * 3)


class Task(NamedTuple):
    """The first argument of a parallel kernel."""

    number: int  # which piece of the work to do
    total: int  # how many pieces there are
    worker: int  # who does it: no two tasks of one call run at once with the same worker


class Routine:
    """A function that only kernels call. It is compiled anew for each set of argument types."""

    def __init__(self, function: Callable[..., Any], *, inline: bool = True) -> None:
        self.function, self.inline = function, inline
        functools.update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self.function.__name__} can only be called in a kernel")


def inlined(function: _Function) -> _Function:
    """Mark a function for kernels to call, at no cost."""
    return cast(_Function, Routine(function))


def subroutine(function: _Function) -> _Function:
    """Mark a long or seldom-run function for kernels to call, which is kept out of line."""
    return cast(_Function, Routine(function, inline=False))


class Kernel(Routine):
    """A function that Python can call. Its annotations are its one signature; it may return an int.

    Its machine code is found or compiled on first use. It runs without the GIL.
    """

    def __init__(self, function: Callable[..., int | None]) -> None:
        super().__init__(function)
        KERNELS.append(self)

    @functools.cached_property
    def parameters(self) -> list[Layout]:
        """The layouts of the packed arguments, which are all but the task."""
        hints = get_type_hints(self.function, include_extras=True)
        layouts = [layout_of(hint) for name, hint in hints.items() if name != "return" and hint is not Task]
        return [Pointer(layout.struct) if isinstance(layout, Record) else layout for layout in layouts]

    @functools.cached_property
    def takes_task(self) -> bool:
        return Task in self.function.__annotations__.values()

    @functools.cached_property
    def address(self) -> int:
        """Where the machine code is, for `call_kernel`."""
        return linker.link(self)

    @functools.cached_property
    def entry(self) -> Callable[[bytes, int, int, int], int]:
        return _Entry(self.address)

    @functools.cached_property
    def _codec(self) -> struct.Struct:
        return struct.Struct("=" + "".join(layout.format for layout in self.parameters))

    @functools.cached_property
    def _flatteners(self) -> list[Callable[[Any, list[object]], Sequence[Any]] | None]:
        """For each parameter, what turns its argument into numbers. A number needs nothing."""
        return [None if isinstance(layout, Number) else layout.flatten for layout in self.parameters]

    def pack(self, arguments: tuple[Any, ...], keep: list[object]) -> bytes:
        """Check the arguments and pack them. They stay valid while `keep` lives."""
        numbers: list[Any] = []
        for flatten, argument in zip(self._flatteners, arguments, strict=True):
            if flatten:
                numbers += flatten(argument, keep)
            else:
                numbers.append(argument)
        return self._codec.pack(*numbers)

    def __call__(self, *arguments: Any) -> int:
        keep: list[object] = []
        return self.entry(self.pack(arguments, keep), 0, 1, 0)


kernel = Kernel

#: Every kernel of the modules imported so far.
KERNELS: list[Kernel] = []


def compile_all() -> int:
    """Make every kernel of the modules imported so far ready to run, and return how many there are."""
    return len([each.address for each in KERNELS])
