"""What veduta raises, and warns of, when a file is at fault."""

import os


def printable(text: str) -> str:
    """Escape line breaks and control codes, so that text from a file stays one inert line."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


class FileError(Exception):
    """A file cannot be read or written. `path` names it and `cause` says why."""

    def __init__(self, path: str | os.PathLike[str], cause: str) -> None:
        self.path = os.fspath(path)
        self.cause = cause
        super().__init__(self.path, cause)

    def __str__(self) -> str:
        return printable(f"{self.path}: {self.cause}")


class FileWarning(UserWarning):
    """A file was loaded or saved, but something was left out."""
