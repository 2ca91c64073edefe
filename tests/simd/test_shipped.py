"""Machine code that the package carries: made for any machine, and found wherever the package is put."""

import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import veduta
from veduta.simd.target import MACHINE

CHECKOUT = Path(__file__).parents[2]

PROGRAM = """
import sys
from veduta.simd import kernel, linker, shipped
from veduta.simd.arrays import pause

@kernel
def following(n: int) -> int:
    pause()
    return n + 1

if sys.argv[1:] == ["ship"]:
    symbol = linker.symbol_of(following)
    shipped.write(symbol, linker.machine_code(following, symbol))
else:
    print(following(41), "numba" in sys.modules)
"""

NAME_EVERY_KERNEL = """
import sys, llvmlite, platform
if sys.argv[1:] == ["elsewhere"]:
    import llvmlite.binding
    llvmlite.__version__ = "9.9.9"
    spelling = {"x86_64": "AMD64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    platform.machine = lambda: spelling
from tools.ship_kernels import every_kernel
print(*sorted(every_kernel()))
"""


@pytest.fixture
def site(tmp_path):
    """A folder with a copy of the package, and a program."""
    shutil.copytree(Path(veduta.__file__).parent, tmp_path / "site" / "veduta")
    (tmp_path / "site" / "program.py").write_text(PROGRAM)
    return tmp_path / "site"


def python(*arguments, **settings):
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True).split()


def test_shipped_code_needs_no_cache_and_is_compiled_again_if_damaged(site, tmp_path):
    python(site / "program.py", "ship", VEDUTA_CACHE=tmp_path / "builder")
    moved, cache = site.rename(tmp_path / "moved"), tmp_path / "user"
    assert python(moved / "program.py", VEDUTA_CACHE=cache) == ["42", "False"]
    assert not cache.exists()

    (path,) = (moved / "veduta" / "compiled" / MACHINE).glob("following_*")
    path.write_bytes(damaged := path.read_bytes()[:-9])
    assert python(moved / "program.py", VEDUTA_CACHE=cache) == ["42", "True"]
    assert path.read_bytes() == damaged


@pytest.mark.parametrize(("machine", "number"), [("linux-aarch64-neon", 183), ("linux-x86_64-avx2", 62)])
def test_any_machine_compiles_for_any_other(site, tmp_path, machine, number):
    python(site / "program.py", "ship", VEDUTA_COMPILE_FOR=machine, VEDUTA_CACHE=tmp_path)
    (path,) = (site / "veduta" / "compiled" / machine).glob("following_*")
    assert struct.unpack_from("<32x4s14xH", path.read_bytes()) == (b"\x7fELF", number)


def test_names_owe_nothing_to_paths_hash_seeds_versions_or_spellings(site):
    here = python("-c", NAME_EVERY_KERNEL, PYTHONHASHSEED=1, PYTHONPATH=CHECKOUT)
    path = f"{site}{os.pathsep}{CHECKOUT}"
    assert python("-c", NAME_EVERY_KERNEL, "elsewhere", PYTHONHASHSEED=2, PYTHONPATH=path) == here
    assert len(here) > 200
