"""`Target`: the file being saved, the files that go with it, and what its format cannot keep."""

import contextlib
import functools
import hashlib
import os
from pathlib import Path
from typing import BinaryIO

from veduta.files import atomic_write, read_bytes
from veduta.io.report import Report

_HEAD_SIZE = 1 << 19  # holds the receipts of as many textures as a PLY may have


def digest(data: bytes) -> str:
    """A short name for some contents."""
    return hashlib.sha256(data).hexdigest()[:12]


def receipt(data: bytes) -> str:
    """A comment for the head of a model, by which saving over it knows a companion for the model's own."""
    return f"veduta companion {digest(data)}"


class Target(Report):
    """A writer's only way to the disk. Nothing takes its final name until the writer has returned."""

    _LEFT_OUT = "this format cannot keep"
    path: Path

    def __init__(self, path: Path, file: BinaryIO, pending: contextlib.ExitStack | None) -> None:
        """`pending` holds the unfinished files, and is None if `file` is the user's own object."""
        super().__init__(path)
        self.file = file  # need not be seekable
        self._pending = pending

    @property
    def has_folder(self) -> bool:
        """Whether other files can be written beside this one."""
        return self._pending is not None

    def write_beside(self, stem: str, extension: str, data: bytes) -> str:
        """Write a companion, such as a texture, into the same folder, and return the name that it got.

        The user named only the model, so a file that is in the way stays, and the companion takes
        another name. `stem` must not come from a model.
        """
        assert self._pending is not None
        while not self._is_free(path := self.path.with_name(f"{stem}.{extension}"), data):
            stem += f"-{digest(data)}"
        self._pending.enter_context(atomic_write(path)).write(data)
        return path.name

    def _is_free(self, path: Path, data: bytes) -> bool:
        """Whether `path` holds nothing, `data`, or an unedited companion of the model being replaced."""
        if path.name.lower() == self.path.name.lower():
            return False
        if not os.path.lexists(path):
            return True
        if path.is_symlink() or not path.is_file():
            return False
        old = read_bytes(path)
        return old == data or receipt(old).encode() in self._old_head

    @functools.cached_property
    def _old_head(self) -> bytes:
        with contextlib.suppress(OSError), open(self.path, "rb") as file:
            return file.read(_HEAD_SIZE)
        return b""
