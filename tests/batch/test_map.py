import errno
import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import veduta as vd
from batch_runs import (
    copy,
    lines,
    make_models,
    misbehave,
    outputs,
    start_driver,
    wait_for_deaths,
    wait_until,
)
from veduta import batch
from veduta.batch.disks import Disk
from veduta.batch.inputs import find_models
from veduta.batch.spellings import Spellings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="limits and checks rest on /proc")


def test_each_model_gets_a_folder_and_a_line_whatever_its_name(tmp_path):
    odd = ["a/same.obj", "b/same.obj", "new\nline.obj", "[a]*?.obj", "é" * 125 + ".obj", "-.OBJ"]
    models = make_models(tmp_path / "in", [*odd, os.fsdecode(b"\xff.obj")])
    factor = np.float32(2)

    def job(path, folder):
        assert not any(folder.iterdir())
        copy(path, folder)
        return {"size": factor * path.stat().st_size, "pid": os.getpid(), "nan": float("nan")}

    summary = batch.map(job, [models, models / "a/../a/same.obj", models / odd[3]], tmp_path / "o", workers=1)
    entries = list(summary.entries())
    assert (summary.ok, summary.failed, len(entries)) == (7, 0, 7)
    for line in entries:
        data = Path(line["input"]).read_bytes()
        assert (tmp_path / "o" / line["output"] / "copy.txt").read_bytes() == data
        assert line["result"] == {"size": 2 * len(data), "pid": entries[0]["result"]["pid"], "nan": None}


def test_a_bad_model_costs_only_its_own_line(tmp_path):
    causes = {"hang": "time limit", "hog": "memory limit", "crash": "Segmentation", "exit": "SystemExit: 3"}
    causes |= {"corrupt": "glTF|GLB", "absent": "No such file", "pipe": "not a regular file"}
    models = make_models(tmp_path / "in", [f"{name}.obj" for name in [*list(causes)[:5], "a", "b", "c"]])
    os.mkfifo(models / "pipe.obj")
    out = tmp_path / "out"
    summary = batch.map(misbehave, [models, models / "absent.obj"], out, timeout=3, memory=100 << 20)
    assert (summary.ok, summary.failed) == (3, 7)
    for name, words in causes.items():
        assert any(word in lines(out)[name]["cause"] for word in words.split("|"))
    assert len(outputs(out)) == 3
    wait_for_deaths(models / "hang.pids")


def test_the_memory_of_a_jobs_own_processes_counts(tmp_path):
    def job(path, folder):
        program = "import os, sys, time; print(os.getpid(), flush=True); x = b'x' * 10**8; time.sleep(100)"
        with path.with_suffix(".pids").open("w") as file:
            subprocess.run([sys.executable, "-S", "-c", program], stdout=file, start_new_session=True)

    summary = batch.map(job, make_models(tmp_path / "in", 1), tmp_path / "out", memory=50 << 20, timeout=20)
    assert "memory limit" in next(summary.entries())["cause"]
    wait_for_deaths(tmp_path / "in/m0.pids")


def test_compiling_counts_against_no_limit(tmp_path):
    def job(path, folder):
        from veduta.simd import cache

        with cache.turn_to_write(f"test-{os.getpid()}"):
            kept = b"x" * (150 << 20)
            time.sleep(1.2)
        time.sleep(0.1)
        return len(kept)

    assert batch.map(job, make_models(tmp_path / "in", 1), tmp_path / "o", timeout=1, memory=50 << 20).ok == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_driver_and_no_second_run_joins_it(tmp_path, number):
    models, out = make_models(tmp_path / "in", ["hang.obj"]), tmp_path / "out"
    with start_driver("misbehave", models, out) as driver:
        try:
            wait_until((models / "hang.pids").exists)
            with pytest.raises(batch.BatchError, match="another run"):
                batch.map(copy, models, out)
            driver.send_signal(number)
            assert driver.wait(20) == -number
        finally:
            driver.kill()
    wait_for_deaths(models / "hang.pids")
    assert not outputs(out) and not lines(out)


def test_a_full_disk_stops_the_run(tmp_path):
    def job(path, folder):
        raise vd.FileError("a.png", "cannot write") from OSError(errno.ENOSPC, "")

    with pytest.raises(batch.BatchError, match="disk is full"):
        batch.map(job, make_models(tmp_path / "in", 20), tmp_path / "out", workers=1)
    assert not lines(tmp_path / "out")


def test_cores_are_shared_out_and_dask_is_not_imported(tmp_path):
    make_models(tmp_path / "in", 2)
    program = """
import sys, veduta as vd
for files in "in", "in/m0.obj":
    summary = vd.batch.map(lambda path, folder: vd.get_threads(), files, files + "-out")
    print([line["result"] for line in summary.entries()])
assert not {"dask", "distributed", "fsspec"} & set(sys.modules)
"""
    environment = os.environ | {"VEDUTA_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=environment)
    assert printed.split() == [b"[1,", b"1]", b"[2]"]


def test_inputs_are_taken_as_they_are_needed(tmp_path):
    def files():
        for index in range(100):
            assert index - len(lines(tmp_path)) <= 8
            yield tmp_path / f"absent{index}.obj"

    assert batch.map(copy, files(), tmp_path, workers=1).failed == 100


def test_flat_outputs_in_the_input_folder_are_not_taken_for_inputs(tmp_path, capsys):
    def job(path, folder):
        (folder / "any.small.obj").write_text("v 0 0 0")

    make_models(tmp_path, 2)
    batch.map(job, tmp_path, tmp_path, flat=True, progress=True)
    assert "2/2" in capsys.readouterr().err
    again = batch.map(job, tmp_path, tmp_path, flat=True)
    assert (again.ok, again.skipped) == (2, 2)
    assert set(outputs(tmp_path)) == {"m0.obj", "m1.obj"} | {
        f"{e['output']}.small.obj" for e in again.entries()
    }


@pytest.mark.parametrize(
    ("pattern", "stems"),
    [("", "abc"), ("*", "abc"), ("*.obj", "a"), ("**/*.obj", "abc"), ("s?b/*.png", "d"), ("sub/**", "bc")],
)
def test_folders_and_globs(tmp_path, pattern, stems):
    names = ["a.obj", "._a.obj", "a.mtl", "sub/b.obj", "sub/d.png", "sub/deep/c.obj", "out/e.obj"]
    root = make_models(tmp_path / "[x]", names)
    (root / "sub/deep/loop").symlink_to(root / "sub")
    found = find_models(root / pattern, (".obj",), str(root / "out"), None)
    assert {Path(model.path).stem for model in found} == set(stems)


@pytest.mark.parametrize(
    "options",
    [{"workers": 0}, {"timeout": 0}, {"memory": 4}, {"workers": 1, "scheduler": "x"}, {"flat": "no"}],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        batch.map(copy, [], tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_model_that_is_named_like_an_output_is_not_passed_over(tmp_path):
    make_models(tmp_path, ["chair-0123456789abcdef.obj", "desk-0123456789abcdef/model.obj"])
    assert len(list(find_models(tmp_path, (".obj",), str(tmp_path), None))) == 2


def test_a_folder_that_vanishes_during_the_search_is_one_bad_input(tmp_path):
    make_models(tmp_path, ["a/m.obj", "b/m.obj"])
    found = find_models(tmp_path, (".obj",), "", None)
    other = tmp_path / ("b" if Path(next(found).path).parent.name == "a" else "a")
    shutil.rmtree(other)
    assert [model.path for model in found] == [str(other)]


def test_what_cannot_be_published_costs_only_its_own_line(tmp_path):
    def job(path, folder):
        (folder / path.name).touch()
        if path.stem == "tidy":
            shutil.rmtree(folder)

    models = make_models(tmp_path / "in", ["good.obj", "tidy.obj", "v1." + "x" * 240 + ".obj"])
    summary = batch.map(job, models, tmp_path / "out", flat=True, workers=1)
    assert (summary.ok, summary.failed) == (1, 2)


def test_looking_for_a_missing_texture_keeps_no_names_in_memory():
    class Library(Disk):
        def names(self, folder):
            return (f"Model{number}.PNG" for number in range(10_000))

    spellings = Spellings()
    tracemalloc.start()
    try:
        assert spellings.find(Library(), None, "/model77.png") == "/Model77.PNG"
        assert spellings.find(Library(), None, "/Absent.png") == "/absent.png"
        assert tracemalloc.get_traced_memory()[1] < 200_000
    finally:
        tracemalloc.stop()
