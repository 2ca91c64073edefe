"""`ClusterPool`: tasks on Dask distributed."""

import contextlib
import functools
import json
import logging
import os
import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

from veduta.batch import urls
from veduta.batch.blame import Blame
from veduta.batch.crews import Crew, share_of_memory
from veduta.batch.errors import BatchError, cause_of
from veduta.batch.inputs import Model
from veduta.batch.jobs import Job
from veduta.batch.manifests import line_for
from veduta.batch.tasks import Report, run_task
from veduta.errors import FileError
from veduta.files import read_bytes

try:
    import distributed
    from distributed.comm import get_address_host_port
except ImportError as error:
    raise ImportError("a cluster needs Dask: pip install 'veduta[cluster]'") from error

_CENSUS_SECONDS, _PATIENCE_SECONDS = 1, 10
_LARGEST_INLINE_JOB = 1 << 16
_MOST_SUBMISSIONS = 10


@contextlib.contextmanager
def connected(scheduler: str | None, client: Any) -> Iterator[Any]:
    """The user's client, which stays open, or one to `scheduler`: an address, or a scheduler file."""
    if scheduler is None:
        if not isinstance(client, distributed.Client):
            raise TypeError(f"client must be a distributed.Client, got {type(client).__name__}")
        yield client
        return
    try:
        client = distributed.Client(_address_of(scheduler), set_as_default=False)
    except (OSError, ValueError) as error:
        cause = urls.public(str(error))
        raise BatchError(f"cannot reach the scheduler at {urls.public(scheduler)}: {cause}") from None
    try:
        yield client
    finally:
        with contextlib.suppress(OSError):
            client.close(timeout=2)


def _address_of(scheduler: str) -> str:
    """A client that fails on a malformed address is never closed, and holds up Python's exit for a minute."""
    try:
        address: str = (
            json.loads(read_bytes(scheduler))["address"] if os.path.isfile(scheduler) else scheduler
        )
        with contextlib.suppress(NotImplementedError):  # Not every transport has ports.
            get_address_host_port(address)
    except (ValueError, LookupError, TypeError):
        raise ValueError("expected an address, such as tcp://10.0.0.1:8786, or a scheduler file") from None
    return address


class ClusterPool:
    def __init__(self, job: Job, client: Any) -> None:
        self._client, self._run = client, job.run
        self._held: dict[Any, tuple[Model, int]] = {}
        self._finished: queue.SimpleQueue[tuple[Any, Report | BaseException]] = queue.SimpleQueue()
        self._slots, self._census = 0, 0.0
        self._staffed: float | None = time.monotonic()
        # Dask would take a tuple apart. A large job travels once, as a result that Dask can make again.
        self._job: Any = _Parcel(job)
        if len(job.function) > _LARGEST_INLINE_JOB:
            with self._faults():
                self._job = client.submit(_same, self._job, key=f"veduta-job-{job.run}")

    def slots(self) -> int:
        if (now := time.monotonic()) >= self._census:
            with self._faults():
                if self._client.status != "running":
                    raise OSError("the connection has closed")
                self._slots = sum(self._client.nthreads().values())
            self._census = now + _CENSUS_SECONDS
            if self._slots:
                self._staffed = now
            elif self._staffed is not None and now - self._staffed > _PATIENCE_SECONDS:
                logging.getLogger("veduta").warning("The cluster has no workers; waiting for some.")
                self._staffed = None
        return self._slots

    def submit(self, model: Model, count: int = 1) -> None:
        key = f"veduta-{self._run}{model.name[-16:]}{count:x}"
        with self._faults():
            future = self._client.submit(_run_on_worker, self._job, _Parcel(model), key=key)
        self._held[future] = model, count
        self._client.loop.add_callback(self._collect, future)

    def report(self, seconds: float) -> Report | None:
        try:
            future, outcome = self._finished.get(timeout=seconds)
        except queue.Empty:
            return None
        model, count = self._held.pop(future)
        future.release()
        if isinstance(outcome, Report):
            return outcome
        if not isinstance(outcome, distributed.KilledWorker):
            with self._faults():
                raise outcome
        # Dask's verdict falls on bystanders too. `Blame` finds the culprit, if its task gets to start.
        if count == _MOST_SUBMISSIONS:
            return Report(line_for(model, "its Dask workers kept dying", 0))
        self.submit(model, count + 1)
        return None

    def close(self) -> None:
        """Dask forgets the tasks that wait. Those that run stop when the run's mark goes."""
        while self._held:
            self._held.popitem()[0].release()

    async def _collect(self, future: Any) -> None:
        """On the client's event loop, so that the driver never waits for a round trip."""
        try:
            outcome = await self._client.gather(future, asynchronous=True)
        except (Exception, CancelledError) as error:
            outcome = error
        self._finished.put((future, outcome))

    @contextlib.contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (BatchError, FileError):
            raise
        except Exception as error:
            is_lost = isinstance(error, OSError | CancelledError) or self._client.status != "running"
            what = "lost the scheduler" if is_lost else "the cluster cannot run the job"
            cause = urls.public(cause_of(error)).partition("\n")[0]
            raise BatchError(f"{what} ({cause}); run again to resume") from None


class _Parcel:
    """Keeps Dask from looking into a value, or printing it."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _same(parcel: _Parcel) -> _Parcel:
    return parcel


# The rest runs on a Dask worker, several of which may share a process.

_crews: dict[tuple[str, str], tuple[Crew, Blame]] = {}
_lock = threading.Lock()


def _run_on_worker(job: _Parcel, model: _Parcel) -> Report | Exception:
    try:
        crew, blame = _crew_for(job.content)
        return run_task(crew, model.content, functools.partial(blame.attempt, model.content.name))
    except (BatchError, FileError) as error:  # For the driver to tell, and not for the worker's log.
        return error


def _crew_for(job: Job) -> tuple[Crew, Blame]:
    worker = distributed.get_worker()
    with _lock:
        for key in [key for key, (crew, _) in _crews.items() if crew.stop.is_set()]:
            del _crews[key]
        if (key := (job.run, worker.address)) not in _crews:
            memory = job.memory or share_of_memory(worker.state.nthreads, worker.memory_manager.memory_limit)
            crew = Crew(job, memory)
            _crews[key] = crew, Blame(crew.store)
        return _crews[key]
