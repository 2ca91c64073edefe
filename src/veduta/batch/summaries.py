"""`Summary`: how a run went."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from veduta.batch.manifests import NAME, Line, read_lines
from veduta.batch.storage import Store

_FAILURES_KEPT = 5


@dataclass
class Summary:
    """Counts of this run's models. Those `skipped` were finished already, and are among the `ok` too.

    Attributes:
        passed_over: how many files of other kinds lay in the folders that were searched.
        other_kinds: how many of those have each extension, for the 100 commonest, most first.
    """

    store: Store = field(repr=False, compare=False)
    ok: int = 0
    failed: int = 0
    skipped: int = 0
    seconds: float = 0.0
    warned: int = 0
    passed_over: int = 0
    other_kinds: dict[str, int] = field(default_factory=dict, repr=False)
    first_failures: list[Line] = field(default_factory=list, repr=False)

    def count(self, line: Line, *, is_skipped: bool) -> None:
        self.skipped += is_skipped
        self.warned += bool(line["warnings"])
        if line["status"] == "ok":
            self.ok += 1
            return
        self.failed += 1
        if len(self.first_failures) < _FAILURES_KEPT:
            self.first_failures.append(line)

    @property
    def manifest(self) -> Path | str:
        """The path of manifest.jsonl, or its URL without credentials."""
        place = posixpath.join(self.store.label, NAME)
        return Path(place) if self.store.is_local else place

    def entries(self) -> Iterator[Line]:
        """The manifest's lines one by one, with those of earlier runs on other files."""
        return read_lines(self.store)
