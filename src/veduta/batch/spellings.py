"""`Spellings`: finding a file whatever its letter case, as the readers do."""

import posixpath
import threading

from veduta.batch.disks import Disk
from veduta.io.source import folded

_FOLDERS_KEPT = 8


class Spellings:
    """It remembers the last few folders, or each missing texture would list a whole library anew."""

    def __init__(self) -> None:
        self._folders: dict[tuple[str | None, str], dict[str, str]] = {}
        self._lock = threading.Lock()

    def find(self, disk: Disk, url: str | None, path: str) -> str:
        """`path` as the disk at `url` would spell it, if it has such a file."""
        folder, name = posixpath.split(path)
        if folder.strip("/") and disk.status(folder, follow=True) is None:
            folder = self.find(disk, url, folder)
        with self._lock:
            if (unusual := self._folders.pop((url, folder), None)) is None:
                # Names that are spelt just as they fold, as most are, need no entry.
                unusual = {folded(n): n for n in disk.names(folder) if folded(n) != n}
            self._folders[url, folder] = unusual
            if len(self._folders) > _FOLDERS_KEPT:
                del self._folders[next(iter(self._folders))]
        return posixpath.join(folder, unusual.get(folded(name), folded(name)))
