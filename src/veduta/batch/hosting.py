"""What runs in the killable process: the user's function, with an ear for its warnings and its files."""

import contextlib
import json
import os
import pickle
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from veduta import isolation
from veduta.batch.errors import is_disk_full
from veduta.errors import FileError, FileWarning
from veduta.io import source

_MOST_WARNINGS, _LONGEST_MESSAGE = 100, 2000

_function: Callable[[Path, Path], object]
_folder: str


class Outcome(NamedTuple):
    cause: str | None
    result: Any = None
    warnings: tuple[str, ...] = ()
    is_disk_full: bool = False


def prepare(function: bytes, folder: str, module_paths: list[str]) -> str | None:
    """Load the job, or say why that fails."""
    global _function, _folder
    with contextlib.suppress(OSError):  # If the machine does run out of memory, this is the process to lose.
        Path("/proc/self/oom_score_adj").write_text("1000")
    _folder = folder if os.path.isdir(folder) else os.getcwd()
    os.chdir(_folder)
    sys.path += [path for path in module_paths if path not in sys.path]
    try:
        _function = pickle.loads(function)
    except Exception as error:
        return _cause(error)
    source.observers.append(isolation.ask_parent)
    return None


def work(path: Path, folder: Path) -> Outcome:
    os.chdir(_folder)
    with warnings.catch_warnings(record=True, action="always", category=FileWarning) as caught:
        try:
            outcome = Outcome(None, _as_json(_function(path, folder)))
        except BaseException as error:  # `sys.exit` too
            is_own = isinstance(error, FileError) and error.path == str(path)
            cause = error.cause if isinstance(error, FileError) and is_own else _cause(error)
            outcome = Outcome(cause[:_LONGEST_MESSAGE], is_disk_full=is_disk_full(error))
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()
    messages = dict.fromkeys(str(warning.message)[:_LONGEST_MESSAGE] for warning in caught)
    return outcome._replace(warnings=tuple(messages)[:_MOST_WARNINGS])


def _cause(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return f"ran out of memory: {error}".removesuffix(": ")
    return (
        str(error) if isinstance(error, FileError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    )


def _as_json(result: object) -> Any:
    """NaN and infinities, which JSON lacks, become null."""
    return json.loads(json.dumps(result, default=_plain), parse_constant=lambda name: None)


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"the function's result must be JSON-able, but it holds a {type(value).__name__}")
