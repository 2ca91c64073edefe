"""The ZIP archive: its parts by name, within limits on what they unpack to."""

import contextlib
import io
import posixpath
import struct
import zipfile
import zlib
from collections.abc import Iterator
from urllib.parse import unquote

MAX_UNPACKED = 1 << 32
MAX_RATIO = 200
"""How many times its own size an archive may unpack to. Meshes reach about 20, and padding 1,000."""
ANY_RATIO_UP_TO = 1 << 24

_CHUNK = 1 << 20
# Of zipfile's other methods, one read can unpack without bound. 3MF allows neither.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OverflowError, RuntimeError, ValueError)

Part = zipfile.ZipInfo


class Archive:
    """Nothing is extracted, so no name in an archive can reach the disk."""

    def __init__(self, data: bytes) -> None:
        with _damage_as("cut off, or not a ZIP archive"):
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        self.parts = {_key(part.filename): part for part in self._zip.infolist()}
        # zipfile yields no more than a part declares, so the declared sizes can be trusted.
        size = sum(part.file_size for part in self.parts.values())
        limit = min(max(MAX_RATIO * len(data), ANY_RATIO_UP_TO), MAX_UNPACKED)
        if size > limit:
            raise ValueError(f"it unpacks to {size:,} bytes; the limit for a file of its size is {limit:,}")

    def find(self, path: str, beside: Part | None = None) -> Part | None:
        """The part with a name that is absolute, or relative to the root or to the folder of `beside`."""
        folder = posixpath.dirname(_key(beside.filename)) if beside else ""
        return self.parts.get(_key(posixpath.join(folder, path))) or self.parts.get(_key(path))

    def chunks(self, part: Part) -> Iterator[bytes]:
        """A part's contents. Its checksum is verified before the last chunk is given."""
        with _damage_as(f"cannot unpack {part.filename}"):
            if part.compress_type not in _METHODS or part.flag_bits & 1:
                raise ValueError("it is encrypted, or compressed by another method than Deflate")
            with self._zip.open(part) as file:
                while chunk := file.read(_CHUNK):
                    yield chunk


def _key(name: str) -> str:
    """Part names are URLs, and ignore letter case."""
    return posixpath.normpath(unquote(name).replace("\\", "/")).lstrip("/").casefold()


@contextlib.contextmanager
def _damage_as(problem: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(f"{problem}: {str(error) or 'it ends early'}") from error
