"""A file of machine code: a checksum, and then an object file."""

import contextlib
import hashlib
import tempfile
from pathlib import Path

_CHECKSUM_SIZE = 32


def read(path: Path) -> bytes | None:
    """The code in the file, or None if it is missing, damaged, or was stored under another name."""
    with contextlib.suppress(OSError):
        content = path.read_bytes()
        checksum, code = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
        if checksum == _checksum(path.name, code):
            return code
    return None


def write(path: Path, code: bytes) -> None:
    """Store `code`, so that a reader finds all of it or none."""
    with tempfile.TemporaryDirectory(dir=path.parent) as staging:
        draft = Path(staging, path.name)
        draft.write_bytes(_checksum(path.name, code) + code)
        draft.replace(path)


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()
