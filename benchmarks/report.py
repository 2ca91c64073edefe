"""What a suite is given, and what it hands back."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    corpus: Path
    mesa: Path
    scenes: list[str]
    query_scenes: list[str]
    lit_scenes: list[str]
    sizes: list[tuple[int, int]]
    double_sided: bool
    quick: bool
    pictures: Path | None  # where to save them

    @property
    def seconds(self):
        """How long to time one case for, both sides together."""
        return 0.25 if self.quick else 1.0

    @property
    def least_turns(self):
        return 1 if self.quick else 2


@dataclass(frozen=True)
class Verdict:
    subject: str
    measured: str
    target: str
    met: bool


def at_least(subject, ratio, target, *, valid=True):
    """Judge a speed-up. It counts only if `valid`: if both sides gave the same picture or answers."""
    measured = f"{ratio:.2f}x" + ("" if valid else ", but results differ")
    return Verdict(subject, measured, f">= {target:g}x", valid and ratio >= target)


def at_most(subject, value, target, unit):
    return Verdict(subject, f"{value:.2f} {unit}", f"<= {target:g} {unit}", value <= target)


def print_summary(verdicts):
    rows = [("", "measured", "target", "")]
    rows += [(v.subject, v.measured, v.target, "met" if v.met else "MISSED") for v in verdicts]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
