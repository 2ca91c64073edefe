"""`Worker`: another process, and the watch that its parent keeps on it."""

import contextlib
import mmap
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from veduta.isolation.families import family_of

T = TypeVar("T")

# The worker finds modules just where its parent does, and never imports the user's main program.
# What importing makes is there to stay, so the garbage collector need never look through it.
_START = (
    "import gc, pickle, sys; gc.disable(); sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from veduta.isolation.serving import serve; gc.freeze(); gc.enable(); serve()"
)
# A parent that is killed cannot tidy up, and a worker stuck in native code cannot notice: a guard does.
# Its input ends with the parent, unless a fork of the parent holds the pipe too.
_GUARD = """
import os, select, sys
parent, group = map(int, sys.argv[1:3])
while os.getppid() == parent and not select.select([0], [], [], 0.5)[0]:
    pass
try:
    os.killpg(group, 9)
finally:
    import shutil
    for folder in sys.argv[3:]:
        shutil.rmtree(folder, ignore_errors=True)
"""
_TICK_SECONDS, _CENSUS_SECONDS = 0.025, 0.5


class WorkerLost(Exception):
    """The call crashed its process, or ran past its time or memory. The message says which."""


class WorkerCrashed(WorkerLost):
    """The process ended unbidden. `status` is its exit status, or minus the number of a signal."""

    def __init__(self, status: int) -> None:
        self.status = status
        super().__init__(status)

    def __str__(self) -> str:
        how = signal.strsignal(-self.status) if self.status < 0 else f"exit status {self.status}"
        return f"crashed ({how})"


class Worker:
    """A process that ends when its parent does, and takes along whatever it has started.

    `scratch` is a folder to remove if the parent is killed. A `quiet` worker's prints are dropped.
    """

    def __init__(self, environment: Mapping[str, str], *, quiet: bool, scratch: str | None = None) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            env={**os.environ, **environment},
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self._guard = self._start_guard(scratch) if sys.platform != "win32" else None
        self._is_excused = False
        self._verdict: str | None = None
        pickle.dump(sys.path, self._requests)

    @property
    def is_alive(self) -> bool:
        return not self._requests.closed and self._process.poll() is None

    def resident_bytes(self) -> int:
        """The memory that it and its descendants hold, leaving out mapped files. Only Linux tells."""
        pages = 0
        for pid in family_of(self._process.pid, time.monotonic() // _CENSUS_SECONDS):
            with contextlib.suppress(OSError, ValueError), open(f"/proc/{pid}/statm", "rb", 0) as sizes:
                _, resident, shared, *_ = sizes.read(256).split()
                pages += int(resident) - int(shared)
        return pages * mmap.PAGESIZE

    def call(
        self,
        function: Callable[..., T],
        *arguments: Any,
        seconds: float,
        memory: int | None = None,
        answer: Callable[[Any], Any] | None = None,
        stop: threading.Event | None = None,
    ) -> T:
        """`function(*arguments)`, which are all pickled. What it raises is raised here.

        It may take `seconds`, and `memory` more resident bytes, and is given up once `stop` is set; otherwise
        this raises `WorkerLost`, and the worker is closed. `answer` replies to its `ask_parent`.
        """
        request = pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL)
        done = threading.Event()
        held = self.resident_bytes() if memory else 0
        watch = threading.Thread(target=self._watch, args=(done, seconds, held, memory, stop), daemon=True)
        try:
            watch.start()
            try:
                kind, outcome = self._converse(request, answer)
            finally:
                done.set()
                watch.join()
        except BaseException:  # Ctrl-C too: the answer would otherwise be taken for the next call's
            self.close()
            raise
        if kind == "lost" or self._verdict:
            with contextlib.suppress(subprocess.TimeoutExpired):  # Its pipes close before it has a status.
                self._process.wait(1)
            self.close()
            raise WorkerLost(self._verdict) if self._verdict else WorkerCrashed(self._process.returncode)
        if kind == "raised":
            raise outcome
        result: T = outcome
        return result

    def close(self) -> None:
        if self._answers.closed:
            return
        with contextlib.suppress(OSError), self._process:  # Leaving closes its pipes, and waits.
            self._kill()
            if self._guard:
                with self._guard:
                    self._guard.kill()

    def _start_guard(self, scratch: str | None) -> subprocess.Popen[bytes]:
        watched = [str(os.getpid()), str(self._process.pid), *([scratch] if scratch else [])]
        return subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _GUARD, *watched],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _converse(self, request: bytes, answer: Callable[[Any], Any] | None) -> tuple[str, Any]:
        while True:
            try:
                self._requests.write(request)
                self._requests.flush()
                kind, content = pickle.load(self._answers)
            except (EOFError, OSError, pickle.UnpicklingError):
                return "lost", None
            if kind == "excused":
                self._is_excused, reply = content, None
            elif kind == "asked":
                reply = answer(content) if answer else None
            else:
                return kind, content
            request = pickle.dumps(reply)

    def _watch(
        self,
        done: threading.Event,
        seconds: float,
        held: int,
        memory: int | None,
        stop: threading.Event | None,
    ) -> None:
        spent, grown, then, was_excused = 0.0, 0, time.monotonic(), False
        while not done.wait(_TICK_SECONDS):
            now, holds = time.monotonic(), self.resident_bytes() if memory else 0
            if not (self._is_excused or was_excused):
                spent += min(now - then, 1)  # A longer gap means that this process was suspended.
                grown += holds - held
            then, held, was_excused = now, holds, self._is_excused
            if stop and stop.is_set():
                self._verdict = "was stopped"
            elif spent > seconds:
                self._verdict = f"took more than {seconds:.{0 if seconds >= 10 else 2}f} s, the time limit"
            elif memory and grown > memory:
                self._verdict = f"needed more than {memory >> 20:,} MB, the memory limit"
            # A dead worker's children may hold its pipe open.
            if self._verdict or self._process.poll() is not None:
                return self._kill()

    def _kill(self) -> None:
        if sys.platform != "win32":
            # Some may have left its group. Once it has been waited for, its id may be reused.
            family = (
                family_of(self._process.pid, time.monotonic()) if self._process.returncode is None else []
            )
            for pid in [-self._process.pid, *family]:
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
        self._process.kill()
