"""The very first picture after installing the release wheel, as in a fresh container."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import mesa
from benchmarks.process import CHECKOUT
from benchmarks.report import Verdict, at_least
from benchmarks.scenes import HELMET, SPHERES
from benchmarks.suites.startup import F3D, SIZE, shows_something
from benchmarks.timing import take_turns

MODELS = {"helmet": HELMET, "spheres": SPHERES}


def run(options):
    """The release wheel's very first picture, with no cache of any kind, against F3D's"""
    wheels = sorted((CHECKOUT / "dist").glob("veduta-*.whl"), key=os.path.getmtime)
    if not wheels:
        return [Verdict("The release wheel", "not in dist/", "python run.py release", met=False)]
    with tempfile.TemporaryDirectory() as scratch:
        # pip writes bytecode as it installs, as it did for F3D and for the libraries that both use.
        site = Path(scratch, "site")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
        subprocess.run([*pip, "--target", site, wheels[-1]], check=True)
        return [_race(name, options.corpus / path, site, options) for name, path in MODELS.items()]


def _race(name, model, site, options):
    our_png, their_png = site.parent / f"{name}-veduta.png", site.parent / f"{name}-f3d.png"
    render = [site / "bin" / "veduta", "render", model, "-o", our_png, "--size", SIZE]
    f3d = [sys.executable, "-c", F3D, model, their_png]
    runs = _first_run(render, {"PYTHONPATH": site}), _first_run(f3d, mesa.environment(options.mesa))
    ours, theirs = take_turns(runs, seconds=0, least_turns=3 if options.quick else 9, turn=1)
    print(f"{name:<8} veduta {1e3 * ours:6.0f} ms   F3D {1e3 * theirs:6.0f} ms")
    valid = shows_something(our_png) and shows_something(their_png)
    return at_least(f"The wheel's very first picture against F3D's, {name}", theirs / ours, 1, valid=valid)


def _first_run(command, settings):
    """A function that runs the command in a new home, so that neither kernels nor shaders are cached."""

    def run(_frame):
        with tempfile.TemporaryDirectory() as home:
            environment = {"HOME": home, "TMPDIR": home, "PYTHONDONTWRITEBYTECODE": "1", **settings}
            subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)

    return run
