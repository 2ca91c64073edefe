"""Waking a thread, and handing slow work to another. No thread outlives its work."""

import contextlib
import threading
from collections.abc import Callable


class Bell:
    """Wakes one waiting thread. Ringing never blocks, so it is safe under any lock, and after a fork."""

    def __init__(self) -> None:
        self._silence = threading.Lock()

    def ring(self) -> None:
        with contextlib.suppress(RuntimeError):  # it is ringing already
            self._silence.release()

    def wait(self, seconds: float | None) -> None:
        self._silence.acquire(timeout=-1 if seconds is None else max(seconds, 0))


class Worker:
    """Does jobs one at a time. A job that has not begun gives way to a newer one."""

    def __init__(self, name: str) -> None:
        self._name, self._lock = name, threading.Lock()
        self._job: Callable[[], object] | None = None
        self._is_running = False
        self.thread: threading.Thread | None = None

    def submit(self, job: Callable[[], object]) -> None:
        """`job` must not raise."""
        with self._lock:
            self._job = job
            if not self._is_running:
                self.thread = threading.Thread(target=self._run, name=self._name, daemon=True)
                self.thread.start()
                self._is_running = True

    def join(self, seconds: float) -> None:
        with self._lock:  # A thread cannot be joined between its making and its start.
            thread = self.thread
        if thread and thread is not threading.current_thread():
            thread.join(seconds)

    def _run(self) -> None:
        while True:
            with self._lock:
                job, self._job = self._job, None
                if job is None:
                    self._is_running = False
                    return
            job()
