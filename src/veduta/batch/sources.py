"""`Sources`: the files that one model's output is made from. Remote ones are fetched on demand."""

import contextlib
import errno
import functools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import quote, urlsplit

from veduta.batch import urls
from veduta.batch.disks import Disk, RemoteDisk
from veduta.batch.errors import DiskFull, ModelFailed, cause_of, is_disk_full
from veduta.batch.inputs import Model
from veduta.batch.spellings import Spellings

Stamp: TypeAlias = list[Any] | None
"""A file's size, version and digest; None if there is no such file."""


class Sources:
    """A local file is known by its absolute path, a remote one by its path from the model's grandparent."""

    def __init__(self, model: Model, options: urls.Options, spellings: Spellings) -> None:
        self._model, self._options, self._spellings = model, options, spellings
        self.stamps: dict[str, Stamp] = {}
        self._mirror: Path | None = None
        # The model may reach into a `textures` folder beside its own, and no further.
        is_web = "://" in model.path
        path = model.path.partition("?")[0] if is_web else model.path
        tail = "/".join((urlsplit(path).path if is_web else path).split("/")[-2:]).lstrip("/")
        self._own = model.path if model.url is None else tail
        self._base = path.removesuffix(tail)

    def are_as(self, stamps: dict[str, Stamp]) -> bool:
        """Whether the files still hold what they did. One that was merely touched or copied back does."""
        with self._faults():
            return all(self._is_as(name, stamp) for name, stamp in stamps.items())

    def local_model(self, mirror: Path) -> Path:
        """The model as a local file. A remote one is copied into `mirror`. Raises `ModelFailed`."""
        self.stamps = {}
        if self._model.url is not None:
            # One level down, so that the folder beside a model at the root is still within the scratch.
            self._mirror = mirror.resolve() / "remote"
            if ".." in self._own.split("/"):  # as an archive's member may be called
                raise ModelFailed("its name leads out of its folder")
        path = self._mirror / self._own if self._mirror else Path(self._own)
        with self._faults():
            disk, place = self._place(self._own)
            if (status := disk.status(place, follow=True)) is None:
                raise FileNotFoundError(errno.ENOENT, "")
            if not status.is_file:
                any(disk.names(place))  # A folder that could not be searched fails with the reason.
                raise ModelFailed("not a regular file")
            self.stamps[self._own] = self._take(self._own, path)
        return path

    def note(self, path: Path) -> None:
        """The job is about to look for the local file `path`."""
        is_remote = self._mirror is not None and path.is_relative_to(self._mirror.parent)
        if is_remote and not path.is_relative_to(self._mirror or ""):
            return
        name = path.relative_to(self._mirror or "").as_posix() if is_remote else str(path)
        if name not in self.stamps:
            with self._faults():
                self.stamps[name] = self._take(name, path)

    def public(self, message: str) -> str:
        """A message of the job's, with the model's own address in the place of its copy's."""
        if self._mirror is None:
            return message
        message = message.replace(str(self._mirror / self._own), self._model.label)
        return message.replace(f"{self._mirror}/", urls.public(self._base))

    def _take(self, name: str, path: Path) -> Stamp:
        if (found := self._find(name)) is None:
            return None
        disk, place, size, version = found
        if not os.path.isabs(name):
            path.parent.mkdir(parents=True, exist_ok=True)
            with disk.open(place) as remote, open(path, "wb") as copy:
                shutil.copyfileobj(remote, copy)
            place = str(path)
        try:
            return [size, version, Disk().digest(place)]
        except PermissionError:  # The job will say so, in its own way.
            return [size, version, None]

    def _is_as(self, name: str, stamp: Stamp) -> bool:
        if (found := self._find(name)) is None or stamp is None:
            return found is None and stamp is None
        disk, place, size, version = found
        if size != stamp[0] or (version is not None and version == stamp[1]):
            return bool(size == stamp[0])
        return stamp[2] is not None and disk.digest(place) == stamp[2]

    def _find(self, name: str) -> tuple[Disk, str, int, str | None] | None:
        if self._is_in_another_bucket(name):
            return None
        disk, place = self._place(name)
        try:
            status = disk.status(place, follow=True)
            if status is None and name != self._own and "://" not in place:
                place = self._spellings.find(disk, None if os.path.isabs(name) else self._model.url, place)
                status = disk.status(place, follow=True)
        except (OSError, ValueError) as error:
            # A model may name anything at all. A store that does not answer is another matter.
            if isinstance(disk, RemoteDisk) and not isinstance(error, PermissionError):
                raise
            return None
        return (disk, place, status.size, status.version) if status and status.is_file else None

    def _is_in_another_bucket(self, name: str) -> bool:
        """The `textures` beside a bucket is not a folder, but a bucket that may be anyone's."""
        if os.path.isabs(name) or self._base.strip("/") or not self._remote.has_buckets:
            return False
        return name.partition("/")[0] != self._own.partition("/")[0]

    def _place(self, name: str) -> tuple[Disk, str]:
        if os.path.isabs(name):
            return Disk(), name
        if name == self._own:
            return self._remote, self._model.path
        return self._remote, self._base + (quote(name, safe="/%") if "://" in self._base else name)

    @functools.cached_property
    def _remote(self) -> RemoteDisk:
        assert self._model.url
        return RemoteDisk(urls.open_url(self._model.url, self._options)[0])

    @contextlib.contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except ModelFailed:
            raise
        except Exception as error:  # Each file system has errors of its own.
            if is_disk_full(error):
                raise DiskFull("a copy of the input, in the temporary folder") from None
            raise ModelFailed(urls.scrubbed(cause_of(error), self._model.url, self._options)) from None
