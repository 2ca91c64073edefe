"""The text of an XYZ file: its separators, its header and its numbers."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.io.rows import Rows, read_rows
from veduta.io.text import as_text, check_filled, line_at, without_invisibles

MAX_COLUMNS = 1024
_MOST_LINES_ABOVE = 1000
_HEADER_REACH = 16  # lines: units, types and counts may stand between the names and the numbers
_LONGEST_LINE = 64 * MAX_COLUMNS

_LINE = re.compile(rb"[^\r\n]+")
_COMMENT = re.compile(rb"(?:#|//)[^\r\n]*")
_ERROR_CELL = re.compile(rb"#(?:N/A|(?:DIV/0|VALUE|NUM|REF|NULL)!|NAME\?)")  # a spreadsheet's; not a comment
_NUMBER = re.compile(rb"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|nan|inf)", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:(?: |'|\u2019|\u202f)\d{3})+([.,]\d+)?")
_FIELD = re.compile(rb'[^\s,;"]+')
_QUOTED = re.compile(rb'"[^"\r\n]*"')
_INSIDE_QUOTES = bytes.maketrans(b",; \t", b".___")
_UNIT = re.compile(r"\([^()]*\)|\[[^][]*\]")


class Table(NamedTuple):
    """(N, 3 or more) numbers, and each line above them that could be their header, the nearest first."""

    numbers: NDArray[np.float64]
    headers: list[list[str]]
    has_text: bool  # in columns that were left out


def read_table(data: bytes) -> Table:
    """Raises `ValueError`, with the line at fault."""
    check_filled(data)
    data = without_invisibles(data).replace("\N{MINUS SIGN}".encode(), b"-")
    if b"#" in data:
        data = _ERROR_CELL.sub(b"nan", data)
    above, first = _first_row(data)
    _check_not_grouped(data, first)
    separator = _separator(_COMMENT.sub(b"", first[0]))
    top, body = data[: first.start()], data[first.start() :]
    if b"#" in body or b"/" in body:
        body = _COMMENT.sub(b"", body)
    cells = _cells(_COMMENT.sub(b"", first[0]), separator)
    if wordy := _wordy_columns(cells, body, separator):
        body = _LINE.sub(lambda line: _without(wordy, line[0], separator), body)
    numbers = _rectangle(read_rows(as_text(top + _plain(top, body, separator)), len(top)))

    headers = [
        [name for column, name in enumerate(_names(line, separator)) if column not in wordy]
        for line in reversed(above[-_HEADER_REACH:])
    ]
    if above and above[-1].isdigit() and above[-1].lstrip(b"0") != b"%d" % len(numbers):
        raise ValueError(
            f"it announces {above[-1][:20].decode()} points but has {len(numbers)}; is it cut off?"
        )
    is_named = any(len(names) == numbers.shape[1] for names in headers)
    could_be_pairs = numbers.shape[1] == 6 and b"." not in body and numbers[:, 1::2].min() >= 0
    if separator == b"," and could_be_pairs and not is_named:
        raise ValueError(
            f"{line_at(as_text(data), first.start())}: its rows could be six whole numbers, or three with "
            "decimal commas; add a first line that names the columns, or separate them with semicolons"
        )
    return Table(numbers, headers, has_text=any(cells[column] for column in wordy))


def _first_row(data: bytes) -> tuple[list[bytes], re.Match[bytes]]:
    """The lines of titles, comments and names at the top, and the line after them."""
    above: list[bytes] = []
    for line, _ in zip(_LINE.finditer(data), range(_MOST_LINES_ABOVE), strict=False):
        if len(line[0]) > _LONGEST_LINE:
            raise ValueError(
                f"{line_at(as_text(data), line.start())}: expected at most {MAX_COLUMNS} columns"
            )
        fields = _FIELD.findall(_COMMENT.sub(b"", line[0]))
        count = sum(_NUMBER.fullmatch(field) is not None for field in fields)
        # A row with a fault in it must not pass for a title.
        if count >= 3 or (count == 2 and _NUMBER.fullmatch(fields[0])):
            return above, line
        if _FIELD.search(line[0]):
            above.append(line[0].strip(b" \t").rstrip(b",;"))
    raise ValueError(
        f"no row of three or more numbers in its first {_MOST_LINES_ABOVE} lines; is it a table of points, "
        "in UTF-8 or ASCII?"
    )


def _check_not_grouped(data: bytes, row: re.Match[bytes]) -> None:
    """A cell such as "1 234,5" would pass for two numbers or for a label, and shift the columns."""
    cells = re.split(r"[;\t]", row[0].decode(errors="replace").strip())
    for column, cell in enumerate(cells if len(cells) >= 3 else ()):
        # After the position, whole numbers such as "255 128 100" are a colour.
        if (grouped := _GROUPED.fullmatch(cell.strip(' "'))) and (column < 3 or grouped[1]):
            raise ValueError(
                f"{line_at(as_text(data), row.start())}: {grouped[0][:40]!r} could be one number or several; "
                "write the numbers without thousands separators"
            )


def _separator(row: bytes) -> bytes | None:
    """What stands between a row's numbers; None is white space. Any other comma is a decimal mark."""
    if b";" in row:
        return b";"
    words = row.replace(b'"', b"").split()
    is_spaced = sum(_is_number(word) and word == word.strip(b",") for word in words) >= 3
    return b"," if b"," in row and not is_spaced else None


def _cells(row: bytes, separator: bytes | None) -> list[bytes]:
    row = _QUOTED.sub(lambda cell: cell[0].translate(_INSIDE_QUOTES), row.rstrip(b" \t,;"))
    return [cell.strip(b' \t"') for cell in row.split(separator)]


def _is_number(cell: bytes) -> bool:
    return _NUMBER.fullmatch(cell.replace(b",", b".")) is not None


def _wordy_columns(cells: list[bytes], body: bytes, separator: bytes | None) -> set[int]:
    """The columns that hold no number in any row, given the first row's cells."""
    wordy = {column for column, cell in enumerate(cells) if not _is_number(cell)}
    for line in _LINE.finditer(body):
        if not wordy:
            break
        row = enumerate(_cells(line[0], separator))
        wordy.difference_update([column for column, cell in row if column in wordy and _is_number(cell)])
    # With fewer than three columns left, the words are more likely damage than labels.
    return wordy if len(cells) - len(wordy) >= 3 else set()


def _without(columns: set[int], row: bytes, separator: bytes | None) -> bytes:
    """A row without its labels and empty columns."""
    return b" ".join(cell for column, cell in enumerate(_cells(row, separator)) if column not in columns)


def _plain(top: bytes, body: bytes, separator: bytes | None) -> bytes:
    """`body` with spaces between its numbers, and decimal points. `top` is the text before it."""
    if separator == b",":
        if b'"' in body:
            body = _QUOTED.sub(lambda cell: cell[0].replace(b",", b"."), body)
        return body.translate(bytes.maketrans(b',"', b"  "))
    if b"," in body and b"." in body:
        place = line_at(as_text(top + body), len(top) + max(body.index(b","), body.index(b".")))
        raise ValueError(
            f"{place}: the numbers have both points and commas, and either could be the decimal mark; "
            "write them with one, and without thousands separators"
        )
    return body.translate(bytes.maketrans(b',;"', b".  "))


def _names(line: bytes, separator: bytes | None) -> list[str]:
    """Without any comment mark, quotes or units."""
    text = _UNIT.sub("", line.decode(errors="replace").lstrip("#/% "))
    mark = next((each for each in ((separator or b"\t").decode(), ",", ";") if each in text), None)
    return [name.strip(" \t\"'") for name in text.split(mark)]


def _rectangle(rows: Rows) -> NDArray[np.float64]:
    widths = np.diff(rows.starts)
    if not 3 <= widths[0] <= MAX_COLUMNS:
        raise ValueError(f"{rows.place(0)}: expected 3 to {MAX_COLUMNS} numbers, but there are {widths[0]}")
    if len(uneven := np.flatnonzero(widths != widths[0])):
        raise ValueError(
            f"{rows.place(uneven[0])}: expected {widths[0]} numbers, as in the rows before, "
            f"but there are {widths[uneven[0]]}"
        )
    return rows.numbers.reshape(len(widths), -1)
