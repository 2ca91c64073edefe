"""A name for a kernel's machine code, which changes whenever what the code does might.

Code compiled for a release must be found under the same name wherever it is installed. So the name owes
nothing to paths, to hash seeds, or to the versions of Python and of libraries: a kernel stands alone, and
runs the same whichever of them compiled it.
"""

import functools
import hashlib
from pathlib import Path
from types import FunctionType
from typing import Any, get_type_hints

from veduta.simd.layout import Layout, Pointer, Record, Repeated, Span, Struct, layout_of
from veduta.simd.target import CHECK_BOUNDS, MACHINE

# These name, store and run machine code, but have no say in it.
_NO_BEARING = ("cache.py", "cores.py", "fingerprint.py", "jobs.py", "linker.py", "shipped.py", "stored.py")


def fingerprint(function: Any) -> str:
    """A digest of the compiler, the target, and all the code, constants and structs that a kernel reaches."""
    parts = [_toolchain()]
    _visit(function, parts, set())
    for annotation in get_type_hints(function, include_extras=True).values():
        if not _is_named_tuple(annotation) and annotation is not type(None):
            parts.append(_describe(layout_of(annotation)))
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:32]


def _visit(function: FunctionType, parts: list[str], seen: set[FunctionType]) -> None:
    if function not in seen:
        seen.add(function)
        description, callees = _survey(function)
        parts.append(description)
        for callee in callees:
            _visit(callee, parts, seen)


@functools.cache
def _survey(function: FunctionType) -> tuple[str, list[FunctionType]]:
    """A description of one function and the globals it reads, and the functions that it calls."""
    code = function.__code__
    if code.co_freevars:
        raise TypeError(f"{function.__qualname__} reads variables of an enclosing function: kernels cannot")
    parts, callees = [function.__qualname__, _digest(code.co_filename)], []
    for name in sorted(set(code.co_names) & function.__globals__.keys()):
        value = function.__globals__[name]
        if isinstance(getattr(value, "function", None), FunctionType):
            callees.append(value.function)
        elif isinstance(value, int | float | tuple):
            parts.append(f"{name}={value!r}")
        elif _is_named_tuple(value):
            parts.append(f"{name}{value._fields}")
        elif isinstance(value, type) and issubclass(value, Struct):
            parts.append(_describe(Record(value)))
    return " ".join(parts), callees


def _is_named_tuple(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, tuple)


@functools.cache
def _describe(layout: Layout) -> str:
    match layout:
        case Record(struct) | Pointer(struct):
            inside = " ".join(f"{name}:{_describe(field.layout)}" for name, field in struct.fields.items())
        case Span(element):
            inside = _describe(element)
        case Repeated(element, count):
            inside = f"{_describe(element)}*{count}"
        case _:
            inside = str(layout.dtype)
    return f"{type(layout).__name__}({inside})"


@functools.cache
def _digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@functools.cache
def _toolchain() -> str:
    paths = sorted(Path(__file__).parent.rglob("*.py"))
    sources = [_digest(str(path)) for path in paths if path.name not in _NO_BEARING]
    return repr((sources, MACHINE, CHECK_BOUNDS))
