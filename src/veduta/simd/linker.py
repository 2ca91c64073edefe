"""Brings a kernel's machine code into this process. Numba is imported only if it must be compiled."""

import functools
import os
import threading
from typing import TYPE_CHECKING

import llvmlite.binding as llvm

from veduta.simd import cache, shipped
from veduta.simd.fingerprint import fingerprint
from veduta.simd.target import COMPILE_FOR, target_machine

if TYPE_CHECKING:
    from veduta.simd.kernel import Kernel

_lock = threading.RLock()
_addresses: dict[str, int] = {}

if hasattr(os, "register_at_fork"):  # a child must not inherit a compiler that is halfway through
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def link(kernel: "Kernel") -> int:
    """The address of the kernel's entry point."""
    if COMPILE_FOR:
        raise RuntimeError("VEDUTA_COMPILE_FOR is set, so kernels can be compiled but not run")
    with _lock:
        symbol = symbol_of(kernel)
        if symbol not in _addresses:
            code = machine_code(kernel, symbol)
            engine = _engine()
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _addresses[symbol] = engine.get_function_address(symbol)
        return _addresses[symbol]


def symbol_of(kernel: "Kernel") -> str:
    """The name of the kernel's entry point, and of the file that holds it."""
    return f"{kernel.function.__name__}_{fingerprint(kernel.function)}"


def machine_code(kernel: "Kernel", symbol: str) -> bytes:
    """The kernel's object file: from the package, or else from the cache, or else from the compiler."""
    return shipped.read(symbol) or cache.read(symbol) or _compile(kernel, symbol)


def _compile(kernel: "Kernel", symbol: str) -> bytes:
    with cache.turn_to_write(symbol):
        if (code := cache.read(symbol)) is None:
            import logging

            logging.getLogger("veduta").info("compiling the kernel %s", kernel.function.__name__)
            from veduta.simd.compiler import compile_kernel

            code = compile_kernel(kernel, symbol)
            cache.write(symbol, code)
        return code


@functools.cache
def _engine() -> llvm.ExecutionEngine:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine._dispose = lambda: None  # other threads may still be in a kernel while the interpreter exits
    return engine
