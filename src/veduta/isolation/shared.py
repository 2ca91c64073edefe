"""`call_isolated`: one worker for all of a process's native readers."""

import atexit
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from veduta.isolation.serving import call_within
from veduta.isolation.workers import Worker, WorkerLost

T = TypeVar("T")

_worker: Worker | None = None
_lock = threading.Lock()
_inherited: list[Worker | None] = []


def call_isolated(function: Callable[..., T], *arguments: Any, seconds: float, memory: int) -> T:
    """`function(*arguments)` in the shared worker, which are all pickled. What it raises is raised here.

    It may take `seconds`, and on Linux `memory` more bytes of address space. Raises `WorkerLost`.
    """
    global _worker
    with _lock:
        if _worker is None or not _worker.is_alive:
            _stop()
            _worker = Worker({"OPENBLAS_NUM_THREADS": "1"}, quiet=True)
        try:
            result: T = _worker.call(call_within, memory, function, arguments, seconds=seconds)
        except BaseException as error:
            _stop()  # A library that has failed may have damaged its memory.
            if isinstance(error, MemoryError):
                raise WorkerLost(f"needed more than {memory >> 20:,} MB") from None
            raise
    return result


@atexit.register
def _stop() -> None:
    global _worker
    if _worker:
        _worker.close()
    _worker = None


def _forget() -> None:
    """After a fork the pipes are still the parent's: keep them from being used, flushed or closed."""
    global _worker, _lock
    _inherited.append(_worker)
    _worker, _lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
