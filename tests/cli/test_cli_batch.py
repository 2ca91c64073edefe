import contextlib
import re
import subprocess
import sys
from urllib.parse import unquote

import pytest
from click.testing import CliRunner

import veduta as vd
from veduta import modeling
from veduta.batch.rendering import api
from veduta.batch.storage import Store
from veduta.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:.*this format cannot keep")


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("in", "in/more", "empty"):
        (tmp_path / folder).mkdir()
    for path in ("in/a #1.stl", "in/more/a #1.stl"):
        vd.save(modeling.box(1), path)


def run(line, status=0):
    result = CliRunner().invoke(main, ["batch", *line.split()], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def pictures_on_the_sheet(out):
    links = set(re.findall(r'src="([^"]*)"', (out / "index.html").read_text()))
    return [out / unquote(link) for link in links]


def test_a_failure_costs_only_itself(tmp_path):
    (tmp_path / "in" / "broken.glb").write_bytes(b"glTF and no more")
    result = run("in -o out --views 2 --size 32x24 --workers 1", status=1)
    assert result.stdout.startswith("2 ok, 1 failed")
    assert "broken.glb" in result.stderr
    assert [path.is_file() for path in pictures_on_the_sheet(tmp_path / "out")] == [True, True]


def test_flat_thumbnails_are_not_made_twice(tmp_path):
    line = "in -o out --flat --format jpg --size 32x24 --workers 1"
    run(line)
    assert "2 ok (2 from before)" in run(line).stdout
    thumbnails = sorted((tmp_path / "out").glob("*.jpg"))
    assert len(thumbnails) == 2
    assert sorted(pictures_on_the_sheet(tmp_path / "out")) == thumbnails


def test_ctrl_c_leaves_a_sheet_of_what_is_finished(tmp_path, monkeypatch):
    def interrupted(*arguments, **options):
        finish(*arguments, **options)
        raise KeyboardInterrupt

    finish = api.map
    monkeypatch.setattr(api, "map", interrupted)
    assert "resumes" in run("in -o out --size 32x24 --workers 1", status=130).stderr
    assert len(pictures_on_the_sheet(tmp_path / "out")) == 2


def test_someone_elses_page_stops_it_before_any_work(tmp_path):
    (tmp_path / "empty" / "index.html").write_text("mine")
    assert "index.html" in run("in -o empty", status=1).stderr
    assert (tmp_path / "empty" / "index.html").read_text() == "mine"
    assert not list((tmp_path / "empty").rglob("*.png"))


def test_no_model_is_a_failure():
    assert "no model" in run("empty -o out", status=1).stderr


def test_files_of_other_kinds_are_counted_once(tmp_path):
    for name in ("empty/a.STEP", "in/a.blend", "in/more/b.step", "in/more/c.step", "in/README", "in/.hidden"):
        (tmp_path / name).touch()
    printed = run("in in/**/* -o out --size 32x24 --workers 1").stdout
    assert "Passed over 4 files of other kinds: 2 .step, 1 with no extension, 1 .blend." in printed
    assert "only 1 file of another kind: 1 .step" in run("empty -o out", status=1).stderr


def test_a_fault_of_the_run_leaves_a_sheet_of_what_is_finished(tmp_path, monkeypatch):
    def count(summary, line, is_skipped):
        raise vd.batch.BatchError("lost the scheduler")

    monkeypatch.setattr(vd.batch.Summary, "count", count)
    assert "lost the scheduler" in run("in -o out --size 32x24 --workers 1", status=1).stderr
    assert [path.is_file() for path in pictures_on_the_sheet(tmp_path / "out")] == [True]


def test_no_sheet_ends_a_run_that_has_taken_over(tmp_path, monkeypatch):
    def taken_over(*arguments, **options):
        finish(*arguments, **options)
        stack.enter_context(successor.running())
        raise vd.batch.BatchError("another run has taken over")

    out = f"memory://{tmp_path.name}"
    finish, successor = api.map, Store(out)
    monkeypatch.setattr(api, "map", taken_over)
    with contextlib.ExitStack() as stack:
        run(f"in -o {out} --size 32x24 --workers 1", status=1)
        assert successor.is_running()


def test_options_reach_the_job(monkeypatch):
    def stop(job, files, out, running):
        seen.update(vars(job), **job.look, **running)
        raise KeyboardInterrupt

    seen = {}
    monkeypatch.setattr(api, "_run", stop)
    run(
        "in -o out --method path --samples 3 --tonemap none "
        "--timeout 5 --memory 1.5GiB --views 4 --rig sphere --wireframe",
        130,
    )
    expected = {
        "method": vd.PathTracer(3),
        "tonemap": None,
        "timeout": 5,
        "memory": 3 << 29,
        "rig": "sphere",
        "wireframe": True,
    }
    assert {name: seen[name] for name in expected} == expected


@pytest.mark.parametrize(
    "options",
    [
        *(
            "--views 0",
            "--rig sphere",
            "--views 2 --cameras c.json",
            "--flat --views 2",
            "--flat --format npz",
        ),
        *("--previews", "--depth-scale 5", "--bounces 2", "--background environment", "--timeout 0"),
        *("--memory lots", "--memory 4KB", "--method radiosity --bounces 0"),
    ],
)
def test_wrong_usage(tmp_path, options):
    run(f"in -o out {options}", status=2)
    assert not (tmp_path / "out").exists()


def test_other_commands_do_not_load_batch():
    code = "import sys, veduta.cli; sys.exit('veduta.batch' in sys.modules or 'fsspec' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_summary_is_of_this_run_alone(tmp_path):
    (tmp_path / "a_earlier.glb").write_bytes(b"glTF and no more")
    (tmp_path / "warned.obj").write_text("mtllib absent.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    assert "1 with warnings" in run("a_earlier.glb warned.obj -o out --size 32x24 --workers 1", 1).stderr
    told = run(" ".join(f"absent{n}.obj" for n in range(7)) + " -o out --workers 1", 1).stderr
    assert told.count("absent") == 5 and "And 2 more" in told
    assert "earlier" not in told and "warnings" not in told
