"""One model's task, on a thread of the driver or of a Dask worker: skip it, or make and publish it."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from veduta.batch import hosting
from veduta.batch.crews import Crew, Hand
from veduta.batch.disks import Disk
from veduta.batch.errors import BatchError, DiskFull, ModelFailed
from veduta.batch.inputs import Model
from veduta.batch.manifests import Line, line_for
from veduta.batch.outputs import Output, Record
from veduta.batch.sources import Sources
from veduta.errors import FileError
from veduta.isolation import WorkerCrashed, WorkerLost

_SIGKILL, _SIGTERM = 9, 15


class Report(NamedTuple):
    line: Line
    is_skipped: bool = False


def run_task(
    crew: Crew, model: Model, attempt: Callable[[], AbstractContextManager[Any]] = contextlib.nullcontext
) -> Report:
    """Raises only for a fault of the whole run. The work itself, unlike a skip, is done within `attempt`."""
    started = time.perf_counter()
    output, sources = Output(crew.store, model.name), Sources(model, crew.job.options, crew.spellings)
    try:
        with crew.store.faults():
            if (record := output.record()) and (report := _earlier(crew, output, sources, record)):
                return report
            crew.store.check_running()
            with attempt() as verdict:
                return Report(_make(crew, model, output, sources, verdict))
    except ModelFailed as error:  # The input is out of reach, or a file is in the way: nothing is touched.
        return Report(line_for(model, str(error), time.perf_counter() - started))
    except FileError:
        with crew.store.faults():
            crew.store.check_running()  # The likelier cause, if drafts have vanished.
        raise


def _earlier(crew: Crew, output: Output, sources: Sources, record: Record) -> Report | None:
    """What is on record, if it still stands."""
    job, line = crew.job, record["line"]
    is_ok, is_this_run = line["status"] == "ok", record["run"] == job.run
    if (record["key"], record["flat"]) != (job.key, job.flat):
        return None
    if not (is_ok or is_this_run) and (job.retry or record["limits"] != [job.timeout, job.memory]):
        return None
    if (edits := output.edits(record)) is None or not sources.are_as(record["sources"]):
        return None
    line["warnings"] += [f"{path} has been changed since it was written" for path in edits]
    return Report(line, is_skipped=is_ok and not is_this_run)


def _make(crew: Crew, model: Model, output: Output, sources: Sources, verdict: str | None) -> Line:
    """Do the work and record it; or, given a `verdict`, record that as the cause of failure."""
    for is_second_try in (False, True):
        with crew.hand(fresh=is_second_try) as hand, contextlib.ExitStack() as stack:
            started = time.perf_counter()
            place = crew.store.drafts if crew.store.is_local else hand.scratch
            folder = Path(place, os.urandom(8).hex())
            folder.mkdir()
            stack.callback(Disk().remove_tree, str(folder))
            mirror = Path(hand.scratch, "inputs")
            stack.callback(Disk().remove_tree, str(mirror))
            try:
                path = sources.local_model(mirror)
                outcome = hosting.Outcome(verdict) if verdict else _call(crew, hand, sources, path, folder)
            except WorkerCrashed as error:
                # It may have been killed from outside, or damaged by an earlier model.
                if not is_second_try and (hand.is_used or -error.status in (_SIGKILL, _SIGTERM)):
                    continue
                outcome = hosting.Outcome(str(error))
            except WorkerLost as error:
                outcome = hosting.Outcome(str(error))
            if crew.stop.is_set():
                crew.store.check_running()
                raise BatchError("the run was stopped")
            _check_room(outcome, crew.store.label if crew.store.is_local else tempfile.gettempdir(), place)
            cause = outcome.cause and sources.public(outcome.cause)
            warnings = [sources.public(warning) for warning in outcome.warnings]
            line = line_for(model, cause, time.perf_counter() - started, outcome.result, warnings)
            job = crew.job
            record = {"run": job.run, "key": job.key, "flat": job.flat, "limits": [job.timeout, job.memory]}
            record |= {"sources": sources.stamps, "line": line}
            if cause is None:
                output.publish(str(folder), job.flat, record)
            else:
                output.withdraw(record)
            return line
    raise AssertionError("the second try always ends in a line")


def _call(crew: Crew, hand: Hand, sources: Sources, path: Path, folder: Path) -> hosting.Outcome:
    limits: dict[str, Any] = {"seconds": crew.job.timeout, "memory": crew.memory, "stop": crew.stop}
    return hand.worker.call(hosting.work, path, folder, answer=sources.note, **limits)


def _check_room(outcome: hosting.Outcome, label: str, place: str) -> None:
    """Native code may report a full disk in any words, or cut a file short without any."""
    usage = shutil.disk_usage(place)
    if usage.used and not usage.free:  # Some mounts report nothing but zeros.
        raise DiskFull(label)
    if outcome.is_disk_full:
        raise DiskFull(f"the job's files, in {label} or the temporary folder")
