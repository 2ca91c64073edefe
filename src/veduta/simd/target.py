"""The instruction set that kernels are compiled for, and so the number of lanes."""

import os
import platform
from typing import NamedTuple

import llvmlite.binding as llvm


class Target(NamedTuple):
    """A tier of processors. Code is built for a tier, never for one model, so that it can be shared."""

    name: str
    width: int  # lanes of 32 bits
    cpu: str  # LLVM's name for the tier
    needs: str = ""  # processor features, separated by spaces


_AVX2 = "avx2 fma bmi bmi2 lzcnt movbe f16c"
_X86 = (
    Target("avx512", 16, "x86-64-v4", f"{_AVX2} avx512f avx512bw avx512cd avx512dq avx512vl"),
    Target("avx2", 8, "x86-64-v3", _AVX2),
    Target("baseline", 4, "x86-64-v2"),
)
# NEON has 32 registers and deep pipelines, so a pair of registers acts as one value.
_ARM = (Target("neon", 8, "generic"), Target("baseline", 4, "generic"))

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


def _choose() -> Target:
    if IS_X86:
        features = llvm.get_host_cpu_features()
        usable = [tier for tier in _X86 if all(features.get(name) for name in tier.needs.split())]
    else:
        usable = list(_ARM)
    wanted = os.environ.get("VEDUTA_SIMD") or usable[0].name
    for tier in usable:
        if tier.name == wanted:
            return tier
    names = ", ".join(tier.name for tier in usable)
    raise ValueError(f"VEDUTA_SIMD is {wanted!r}, but this processor runs only {names}")


TARGET = _choose()
WIDTH = TARGET.width

#: Whether every array access in a kernel is checked. A failed check stops the process.
CHECK_BOUNDS = os.environ.get("VEDUTA_CHECK_BOUNDS") == "1"


def target_machine() -> llvm.TargetMachine:
    """A new LLVM code generator for `TARGET`."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    host = llvm.Target.from_triple(llvm.get_process_triple())
    return host.create_target_machine(TARGET.cpu, opt=3, jit=True)
