"""A real `dask scheduler` and `dask worker` processes, on loopback."""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from batch_runs import (
    copy,
    lines,
    make_models,
    misbehave,
    outputs,
    slow_copy,
    start_driver,
    wait_for_deaths,
    wait_for_lines,
    wait_until,
)
from veduta import batch

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="limits and checks rest on /proc")


@contextlib.contextmanager
def dask(folder, *arguments):
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
    environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stderr=subprocess.DEVNULL, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def address_in(folder):
    def read():
        with contextlib.suppress(OSError, ValueError):
            return json.loads((folder / "scheduler.json").read_text())["address"]

    wait_until(read)
    return read()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with (
        dask(folder, "scheduler", "--port", "0"),
        dask(folder, "worker", "--nworkers", "2", "--nthreads", "2", "--memory-limit", "1GB"),
        distributed.Client(address_in(folder), set_as_default=False) as client,
    ):
        client.wait_for_workers(2, timeout=60)
        yield client


def test_a_bad_model_costs_only_its_own_line(tmp_path, client):
    bad = {"killer": "worker died", "hang": "time limit", "hog": "memory limit", "crash": "crashed"}
    models, out = make_models(tmp_path / "in", [f"{name}.obj" for name in bad]), tmp_path / "out"
    good = make_models(tmp_path / "good", 12)
    summary = batch.map(misbehave, [models / "killer.obj", good, models], out, client=client, timeout=4)
    assert (summary.ok, summary.failed, len(outputs(out))) == (12, 4, 12)
    assert all(words in lines(out)[name]["cause"] for name, words in bad.items())
    before = lines(out)
    assert batch.map(misbehave, models, out, client=client, timeout=4, retry=False).failed == 4
    assert lines(out) == before


def test_killing_the_driver_and_a_worker_costs_nothing(tmp_path, client):
    models, out, rng = make_models(tmp_path / "in", 80), tmp_path / "out", random.Random(3)
    client.wait_for_workers(2, timeout=60)
    pids = sorted(client.run(os.getpid).values())
    with start_driver("slow_copy", models, out, scheduler=client.scheduler.address) as driver:
        wait_for_lines(out, 5)
        time.sleep(rng.uniform(0, 0.1))
        driver.kill()
    finished = lines(out)
    with ThreadPoolExecutor() as threads:
        run = threads.submit(batch.map, slow_copy, models, out, client=client)
        wait_for_lines(out, len(finished) + 15)
        time.sleep(rng.uniform(0, 0.05))
        os.kill(rng.choice(pids), signal.SIGKILL)
    assert (run.result().ok, run.result().failed) == (80, 0)
    assert all(lines(out)[name] == line for name, line in finished.items())
    assert not any((out / ".veduta/runs").iterdir())
    batch.map(slow_copy, models, tmp_path / "unbroken")
    assert outputs(out) == outputs(tmp_path / "unbroken")


def test_ctrl_c_stops_the_workers_processes(tmp_path, client):
    models = make_models(tmp_path / "in", ["hang.obj"])
    with start_driver("misbehave", models, tmp_path / "out", scheduler=client.scheduler.address) as driver:
        try:
            wait_until((models / "hang.pids").exists)
            driver.send_signal(signal.SIGINT)
            driver.wait(20)
        finally:
            driver.kill()
    wait_for_deaths(models / "hang.pids")


def test_a_large_closure_travels_and_an_unshared_folder_is_refused(tmp_path, client):
    models, table = make_models(tmp_path / "in", 3), bytes(200_000)
    summary = batch.map(lambda path, folder: len(table), models, tmp_path / "out", client=client)
    assert [line["result"] for line in summary.entries()] == [200_000] * 3
    with pytest.raises(batch.BatchError, match="does not see the same folder"):
        batch.map(copy, models, f"memory://{tmp_path.name}", client=client)


def test_a_lost_scheduler_stops_the_run(tmp_path):
    models, out = make_models(tmp_path / "in", 3), tmp_path / "out"
    with ThreadPoolExecutor() as threads, dask(tmp_path, "scheduler", "--port", "0"):
        run = threads.submit(batch.map, copy, models, out, scheduler=address_in(tmp_path))
        wait_for_lines(out, 0)
    with pytest.raises(batch.BatchError, match="lost the scheduler"):
        run.result()


@pytest.mark.parametrize("scheduler", ["absent.json", "empty.json", "other.json", "nonsense://127.0.0.1:1"])
def test_what_is_no_address_is_refused_before_a_client_is_made(tmp_path, monkeypatch, scheduler):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("distributed.Client", lambda *arguments, **options: pytest.fail("made a client"))
    (tmp_path / "empty.json").touch()
    (tmp_path / "other.json").write_text("{}")
    with pytest.raises(batch.BatchError, match="expected an address"):
        batch.map(copy, [], "out", scheduler=scheduler)
