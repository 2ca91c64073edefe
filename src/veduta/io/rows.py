"""Text that is all numbers, in lines of any lengths: the bodies of PLY and OFF files."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.io.text import (
    MINUS,
    POINT,
    SCANNED,
    SPACE,
    is_line_break,
    key,
    line_at,
    line_end,
    peek,
    read_number,
    read_word,
)
from veduta.simd import Array, Byte, Task, inlined, kernel, run_tasks, share, tasks_for

_HASH = ord("#")
_NAN, _INDEFINITE = math.nan, key("nan(ind)")
_LEAST_BYTES = 1 << 18  # for a task


class Rows(NamedTuple):
    """The lines that hold numbers. Row i is `numbers[starts[i] : starts[i + 1]]`, at byte `offsets[i]`."""

    text: NDArray[np.uint8]
    numbers: NDArray[np.float64]
    starts: NDArray[np.int64]
    offsets: NDArray[np.int64]

    def place(self, row: int) -> str:
        """For a message: a row's line."""
        return line_at(self.text, int(self.offsets[row]))


def read_rows(text: NDArray[np.uint8], start: int) -> Rows:
    """Every line from byte `start` on, but for blank ones and `#` comments. Raises `ValueError`."""
    tasks = tasks_for(len(text) - start, _LEAST_BYTES)
    # Counting first tells each task where its numbers and its rows belong.
    counts = np.zeros((tasks + 1, 2), np.int64)
    run_tasks(_count, tasks, text, start, counts[1:])
    firsts = counts.cumsum(axis=0)
    number_count, row_count = firsts[-1]
    numbers, offsets = np.empty(number_count), np.empty(row_count, np.int64)
    starts, stops = np.full(row_count + 1, number_count), np.full(tasks, SCANNED, np.int64)
    run_tasks(_scan, tasks, text, start, firsts, numbers, starts, offsets, stops)
    if len(failures := stops[stops != SCANNED]):
        raise ValueError(f"{line_at(text, failures[0])}: expected only numbers")
    return Rows(text, numbers, starts, offsets)


@inlined
def _own_lines(task: Task, text: Array[Byte], start: int) -> tuple[int, int]:
    """A task's share of the text, moved on to whole lines."""
    first, last = share(task, len(text) - start)
    return (line_end(text, start + first) if task.number else start), line_end(text, start + last)


@inlined
def _word_end(text: Array[Byte], at: int) -> int:
    """A comment may follow a number directly. But not its point: that is how Windows spells `1.#QNAN`."""
    at += 1
    while peek(text, at) > SPACE and (text[at] != _HASH or text[at - 1] == POINT):
        at += 1
    return at


@inlined
def _is_windows_nan(text: Array[Byte], at: int, stop: int) -> bool:
    """Whether a word that was read only up to `stop` is the likes of `-1.#IND` or `-nan(ind)`."""
    if stop > at:
        return text[stop] == _HASH
    return read_word(text, at + (text[at] == MINUS))[0] == _INDEFINITE


@kernel
def _count(task: Task, text: Array[Byte], start: int, counts: Array[int]) -> None:
    at, end = _own_lines(task, text, start)
    words, rows, is_new_line = 0, 0, True
    while at < end:
        if text[at] <= SPACE:
            is_new_line |= is_line_break(text[at])
            at += 1
        elif text[at] == _HASH:
            at = line_end(text, at)
        else:
            words, rows, is_new_line = words + 1, rows + is_new_line, False
            at = _word_end(text, at)
    counts[2 * task.number], counts[2 * task.number + 1] = words, rows


@kernel
def _scan(
    task: Task,
    text: Array[Byte],
    start: int,
    firsts: Array[int],
    numbers: Array[float],
    starts: Array[int],
    offsets: Array[int],
    stops: Array[int],
) -> None:
    at, end = _own_lines(task, text, start)
    word, row, is_new_line = firsts[2 * task.number], firsts[2 * task.number + 1], True
    while at < end:
        if text[at] <= SPACE:
            is_new_line |= is_line_break(text[at])
            at += 1
        elif text[at] == _HASH:
            at = line_end(text, at)
        else:
            if is_new_line:
                starts[row], offsets[row] = word, at
            value, stop = read_number(text, at)
            if stop == at or peek(text, stop) > SPACE:
                word_end = _word_end(text, at)
                if stop != word_end:
                    if not _is_windows_nan(text, at, stop):
                        stops[task.number] = at
                        return
                    value, stop = _NAN, word_end
            numbers[word] = value
            word, row, is_new_line, at = word + 1, row + is_new_line, False, stop
