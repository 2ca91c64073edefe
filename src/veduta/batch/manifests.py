"""`Manifest`: manifest.jsonl, with one line for each model at every moment."""

import contextlib
import json
import os
import posixpath
import sqlite3
import time
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from veduta.batch.inputs import Model
from veduta.batch.storage import BOOKS, FOREIGN, Store
from veduta.errors import FileError

Line: TypeAlias = dict[str, Any]

NAME = "manifest.jsonl"
_FIELDS = "input", "status", "cause", "seconds", "output", "result", "warnings"
# Writing it anew takes at most a twentieth of the driver's time.
_LEAST_PAUSE_SECONDS, _PAUSE_FACTOR = 1, 20


def line_for(
    model: Model, cause: str | None, seconds: float, result: object = None, warnings: Sequence[str] = ()
) -> Line:
    status = "ok" if cause is None else "failed"
    values = model.label, status, cause, round(seconds, 4), model.name, result, list(warnings)
    return dict(zip(_FIELDS, values, strict=True))


def read_lines(store: Store) -> Iterator[Line]:
    """The manifest's lines, but for a torn last one. Raises `FileError` if a batch did not write them."""
    with store.faults():
        if (status := store.disk.status(store.path(NAME))) is None:
            return
        foreign = FileError(posixpath.join(store.label, NAME), FOREIGN)
        if not status.is_file or store.read_json(BOOKS, "own", NAME) is None:
            raise foreign
        with store.disk.open(store.path(NAME)) as file:
            for text in file:
                try:
                    line = json.loads(text)
                except ValueError:
                    is_torn = not text.endswith(b"\n") and text.startswith(b"{")
                    if is_torn or not text.strip(b"\0\r\n"):
                        continue
                    raise foreign from None
                if not isinstance(line, dict) or set(line) != set(_FIELDS):
                    raise foreign
                yield line


class Manifest:
    """New lines are appended where the store allows. For any other change, the file is soon written anew."""

    def __init__(self, store: Store, database: sqlite3.Connection) -> None:
        self._store, self._database = store, database
        database.execute("CREATE TABLE lines (output TEXT PRIMARY KEY, input TEXT, line BLOB)")
        for line in read_lines(store):
            self._keep(line)
        with store.faults():
            store.write_json([], BOOKS, "own", NAME)
        self._is_stale, self._is_sorted, self._due = True, False, 0.0
        self.refresh()

    def add(self, line: Line) -> None:
        old = self._database.execute("SELECT line FROM lines WHERE output = ?", [line["output"]]).fetchone()
        if old and json.loads(old[0]) == line:
            return
        text, self._is_sorted = self._keep(line), False
        if old or not self._store.is_local:
            self._is_stale = True
        else:
            self._append(text)

    def refresh(self) -> None:
        if self._is_stale and time.monotonic() >= self._due:
            self._write()

    def finish(self, *, after_fault: bool) -> None:
        # After a fault, this may well fail too. The records have it all, and the next run catches up.
        with contextlib.suppress(Exception) if after_fault else contextlib.nullcontext():
            if not self._is_sorted:
                self._write()

    def _keep(self, line: Line) -> bytes:
        text = json.dumps(line).encode() + b"\n"
        row = line["output"], json.dumps(line["input"]), text
        self._database.execute("REPLACE INTO lines VALUES (?, ?, ?)", row)
        return text

    def _append(self, text: bytes) -> None:
        path = self._store.path(NAME)
        with self._store.faults():
            size = os.path.getsize(path) if os.path.exists(path) else 0
            try:
                with open(path, "ab") as file:
                    file.write(text)
            except OSError:  # A full disk takes part of a line, and then has no room for a new manifest.
                os.truncate(path, size)
                raise

    def _write(self) -> None:
        started, store = time.monotonic(), self._store
        with store.faults():
            store.check_running()
            rows = self._database.execute("SELECT line FROM lines ORDER BY input, output")
            store.disk.write(store.path(NAME), (text for (text,) in rows), store.drafts)
        now = time.monotonic()
        self._is_stale, self._is_sorted = False, True
        self._due = now + max(_LEAST_PAUSE_SECONDS, _PAUSE_FACTOR * (now - started))
