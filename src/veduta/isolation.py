"""Calling a function in another process, so that native code that crashes or hangs on a file harms no one.

One worker serves every call of this process, one at a time, and is replaced when it dies.
"""

import atexit
import contextlib
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import IO, Any, TypeVar

T = TypeVar("T")

# The worker finds modules just where its parent does, and never imports the user's main program.
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from veduta.isolation import _serve; _serve()"
)
_GRACE_SECONDS = 1


class WorkerLost(Exception):
    """The call crashed its process, or ran past its time or memory. The message says which."""


def call_isolated(function: Callable[..., T], *arguments: Any, seconds: float, memory: int) -> T:
    """`function(*arguments)` in the worker, which are all pickled. What it raises is raised here.

    It may take `seconds`, and on Linux `memory` more bytes of address space. Raises `WorkerLost`.
    """
    global _worker
    request = pickle.dumps((function, arguments, seconds, memory), pickle.HIGHEST_PROTOCOL)
    with _lock:
        if _worker is None or _worker.process.poll() is not None:
            _stop()
            _worker = _Worker()
        try:
            succeeded, outcome = _worker.ask(request, seconds)
        except BaseException:  # Ctrl-C too: the answer would otherwise be taken for the next call's
            _stop()
            raise
        if not succeeded:
            _stop()  # A library that has failed may have damaged its memory.
    if succeeded:
        result: T = outcome
        return result
    if isinstance(outcome, MemoryError):
        raise WorkerLost(f"needed more than {memory >> 20:,} MB")
    raise outcome


class _Worker:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        assert self.process.stdin and self.process.stdout
        self.requests, self.answers = self.process.stdin, self.process.stdout
        pickle.dump(sys.path, self.requests)

    def ask(self, request: bytes, seconds: float) -> tuple[bool, Any]:
        timer = threading.Timer(seconds, self.process.kill)
        timer.start()
        try:
            self.requests.write(request)
            self.requests.flush()
            answer: tuple[bool, Any] = pickle.load(self.answers)
        except (EOFError, OSError, pickle.UnpicklingError):
            is_late = timer.finished.wait(0.05)  # The timer finishes just after it has killed.
            raise WorkerLost(f"took more than {seconds:.0f} s" if is_late else "crashed") from None
        finally:
            timer.cancel()
            timer.join()
        return answer


_worker: _Worker | None = None
_lock = threading.Lock()
_inherited: list[_Worker | None] = []


@atexit.register
def _stop() -> None:
    global _worker
    if _worker:
        with contextlib.suppress(OSError), _worker.process:  # Leaving closes its pipes, and waits.
            _worker.process.kill()
    _worker = None


def _forget() -> None:
    """After a fork the worker is still the parent's: keep its pipes from being flushed or closed."""
    global _worker, _lock
    _inherited.append(_worker)
    _worker, _lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)


def _serve() -> None:
    """The worker's life: answer until the parent goes."""
    answers: IO[bytes] = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Libraries print.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        _limit_memory(None)
        function, arguments, seconds, memory = pickle.load(sys.stdin.buffer)
        # The parent stops a late call, unless it has itself been killed. This needs no interpreter lock.
        faulthandler.dump_traceback_later(seconds + _GRACE_SECONDS, exit=True, file=2)
        _limit_memory(memory)
        try:
            answer = True, function(*arguments)
        except Exception as error:
            answer = False, error
        faulthandler.cancel_dump_traceback_later()
        _limit_memory(None)
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        del arguments, answer


def _limit_memory(more: int | None) -> None:
    """Let the address space grow by `more` bytes, or freely; and leave no core file."""
    if sys.platform == "linux":
        import resource

        with open("/proc/self/statm") as sizes:
            used = int(sizes.read().split()[0]) * resource.getpagesize()
        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        with contextlib.suppress(ValueError):  # The user's own limit is lower.
            resource.setrlimit(resource.RLIMIT_AS, (ceiling if more is None else used + more, ceiling))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
