"""pyrender's API, drawn by veduta: `import veduta.pyrender as pyrender`, or `install()`."""

import importlib
import pkgutil
import sys

from veduta.pyrender import platforms as platforms
from veduta.pyrender import shader_program as shader_program
from veduta.pyrender import trackball as trackball
from veduta.pyrender.camera import Camera, IntrinsicsCamera, OrthographicCamera, PerspectiveCamera
from veduta.pyrender.constants import GLTF, RenderFlags, TextAlign
from veduta.pyrender.light import DirectionalLight, Light, PointLight, SpotLight
from veduta.pyrender.material import Material, MetallicRoughnessMaterial
from veduta.pyrender.mesh import Mesh
from veduta.pyrender.node import Node
from veduta.pyrender.offscreen import OffscreenRenderer
from veduta.pyrender.primitive import Primitive
from veduta.pyrender.renderer import Renderer
from veduta.pyrender.sampler import Sampler
from veduta.pyrender.scene import Scene
from veduta.pyrender.texture import Texture
from veduta.pyrender.version import __version__
from veduta.pyrender.viewer import Viewer

__all__ = [
    "GLTF",
    "Camera",
    "DirectionalLight",
    "IntrinsicsCamera",
    "Light",
    "Material",
    "Mesh",
    "MetallicRoughnessMaterial",
    "Node",
    "OffscreenRenderer",
    "OrthographicCamera",
    "PerspectiveCamera",
    "PointLight",
    "Primitive",
    "RenderFlags",
    "Renderer",
    "Sampler",
    "Scene",
    "SpotLight",
    "TextAlign",
    "Texture",
    "Viewer",
    "__version__",
]


def install() -> None:
    """Make `import pyrender`, and imports of its submodules, give this package in the running process.

    Raises:
        RuntimeError: if the real pyrender has been imported, since the two kinds of object do not mix.
    """
    package = sys.modules[__name__]
    if sys.modules.get("pyrender") not in (None, package):
        raise RuntimeError(
            "pyrender is already imported, and the modules that use it would keep it. "
            "Call veduta.pyrender.install() before anything imports pyrender."
        )
    # A submodule left out would be run again under its other name, and make classes of its own.
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        sys.modules[module.name.removeprefix("veduta.")] = importlib.import_module(module.name)
    sys.modules["pyrender"] = package
