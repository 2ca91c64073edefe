"""Install veduta in the ways that users do, outside the checkout, and see that each draws the same picture.

Needs Linux on x86-64 with AVX2, and a release wheel. Pythons come from conda-forge, through micromamba.
"""

import argparse
import contextlib
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from tools.release import CHECKOUT

PYTHONS = "3.11", "3.12", "3.13"
NOBODY = 65534


class Failure(Exception):
    """A case did not go as it should."""


def run(*command, **options):
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if process.returncode:
        raise Failure(f"{command[0]} ended with status {process.returncode}:\n{process.stderr[-3000:]}")
    return process.stdout


def expect(found, wanted):
    if found != wanted:
        raise Failure(f"expected {wanted}, got {found}")


class Site:
    """A folder outside the checkout, with Pythons, their environments, and the pictures that they draw."""

    def __init__(self, folder, wheel, url):
        self.folder, self.wheel, self.url = folder, wheel, url
        self.folder.chmod(0o755)  # for the case that runs as another user
        self.program = shutil.copy(CHECKOUT / "tools" / "first_pictures.py", folder)
        self.first_picture = None
        self._seeds = itertools.count()
        self._environments = {}

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def install(self, version, *requirements):
        """The Python of an environment with these requirements, and without the project's constraints."""
        if (version, requirements) not in self._environments:
            base, environment = self.folder / f"python-{version}", self.new_folder()
            environment.chmod(0o755)
            if not base.exists():
                run("micromamba", "create", "-y", "-p", base, "-c", "conda-forge", f"python={version}")
            uv, python = (sys.executable, "-m", "uv"), environment / "bin" / "python"
            run(*uv, "venv", "--python", base / "bin" / "python", environment)
            run(*uv, "pip", "install", "--python", python, *requirements, cwd=self.folder)
            self._environments[version, requirements] = python
        return self._environments[version, requirements]

    def draw(self, python, *arguments, user=None, **settings):
        """Draw with a new home and hash seed. Returns "compiled", or "ready" if Numba was never imported."""
        home = self.new_folder()
        if user:
            os.chown(home, user, user)
        defaults = {"HOME": home, "TMPDIR": home, "PYTHONHASHSEED": next(self._seeds)}
        environment = {name: str(value) for name, value in (defaults | settings).items()}
        picture = home / "picture.png"
        output = run(python, self.program, picture, *arguments, cwd=home, env=environment, user=user)
        self._compare(np.asarray(Image.open(picture).convert("RGB"), float))
        return output.split()[-1]

    def _compare(self, picture):
        if self.first_picture is None:
            self.first_picture = picture
        if picture.std() < 10 or np.abs(picture - self.first_picture).mean() > 0.05:
            raise Failure("the picture is blank, or differs from the first")


def wheel(site, version):
    """The release wheel, which must compile nothing"""
    expect(site.draw(site.install(version, site.wheel), "--everything"), "ready")


def git(site, version):
    """A git URL, which compiles once"""
    python, cache = site.install(version, site.url), site.new_folder()
    expect([site.draw(python, VEDUTA_CACHE=cache) for _ in range(2)], ["compiled", "ready"])


def tiers(site, version):
    """The wheel on AVX2, and on a tier that it does not carry"""
    python = site.install(version, site.wheel)
    expect(site.draw(python, "--everything", VEDUTA_SIMD="avx2"), "ready")
    expect(site.draw(python, VEDUTA_SIMD="baseline"), "compiled")


def lowest(site, version):
    """The lowest declared version of each dependency, with the wheel's kernels and without"""
    declared = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    python = site.install(version, site.wheel, *declared, "--resolution=lowest-direct")
    expect(site.draw(python, "--everything"), "ready")
    expect(site.draw(python, VEDUTA_SIMD="baseline"), "compiled")


def read_only(site, version):
    """A read-only install and no writable home"""
    user = NOBODY if os.geteuid() == 0 else None  # root may write anywhere
    for source, outcome in (site.wheel, "ready"), (site.url, "compiled"):
        python = site.install(version, source)
        with _unwritable(python.parents[1]):
            expect(site.draw(python, user=user, HOME=python.parents[1]), outcome)


def together(site, version):
    """Eight first runs at once on an empty cache"""
    python, cache = site.install(version, site.url), site.new_folder()
    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(lambda _: site.draw(python, VEDUTA_CACHE=cache), range(8)))
    expect("compiled" in outcomes, True)
    expect(site.draw(python, VEDUTA_CACHE=cache), "ready")


def damaged(site, version):
    """A cache made on another tier of processor, and then damaged"""
    python, cache = site.install(version, site.url), site.new_folder()
    site.draw(python, VEDUTA_CACHE=cache, VEDUTA_SIMD="avx2")
    expect(site.draw(python, VEDUTA_CACHE=cache, VEDUTA_SIMD="baseline"), "compiled")
    harms = (lambda _: b""), (lambda code: code[:-100]), (lambda code: code[:200] + bytes(50) + code[250:])
    for path, harm in zip(sorted((cache / "kernels").iterdir()), itertools.cycle(harms)):
        path.write_bytes(harm(path.read_bytes()))
    outcomes = [site.draw(python, VEDUTA_CACHE=cache, VEDUTA_SIMD="avx2") for _ in range(2)]
    expect(outcomes, ["compiled", "ready"])


@contextlib.contextmanager
def _unwritable(environment):
    """Only folders change, since files may be hard links into the installer's cache."""
    folders = [folder for folder, _, _ in os.walk(environment)]
    try:
        for folder in folders:
            os.chmod(folder, 0o555)
        yield
    finally:
        for folder in folders:
            os.chmod(folder, 0o755)


CASES = {
    **{f"{case.__name__}-{version}": (case, version) for case in (wheel, git) for version in PYTHONS},
    **{case.__name__: (case, PYTHONS[0]) for case in (tiers, lowest, read_only, together, damaged)},
}


def main():
    parser = argparse.ArgumentParser(prog="python run.py installs", description=__doc__)
    parser.add_argument("wheel", type=Path, help="what `python run.py release` built")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"default: all of {', '.join(CASES)}")
    options = parser.parse_args()
    if unknown := set(options.cases) - CASES.keys():
        parser.error(f"no case {min(unknown)!r}; choose from {', '.join(CASES)}")
    if not options.wheel.is_file():
        parser.error(f"no wheel at {options.wheel}")
    if not shutil.which("micromamba"):
        parser.error("the Pythons come from conda-forge: put micromamba on PATH")
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(Path(scratch), options.wheel.resolve(), f"git+{CHECKOUT.as_uri()}")
        for name in options.cases or CASES:
            case, version = CASES[name]
            print(f"{name:<12}{case.__doc__}: ", end="", flush=True)
            try:
                case(site, version)
                print("ok")
            except Failure as failure:
                print(f"FAILED: {failure}")
                failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
