"""`load`: from a file name to its format's reader, and from that reader's complaints to the user."""

import importlib
import warnings
from collections.abc import Callable

from veduta.errors import FileError, FileWarning, printable
from veduta.files import FilePath, extension
from veduta.io.source import Source
from veduta.scene import Scene

# A reader raises ValueError, saying where in the file and why, and tells the source what it left out.
Reader = Callable[[Source], Scene]

_MODULES = {".glb": "gltf", ".gltf": "gltf", ".obj": "obj", ".ply": "ply", ".stl": "stl"}


def load(path: FilePath, *, root: FilePath | None = None) -> Scene:
    """Read a glTF, GLB, OBJ, PLY or STL file, as its extension says.

    The model may pull in files under its own folder, and images in a `textures` folder beside that
    one; `root` names another folder as the only bound. A missing, cut-off or inconsistent file raises
    `FileError`. A missing texture, or content that is not supported, gives a `FileWarning`.
    """
    if (module := _MODULES.get(extension(path))) is None:
        raise FileError(path, f"not a kind of model that veduta reads; expected one of {', '.join(_MODULES)}")
    source = Source(path, root)
    if not source.data:
        raise FileError(path, "the file is empty")
    read = _reader(module)
    try:
        scene = read(source)
    except ValueError as error:
        raise FileError(path, str(error)) from error
    for message in source.warnings():
        warnings.warn(printable(f"{source.path}: {message}"), FileWarning, stacklevel=2)
    return scene


def _reader(module: str) -> Reader:
    read: Reader = importlib.import_module(f"veduta.io.{module}").read
    return read
