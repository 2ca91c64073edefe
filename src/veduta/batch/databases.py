"""Room on disk for tables that grow with the number of models."""

import sqlite3


def temporary_database() -> sqlite3.Connection:
    """SQLite keeps a nameless database in a small cache, and the rest in a file that it unlinks.

    Threads may share it, if they take turns.
    """
    database = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    database.execute("PRAGMA journal_mode = OFF")
    return database
