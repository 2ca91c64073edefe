"""`Leftovers`: the files that a search has passed over, so that no model goes missing without a word."""

import os
import sqlite3

_MOST_KINDS = 100  # Numbered files, as of a split archive, each have an extension of their own.


class Leftovers:
    """Each counts once, however many searches come upon it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE leftovers (path BLOB PRIMARY KEY, kind BLOB)")

    def add(self, path: str) -> None:
        row = os.fsencode(path), os.fsencode(os.path.splitext(path)[1].lower())
        self._database.execute("INSERT OR IGNORE INTO leftovers VALUES (?, ?)", row)

    def count(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM leftovers").fetchone()[0])

    def kinds(self) -> dict[str, int]:
        """How many there are of the commonest extensions, most first."""
        query = (
            "SELECT kind, count(*) AS files FROM leftovers GROUP BY kind ORDER BY files DESC, kind LIMIT ?"
        )
        return {os.fsdecode(kind): files for kind, files in self._database.execute(query, [_MOST_KINDS])}
