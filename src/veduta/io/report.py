"""`Report`: what a reader or a writer could not carry over, to be told once the work has succeeded."""

import warnings
from pathlib import PurePath

from veduta.errors import FileWarning, printable


class Report:
    """The base of `Source` and `Target`. `path` is the file's name in messages."""

    _LEFT_OUT = "not supported, and left out"

    def __init__(self, path: PurePath) -> None:
        self.path = path
        # Dictionaries as ordered sets: each thing is reported once, in the order met.
        self._problems: dict[str, None] = {}
        self._left_out: dict[str, None] = {}

    def warn(self, problem: str) -> None:
        """Note something wrong that the model can do without, such as a missing texture."""
        self._problems[problem] = None

    def leave_out(self, feature: str) -> None:
        """Note a kind of content, in the plural, that is not carried over."""
        self._left_out[feature] = None

    def tell(self) -> None:
        """Warn the public function's caller: once for each problem, and once for all that was left out."""
        left_out = [f"{self._LEFT_OUT}: {', '.join(self._left_out)}"] if self._left_out else []
        for message in (*self._problems, *left_out):
            warnings.warn(printable(f"{self.path}: {message}"), FileWarning, stacklevel=3)
