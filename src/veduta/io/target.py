"""`Target`: the file being saved, the files that go with it, and what its format cannot keep."""

import contextlib
from pathlib import Path
from typing import BinaryIO

from veduta.files import atomic_write
from veduta.io.report import Report


class Target(Report):
    """A writer's only way to the disk. Nothing takes its final name until the writer has returned."""

    _LEFT_OUT = "this format cannot keep"

    def __init__(self, path: Path, file: BinaryIO, pending: contextlib.ExitStack | None) -> None:
        """`pending` holds the unfinished files, and is None if `file` is the user's own object."""
        super().__init__(path)
        self.file = file  # need not be seekable
        self._pending = pending

    @property
    def has_folder(self) -> bool:
        """Whether other files can be written beside this one."""
        return self._pending is not None

    def write_beside(self, name: str, data: bytes) -> None:
        """Write a companion, such as a texture, into the same folder. `name` must not come from a model."""
        assert self._pending is not None
        self._pending.enter_context(atomic_write(self.path.with_name(name))).write(data)
