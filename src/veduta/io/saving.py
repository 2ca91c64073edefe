"""`save`: from a scene or bare geometry to its format's writer."""

import contextlib
import os
from pathlib import Path
from typing import BinaryIO

from numpy.typing import ArrayLike

from veduta import checks
from veduta.collector import collector_paused
from veduta.errors import FileError
from veduta.files import FilePath, as_file_error, atomic_write, extension, name_of
from veduta.geometry.base import Geometry
from veduta.geometry.volume import Volume
from veduta.io import formats
from veduta.io.conversion import converted
from veduta.io.formats import FORMATS, WRITTEN
from veduta.io.target import Target
from veduta.scene import Scene
from veduta.scene.scene import as_scene


def save(
    scene: Scene | Geometry,
    path: FilePath | BinaryIO,
    *,
    format: str | None = None,
    units: str | float | None = None,
    up: ArrayLike | str | None = None,
) -> None:
    """Write a GLB, OBJ, PLY, STL or 3MF file to a path or a binary file object.

    `format` is an extension, and by default the name's own. Coordinates are written as they are, unless
    `units` ("mm", say) converts them from `scene.units`, or `up` turns `scene.up` onto another axis.

    Whatever the format cannot keep is named in one `FileWarning`. A failure leaves any old file whole.
    """
    is_path = isinstance(path, str | os.PathLike)
    if not (is_path or hasattr(path, "write")):
        raise TypeError(f"path must be a path or a binary file object, got {checks.describe(path)}")
    name = Path(path if isinstance(path, str | os.PathLike) else name_of(path))
    writer = FORMATS[written_format(name, format)].load()
    scene = converted(as_scene(scene), units, up)
    with as_file_error(name), contextlib.ExitStack() as pending, collector_paused():
        if isinstance(path, str | os.PathLike):
            target = Target(name, pending.enter_context(atomic_write(path)), pending)
        else:
            target = Target(name, path, None)
        try:
            # A writer raises ValueError for a scene of which its format could hold nothing, or not all.
            writer.write(_without_volumes(scene, target), target)
        except ValueError as error:
            raise FileError(name, str(error)) from error
    target.tell()


def _without_volumes(scene: Scene, target: Target) -> Scene:
    """No format of models holds them. Their nodes stay, for the sake of what hangs below."""
    ids = [node.id for node in scene.nodes if isinstance(node.base_geometry, Volume)]
    if ids:
        target.leave_out("volumes")
        scene = scene.copy()
    for node in map(scene.node, ids):
        node.geometry = node.material = None
    return scene


def written_format(path: FilePath, format: str | None = None) -> str:
    """The format that `save` would write, or `FileError`: a check to make before long work."""
    if format is not None:
        return formats.named(format, WRITTEN)
    if (named := extension(path).lstrip(".")) not in WRITTEN:
        raise FileError(path, f"cannot write this kind of model; expected one of {', '.join(WRITTEN)}")
    return named
