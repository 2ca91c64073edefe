"""Every command as a whole process, on models of four sizes, beside the fastest peer that does the same."""

import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from benchmarks import mesa
from benchmarks.model_files import four_sizes
from benchmarks.report import at_least, at_most
from benchmarks.suites.startup import F3D, HEIGHT, WIDTH

ROW = "{:<10}{:<16}{:>9}{:>9}{:>9}  {}"
# A peer that takes longer is stopped, and counts as having taken this long.
PATIENCE_SECONDS = 60
MOST_SECONDS_TO_A_DEMO = 2
VEDUTA = sys.executable, "-m", "veduta"

# trimesh is spared its merging of vertices, except where `info` has to do the same.
TRIMESH_INFO = """
import sys, trimesh
mesh = trimesh.load_mesh(sys.argv[1])
print(mesh.bounds, mesh.is_watertight, mesh.is_winding_consistent, mesh.body_count)
"""
TRIMESH_CONVERT = """
import sys, trimesh
trimesh.load_scene(sys.argv[1], process=False).export(sys.argv[2], include_normals=True)
"""


def run(options):
    """Each command from start to exit, or to its first picture, against F3D and trimesh"""
    print(ROW.format("", "", "veduta s", "peer s", "ratio", ""))
    worst = {}
    with tempfile.TemporaryDirectory() as scratch:
        for number, (size, path) in enumerate(four_sizes(options, Path(scratch)).items()):
            for command, ratio in race(size, path, options, warms=number < 2):
                worst[command] = min(worst.get(command, (math.inf, "")), (ratio, size))
    slowest = max(demos(options))
    print(ROW.format("warmup", "nothing to do", *warmup(options), "", "", ""))
    return [
        *(at_least(f"veduta {name}, at worst ({size})", ratio, 1) for name, (ratio, size) in worst.items()),
        at_most("The slowest demo's first picture", slowest, MOST_SECONDS_TO_A_DEMO, "s"),
    ]


def race(size, path, options, warms):
    """Print a row for each command, and give its name and ratio. With `warms`, a first run is left out."""
    python, gl = (sys.executable, "-c"), mesa.environment(options.mesa)

    def best(timing, *arguments, **settings):
        return min(in_a_new_folder(timing, arguments, **settings) for _ in range(1 + warms))

    f3d = "F3D", best(until_exit, *python, F3D, path, "out.png", environment=gl, patience=PATIENCE_SECONDS)
    described = "trimesh", best(until_exit, *python, TRIMESH_INFO, path, patience=PATIENCE_SECONDS)
    saved = "trimesh", best(until_exit, *python, TRIMESH_CONVERT, path, "out.glb", patience=PATIENCE_SECONDS)
    for command, timing, arguments, (peer, theirs) in [
        ("render", until_exit, ["-o", "out.png", "--size", f"{WIDTH}x{HEIGHT}"], f3d),
        ("view", until_a_picture, [], f3d),
        ("info", until_exit, [], described),
        ("convert", until_exit, ["out.glb"], saved),
    ]:
        ours = best(timing, *VEDUTA, command, path, *arguments)
        print(ROW.format(command, size, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}x", peer))
        yield command, theirs / ours
    # One model is no batch: this shows what the driver and its worker add to `render`.
    ours = best(until_exit, *VEDUTA, "batch", path, "-o", "out", "--size", f"{WIDTH}x{HEIGHT}")
    print(ROW.format("batch", size, f"{ours:.2f}", "", "", ""))


def demos(options):
    from veduta.demos import DEMOS

    for name in list(DEMOS)[: 1 if options.quick else None]:
        seconds = min(in_a_new_folder(until_a_picture, (*VEDUTA, "demo", name)) for _ in range(2))
        print(ROW.format("demo", name, f"{seconds:.2f}", "", "", ""))
        yield seconds


def warmup(options):
    """A first run may have minutes of compiling to do, so `--quick` leaves it out."""
    if options.quick:
        return ["-"]
    return [f"{min(in_a_new_folder(until_exit, (*VEDUTA, 'warmup')) for _ in range(2)):.2f}"]


def in_a_new_folder(timing, command, environment=None, **settings):
    """Python may keep its bytecode, as it does for an installed program."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | (environment or {})
    with tempfile.TemporaryDirectory() as folder:
        return timing(command, cwd=folder, env=environment, **settings)


def until_exit(command, patience=None, **place):
    started = perf_counter()
    try:
        process = subprocess.run(command, capture_output=True, timeout=patience, **place)
    except subprocess.TimeoutExpired:
        return patience
    if process.returncode:
        sys.stderr.buffer.write(process.stderr)
    process.check_returncode()
    return perf_counter() - started


def until_a_picture(command, **place):
    """Do as the page does, until it is sent its first picture."""
    from websockets.sync.client import connect

    started, command = perf_counter(), [*command, "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **place) as server:
        try:
            url = next(word for word in server.stdout.readline().decode().split() if "://" in word)
            with connect(url.replace("http", "ws", 1).replace("/?", "/socket?"), max_size=None) as page:
                page.send(
                    json.dumps({"type": "size", "width": WIDTH, "height": HEIGHT, "backdrop": "#ffffff"})
                )
                next(message for message in page if isinstance(message, bytes))
                return perf_counter() - started
        finally:
            server.kill()
