"""`map`: the driver, which feeds models to a pool and writes down what comes back."""

import contextlib
import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from veduta import checks
from veduta.batch import urls
from veduta.batch.backlogs import Backlog
from veduta.batch.databases import temporary_database
from veduta.batch.errors import BatchError, DiskFull, is_disk_full
from veduta.batch.fingerprints import fingerprint
from veduta.batch.inputs import find_models
from veduta.batch.jobs import Job, pickled
from veduta.batch.leftovers import Leftovers
from veduta.batch.manifests import Manifest
from veduta.batch.pools import LocalPool, Pool
from veduta.batch.progress import Bar, is_watched
from veduta.batch.storage import Store
from veduta.batch.summaries import Summary
from veduta.files import FilePath
from veduta.io.formats import FORMATS
from veduta.simd import get_threads

_TASKS_A_SLOT, _LEAST_WINDOW = 3, 8  # enough in flight that no worker waits for the driver
_WAIT_SECONDS, _COUNT_SECONDS = 0.1, 0.02


def map(
    function: Callable[[Path, Path], Any],
    files: FilePath | Iterable[FilePath],
    out: FilePath,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    client: Any = None,
    timeout: float | None = 600,
    memory: int | None = None,
    flat: bool = False,
    progress: bool | None = None,
    key: object = None,
    extensions: str | Iterable[str] | None = None,
    retry: bool = True,
    storage_options: urls.Options = None,
) -> Summary:
    """Call `function(path, folder)` for each model, in processes that can be killed, and resume if run again.

    What it writes into the empty `folder` becomes `out/<name>/`, and what it returns goes into the model's
    line of `out/manifest.jsonl`. A model that fails costs only that line. A fault of the whole run raises
    `BatchError` or `FileError`.

    Args:
        files: a path, folder, glob or fsspec URL, or any iterable of them.
        out: a folder or an fsspec URL.
        workers: how many of this machine's cores to use; by default all.
        scheduler: the address of a Dask scheduler to run on instead.
        client: a `distributed.Client` to run on instead.
        timeout: seconds for each model, or None for no limit.
        memory: bytes for each model; by default an equal share of the machine's, or of the Dask worker's.
        flat: put each file straight into `out`, as `<name>` with its suffixes.
        progress: whether to show a bar; by default, on a terminal or in a notebook.
        key: stands for the job, whose outputs are made anew when it changes; by default, the function's code
            and the values that it uses.
        extensions: what to look for in folders; by default, what `load` reads.
        retry: whether to try again the models that failed with the same input, key and limits.
        storage_options: for fsspec.
    """
    started = time.perf_counter()
    if not callable(function):
        raise TypeError(f"function must be callable, got {checks.describe(function)}")
    if not isinstance(files, str | os.PathLike | Iterable):
        raise TypeError(f"files must be paths or URLs, got {checks.describe(files)}")
    if sum(place is not None for place in (workers, scheduler, client)) > 1:
        raise ValueError("give only one of workers, scheduler and client")
    cores = get_threads() if workers is None else checks.integer("workers", workers, 1)
    if storage_options is not None:
        checks.mapping("storage_options", storage_options)
    store = Store(checks.path("out", out), storage_options)
    job = Job(
        run="",
        function=pickled(function),
        key=fingerprint(function if key is None else key),
        out=store.address,
        options=storage_options,
        flat=checks.flag("flat", flat),
        retry=checks.flag("retry", retry),
        timeout=_seconds(timeout),
        memory=None if memory is None else checks.integer("memory, in bytes,", memory, 1 << 20),
        threads=1,
        folder=os.getcwd(),
        module_paths=[os.path.abspath(path) for path in sys.path],
    )
    place = store.address if store.is_local else urls.without_login(store.address)
    suffixes = _suffixes(extensions)
    is_shown = is_watched() if progress is None else checks.flag("progress", progress)
    summary = Summary(store)
    with contextlib.ExitStack() as stack:
        if scheduler is not None or client is not None:
            from veduta.batch import clusters

            client = stack.enter_context(clusters.connected(checks.label("scheduler", scheduler), client))
        stack.enter_context(store.running())
        database = stack.enter_context(_database_of_models())
        manifest, leftovers = Manifest(store, database), Leftovers(database)
        backlog = Backlog(find_models(files, suffixes, place, storage_options, leftovers.add), database)
        stack.push(lambda kind, error, trace: manifest.finish(after_fault=error is not None))
        job = job._replace(run=store.run or "")
        if client is not None:
            pool: Pool = clusters.ClusterPool(job, client)
        else:
            # With fewer models than cores, each gets several threads.
            slots = cores if backlog.holds(cores) else max(backlog.found, 1)
            pool = LocalPool(job._replace(threads=min(cores, get_threads()) // slots or 1), slots)
        stack.callback(pool.close)
        _drive(pool, backlog, manifest, summary, Bar() if is_shown else None)
        summary.passed_over, summary.other_kinds = leftovers.count(), leftovers.kinds()
    summary.seconds = time.perf_counter() - started
    return summary


def _drive(pool: Pool, backlog: Backlog, manifest: Manifest, summary: Summary, bar: Bar | None) -> None:
    def show(*, last: bool) -> None:
        if bar:
            total = backlog.found if backlog.is_complete else None
            note = "" if slots else "waiting for workers"
            bar.show(summary.ok + summary.failed, summary.failed, summary.skipped, total, note, last=last)

    in_flight = slots = 0
    try:
        while True:
            slots = pool.slots()
            while in_flight < max(_TASKS_A_SLOT * slots, _LEAST_WINDOW) and (model := backlog.take()):
                pool.submit(model)
                in_flight += 1
            if not in_flight:
                return
            is_counting = bar is not None and not backlog.is_complete
            if report := pool.report(0 if is_counting else _WAIT_SECONDS):
                in_flight -= 1
                manifest.add(report.line)
                summary.count(report.line, is_skipped=report.is_skipped)
            elif is_counting:
                backlog.look_ahead(_COUNT_SECONDS)
            manifest.refresh()
            show(last=False)
    finally:
        show(last=True)


@contextlib.contextmanager
def _database_of_models() -> Iterator[sqlite3.Connection]:
    with contextlib.closing(temporary_database()) as database:
        try:
            yield database
        except sqlite3.OperationalError as error:
            if is_disk_full(error):
                raise DiskFull("the list of models, in the temporary folder") from None
            raise BatchError(f"cannot keep the list of models in the temporary folder: {error}") from error


def _seconds(timeout: object) -> float:
    if timeout is None or checks.is_endless(timeout):
        return sys.float_info.max
    return checks.number("timeout", timeout, positive=True)


def _suffixes(extensions: str | Iterable[str] | None) -> tuple[str, ...]:
    names = FORMATS if extensions is None else [extensions] if isinstance(extensions, str) else extensions
    return tuple("." + name.lower().lstrip("*.") for name in checks.items("extensions", names, str))
