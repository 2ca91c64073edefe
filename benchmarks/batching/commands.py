"""Running `veduta batch` and Dask's own commands, each held to chosen cores."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.batching.library import SIZE, VIEWS
from benchmarks.process import CHECKOUT

_PATIENCE_SECONDS = 60


class Cluster(NamedTuple):
    address: str
    scheduler: subprocess.Popen
    workers: list[subprocess.Popen]


def all_cores():
    return sorted(os.sched_getaffinity(0))


def start(command, cores=None, environment=None, **streams):
    """Start a process that keeps its bytecode, as an installed program does."""
    return subprocess.Popen(
        command,
        cwd=CHECKOUT,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | (environment or {}),
        preexec_fn=lambda: os.sched_setaffinity(0, cores or all_cores()),
        **streams,
    )


def seconds_of(command, cores=None, environment=None):
    """Run a command to its end. What it prints is shown only if it fails."""
    began = time.perf_counter()
    process = start(command, cores, environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    printed, _ = process.communicate()
    if process.returncode:
        sys.stderr.buffer.write(printed)
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - began


def veduta_batch(models, out, cluster=None):
    where = ["--scheduler", cluster.address] if cluster else []
    options = ["--views", str(VIEWS), "--size", f"{SIZE}x{SIZE}", *where]
    return [_script("veduta"), "batch", *models, "-o", out, *options]


@contextlib.contextmanager
def dask_cluster(cores_of_workers, environment=None):
    """A scheduler on loopback, and a one-thread worker on each set of cores. The scheduler shares those."""
    from distributed import Client

    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        card = Path(folder, "scheduler.json")

        def dask(cores, *arguments):
            command = [_script("dask"), *arguments, "--scheduler-file", card, "--host", "127.0.0.1"]
            command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(start(command, cores, environment, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
            return process

        scheduler = dask(set().union(*cores_of_workers), "scheduler", "--port", "0")
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", folder]
        workers = [dask(cores, "worker", *options) for cores in cores_of_workers]
        address = _address_in(card)
        with Client(address) as client:
            client.wait_for_workers(len(workers), timeout=_PATIENCE_SECONDS)
        yield Cluster(address, scheduler, workers)


def _address_in(card):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(FileNotFoundError, json.JSONDecodeError):
            return json.loads(card.read_text())["address"]
        time.sleep(0.05)
    raise TimeoutError("dask scheduler did not start")


def _script(name):
    return shutil.which(name, path=sysconfig.get_path("scripts"))
