"""A digest of a function that is the same in every process, and changes when its code or its values do.

A pickle will not serve: it gives an importable function by name alone, and holds line numbers, random
tokens for classes, and sets in an order that changes from run to run.
"""

import contextlib
import dis
import functools
import hashlib
import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_PLAIN = type(None), bool, int, float, complex, str, type(...)
_NOT_BEHAVIOUR = {"__dict__", "__weakref__", "__doc__", "__firstlineno__", "_abc_impl", "__slotnames__"}


def fingerprint(value: object) -> str:
    """The user's own functions and classes count by their code, and those of libraries by their names."""
    return _digest(value, {}, ()).hex()


def is_users(module: str | None) -> bool:
    """Whether a module is the user's own work, and not part of Python, veduta or an installed package."""
    if _is_built_in(module or ""):
        return False
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    return module == "__main__" or file is None or not _is_installed(file)


def _is_built_in(module: str) -> bool:
    package = module.partition(".")[0]
    return package == "veduta" or package in sys.stdlib_module_names


def _is_installed(file: str) -> bool:
    return any(map(Path(file).is_relative_to, _libraries()))


@functools.cache
def _libraries() -> list[str]:
    return [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("purelib")]


def _digest(value: Any, known: dict[int, tuple[object, bytes]], names: tuple[str, ...]) -> bytes:
    if type(value) in _PLAIN:
        return hashlib.sha256(ascii(value).encode()).digest()
    if id(value) in known and not isinstance(value, ModuleType):
        return known[id(value)][1]
    known[id(value)] = value, b"within itself"  # Holding it keeps its id from being used again.
    digest = hashlib.sha256(type(value).__name__.encode())
    if isinstance(value, bytes | bytearray):
        digest.update(value)
    elif isinstance(value, np.ndarray) and type(value) is np.ndarray and not value.dtype.hasobject:
        digest.update(f"{value.dtype} {value.shape}".encode() + value.tobytes())
    elif type(value) in (set, frozenset):
        digest.update(b"".join(sorted(_digest(item, known, ()) for item in value)))
    elif isinstance(value, ModuleType):
        # Of a module, only what the function names counts.
        digest.update(value.__name__.encode())
        for name in names if is_users(value.__name__) else ():
            if name in vars(value):
                digest.update(_digest(vars(value)[name], known, tuple(n for n in names if n != name)))
    else:
        used = tuple(_names(value.__code__)) if isinstance(value, FunctionType) else ()
        for part in _parts(value, used):
            digest.update(_digest(part, known, used))
    known[id(value)] = value, digest.digest()
    return digest.digest()


def _parts(value: Any, used: tuple[str, ...]) -> Iterator[object]:
    if type(value) in (list, tuple):
        yield from value
    elif type(value) is dict:
        yield from value.items()
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names, value.co_exceptiontable)
    elif isinstance(value, FunctionType):
        yield from (value.__qualname__, value.__defaults__, value.__kwdefaults__)
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # not assigned yet
                yield cell.cell_contents
        if is_users(value.__globals__.get("__name__")):
            yield value.__code__
            # `__file__` and the like depend on how the program was started.
            yield from (value.__globals__.get(name) for name in used if not name.startswith("__"))
            for module in _imports(value.__code__, value.__globals__.get("__package__")):
                yield from _users_files(module)
        else:
            yield value.__module__
    elif isinstance(value, type):
        yield from (value.__module__, value.__qualname__)
        if is_users(value.__module__):
            yield value.__bases__
            yield from (item for item in vars(value).items() if item[0] not in _NOT_BEHAVIOUR)
    elif isinstance(value, property):
        yield value.fget
    elif hasattr(type(value), "__get__") and hasattr(value, "__wrapped__"):  # static, class or cached
        yield value.__wrapped__
    else:
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:  # a lock or an open file, which has no bearing on the output
            return
        yield from (list(part) if isinstance(part, Iterator) else part for part in recipe)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _imports(code: CodeType, package: str | None) -> Iterator[str]:
    """What may be the full names of modules that the code imports as it runs."""
    module, loaded = "", [None, None]
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            dots = "." * (loaded[0] or 0)  # Its level and its names were loaded just before.
            with contextlib.suppress(ImportError):
                yield (module := importlib.util.resolve_name(dots + instruction.argval, package))
        elif instruction.opname == "IMPORT_FROM":
            yield f"{module}.{instruction.argval}"
        elif instruction.opname != "EXTENDED_ARG":
            loaded = [loaded[1], instruction.argval]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _imports(constant, package)


def _users_files(module: str) -> Iterator[bytes]:
    """The text of a module of the user's and of its packages. Importing might work only on a worker."""
    folders = sys.path
    for name in () if _is_built_in(module) else module.split("."):
        if (spec := PathFinder.find_spec(name, folders)) is None or _is_installed(spec.origin or ""):
            return
        if spec.origin and os.path.isfile(spec.origin):
            yield Path(spec.origin).read_bytes()
        folders = [os.path.join(folder, name) for folder in folders]
