"""`Crew`: the killable processes that work for one run, in the driver or in a Dask worker."""

import contextlib
import math
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator

from veduta.batch import hosting
from veduta.batch.errors import BatchError, cause_of
from veduta.batch.jobs import Job
from veduta.batch.spellings import Spellings
from veduta.batch.storage import Store
from veduta.isolation import Worker, WorkerCrashed, WorkerLost
from veduta.memory import installed_bytes

_THREAD_VARIABLES = (
    "VEDUTA_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_MEMORY_SHARE, _LEAST_MEMORY = 0.8, 256 << 20
_LOCAL_POLL_SECONDS, _REMOTE_POLL_SECONDS = 0.25, 5
_STARTS = 3
_LARGEST_HEAP_BLOCK, _MOST_KEPT = 32 << 20, 256 << 20  # The first is the most that glibc allows.


def share_of_memory(slots: int, total: int | None = None) -> int:
    """What each of `slots` models may take at once, out of `total` bytes or this machine's."""
    return max(int(_MEMORY_SHARE * (total or installed_bytes()) / slots), _LEAST_MEMORY)


def _environment(threads: int, memory: int) -> dict[str, str]:
    """glibc would hand back what each view frees, and the kernel clear it all again for the next.

    What it keeps instead stays well under the growth for which a process is replaced.
    """
    heap = {
        "MALLOC_MMAP_THRESHOLD_": _LARGEST_HEAP_BLOCK,
        "MALLOC_TRIM_THRESHOLD_": min(_MOST_KEPT, memory // 4),
    }
    settings = {name: os.environ.get(name, str(size)) for name, size in heap.items()}
    return settings | dict.fromkeys(_THREAD_VARIABLES, str(threads))


class Hand:
    """One process with the job loaded, and a temporary folder that goes when it does."""

    def __init__(self, job: Job, memory: int, stop: threading.Event) -> None:
        try:
            self.scratch = tempfile.mkdtemp(prefix="veduta-batch-")
        except OSError as error:
            raise BatchError(f"cannot write to the temporary folder: {cause_of(error)}") from None
        self.worker = Worker(_environment(job.threads, memory), quiet=False, scratch=self.scratch)
        self.is_used = False
        try:
            arguments = job.function, job.folder, job.module_paths
            if cause := self.worker.call(hosting.prepare, *arguments, seconds=math.inf, stop=stop):
                raise BatchError(f"a worker cannot load the function: {cause}")
        except BaseException:
            self.close()
            raise
        self.first_size = self.worker.resident_bytes()

    def close(self) -> None:
        self.worker.close()
        shutil.rmtree(self.scratch, ignore_errors=True)


class Crew:
    """It disbands once the run's mark is gone from the store, so it needs no word from the driver."""

    def __init__(self, job: Job, memory: int) -> None:
        self.job, self.memory = job, memory
        self.store = Store(job.out, job.options, job.run)
        self.spellings = Spellings()
        self.stop = threading.Event()
        self._idle: list[Hand] = []
        self._lock = threading.Lock()
        threading.Thread(target=self._watch, name="veduta-batch-watch", daemon=True).start()

    @contextlib.contextmanager
    def hand(self, *, fresh: bool) -> Iterator[Hand]:
        with self._lock:
            hand = self._idle.pop() if self._idle else None
        if hand and (fresh or not hand.worker.is_alive):
            hand.close()
            hand = None
        hand = hand or self._hire()
        try:
            yield hand
        finally:
            hand.is_used = True
            # What earlier models have leaked must not add up.
            is_fit = hand.worker.is_alive and hand.worker.resident_bytes() - hand.first_size < self.memory / 2
            with self._lock:
                if is_kept := is_fit and not self.stop.is_set():
                    self._idle.append(hand)
            if not is_kept:
                hand.close()

    def disband(self) -> None:
        with self._lock:
            self.stop.set()
            while self._idle:
                self._idle.pop().close()

    def _hire(self) -> Hand:
        for _ in range(_STARTS):
            try:
                return Hand(self.job, self.memory, self.stop)
            except WorkerCrashed as error:
                cause = str(error)
            except WorkerLost:
                self.store.check_running()
                raise BatchError("the run was stopped") from None
        raise BatchError(f"a worker cannot load the function: it {cause}")

    def _watch(self) -> None:
        while not self.stop.wait(_LOCAL_POLL_SECONDS if self.store.is_local else _REMOTE_POLL_SECONDS):
            with contextlib.suppress(Exception):  # A store that does not answer is for the tasks to report.
                if not self.store.is_running():
                    self.disband()
