"""Build a wheel that carries its kernels, compiled for Linux with AVX-512, AVX2 and NEON."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
MACHINES = "linux-x86_64-avx512", "linux-x86_64-avx2", "linux-aarch64-neon"


def export(commit, folder):
    """Copy a commit's files to `folder`, so that neither stray files nor edits reach the wheel."""
    archive = folder / "sources.zip"
    subprocess.run(["git", "archive", "--output", archive, commit], cwd=CHECKOUT, check=True)
    shutil.unpack_archive(archive, folder)
    archive.unlink()


def ship_kernels(sources, machine):
    """The number of lanes is fixed on import, so each machine takes a process of its own."""
    settings = {"PYTHONPATH": str(sources / "src"), "VEDUTA_COMPILE_FOR": machine, "VEDUTA_CHECK_BOUNDS": ""}
    command = [sys.executable, "-m", "tools.ship_kernels"]
    subprocess.run(command, cwd=sources, env=os.environ | settings, check=True)


def build_wheel(sources, output):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=sources, check=True)
    (wheel,) = (sources / "dist").iterdir()
    output.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(wheel, output))


def main():
    parser = argparse.ArgumentParser(prog="python run.py release", description=__doc__)
    parser.add_argument("--commit", default="HEAD", help="what to build; default: %(default)s")
    parser.add_argument("--output", type=Path, default=CHECKOUT / "dist", metavar="DIR", help="default: dist")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="tiers to compile at once")
    options = parser.parse_args()
    print(f"Building {options.commit}, without uncommitted changes. Kernels not in the cache take minutes.")
    try:
        with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
            sources = Path(scratch)
            export(options.commit, sources)
            list(pool.map(lambda machine: ship_kernels(sources, machine), MACHINES))
            wheel = build_wheel(sources, options.output)
    except subprocess.CalledProcessError as error:
        return f"No wheel was built: {error}"
    print(f"{wheel}: {wheel.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    sys.exit(main())
