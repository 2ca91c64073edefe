"""Finding the model that kills Dask workers. Dask itself blames every task that a dead worker held.

A task leaves a mark in the store while it works. One that finds its own mark was running when a worker died,
and from then on it has its worker to itself, so that another death can be laid to no other model.
"""

import contextlib
import threading
from collections.abc import Iterator

from veduta.batch.storage import Store

MOST_DEATHS = 3
"""Workers also die for other reasons, but hardly so often under the same model."""


class Blame:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._door, self._room = threading.Lock(), threading.Condition()
        self._inside = 0

    @contextlib.contextmanager
    def attempt(self, name: str) -> Iterator[str | None]:
        """Gives the cause of failure if the model is not to be tried again."""
        mark = self._store.path(self._store.drafts, f"{name}.started")
        deaths = self._store.read_json(mark) or 0
        if deaths >= MOST_DEATHS:
            yield f"its Dask worker died each of the {deaths} times that it was tried"
            return
        with self._alone() if deaths else self._in_company():
            self._store.write_json(deaths + 1, mark)
            try:
                yield None
            finally:
                self._store.disk.remove(mark)

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        with self._door:
            with self._room:
                self._room.wait_for(lambda: not self._inside)
            yield

    @contextlib.contextmanager
    def _in_company(self) -> Iterator[None]:
        with self._door, self._room:
            self._inside += 1
        try:
            yield
        finally:
            with self._room:
                self._inside -= 1
                self._room.notify_all()
