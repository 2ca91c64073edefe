"""Emitters for what threads and stages need: atomic operations, and calls by address."""

import numpy as np
from llvmlite import ir

from veduta.simd import arrays
from veduta.simd.compiler.memory import VOID, advance, locate, on_stack, store_to
from veduta.simd.compiler.values import (
    FLOAT,
    INT,
    INT32,
    Builder,
    Place,
    Run,
    Value,
    emits,
    intrinsic,
    type_of,
)
from veduta.simd.target import ARCHITECTURE


def _word(builder: Builder, array: Run, index: Value) -> Value:
    if array.element.dtype != np.int64:
        raise TypeError(f"atomic operations need Array[int], not {type_of(array)}")
    return builder.bitcast(locate(builder, array, index), INT.as_pointer())


@emits(arrays.atomic_add)
def _atomic_add(builder: Builder, array: Run, index: Value, amount: Value) -> Value:
    return builder.atomic_rmw("add", _word(builder, array, index), amount, "seq_cst")


@emits(arrays.atomic_load)
def _atomic_load(builder: Builder, array: Run, index: Value) -> Value:
    return builder.load_atomic(_word(builder, array, index), "seq_cst", 8)


@emits(arrays.atomic_store)
def _atomic_store(builder: Builder, array: Run, index: Value, value: Value) -> None:
    builder.store_atomic(value, _word(builder, array, index), "seq_cst", 8)


@emits(arrays.pause)
def _pause(builder: Builder) -> None:
    if ARCHITECTURE == "x86_64":
        intrinsic(builder, "llvm.x86.sse2.pause", VOID)
    elif ARCHITECTURE == "aarch64":
        intrinsic(builder, "llvm.aarch64.isb", VOID, INT32(15))


@emits(arrays.call_c)
def _call_c(builder: Builder, address: Value, *arguments: Value) -> None:
    prototype = ir.FunctionType(INT, [argument.type for argument in arguments])
    builder.call(builder.inttoptr(address, prototype.as_pointer()), arguments)


@emits(arrays.call_kernel)
def _call_kernel(builder: Builder, address: Value, *arguments: Value) -> None:
    words: list[Value] = []
    for argument in arguments:
        match argument:
            case Place(_, pointer):
                words.append(pointer)
            case Run(_, pointer, length):
                words += [pointer, length]
            case ir.Value() if argument.type in (INT, FLOAT):
                words.append(argument)
            case _:
                raise TypeError(f"cannot pass {type_of(argument)} to a kernel")
    packed = on_stack(builder, 8 * len(words))
    for i, word in enumerate(words):
        store_to(builder, advance(builder, packed, i, 8), word, None)
    _call_c(builder, address, packed, INT(0), INT(1), INT(0))
