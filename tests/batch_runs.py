"""Inputs, jobs and checks that the tests of `batch.map` share. Other processes import this."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import veduta as vd

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


def make_models(folder, names):
    """Small OBJ files, each with contents of its own. A number stands for so many."""
    names = [f"m{index}.obj" for index in range(names)] if isinstance(names, int) else names
    for index, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"# {index}\n{TRIANGLE}")
    return folder


def copy(path, folder):
    (folder / "copy.txt").write_bytes(path.read_bytes())


def slow_copy(path, folder):
    """Two files with a pause between, so that a kill is likely to find half an output."""
    copy(path, folder)
    time.sleep(0.03)
    (folder / "more").mkdir()
    (folder / "more" / "name.txt").write_text(path.name)
    return os.urandom(8).hex()  # tells one call from another


def convert(path, folder):
    vd.save(vd.load(path), folder / "model.glb")


def misbehave(path, folder):
    """Do what the file is named for."""
    copy(path, folder)
    if path.stem == "hang":
        child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(100)"])
        path.with_suffix(".tmp").write_text(f"{os.getpid()} {child.pid}")
        path.with_suffix(".tmp").rename(path.with_suffix(".pids"))
        ctypes.PyDLL(None).sleep(100)  # holds the interpreter lock
    elif path.stem == "hog":
        hoard = [b"x" * (10 << 20) for _ in range(60)]
        time.sleep(len(hoard))
    elif path.stem == "crash":
        ctypes.string_at(0)
    elif path.stem == "exit":
        sys.exit(3)
    elif path.stem == "killer":
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(100)
    elif path.stem == "corrupt":
        vd.load(path, format="glb")
    time.sleep(0.05)


def lines(out):
    """The manifest by the stem of each input, which must be there only once."""
    found = [json.loads(text) for text in (out / "manifest.jsonl").read_text().splitlines()]
    assert len({line["output"] for line in found}) == len(found)
    return {Path(line["input"]).stem: line for line in found}


def outputs(out):
    """The contents of each visible file but the manifest."""
    files = {path.relative_to(out).as_posix(): path for path in out.rglob("*") if path.is_file()}
    return {n: path.read_bytes() for n, path in files.items() if not n.startswith((".veduta", "manifest"))}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def wait_for_lines(out, count):
    manifest = out / "manifest.jsonl"
    wait_until(lambda: manifest.exists() and manifest.read_bytes().count(b"\n") >= count)


def wait_for_deaths(pids_file):
    def is_dead(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
        except OSError:
            return True

    wait_until(lambda: all(map(is_dead, pids_file.read_text().split())), 20)


def start_driver(job, files, out, **options):
    call = f"batch.map(batch_runs.{job}, {str(files)!r}, {str(out)!r}, **{options!r})"
    program = f"import sys; sys.path[:] = {sys.path!r}; import batch_runs; from veduta import batch; {call}"
    return subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.DEVNULL)
