"""`Store`: the output folder, and the hidden books that say which of its files a batch wrote.

.veduta/format.json        the version of all that is stored
.veduta/lock               held by the driver
.veduta/runs/TOKEN/        a run's drafts; its tasks may publish only while `alive` is there
.veduta/records/XX/NAME    what a model's output was made from, and its files
.veduta/own/NAME           digests of a file of the whole run, such as index.html
"""

import contextlib
import hashlib
import json
import os
import posixpath
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

from veduta.batch import urls
from veduta.batch.disks import Disk, RemoteDisk
from veduta.batch.errors import BatchError, DiskFull, ModelFailed, cause_of, is_disk_full
from veduta.errors import FileError
from veduta.files import FilePath

FORMAT = 1
BOOKS = ".veduta"
FOREIGN = "batch did not write this file, or it has been edited since; move it away or choose another folder"


def record_of(output: str) -> str:
    """Where in a store an output's record is. Shelves keep folders small."""
    return posixpath.join(BOOKS, "records", output[-2:], output)


class Store:
    """`out` is a folder or an fsspec URL. `run` is the token of the run that this object works for."""

    def __init__(self, out: FilePath, storage_options: urls.Options = None, run: str | None = None) -> None:
        place, self.options, self.run = os.fspath(out), storage_options, run
        if not place:
            raise ValueError("out must name a folder, got an empty string")
        path = urls.local_path(place)
        self.is_local = path is not None
        #: What opens this store from any process, and what messages call it.
        self.address = place.rstrip("/") if path is None else os.path.realpath(path)
        self.label = self.address if self.is_local else urls.public(self.address)
        self.disk, self.root = Disk(), self.address
        if not self.is_local:
            with self.faults():
                system, self.root = urls.open_url(place, storage_options)
                self.disk = RemoteDisk(system)

    def path(self, *parts: str) -> str:
        return posixpath.join(self.root, *parts)

    @property
    def drafts(self) -> str:
        assert self.run
        return self.path(BOOKS, "runs", self.run)

    @contextlib.contextmanager
    def faults(self) -> Iterator[None]:
        """Report the block's trouble with the store as a fault of the whole run."""
        try:
            yield
        except (BatchError, FileError, ModelFailed):
            raise
        except Exception as error:
            if is_disk_full(error):
                place = self.label if self.is_local else f"{self.label}, or in the temporary folder"
                raise DiskFull(place) from None
            if self.is_local and not isinstance(error, OSError):
                raise
            raise FileError(self.label, urls.scrubbed(cause_of(error), self.address, self.options)) from None

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Take the store for one run. Where there are no locks, an earlier run finds itself ended."""
        with contextlib.ExitStack() as stack:
            with self.faults():
                if self.is_local and os.path.exists(self.root) and not os.path.isdir(self.root):
                    raise FileError(self.label, "not a folder")
                try:
                    stack.enter_context(self.disk.locked(self.path(BOOKS, "lock"), wait=False))
                except BlockingIOError:
                    raise BatchError(f"another run is writing to {self.label}") from None
                version = (self.read_json(BOOKS, "format.json") or {}).get("format")
                if version not in (None, FORMAT):
                    raise FileError(
                        self.label, f"its records have format {version}; this veduta reads {FORMAT}"
                    )
                for run in list(self.disk.names(self.path(BOOKS, "runs"))):
                    self._end(run)
                self.run = os.urandom(8).hex()
                stack.callback(self._leave)
                self.disk.make_folder(self.drafts)
                self.write_json({}, self.drafts, "alive")
                if version is None:
                    self.write_json({"format": FORMAT}, BOOKS, "format.json")
            yield

    def is_running(self) -> bool:
        return self.disk.status(posixpath.join(self.drafts, "alive")) is not None

    def is_taken(self) -> bool:
        """Whether any run has its mark here."""
        runs = self.path(BOOKS, "runs")
        return any(self.disk.status(posixpath.join(runs, run, "alive")) for run in self.disk.names(runs))

    def check_running(self) -> None:
        if not self.is_running():
            raise BatchError(
                f"the run's mark is not in {self.label}: another run has taken over, "
                "or a worker does not see the same folder as the driver"
            )

    def read_json(self, *parts: str) -> Any:
        """None if the file is absent, or was cut short by a power failure."""
        try:
            return json.loads(self.disk.read(self.path(*parts)) or b"")
        except ValueError:
            return None

    def write_json(self, value: object, *parts: str) -> None:
        self.disk.write(self.path(*parts), [json.dumps(value).encode()], self.drafts)

    def check_own(self, name: str) -> str | None:
        """The digest of the file `name`, if there is one. Raises `FileError` unless `write_own` made it."""
        with self.faults():
            if (status := self.disk.status(self.path(name))) is None:
                return None
            digest = self.disk.digest(self.path(name)) if status.is_file else None
            if digest not in (self.read_json(BOOKS, "own", name) or ()):
                raise FileError(posixpath.join(self.label, name), FOREIGN)
            return digest

    def write_own(self, name: str, chunks: Iterable[bytes]) -> None:
        """Write a file of the whole run, whole or not at all. Raises `FileError` if another's is there."""
        with contextlib.nullcontext() if self.run else self.running(), self.faults():
            digest = hashlib.sha256()
            with tempfile.TemporaryFile(dir=self.drafts if self.is_local else None) as draft:
                for chunk in chunks:
                    digest.update(chunk)
                    draft.write(chunk)
                draft.seek(0)
                self.check_running()
                # Both versions are claimed first, so that a kill at any moment leaves a file that is known.
                self.write_json(
                    [*filter(None, [self.check_own(name)]), digest.hexdigest()], BOOKS, "own", name
                )
                self.disk.write(self.path(name), iter(lambda: draft.read(1 << 18), b""), self.drafts)

    def _leave(self) -> None:
        run, self.run = self.run, None
        assert run
        with contextlib.suppress(Exception):  # The next run will tidy up, and this may hide the real fault.
            self._end(run)

    def _end(self, run: str) -> None:
        self.disk.remove(self.path(BOOKS, "runs", run, "alive"))
        self.disk.remove_tree(self.path(BOOKS, "runs", run))
