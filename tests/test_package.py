"""What `import veduta` brings at once, and what it leaves until first use."""

import pickle
import subprocess
import sys

import pytest

import veduta as vd


def python(script, given=None):
    return subprocess.run(
        [sys.executable, "-c", script], input=given, stdout=subprocess.PIPE, check=True
    ).stdout


def test_the_command_and_the_package_leave_rare_and_heavy_modules_alone():
    loaded = set(python("import sys, veduta.cli; print(*sys.modules)").decode().split())
    rare = {f"veduta.{name}" for name in ("batch", "modeling", "pathtrace", "sensors", "spatial", "viewer")}
    assert not loaded & {*rare, "numba", "PIL", "scipy"}


def test_every_public_name_is_listed_before_it_is_used_and_keeps_its_meaning():
    python("""
import types, veduta
assert {*veduta.__all__, "batch", "modeling", "spatial"} <= set(dir(veduta))
from veduta import *
assert not [name for name in veduta.__all__ if isinstance(getattr(veduta, name), types.ModuleType)]
""")


def test_a_misspelt_name_is_refused():
    with pytest.raises(AttributeError, match="no attribute 'raycats'"):
        _ = vd.raycats


def test_a_process_that_has_not_used_them_unpickles_lazy_names():
    names = vd.Lidar, vd.raycast, vd.ShaderError, vd.Shots
    script = "import pickle, sys; sys.stdout.buffer.write(pickle.dumps(pickle.load(sys.stdin.buffer)))"
    assert pickle.loads(python(script, pickle.dumps(names))) == names
