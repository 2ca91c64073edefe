import os
import random
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

import veduta as vd
from batch_runs import (
    TRIANGLE,
    convert,
    copy,
    lines,
    make_models,
    outputs,
    slow_copy,
    start_driver,
    wait_for_lines,
)
from veduta import batch
from veduta.batch.fingerprints import fingerprint


def test_a_killed_driver_loses_nothing_and_redoes_nothing(tmp_path):
    models, out, rng = make_models(tmp_path / "in", 30), tmp_path / "out", random.Random(5)
    finished = {}
    for count in (3, 12):
        with start_driver("slow_copy", models, out, workers=2) as driver:
            wait_for_lines(out, count)
            time.sleep(rng.uniform(0, 0.05))
            driver.kill()
        folders = list(out.glob("m[0-9]*"))
        assert len(outputs(out)) == 2 * len(folders)
        finished = lines(out) | finished
    summary = batch.map(slow_copy, models, out)
    assert (summary.ok, summary.skipped) == (30, len(folders))
    assert all(lines(out)[name] == line for name, line in finished.items())
    assert not any((out / ".veduta/runs").iterdir())
    batch.map(slow_copy, models, tmp_path / "unbroken")
    assert outputs(out) == outputs(tmp_path / "unbroken")


def test_changes_to_inputs_and_outputs_are_noticed(tmp_path):
    models, out = make_models(tmp_path / "in", 7), tmp_path / "out"
    for index in (2, 3, 4):
        (models / f"m{index}.obj").write_text(f"mtllib m{index}.mtl\nusemtl a\n{TRIANGLE}")
    (models / "m2.mtl").write_text("newmtl a\nKd 1 0 0\n")
    (models / "m4.mtl").write_text("newmtl a\nmap_Kd wood.png\n")
    batch.map(convert, models, out, workers=1)
    assert "m3.mtl" in lines(out)["m3"]["warnings"][0]
    assert batch.map(convert, models, out).skipped == 7

    before = (models / "m0.obj").stat()
    (models / "m0.obj").write_text((models / "m0.obj").read_text().replace("v 1", "v 2"))
    os.utime(models / "m0.obj", ns=(before.st_atime_ns, before.st_mtime_ns))
    shutil.rmtree(out / lines(out)["m1"]["output"])
    (models / "m2.mtl").write_text("newmtl a\nKd 0 1 0\n")
    (models / "M3.MTL").write_text("newmtl a\nKd 0 0 1\n")
    (tmp_path / "textures").mkdir()
    vd.write_image(tmp_path / "textures/wood.png", np.zeros((2, 2, 4), np.uint8))
    (out / lines(out)["m5"]["output"] / "model.glb").write_bytes(b"")
    (models / "m6.obj").touch()
    assert batch.map(convert, models, out, workers=1).skipped == 1
    batch.map(convert, models, tmp_path / "fresh", workers=1)
    assert outputs(out) == outputs(tmp_path / "fresh")


def test_a_changed_job_replaces_its_own_files_and_no_others(tmp_path):
    def writing(name):
        return lambda path, folder: (folder / name).write_text(name)

    models, out = make_models(tmp_path / "in", 6), tmp_path / "out"
    batch.map(writing("old"), models, out, workers=1)
    folder = {name: out / line["output"] for name, line in lines(out).items()}
    shutil.rmtree(folder["m4"])
    shutil.rmtree(folder["m5"])
    (tmp_path / "elsewhere").mkdir()
    folder["m5"].symlink_to(tmp_path / "elsewhere")
    mine = [folder["m1"] / "notes", folder["m2"] / "new", folder["m3"] / "old", folder["m4"]]
    for path in mine:
        path.write_text("own")
    summary = batch.map(writing("new"), models, out, workers=1)
    assert (summary.ok, summary.skipped) == (2, 0)
    assert all(path.read_text() == "own" for path in mine)
    assert os.listdir(folder["m0"]) == ["new"] and sorted(os.listdir(folder["m1"])) == ["new", "notes"]
    assert all("did not write" in lines(out)[name]["cause"] for name in ("m2", "m3", "m4", "m5"))
    assert not os.listdir(tmp_path / "elsewhere")


def test_failures_are_tried_again_unless_that_is_turned_off(tmp_path):
    def job(path, folder):
        return (path.parent / "needed").read_text()

    models, out = make_models(tmp_path / "in", 1), tmp_path / "out"
    batch.map(copy, models, out)
    assert batch.map(job, models, out).failed == 1
    assert not outputs(out)
    (models / "needed").write_text("there")
    assert batch.map(job, models, out, retry=False).failed == 1
    assert batch.map(job, models, out).ok == 1
    assert lines(out)["m0"]["result"] == "there"


def test_the_manifest_keeps_other_runs_lines_and_mends_itself(tmp_path):
    models, out = make_models(tmp_path / "in", 3), tmp_path / "out"
    batch.map(copy, models, out, workers=1)
    whole = (out / "manifest.jsonl").read_bytes()
    (out / "manifest.jsonl").write_bytes(whole[:-30])
    assert batch.map(copy, models / "m2.obj", out).skipped == 1
    assert (out / "manifest.jsonl").read_bytes() == whole


def test_the_default_key_follows_code_and_values_but_not_the_process(tmp_path):
    program = """
import dataclasses, functools, numpy as np
from veduta.batch.fingerprints import fingerprint
@dataclasses.dataclass
class Options:
    names: set
    def scale(self): return {0}
TABLE = np.arange({1})
def helper(n): return helper(n - 1) if n in {{"a", "b", "c"}} else TABLE
def job(path, folder, options): return [helper(n) for n in options.names]
print(fingerprint(functools.partial(job, options=Options({{"x", "y", "z", {2}}}))))
"""

    def keys(seed, *variants):
        text = "\n" * seed + "".join(program.format(*variant) for variant in variants)
        environment = os.environ | {"PYTHONHASHSEED": str(seed)}
        return subprocess.check_output([sys.executable, "-c", text], env=environment).split()

    first = keys(1, (1, 1, 1), (2, 1, 1), (1, 2, 1), (1, 1, 2))
    assert len(set(first)) == 4
    assert keys(2, (1, 1, 1)) == first[:1]


@pytest.mark.parametrize("after_a_run", [False, True])
def test_a_foreign_manifest_is_refused(tmp_path, after_a_run):
    if after_a_run:
        batch.map(copy, [], tmp_path)
    (tmp_path / "manifest.jsonl").write_text('{"input": "mine"}\n')
    with pytest.raises(vd.FileError, match="did not write"):
        batch.map(copy, [], tmp_path)
    assert (tmp_path / "manifest.jsonl").read_text() == '{"input": "mine"}\n'


def test_the_key_follows_a_module_that_the_function_imports_itself(tmp_path, monkeypatch):
    def job(path, folder):
        import json

        from own_tools import sizes

        return json.dumps(sizes.WIDTH)

    monkeypatch.syspath_prepend(make_models(tmp_path, ["own_tools/sizes.py", "own_tools/other.py"]))
    first = fingerprint(job)
    (tmp_path / "own_tools/other.py").write_text("WIDTH = 1")
    assert fingerprint(job) == first
    (tmp_path / "own_tools/sizes.py").write_text("WIDTH = 2")
    assert fingerprint(job) != first


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_line_that_does_not_fit_is_not_left_in_part(tmp_path):
    program = """
import resource, veduta as vd
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
vd.batch.map(print, [f"absent{number}.obj" for number in range(100)], "out")
"""
    run = subprocess.run([sys.executable, "-B", "-c", program], cwd=tmp_path, capture_output=True)
    assert b"File too large" in run.stderr
    assert 0 < len(lines(tmp_path / "out")) < 100
