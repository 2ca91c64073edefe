"""Calling a function in another process, so that native code that crashes or hangs on a file harms no one.

A `Worker` serves one call at a time. `call_isolated` keeps one for all of this process's native readers.
"""

import atexit
import contextlib
import functools
import mmap
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any, TypeVar

T = TypeVar("T")

# The worker finds modules just where its parent does, and never imports the user's main program.
# What importing makes is there to stay, so the garbage collector need never look through it.
_START = (
    "import gc, pickle, sys; gc.disable(); sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from veduta.isolation import _serve; gc.freeze(); gc.enable(); _serve()"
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
        for pid in _family(self._process.pid, time.monotonic() // _CENSUS_SECONDS):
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
            family = _family(self._process.pid, time.monotonic()) if self._process.returncode is None else []
            for pid in [-self._process.pid, *family]:
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
        self._process.kill()


def _family(pid: int, moment: float) -> list[int]:
    """A process, and on Linux its descendants. Calls with the same `moment` share one look at them."""
    family, children = [pid], _children(moment)
    for member in family:
        family += [child for child in children.get(member, ()) if child not in family]
    return family


@functools.lru_cache(1)
def _children(moment: float) -> dict[int, list[int]]:
    """Not every kernel lists a process's children, so this asks each process for its parent."""
    children: dict[int, list[int]] = {}
    for pid in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb", 0) as status:
            children.setdefault(int(status.read().rpartition(b")")[2].split()[1]), []).append(int(pid))
    return children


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
            result: T = _worker.call(_call_within, memory, function, arguments, seconds=seconds)
        except BaseException as error:
            _stop()  # A library that has failed may have damaged its memory.
            if isinstance(error, MemoryError):
                raise WorkerLost(f"needed more than {memory >> 20:,} MB") from None
            raise
    return result


_worker: Worker | None = None
_lock = threading.Lock()
_inherited: list[Worker | None] = []


@atexit.register
def _stop() -> None:
    global _worker
    if _worker:
        _worker.close()
    _worker = None


def _forget() -> None:
    """After a fork the pipes are still the parent's: keep them from being used, flushed or closed."""
    global _worker, _lock, _parent
    _inherited.append(_worker)
    _worker, _lock, _parent = None, threading.Lock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)


# The rest runs in the worker.

_parent: tuple[IO[bytes], IO[bytes]] | None = None
_speaking = threading.Lock()


def ask_parent(question: Any) -> Any:
    """What the `answer` of the present call makes of `question`."""
    return _say("asked", question)


@contextlib.contextmanager
def excused() -> Iterator[None]:
    """The time and memory that the block takes do not count against the present call, if there is one."""
    _say("excused", True)
    try:
        yield
    finally:
        _say("excused", False)


def _say(kind: str, content: Any) -> Any:
    """Send a message, and wait for the parent's next."""
    if _parent is None:
        return None
    with _speaking:
        _send(kind, content)
        return _receive()


def _send(kind: str, content: Any) -> None:
    assert _parent
    pickle.dump((kind, content), _parent[1], pickle.HIGHEST_PROTOCOL)
    _parent[1].flush()


def _receive() -> Any:
    assert _parent
    try:
        return pickle.load(_parent[0])
    except EOFError:
        os._exit(0)


def _serve() -> None:
    """The worker's life: answer until the parent goes."""
    global _parent
    waiting = [pickle.load(sys.stdin.buffer)]
    _parent = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # Libraries print.
    _limit_memory(None)
    while True:
        # Neither a request nor its outcome, which may be large, is kept while waiting for the next.
        _send(*_outcome(*waiting.pop()))
        waiting.append(_receive())
        _speaking.release()


def _outcome(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[str, Any]:
    try:
        return "returned", function(*arguments)
    except Exception as error:
        return "raised", error
    finally:
        _speaking.acquire()  # Threads that the call has left running must wait for the next one.


def _call_within(memory: int, function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    _limit_memory(memory)
    try:
        return function(*arguments)
    finally:
        _limit_memory(None)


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
