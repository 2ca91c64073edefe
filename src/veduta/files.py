"""Reading and writing whole files, with failures reported as `FileError`."""

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO, TypeAlias

from veduta import checks
from veduta.errors import FileError

FilePath: TypeAlias = str | os.PathLike[str]

#: No deflated data unpacks to more than this many times its size.
BEST_DEFLATE_RATIO = 1032


def extension(path: FilePath) -> str:
    """The last extension of `path` in lower case, with its dot; empty if there is none."""
    return os.path.splitext(checks.path("path", path))[1].lower()


def name_of(file: object) -> str:
    """What to call a file object in messages."""
    name = getattr(file, "name", None)
    return os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) and name else "<file>"


@contextlib.contextmanager
def as_file_error(path: FilePath) -> Iterator[None]:
    """Report the block's `OSError` as a `FileError` about `path`."""
    if "\0" in checks.path("path", path):
        raise FileError(path, "a file name cannot hold a null character")
    try:
        yield
    except OSError as error:
        raise FileError(path, error.strerror or str(error)) from error


def read_bytes(path: FilePath) -> bytes:
    """The contents of a regular file. Pipes and devices, which may never end, are refused."""
    with as_file_error(path):
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise FileError(path, "not a regular file")
        with open(path, "rb", buffering=0) as file:
            return file.read()


@contextlib.contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """Open a binary file that takes the name `path` only if the block succeeds.

    A failure leaves whatever was at `path` untouched. As with `open`, a symbolic link is written
    through, a new file gets the umask's permissions and a replaced one keeps its own.
    """
    with as_file_error(path):
        target = os.path.realpath(path) if os.path.islink(path) else os.fspath(path)
        if not os.path.isabs(target):  # the block may change the working folder
            target = os.path.join(os.getcwd(), target)
        try:
            mode = os.stat(target).st_mode
        except FileNotFoundError:
            mode = None
        if mode is not None and not stat.S_ISREG(mode):
            raise FileError(path, "not a regular file")
        temporary = os.path.join(os.path.dirname(target), f".veduta-{os.urandom(8).hex()}.tmp")
        try:
            with open(temporary, "xb") as file:
                if mode is not None and mode != os.fstat(file.fileno()).st_mode:
                    with contextlib.suppress(OSError):  # some disks have no permissions
                        os.chmod(temporary, stat.S_IMODE(mode))
                yield file
            os.replace(temporary, target)
        except BaseException:
            with contextlib.suppress(OSError):
                os.remove(temporary)
            raise
