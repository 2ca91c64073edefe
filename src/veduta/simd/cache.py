"""Machine code on disk. It will be run, so it is only ever read from a folder private to this user."""

import contextlib
import functools
import hashlib
import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import platformdirs

_CHECKSUM_SIZE = 32


def read(name: str) -> bytes | None:
    """The code stored under `name`, or None if there is none or it is damaged."""
    for folder in _folders():
        with contextlib.suppress(OSError):
            content = (folder / name).read_bytes()
            checksum, code = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
            if checksum == _checksum(name, code):
                return code
    return None


def write(name: str, code: bytes) -> None:
    """Store `code` in the first folder that takes it. If none does, the next process compiles again."""
    for folder in _folders():
        with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=folder) as staging:
            draft = Path(staging, name)
            draft.write_bytes(_checksum(name, code) + code)
            draft.replace(folder / name)
            return


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def _folders() -> Iterator[Path]:
    """The usable cache folders, best first. The temporary one serves users without a writable home."""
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
