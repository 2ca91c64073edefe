"""`install()`, and the names that cannot work."""

import importlib
import subprocess
import sys
from types import ModuleType

import pytest

from veduta import pyrender

SUBMODULES = [
    *("camera", "constants", "light", "material", "mesh", "node", "offscreen", "primitive", "renderer"),
    *("sampler", "scene", "shader_program", "texture", "trackball", "utils", "version", "viewer"),
    *("platforms", "platforms.egl", "platforms.osmesa", "platforms.pyglet_platform"),
]


@pytest.fixture(autouse=True)
def _uninstall():
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] == "pyrender"]:
        del sys.modules[name]


def test_the_package_and_its_submodules_answer_to_both_names():
    pyrender.install()
    pyrender.install()
    assert importlib.import_module("pyrender") is pyrender
    for name in SUBMODULES:
        assert importlib.import_module(f"pyrender.{name}") is sys.modules[f"veduta.pyrender.{name}"]


def test_an_imported_pyrender_is_left_alone():
    sys.modules["pyrender"] = real = ModuleType("pyrender")
    with pytest.raises(RuntimeError, match="before anything imports pyrender"):
        pyrender.install()
    assert sys.modules["pyrender"] is real
    assert "pyrender.camera" not in sys.modules


def test_a_programs_imports_work_and_bring_in_neither_trimesh_nor_opengl():
    program = """
import sys, veduta.pyrender
assert "pyrender" not in sys.modules
veduta.pyrender.install()
import pyrender.platforms.egl
from pyrender import *
from pyrender.camera import DEFAULT_Z_FAR
assert pyrender.platforms.egl.query_devices() and Scene is pyrender.scene.Scene and OffscreenRenderer
assert not {"trimesh", "OpenGL", "pyglet"} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr == ""


def test_glsl_is_refused_with_the_way_forward():
    shaders = pyrender.shader_program
    for inject in (
        lambda: shaders.ShaderProgram("mesh.vert", "mesh.frag"),
        lambda: shaders.ShaderProgramCache(shader_dir="shaders"),
        lambda: shaders.ShaderProgramCache().get_program("mesh.vert", "mesh.frag"),
    ):
        with pytest.raises(NotImplementedError, match="cannot run GLSL.*@vd.shader"):
            inject()
