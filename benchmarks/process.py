"""Calling a function in a new process, since Mesa and veduta read their settings once, from the environment.

multiprocessing will not do: it cannot set the environment, and veduta takes one thread in its children.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def isolated(function, *arguments, environment=None):
    """Return `function(*arguments)`, run in a new Python with `environment` added to this one's."""
    with tempfile.TemporaryDirectory() as folder:
        mailbox = Path(folder) / "call"
        mailbox.write_bytes(pickle.dumps((function, arguments)))
        command = [sys.executable, "-m", __name__, mailbox]
        subprocess.run(command, env=os.environ | (environment or {}), cwd=CHECKOUT, check=True)
        return pickle.loads(mailbox.read_bytes())


def _answer(mailbox):
    function, arguments = pickle.loads(mailbox.read_bytes())
    mailbox.write_bytes(pickle.dumps(function(*arguments)))


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))
