"""Whole processes, from their start to their exit."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import mesa
from benchmarks.report import at_least, at_most
from benchmarks.scenes import HELMET
from benchmarks.timing import take_turns, timed

WIDTH, HEIGHT = 1024, 768
SIZE = f"{WIDTH}x{HEIGHT}"

# F3D's wheel has no command, so this is the least that makes it save a picture: no plugins, no effects.
F3D = f"""
import sys, f3d
engine = f3d.Engine.create_egl()
engine.window.size = {WIDTH}, {HEIGHT}
engine.scene.add(sys.argv[1])
engine.window.render_to_image().save(sys.argv[2])
"""


def first_picture(options):
    """From process start to a saved PNG of the helmet, against F3D"""
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.pictures or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        our_png, their_png = folder / "startup-veduta.png", folder / "startup-f3d.png"
        f3d = [sys.executable, "-c", F3D, options.corpus / HELMET, their_png]
        commands = {
            "veduta render": _command(_render_helmet(options, our_png)),
            "F3D": _command(f3d, mesa.environment(options.mesa)),
        }
        ours, theirs = _medians(commands, options)
        valid = shows_something(our_png) and shows_something(their_png)
    return [at_least("Start to a saved PNG against F3D", theirs / ours, 1.5, valid=valid)]


def imports(options):
    """`import veduta` and `veduta --help`, with Python's own start"""
    commands = {
        "import veduta": _command([sys.executable, "-c", "import veduta"]),
        "veduta --help": _command([_veduta(), "--help"]),
    }
    times = zip(commands, _medians(commands, options), strict=True)
    return [at_most(name, seconds, 0.3, "s") for name, seconds in times]


def compiling(options):
    """The first `veduta render`, rasterized and path traced, each with an empty kernel cache"""
    traced = _first_run(options, "128x96", "--method", "path", "--samples", "4")
    return [
        at_most("The very first render, compiling included", _first_run(options, SIZE), 20, "s"),
        at_most("The very first path-traced picture, compiling included", traced, 30, "s"),
    ]


def _first_run(options, *arguments):
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as folder:
        command = _render_helmet(options, Path(folder) / "helmet.png", *arguments)
        render = _command(command, {"VEDUTA_CACHE": cache})
        first, second = timed(render)[0], timed(render)[0]
    print(f"--size {' '.join(arguments)}: first run {first:.2f} s, second run {second:.2f} s")
    return first


def _veduta():
    return shutil.which("veduta", path=sysconfig.get_path("scripts"))


def _render_helmet(options, output, size=SIZE, *more):
    return [_veduta(), "render", options.corpus / HELMET, "-o", output, "--size", size, *more]


def _command(arguments, environment=None):
    """Return a function that runs a command quietly, and lets Python keep its bytecode."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | (environment or {})

    def run(_frame=0):
        process = subprocess.run(arguments, env=environment, capture_output=True)
        if process.returncode:
            sys.stderr.buffer.write(process.stderr)
        process.check_returncode()

    return run


def _medians(commands, options):
    """Print and return each command's median seconds, after a first run that warms every cache."""
    firsts = [timed(run)[0] for run in commands.values()]
    medians = take_turns(commands.values(), seconds=0, least_turns=3 if options.quick else 9, turn=1)
    for name, seconds, first in zip(commands, medians, firsts, strict=True):
        print(f"{name:<15}{1e3 * seconds:8.0f} ms   (first run {1e3 * first:.0f} ms)")
    return medians


def shows_something(path):
    """Each program frames and lights the model in its own way, so the pictures cannot be compared."""
    with Image.open(path) as image:
        pixels = np.asarray(image)
    return bool(pixels.shape[:2] == (HEIGHT, WIDTH) and (pixels != pixels[0, 0]).any(axis=-1).mean() > 0.05)
