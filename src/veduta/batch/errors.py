"""What goes wrong in a batch: with the whole run, or with one model."""

import errno
import os

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class BatchError(Exception):
    """The run as a whole cannot go on. The same command resumes it."""


class ModelFailed(Exception):
    """One model has failed. The message is the cause in its line of the manifest."""


class DiskFull(BatchError):
    def __init__(self, place: str) -> None:
        self.place = place
        super().__init__(place)

    def __str__(self) -> str:
        return f"the disk is full (no space left for {self.place}); make room and run again to resume"


def is_disk_full(error: BaseException | None) -> bool:
    """Whether `error`, or one that led to it, tells of a full disk. Some libraries keep only the words."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if getattr(error, "errno", None) in _NO_ROOM:
            return True
        if getattr(error, "sqlite_errorname", None) == "SQLITE_FULL":
            return True
        if any(str(error).endswith(os.strerror(code)) for code in _NO_ROOM):
            return True
        error = error.__cause__ or error.__context__
    return False


def cause_of(error: BaseException) -> str:
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
