"""Tables that grow with the number of models, and so are kept on disk."""

import sqlite3


def temporary_table() -> sqlite3.Connection:
    """SQLite keeps a nameless database in a small cache, and the rest in a file that it unlinks.

    Threads may share it, if they take turns.
    """
    table = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    table.execute("PRAGMA journal_mode = OFF")
    return table
