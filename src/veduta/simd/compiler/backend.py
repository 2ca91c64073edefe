"""A kernel, and all that it calls, to one object file that needs nothing from outside."""

import re
import struct
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core.compiler_lock import global_compiler_lock

from veduta.collector import collector_paused
from veduta.simd.compiler import frontend, memory
from veduta.simd.compiler.values import ADDRESS, INT
from veduta.simd.kernel import Kernel, Task
from veduta.simd.target import target_machine

# Keep LLVM from calling memset, memcpy or the stack prober of Windows.
_ATTRIBUTES = 'nounwind "no-builtins" "probe-stack"="inline-asm"'
_DEFINITION = re.compile(r"^(define .*)$", re.MULTILINE)
_SYMBOL_TABLE = 2  # ELF's type of section


def compile_kernel(kernel: Kernel, symbol: str) -> bytes:
    """An object file that defines `symbol`, with the C signature that all kernels share."""
    machine = target_machine()
    code: bytes = machine.emit_object(optimised_module(kernel, symbol))
    if outside := [name for name in undefined_symbols(code) if name != "_GLOBAL_OFFSET_TABLE_"]:
        raise TypeError(f"{kernel.function.__name__} needs {outside}, but a kernel must stand alone")
    return code


def optimised_module(kernel: Kernel, symbol: str) -> Any:
    """The kernel's final LLVM IR."""
    with global_compiler_lock, collector_paused():
        entry = _entry(kernel, symbol)
    machine = target_machine()
    module = _parse(str(entry), machine)
    needed = sorted(function.name for function in entry.functions if function.name in frontend.FUNCTIONS)
    for name in needed:  # the list grows as callees are found
        function = frontend.FUNCTIONS[name]
        module.link_in(_parse(function.text, machine))
        needed += sorted(function.callees.difference(needed))
    for value in (*module.functions, *module.global_variables):
        if value.name != symbol and not value.is_declaration:
            value.linkage = "internal"
    module.verify()

    # Kernels say what they want in lanes; LLVM's own vectorising only adds code.
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.slp_vectorization = options.loop_interleaving = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return module


def _parse(text: str, machine: llvm.TargetMachine) -> Any:
    module = llvm.parse_assembly(_DEFINITION.sub(rf"\1 {_ATTRIBUTES}", text))
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return module


def _entry(kernel: Kernel, symbol: str) -> Any:
    """A module whose one function unpacks the arguments and calls the kernel."""
    function = ir.Function(ir.Module(symbol), ir.FunctionType(INT, [ADDRESS, INT, INT, INT]), symbol)
    builder = ir.IRBuilder(function.append_basic_block())
    packed, *task = function.args
    arguments = [Task(*task)] if kernel.takes_task else []
    for layout in kernel.parameters:
        arguments.append(memory.read(builder, layout, packed, None))
        packed = memory.advance(builder, packed, layout.dtype.itemsize)
    result = frontend.call(builder, kernel, arguments)
    builder.ret(INT(0) if result is None else result)
    return function.module


def undefined_symbols(code: bytes) -> list[str]:
    """The symbols that an ELF object needs from outside. Other systems get the same code, unchecked."""
    if not code.startswith(b"\x7fELF"):
        return []
    (first,), (count,) = struct.unpack_from("<Q", code, 0x28), struct.unpack_from("<H", code, 0x3C)
    sections = list(struct.iter_unpack("<4xI16xQQI20x", code[first : first + 64 * count]))
    _, start, size, link = next(section for section in sections if section[0] == _SYMBOL_TABLE)
    names = code[sections[link][1] :]
    symbols = struct.iter_unpack("<I2xH16x", code[start : start + size])
    return [names[name : names.index(0, name)].decode() for name, section in symbols if name and not section]
