"""`Spellings`: finding a file whatever its letter case, as the readers do."""

import hashlib
import os
import posixpath
import threading
import weakref

from veduta.batch.databases import temporary_database
from veduta.batch.disks import Disk
from veduta.io.source import folded


class Spellings:
    """It remembers each folder's names, or each missing texture would list a whole library anew."""

    def __init__(self) -> None:
        self._lock, self._database = threading.Lock(), temporary_database()
        weakref.finalize(self, self._database.close)
        self._database.execute("CREATE TABLE listed (folder UNIQUE)")
        self._database.execute("CREATE TABLE names (folder, folded, name, UNIQUE (folder, folded, name))")

    def find(self, disk: Disk, url: str | None, path: str) -> str:
        """`path` as the disk at `url` would spell it, if it has such a file."""
        folder, name = posixpath.split(path)
        if folder.strip("/") and disk.status(folder, follow=True) is None:
            folder = self.find(disk, url, folder)
        key = hashlib.sha256(ascii((url, folder)).encode()).digest()  # A URL may hold a password.
        wanted = os.fsencode(folded(name))
        with self._lock:
            if not self._database.execute("SELECT 1 FROM listed WHERE folder = ?", [key]).fetchone():
                self._list(disk, folder, key)
            query = "SELECT min(name) FROM names WHERE folder = ? AND folded = ?"
            (found,) = self._database.execute(query, [key, wanted]).fetchone()
        return posixpath.join(folder, os.fsdecode(found or wanted))

    def _list(self, disk: Disk, folder: str, key: bytes) -> None:
        # Names that are spelt just as they fold, as most are, need no entry.
        rows = ((key, os.fsencode(folded(n)), os.fsencode(n)) for n in disk.names(folder) if folded(n) != n)
        self._database.executemany("INSERT OR IGNORE INTO names VALUES (?, ?, ?)", rows)
        self._database.execute("INSERT INTO listed VALUES (?)", [key])
