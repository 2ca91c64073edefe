"""`Pool`: where tasks run. This one is the driver's own machine."""

import queue
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from veduta.batch.crews import Crew, share_of_memory
from veduta.batch.inputs import Model
from veduta.batch.jobs import Job
from veduta.batch.tasks import Report, run_task


class Pool(Protocol):
    def slots(self) -> int:
        """How many tasks can run at once, just now."""

    def submit(self, model: Model) -> None: ...

    def report(self, seconds: float) -> Report | None:
        """That of a finished task, if one comes in time. Raises a fault of the whole run."""

    def close(self) -> None:
        """Give up whatever has not finished."""


class LocalPool:
    """Threads, each of which waits on a process of its own."""

    def __init__(self, job: Job, slots: int) -> None:
        self._slots = slots
        self._crew = Crew(job, job.memory or share_of_memory(slots))
        self._threads = ThreadPoolExecutor(slots, "veduta-batch")
        self._finished: queue.SimpleQueue[Future[Report]] = queue.SimpleQueue()

    def slots(self) -> int:
        return self._slots

    def submit(self, model: Model) -> None:
        self._threads.submit(run_task, self._crew, model).add_done_callback(self._finished.put)

    def report(self, seconds: float) -> Report | None:
        try:
            return self._finished.get(timeout=seconds).result()
        except queue.Empty:
            return None

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._crew.disband()
        self._threads.shutdown()
