"""`Output`: one model's files in the store, and the record of them."""

import contextlib
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

from veduta.batch.disks import Disk
from veduta.batch.errors import ModelFailed
from veduta.batch.storage import FOREIGN, FORMAT, Store, record_of

Record: TypeAlias = dict[str, Any]
"""`key`, `sources` and the manifest's `line`; and `files`, the size and digest at each path in the store."""

_LONGEST_NAME = 255  # bytes


class Output:
    """A record claims its files before they are in place, so none that a killed run left is a stranger.

    The output is finished when the record is `whole` and all of its files are there.
    """

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._disk, self._name = store, store.disk, name
        self._record = store.path(record_of(name))

    def record(self) -> Record | None:
        record: Record | None = self._store.read_json(self._record)
        # Records may come with a folder from anywhere, and they say what to delete.
        return record if record and all(map(self._may_hold, record["files"])) else None

    def edits(self, record: Record) -> list[str] | None:
        """The files that plainly differ from what was written, or None if the output is not all there."""
        edited = []
        for path, (size, _) in record["files"].items():
            status = self._disk.status(self._store.path(path))
            if status is None or (size and not status.size):  # A power failure leaves empty files.
                return None
            if status.size != size:
                edited.append(path)
        return edited if record["whole"] else None

    def publish(self, folder: str, flat: bool, record: Record) -> None:
        """Put what is in the local `folder` in the place of the earlier output. Raises `ModelFailed`."""
        drafts = self._places(folder, flat)
        files = {path: (os.path.getsize(draft), Disk().digest(draft)) for path, draft in drafts.items()}
        with self._turn():
            earlier = self.record()
            old, edited = self._written(earlier) if earlier else (set(), [])
            if in_the_way := edited or [path for path in self._obstacles(drafts, flat) if path not in old]:
                raise ModelFailed(f"{in_the_way[0]}: {FOREIGN}")
            if earlier:
                self._remove(old)
            self._write(record, files, whole=self._store.is_local)
            target = self._store.path(self._name)
            if self._store.is_local and not flat and not os.path.lexists(target):
                os.rename(folder, target)
            else:
                for path, draft in drafts.items():
                    self._disk.put(draft, self._store.path(path))
            if not self._store.is_local:
                self._write(record, files, whole=True)

    def withdraw(self, record: Record) -> None:
        """Record a failure, and remove the earlier output, which would pass for this job's."""
        with self._turn():
            if earlier := self.record():
                self._remove(self._written(earlier)[0])
            self._write(record, {}, whole=True)

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        """Tasks of a driver that was killed may still be running on a cluster."""
        with self._disk.locked(posixpath.join(posixpath.dirname(self._record), "lock"), wait=True):
            self._store.check_running()
            yield

    def _write(self, record: Record, files: dict[str, tuple[int, str]], *, whole: bool) -> None:
        self._store.write_json({"format": FORMAT, **record, "files": files, "whole": whole}, self._record)

    def _may_hold(self, path: str) -> bool:
        return path.startswith(self._name) and ".." not in path.split("/")

    def _places(self, folder: str, flat: bool) -> dict[str, str]:
        """Each file in `folder`, by its path in the store."""
        if os.path.islink(folder) or not os.path.isdir(folder):
            self._store.check_running()  # A run that takes over removes all drafts.
            raise ModelFailed("the job removed its folder")
        places: dict[str, str] = {}
        for relative, draft in _files_under(folder):
            path = self._name + "".join(Path(draft).suffixes) if flat else f"{self._name}/{relative}"
            if flat and len(os.fsencode(path)) > _LONGEST_NAME:
                raise ModelFailed(f"the suffixes of {relative} are too long for a flat output")
            if places.setdefault(path, draft) != draft:
                raise ModelFailed(f"a flat output has one file for each suffix; {relative} is a second")
        return places

    def _written(self, record: Record) -> tuple[set[str], list[str]]:
        """Of the recorded files that are there, those that are as they were written, and the others."""
        intact, edited = set(), []
        for path, (size, digest) in record["files"].items():
            if (status := self._disk.status(self._store.path(path))) is None:
                continue
            is_cut_short = status.size == 0 or (status.size < size and not record["whole"])
            if status.is_file and (is_cut_short or self._disk.digest(self._store.path(path)) == digest):
                intact.add(path)
            else:
                edited.append(path)
        return intact, edited

    def _obstacles(self, drafts: dict[str, str], flat: bool) -> Iterator[str]:
        """What stands where a file or one of its folders is to go."""
        if not flat and self._disk.status(self._store.path(self._name)) is None:
            return
        for folder in _folders_of(drafts) | (set() if flat else {self._name}):
            place = self._store.path(folder)
            status = self._disk.status(place)
            if status and (status.is_file or (self._store.is_local and os.path.islink(place))):
                yield folder
        yield from (path for path in drafts if self._disk.status(self._store.path(path)))

    def _remove(self, paths: set[str]) -> None:
        target = Path(self._store.path(self._name))
        if paths and self._store.is_local and target.is_dir() and not target.is_symlink():
            inside = {path.relative_to(self._store.root).as_posix() for path in target.rglob("*")}
            if inside <= paths | _folders_of(paths):  # Nothing of the user's, so it can vanish all at once.
                os.rename(target, bin := os.path.join(self._store.drafts, os.urandom(8).hex()))
                self._disk.remove_tree(bin)
        for path in paths:
            self._disk.remove(self._store.path(path))
        for folder in sorted(_folders_of(paths) | {self._name}, reverse=True):
            self._disk.remove_if_empty(self._store.path(folder))


def _files_under(folder: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each file's path from `folder`, and its full one."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except PermissionError:
        raise ModelFailed(f"the job left {prefix or 'its folder'} unreadable") from None
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _files_under(entry.path, f"{prefix}{entry.name}/")
        elif entry.is_file(follow_symlinks=False):
            yield prefix + entry.name, entry.path
        else:
            raise ModelFailed(f"the job left {prefix}{entry.name}, which is not a regular file")


def _folders_of(paths: set[str] | dict[str, str]) -> set[str]:
    return {str(folder) for path in paths for folder in PurePosixPath(path).parents[:-1]}
