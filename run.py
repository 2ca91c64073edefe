"""Set veduta up in a virtual environment of its own, then run something. Needs only Python.

python run.py example             render examples/still_life.py
python run.py test [OPTIONS]      run the tests; options go to pytest
python run.py bench [OPTIONS]     measure against other renderers; see --help
python run.py release [OPTIONS]   build a wheel that carries compiled kernels, into dist/
python run.py installs WHEEL      check that wheel, and other ways of installing; see --help
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
OLDEST_PYTHON = (3, 11)

# For each command: its environment, the pip installs that fill it, and the arguments to its Python.
COMMANDS = {
    "example": (".venv", [["-e", "."]], ["examples/still_life.py"]),
    "test": (".venv", [["-e", ".[dev,interop,browser,docs]"]], ["-m", "pytest"]),
    "release": (".venv", [["-e", ".[release]"]], ["-m", "tools.release"]),
    "installs": (".venv", [["-e", ".[release]"]], ["-m", "tools.check_installs"]),
    # pyrender pins a PyOpenGL too old to upload textures, so a second install overrides the pin.
    "bench": (
        "benchmarks/.peers/venv",
        [["-e", ".[bench]"], ["--no-warn-conflicts", "PyOpenGL>=3.1.7"]],
        ["-m", "benchmarks"],
    ),
}


def prepare(folder, installs):
    """Return the Python of the environment in `folder`, installing only if the requirements changed."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    requirements = [(CHECKOUT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")]
    digest = hashlib.sha256(repr((CHECKOUT, installs, requirements)).encode()).hexdigest()
    stamp = folder / f"installed-{digest[:16]}"
    if not (stamp.exists() and python.exists()):
        print(f"Installing into {folder} ...", file=sys.stderr, flush=True)
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        for arguments in installs:
            subprocess.run([*pip, "-c", "constraints.txt", *arguments], cwd=CHECKOUT, check=True)
        stamp.touch()
    return python


def main(command=None, *options):
    if command not in COMMANDS:
        print(__doc__, file=sys.stderr)
        return 0 if command in ("-h", "--help") else 2
    if sys.version_info < OLDEST_PYTHON:
        return "veduta needs Python {}.{} or later; this is {}".format(*OLDEST_PYTHON, sys.version.split()[0])
    folder, installs, arguments = COMMANDS[command]
    try:
        python = prepare(CHECKOUT / folder, installs)
    except subprocess.CalledProcessError as error:
        return f"Setting up {folder} failed: {error}"
    return subprocess.run([python, *arguments, *options], cwd=CHECKOUT).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
