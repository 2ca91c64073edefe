"""`Backlog`: the models of a run, each once, kept on disk so that any number takes the same memory."""

import pickle
import sqlite3
import time
from collections.abc import Iterator

from veduta.batch.inputs import Model


class Backlog:
    def __init__(self, models: Iterator[Model], database: sqlite3.Connection) -> None:
        self._models, self._database = models, database
        database.execute("CREATE TABLE backlog (place INTEGER PRIMARY KEY, name TEXT UNIQUE, model BLOB)")
        self.found = self._taken = 0
        self.is_complete = False

    def take(self) -> Model | None:
        if not self.holds(self._taken + 1):
            return None
        self._taken += 1
        (row,) = self._database.execute("SELECT model FROM backlog WHERE place = ?", [self._taken]).fetchone()
        return Model(*pickle.loads(row))

    def holds(self, count: int) -> bool:
        """Whether the run has at least `count` models. No more are looked for than it takes to tell."""
        while self.found < count and not self.is_complete:
            if (model := next(self._models, None)) is None:
                self.is_complete = True
            else:
                row = self.found + 1, model.name, pickle.dumps(tuple(model))
                self.found += self._database.execute(
                    "INSERT OR IGNORE INTO backlog VALUES (?, ?, ?)", row
                ).rowcount
        return self.found >= count

    def look_ahead(self, seconds: float) -> None:
        """Go on counting for a while, so as to tell the time left."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self.holds(self.found + 1):
            pass
