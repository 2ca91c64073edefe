"""One small pool of threads, which shares out the tasks of parallel kernels.

The caller posts a job on a board and starts on it at once; helpers join in as they notice. Helpers
live inside a kernel and never need the GIL. They spin for a moment after a job, so that the next stage
of a frame starts within a microsecond or two, and then sleep. A caller that finds the pool busy does
its job alone, so concurrent callers hardly ever wait for each other.
"""

import contextlib
import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np

from veduta import checks
from veduta.simd.arrays import Array, atomic_add, atomic_load, atomic_store, call_c, pause
from veduta.simd.cores import default_threads
from veduta.simd.kernel import Kernel, Task, inlined, kernel
from veduta.simd.layout import Struct

MAX_THREADS = 256

# A helper polls this often between yields to other processes, and yields this often before it sleeps:
# about a third of a millisecond in all.
_POLLS, _YIELDS = 32, 400

# Words that threads race on, a cache line apart.
_JOB = 0  # odd while a job is open; negative once the helpers are to quit
_NEXT_TASK = 8
_JOINED = 16  # helpers that may be reading the job


class _Board(Struct):
    shared: Annotated[Array[int], 24]
    entry: int
    arguments: int
    tasks: int
    workers: int
    alarms: Array[int]  # for each worker, a lock that it sleeps on
    asleep: Array[int]  # for each worker, 1 if its alarm must be released to wake it
    acquire: int  # the addresses of three C functions
    release: int
    yield_core: int


@inlined
def _work(board: _Board, worker: int) -> None:
    while True:
        task = atomic_add(board.shared, _NEXT_TASK, 1)
        if task >= board.tasks:
            return
        call_c(board.entry, board.arguments, task, board.tasks, worker)


@inlined
def _wake(board: _Board, workers: int) -> None:
    for worker in range(1, workers):
        if atomic_load(board.asleep, worker):
            atomic_store(board.asleep, worker, 0)
            call_c(board.release, board.alarms[worker])


@inlined
def _relax(board: _Board, polls: int) -> None:
    pause()
    if polls % _POLLS == 0:
        call_c(board.yield_core)


@kernel
def _lead(board: _Board, entry: int, arguments: int, tasks: int, workers: int) -> None:
    """Do a job, with whichever of the first `workers` turn up. Zero tasks dismiss the helpers."""
    if tasks == 0:
        atomic_store(board.shared, _JOB, -2)
        _wake(board, workers)
    elif workers == 1:
        for task in range(tasks):
            call_c(entry, arguments, task, tasks, 0)
    else:
        board.entry, board.arguments, board.tasks, board.workers = entry, arguments, tasks, workers
        atomic_store(board.shared, _NEXT_TASK, 0)
        atomic_add(board.shared, _JOB, 1)
        _wake(board, workers)
        _work(board, 0)
        atomic_add(board.shared, _JOB, 1)
        polls = 0
        while atomic_load(board.shared, _JOINED):
            polls += 1
            _relax(board, polls)


@kernel
def _serve(board: _Board, worker: int) -> None:
    """A helper's whole life."""
    finished, polls = 0, 0
    while True:
        job = atomic_load(board.shared, _JOB)
        polls += 1
        if job < 0:
            return
        if job & 1 and job != finished:
            # Sign in, then look again: either the leader sees us, or we see that the job has closed.
            atomic_add(board.shared, _JOINED, 1)
            if atomic_load(board.shared, _JOB) == job and worker < board.workers:
                _work(board, worker)
            atomic_add(board.shared, _JOINED, -1)
            finished, polls = job, 0
        elif polls < _POLLS * _YIELDS:
            _relax(board, polls)
        elif polls == _POLLS * _YIELDS:
            atomic_store(board.asleep, worker, 1)  # likewise: say so, and look once more before sleeping
        else:
            call_c(board.acquire, board.alarms[worker], 1)
            polls = 0


def _c_address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class _Crew:
    """A board and the helpers that watch it."""

    def __init__(self, size: int) -> None:
        # Python's own locks are portable, and work without the GIL.
        python, lock = ctypes.pythonapi, ctypes.c_void_p
        allocate = ctypes.PYFUNCTYPE(lock)(("PyThread_allocate_lock", python))
        self._free = ctypes.PYFUNCTYPE(None, lock)(("PyThread_free_lock", python))
        self._alarms = [allocate() for _ in range(size)]
        for alarm in self._alarms:
            ctypes.PYFUNCTYPE(ctypes.c_int, lock, ctypes.c_int)(("PyThread_acquire_lock", python))(alarm, 0)
        if sys.platform == "win32":
            yield_core = ctypes.windll.kernel32.SwitchToThread
        else:
            yield_core = ctypes.CDLL(None).sched_yield
        self.board = _Board(
            alarms=np.array(self._alarms, np.int64),
            asleep=np.zeros(size, np.int64),
            acquire=_c_address(python.PyThread_acquire_lock),
            release=_c_address(python.PyThread_release_lock),
            yield_core=_c_address(yield_core),
        )
        self.helpers: list[threading.Thread] = []
        _ = _lead.entry, _serve.entry  # compile here, not on the helpers
        with contextlib.suppress(RuntimeError):  # the system allows no more threads: make do with fewer
            for worker in range(1, size):
                helper = threading.Thread(None, _serve, f"veduta-{worker}", (self.board, worker), daemon=True)
                helper.start()
                self.helpers.append(helper)

    def dismiss(self) -> None:
        _lead(self.board, 0, 0, 0, len(self._alarms))
        for helper in self.helpers:
            helper.join()
        for alarm in self._alarms:
            self._free(alarm)


class _Caller(threading.local):
    is_alone = False


_caller = _Caller()
_lock = threading.Lock()  # held by whoever is using or changing the crew
_crew: _Crew | None = None
_chosen: int | None = None
_default: int | None = None
_NO_BOARD = _Board()


def get_threads() -> int:
    """The most threads that one call will use."""
    global _default
    if _caller.is_alone:
        return 1
    if _chosen is None and _default is None:
        _default = min(default_threads(), MAX_THREADS)
    return _chosen or _default or 1


def set_threads(count: int | None) -> None:
    """Use at most `count` threads for each call. None restores the default."""
    global _chosen
    if count is not None:
        count = checks.integer("the number of threads", count, 1, MAX_THREADS)
    with _lock:
        if count != _chosen:
            _dismiss()
        _chosen = count


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """Within this, the calling thread does all its own work."""
    before, _caller.is_alone = _caller.is_alone, True
    try:
        yield
    finally:
        _caller.is_alone = before


def run_tasks(job: Kernel, tasks: int, *arguments: Any, workers: int = MAX_THREADS) -> None:
    """Call `job(task, *arguments)` for each of `tasks` tasks, in parallel and in any order.

    `task.worker` stays below `workers`, so it can index scratch memory.
    """
    global _crew
    keep: list[object] = []
    packed = job.pack(arguments, keep)
    if tasks == 1:
        job.entry(packed, 0, 1, 0)
    elif tasks > 1:
        order = job.address, _c_address(packed), tasks
        # Only `with` takes a lock safely under Ctrl-C. Callers that tie here wait for one job at most.
        if min(workers, get_threads()) > 1 and not _lock.locked():
            with _lock:
                _crew = _crew or _Crew(get_threads())
                _lead(_crew.board, *order, min(workers, tasks, 1 + len(_crew.helpers)))
        else:
            _lead(_NO_BOARD, *order, 1)


def tasks_for(items: int, least: int) -> int:
    """How many tasks to split `items` into: several for each thread, but none smaller than `least`."""
    return max(1, min(items // least, 8 * get_threads()))


@inlined
def share(task: Task, items: int) -> tuple[int, int]:
    """The start and the end of this task's even share of `items`."""
    return items * task.number // task.total, items * (task.number + 1) // task.total


def _dismiss() -> None:
    global _crew
    crew, _crew = _crew, None
    if crew:
        crew.dismiss()


def _before_fork() -> None:
    """Threads do not survive a fork, so end them first. Each side starts new ones when it needs them."""
    _lock.acquire()
    _dismiss()


def _in_child() -> None:
    global _default
    _default = None
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_lock.release, after_in_child=_in_child)
