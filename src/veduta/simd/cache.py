"""Machine code on disk. It will be run, so it is only ever read from a folder private to this user."""

import contextlib
import functools
import os
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import llvmlite

from veduta.simd import stored

# No kernel takes so long to compile, even on a busy machine: whoever has the turn must have been suspended.
_PATIENCE_SECONDS, _POLL_SECONDS = 120, 0.05


def read(symbol: str) -> bytes | None:
    """The code that defines `symbol`, or None if there is none or it is damaged."""
    for folder in _folders():
        if code := stored.read(_path(folder, symbol)):
            return code
    return None


def write(symbol: str, code: bytes) -> None:
    """Store `code` in the first folder that takes it. If none does, the next process compiles again."""
    for folder in _folders():
        with contextlib.suppress(OSError):
            return stored.write(_path(folder, symbol), code)


@contextlib.contextmanager
def turn_to_write(symbol: str) -> Iterator[None]:
    """Wait while another process compiles `symbol`. Where files cannot be locked, each compiles its own."""
    from veduta.isolation import excused

    # The time and memory are no fault of the job that happens to need the kernel first.
    with excused(), contextlib.ExitStack() as stack:
        for folder in _folders() if sys.platform != "win32" else ():
            with contextlib.suppress(OSError):
                marker = folder / f"{symbol}.lock"
                _lock(stack.enter_context(marker.open("wb")).fileno())
                # The code is stored before this goes, so a latecomer who locks a new marker finds it.
                stack.callback(marker.unlink, missing_ok=True)
                break
        yield


def _lock(descriptor: int) -> None:
    """The system releases this lock however its holder ends."""
    import fcntl

    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(_POLL_SECONDS)


def _path(folder: Path, symbol: str) -> Path:
    """A new LLVM compiles afresh, since it may mend a fault of the last."""
    return folder / f"{symbol}-{llvmlite.__version__}"


def _folders() -> Iterator[Path]:
    """The usable cache folders, best first. The temporary one serves users without a writable home."""
    import platformdirs

    chosen = os.environ.get("VEDUTA_CACHE") or platformdirs.user_cache_dir("veduta", appauthor=False)
    if folder := _private(Path(chosen, "kernels")):
        yield folder
        if os.access(folder, os.W_OK):
            return
    user = "" if sys.platform == "win32" else os.geteuid()
    with contextlib.suppress(OSError):
        if folder := _private(Path(tempfile.gettempdir(), f"veduta-kernels-{user}")):
            yield folder


@functools.cache
def _private(folder: Path) -> Path | None:
    """`folder`, made if need be, provided that no other ordinary user can write to it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return None
    if sys.platform != "win32":  # on Windows, both candidates lie in the user's own profile
        trusted = status.st_uid in (0, os.geteuid()) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        if not (trusted and stat.S_ISDIR(status.st_mode)):
            return None
    return folder
