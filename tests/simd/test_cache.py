"""The kernel cache, as fresh processes meet it."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

PROGRAM = """
import sys
from limits import STEP
from veduta.simd import kernel

@kernel
def following(n: int) -> int:
    return n + STEP

print(following(41), "numba" in sys.modules)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "temporary").mkdir()

    def run(step=1, cache="cache"):
        if step:
            (tmp_path / "limits.py").write_text(f"STEP = {step}")
        settings = {"VEDUTA_CACHE": str(tmp_path / cache), "TMPDIR": str(tmp_path / "temporary")}
        command = [sys.executable, "-B", tmp_path / "program.py"]
        return subprocess.check_output(command, env=os.environ | settings, text=True).split()

    return run


def test_numba_is_imported_only_when_the_code_is_missing_stale_or_damaged(run, tmp_path):
    assert run() == ["42", "True"]
    assert run() == ["42", "False"]
    (stored,) = (tmp_path / "cache" / "kernels").iterdir()
    stored.write_bytes(stored.read_bytes()[:-9])
    assert run() == ["42", "True"]
    assert run(step=2) == ["43", "True"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_folder_that_others_can_write_is_not_read(run, tmp_path):
    run()
    (tmp_path / "cache" / "kernels").chmod(0o777)
    assert run() == ["42", "True"]
    assert run() == ["42", "False"]  # from the private temporary folder


@pytest.mark.skipif(sys.platform == "win32", reason="needs file locks")
def test_processes_that_start_together_compile_once(run, tmp_path):
    (tmp_path / "limits.py").write_text("STEP = 1")
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(run, [None] * 8)) == [["42", "False"]] * 7 + [["42", "True"]]
    assert len(list((tmp_path / "cache" / "kernels").iterdir())) == 1


def test_a_cache_that_cannot_be_made(run):
    assert run(cache="program.py/cache") == ["42", "True"]
