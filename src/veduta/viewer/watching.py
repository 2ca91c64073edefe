"""`WatchedModel`: a model's file, loaded anew once it or a file that it pulls in has been rewritten."""

import contextlib
import os
import signal
import sys
import time
from pathlib import Path

from veduta.errors import FileError
from veduta.files import FilePath, extension
from veduta.io.loading import load_noting
from veduta.scene import Scene

QUIET = 0.4
"""Seconds for which changed files must stay as they are. The first half of a text format often parses."""

QUIET_WHILE_OPEN = 5.0
"""The same, while a program may still have one of them open for writing."""

# Formats of lines that have neither a count nor a closing word, so that their readers cannot see a cut.
_OPEN_ENDED = ".obj", ".mtl", ".xyz"

Stamp = tuple[int, ...] | None


class WatchedModel:
    """It asks the disk, since notifications miss what another machine writes to a shared one."""

    def __init__(self, path: FilePath, root: FilePath | None = None) -> None:
        self._path, self._root = Path(path), root
        self._loaded: dict[Path, Stamp] = {}
        self._seen: dict[Path, Stamp] = {}
        self._seen_since = 0.0
        self._ended_lines: set[Path] = set()  # the files that did so in the last good scene

    def load(self) -> Scene:
        """As `vd.load`. Whether or not it succeeds, the files that it asks for are the ones to watch.

        A text file that used to end its last line, and now does not, is taken to be cut off.
        """
        self._loaded = {}
        scene = load_noting(self._path, self._note, root=self._root)
        endings = {path: _last_byte(path) for path in self._loaded if extension(path) in _OPEN_ENDED}
        for path, ending in endings.items():
            if path in self._ended_lines and ending not in b"\r\n":
                raise FileError(path, "it stops in the middle of a line; if it is whole, end that line")
        self._ended_lines = {path for path, ending in endings.items() if ending in (b"\r", b"\n")}
        return scene

    def has_changed(self) -> bool:
        """Whether any file differs from what `load` read."""
        return self._stamps() != self._loaded

    def is_due(self) -> bool:
        """Whether files have changed and then settled. To be called every so often."""
        stamps, now = self._stamps(), time.monotonic()
        if stamps != self._seen:
            self._seen, self._seen_since = stamps, now
        changed = [path for path, stamp in stamps.items() if stamp != self._loaded[path]]
        quiet = QUIET_WHILE_OPEN if any(map(_is_being_written, changed)) else QUIET
        return bool(changed) and now - self._seen_since >= quiet

    def _note(self, path: Path) -> None:
        """Before it is read, so that a change during the reading is not missed."""
        self._loaded.setdefault(path, _stamp(path))

    def _stamps(self) -> dict[Path, Stamp]:
        return {path: _stamp(path) for path in self._loaded}


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _last_byte(path: Path) -> bytes:
    """Empty if there is none. A missing file's place may hold a pipe, which would block."""
    if os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            file.seek(-1, os.SEEK_END)
            return file.read(1)
    return b""


def _is_being_written(path: Path) -> bool:
    """Linux tells, by refusing a lease to read a file that is open for writing."""
    if sys.platform == "linux" and os.path.isfile(path):
        import fcntl

        with contextlib.suppress(OSError), open(path, "rb") as file:
            # A writer that comes during the lease sends a signal, and the default one would be fatal.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
    return False
