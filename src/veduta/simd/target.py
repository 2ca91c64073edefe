"""The system and the instruction set that kernels are compiled for, and so the number of lanes."""

import os
import platform
import sys
from typing import NamedTuple

import llvmlite.binding as llvm


class Target(NamedTuple):
    """A tier of processors. Code is built for a tier, never for one model, so that it can be shared."""

    name: str
    width: int  # lanes of 32 bits
    cpu: str  # LLVM's name for the tier
    needs: str = ""  # processor features, separated by spaces


_AVX2 = "avx2 fma bmi bmi2 lzcnt movbe f16c"
_PORTABLE = Target("baseline", 4, "generic")
#: The tiers of each architecture, best first.
_TIERS = {
    "x86_64": (
        Target("avx512", 16, "x86-64-v4", f"{_AVX2} avx512f avx512bw avx512cd avx512dq avx512vl"),
        Target("avx2", 8, "x86-64-v3", _AVX2),
        Target("baseline", 4, "x86-64-v2"),
    ),
    # NEON has 32 registers and deep pipelines, so a pair of registers acts as one value.
    "aarch64": (Target("neon", 8, "generic"), _PORTABLE),
}
_OTHER_SPELLINGS = {"amd64": "x86_64", "arm64": "aarch64"}


def _this_machine() -> tuple[str, str, Target]:
    machine = platform.machine().lower()
    architecture = _OTHER_SPELLINGS.get(machine, machine)
    features = llvm.get_host_cpu_features() if architecture == "x86_64" else {}
    tiers = _TIERS.get(architecture, (_PORTABLE,))
    usable = {tier.name: tier for tier in tiers if all(features.get(name) for name in tier.needs.split())}
    wanted = os.environ.get("VEDUTA_SIMD") or next(iter(usable))
    if wanted not in usable:
        raise ValueError(f"VEDUTA_SIMD is {wanted!r}, but this processor runs only {', '.join(usable)}")
    return sys.platform, architecture, usable[wanted]


def _other_machine(name: str) -> tuple[str, str, Target]:
    known = {f"linux-{each}-{tier.name}": ("linux", each, tier) for each in _TIERS for tier in _TIERS[each]}
    if name not in known:
        raise ValueError(f"VEDUTA_COMPILE_FOR is {name!r}, but must be one of {', '.join(known)}")
    return known[name]


#: Set while a release is built: the machine that this process compiles for. It then runs no kernel.
COMPILE_FOR = os.environ.get("VEDUTA_COMPILE_FOR")

SYSTEM, ARCHITECTURE, TARGET = _other_machine(COMPILE_FOR) if COMPILE_FOR else _this_machine()
WIDTH = TARGET.width

#: Machines of one name, such as "linux-x86_64-avx2", run the same code.
MACHINE = f"{SYSTEM}-{ARCHITECTURE}-{TARGET.name}"

#: Whether every array access in a kernel is checked. A failed check stops the process.
CHECK_BOUNDS = os.environ.get("VEDUTA_CHECK_BOUNDS") == "1"


def target_machine() -> llvm.TargetMachine:
    """A new LLVM code generator for `TARGET`."""
    if COMPILE_FOR:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        triple = f"{ARCHITECTURE}-unknown-linux-gnu"
    else:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        triple = llvm.get_process_triple()
    return llvm.Target.from_triple(triple).create_target_machine(TARGET.cpu, opt=3, jit=True)
