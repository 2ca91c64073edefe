"""`load`: from a path, bytes or a file object to its format's reader, and that reader's complaints back."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from veduta import checks
from veduta.collector import collector_paused
from veduta.errors import FileError
from veduta.files import FilePath, as_file_error, extension, name_of, read_bytes
from veduta.io import formats
from veduta.io.formats import FORMATS
from veduta.io.source import Source, announce
from veduta.scene import Scene


def load(
    path: FilePath | bytes | bytearray | memoryview | BinaryIO,
    *,
    format: str | None = None,
    root: FilePath | None = None,
) -> Scene:
    """Read a glTF, GLB, OBJ, PLY, STL, 3MF, OFF, COLLADA, FBX, XYZ or BPT model, by path, bytes or file.

    NPY, MetaImage and NIfTI files give a scene with one `Volume`.

    `format` is an extension, such as "obj". By default it is the name's own, or else is recognised.

    The model may pull in files under its own folder, and images in a `textures` folder beside that one;
    `root` names another folder as the only bound. Bytes have no folder, and pull in nothing without `root`.

    A missing, cut-off or inconsistent file raises `FileError`. A missing texture, or content that is not
    supported, gives a `FileWarning`.
    """
    if format is not None:
        format = formats.named(format, list(FORMATS))
    source = _opened(path, root)
    scene = _read(source, format)
    source.tell()
    return scene


def load_noting(path: FilePath, on_file: Callable[[Path], object], *, root: FilePath | None = None) -> Scene:
    """`load`, which tells `on_file` of each file that the result depends on, before reading it.

    Those are the model, the files that it pulls in, and the places of those that it names in vain, since
    they may come later. A file may be told of twice, and none is that the model may not pull in.
    """
    on_file(Path(path))
    source = _opened(path, root)
    source.on_file = on_file
    scene = _read(source, None)
    source.tell()
    return scene


@collector_paused()
def _read(source: Source, format: str | None) -> Scene:
    if not source.data:
        raise FileError(source.path, "the file is empty")
    try:
        # A reader raises ValueError, saying where in the file and why.
        scene: Scene = FORMATS[format or _format_of(source)].load().read(source)
    except ValueError as error:
        raise FileError(source.path, str(error)) from error
    return scene


def _opened(file: object, root: FilePath | None) -> Source:
    if isinstance(file, str | os.PathLike):
        announce(file)
        return Source(Path(file), read_bytes(file), is_on_disk=True, root=root)
    if isinstance(file, bytes | bytearray | memoryview):
        return Source(Path("<bytes>"), bytes(file), is_on_disk=False, root=root)
    if not hasattr(file, "read"):
        raise TypeError(f"path must be a path, bytes or a file object, got {checks.describe(file)}")
    name = name_of(file)
    with as_file_error(name):
        data = file.read()
    if isinstance(data, str):
        data = data.encode()
    return Source(Path(name), bytes(data), is_on_disk=_is_named_on_disk(file, name), root=root)


def _is_named_on_disk(file: object, name: str) -> bool:
    """Whether `name` leads to this very file. That of an upload or of an archive's member does not."""
    with contextlib.suppress(AttributeError, OSError, ValueError):
        return os.path.samestat(os.fstat(file.fileno()), os.stat(name))  # type: ignore[attr-defined]
    return False


def _format_of(source: Source) -> str:
    if (named := extension(source.path).lstrip(".")) in FORMATS:
        return named
    if found := formats.recognised(source.data):
        return found
    raise ValueError(
        f"not a kind of model that veduta recognises; expected one of {', '.join(FORMATS)}, "
        "as its extension or as format="
    )
