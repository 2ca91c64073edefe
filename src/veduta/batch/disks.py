"""The few things that a batch does with files, on a local disk or through fsspec."""

import contextlib
import hashlib
import os
import posixpath
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

# What file systems call the things that change with a file's contents.
_VERSIONS = (
    "ETag",
    "etag",
    "generation",
    "md5Hash",
    "CRC",
    "mtime",
    "LastModified",
    "last_modified",
    "created",
)


class Status(NamedTuple):
    is_file: bool
    size: int
    version: str | None = None  # changes whenever the contents do, and perhaps more often


class Disk:
    """This machine's file system."""

    def status(self, path: str, *, follow: bool = False) -> Status | None:
        try:
            found = os.stat(path, follow_symlinks=follow)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return Status(stat.S_ISREG(found.st_mode), found.st_size, f"{found.st_mtime_ns} {found.st_ctime_ns}")

    def open(self, path: str) -> BinaryIO:
        return open(path, "rb")

    def digest(self, path: str) -> str:
        digest = hashlib.sha256()
        with self.open(path) as file:
            while block := file.read(1 << 18):
                digest.update(block)
        return digest.hexdigest()

    def read(self, path: str) -> bytes | None:
        with contextlib.suppress(FileNotFoundError), self.open(path) as file:
            return file.read()
        return None

    def names(self, folder: str) -> Iterator[str]:
        if os.path.isdir(folder):
            with os.scandir(folder) as entries:
                yield from (entry.name for entry in entries)

    def write(self, path: str, chunks: Iterable[bytes], drafts: str) -> None:
        """Write a file whole or not at all, by way of the folder `drafts`."""
        draft = os.path.join(drafts, os.urandom(8).hex())
        with open(draft, "xb") as file:
            file.writelines(chunks)
        self.put(draft, path)

    def put(self, local: str, path: str) -> None:
        """Move a local file to `path`."""
        try:
            os.replace(local, path)
        except FileNotFoundError:
            self.make_folder(os.path.dirname(path))
            os.replace(local, path)

    def make_folder(self, path: str) -> None:
        os.makedirs(path, exist_ok=True)

    def remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)

    def remove_if_empty(self, folder: str) -> None:
        with contextlib.suppress(OSError):
            os.rmdir(folder)

    def remove_tree(self, folder: str) -> None:
        if os.path.lexists(folder):  # far quicker than a failed attempt
            shutil.rmtree(folder, ignore_errors=True)

    @contextlib.contextmanager
    def locked(self, path: str, *, wait: bool) -> Iterator[None]:
        """Hold a lock that ends with its holder. Raises `BlockingIOError`. Some shared disks have none."""
        if not os.path.exists(path):
            self.make_folder(os.path.dirname(path))
        with open(path, "ab", 0) as file, contextlib.ExitStack() as stack:
            try:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                stack.callback(fcntl.flock, file, fcntl.LOCK_UN)  # Closing is not enough after a fork.
            except BlockingIOError:
                raise
            except (ImportError, OSError):
                pass
            yield


class RemoteDisk(Disk):
    """An fsspec file system. It is used only through calls that take a name as it is, never as a glob."""

    def __init__(self, system: Any) -> None:
        self._system = system
        self.has_buckets = hasattr(system, "split_path")  # as those for S3, GCS and Azure do

    def status(self, path: str, *, follow: bool = False) -> Status | None:
        self._system.invalidate_cache()
        try:
            found = self._system.info(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        version = " ".join(str(found[name]) for name in _VERSIONS if found.get(name))
        return Status(found["type"] != "directory", found.get("size") or 0, version or None)

    def open(self, path: str) -> BinaryIO:
        file: BinaryIO = self._system.open(path, "rb")
        return file

    def names(self, folder: str) -> Iterator[str]:
        self._system.invalidate_cache()
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            paths = [path.rstrip("/") for path in self._system.ls(folder, detail=False)]
            yield from (posixpath.basename(path) for path in paths if path != folder)

    def write(self, path: str, chunks: Iterable[bytes], drafts: str) -> None:
        # A stream that breaks off would still be committed, so the whole file is made here first.
        with tempfile.NamedTemporaryFile(prefix="veduta-") as draft:
            draft.writelines(chunks)
            draft.flush()
            self.put(draft.name, path)

    def put(self, local: str, path: str) -> None:
        self.make_folder(posixpath.dirname(path))
        self._system.put_file(local, path)
        self._system.invalidate_cache()

    def make_folder(self, path: str) -> None:
        self._system.makedirs(path, exist_ok=True)

    def remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._system.rm_file(path)

    def remove_if_empty(self, folder: str) -> None:
        # On an object store, a folder goes with its last file, and `rmdir` is for buckets.
        if self.status(folder) and not any(self.names(folder)):
            with contextlib.suppress(OSError):
                self._system.rmdir(folder)

    def remove_tree(self, folder: str) -> None:
        for path in self._system.find(folder):
            self.remove(path)
        self.remove_if_empty(folder)

    @contextlib.contextmanager
    def locked(self, path: str, *, wait: bool) -> Iterator[None]:
        yield
