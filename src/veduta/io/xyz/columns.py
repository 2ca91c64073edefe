"""What the columns of an XYZ file mean: by their names, or else by their values."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.io.indexed import Vertices
from veduta.io.parts import unit_colors
from veduta.io.source import Source
from veduta.io.xyz.table import Table

# A pattern for each of three columns, to match names in lower case without spaces or punctuation.
_POSITION = (
    r"(?:p|pos|position|point|coord)?x(?:m|mm|cm|coord|coordinate)?|e|east|easting|points0",
    r"(?:p|pos|position|point|coord)?y(?:m|mm|cm|coord|coordinate)?|n|north|northing|points1",
    r"(?:p|pos|position|point|coord)?z(?:m|mm|cm|coord|coordinate)?|h|height|elev|elevation|altitude|points2",
)
_NORMAL = r"(?:n|normal)x|normals0", r"(?:n|normal)y|normals1", r"(?:n|normal)z|normals2"
_COLOR = r"r|rf|red", r"g|gf|green", r"b|bf|blue"

_MOST_PLAIN_COLUMNS = 16  # a wider table is not a scanner's
_LEAST_NUMBERED_ROWS = 5  # fewer could count up by chance

Triple = list[int]


def as_vertices(source: Source, table: Table) -> Vertices:
    if table.has_text:
        source.leave_out("columns of text")
    numbers, names = table.numbers, _header(table)
    if names is None:
        _check_not_numbered(numbers)
        position, (normal, color) = [0, 1, 2], _plain_triples(source, numbers)
    else:
        position, normal, color = _position(names), _named(names, _NORMAL), _named(names, _COLOR)
    data: dict[str, NDArray[Any]] = {}
    for column in sorted({*range(numbers.shape[1])} - {*position, *(normal or ()), *(color or ())}):
        name = names[column] if names else ""
        data[name if name and name not in data else f"column_{column + 1}"] = numbers[:, column]
    positions = numbers.take(position, axis=1)
    if np.isinf(positions).any():
        raise ValueError(f"point {np.isinf(positions).any(axis=1).argmax() + 1} has an infinite coordinate")
    return Vertices(
        positions,
        normals=None if normal is None else np.nan_to_num(numbers.take(normal, axis=1), posinf=0, neginf=0),
        colors=None if color is None else _colors(numbers.take(color, axis=1)),
        data=data,
    )


def _header(table: Table) -> list[str] | None:
    """The line that names x, y and z, if there is one; else the last, if it names anything that is known."""
    width = table.numbers.shape[1]
    for names in table.headers:
        if len(names) != width:
            names = list(filter(None, names))
        if _named(names, _POSITION):
            if len(names) == width:
                return names
            # Prose may mention x, y and z, but then has more words than a header's few.
            if len(names) < width or _named(names[:3], _POSITION) == [0, 1, 2]:
                raise ValueError(f"its header names {len(names)} columns, but its rows have {width} numbers")
    # A title may have as many words as there are columns by chance, so plain triples go before it.
    last = table.headers[0] if table.headers else []
    is_known = any(_find(last, pattern) is not None for pattern in (*_POSITION, *_NORMAL, *_COLOR))
    return last if len(last) == width and (is_known or width < 6) else None


def _find(names: list[str], pattern: str) -> int | None:
    """The column whose name matches. The shortest wins, so "z" goes before "height"."""
    keys = [re.sub(r"[\W_]", "", name.lower()) for name in names]
    matches = [column for column, key in enumerate(keys) if re.fullmatch(pattern, key)]
    return min(matches, key=lambda column: (keys[column] not in "xyz", len(keys[column])), default=None)


def _named(names: list[str], patterns: tuple[str, str, str]) -> Triple | None:
    columns = [column for pattern in patterns if (column := _find(names, pattern)) is not None]
    return columns if len(columns) == 3 else None


def _position(names: list[str]) -> Triple:
    if named := _named(names, _POSITION):
        return named
    if any(_find(names, pattern) not in (None, axis) for axis, pattern in enumerate(_POSITION)):
        raise ValueError(f"its header, {', '.join(names)[:80]!r}, does not say which columns are x, y and z")
    return [0, 1, 2]


def _check_not_numbered(numbers: NDArray[np.float64]) -> None:
    count, width = numbers.shape
    first = numbers[:, 0]
    if (
        width % 3 == 1
        and count >= _LEAST_NUMBERED_ROWS
        and (first == np.rint(first[0]) + np.arange(count)).all()
    ):
        raise ValueError(
            "its first column counts up by one, so it could be x or the points' numbers; "
            "add a first line that names the columns, such as 'id x y z'"
        )


def _plain_triples(source: Source, numbers: NDArray[np.float64]) -> tuple[Triple | None, Triple | None]:
    """The normals and the colours among columns without names, where their values leave no doubt."""
    width = numbers.shape[1]
    starts = range(3, width - 2) if width <= _MOST_PLAIN_COLUMNS else range(0)
    units = [start for start in starts if _are_unit_vectors(numbers[:, start : start + 3])]
    colors = [start for start in starts if _are_colors(numbers[:, start : start + 3])]
    # Unit vectors with no negative part could be colours too, unless other columns are.
    sure_colors = [start for start in colors if start not in units]
    normals = [
        start for start in units if start not in colors or any(abs(start - each) >= 3 for each in sure_colors)
    ]
    normal = min(normals, key=lambda start: start % 3, default=None)
    if normal is not None:
        colors = [start for start in colors if abs(start - normal) >= 3]
    if len(colors) == 2 and colors[1] == colors[0] + 1 and _is_opaque_alpha(numbers[:, colors[0] + 3]):
        del colors[1]
    if len(colors) > 1 or (normal is None and units):
        doubt = "colours or normals" if normal is None and units else "colours in more than one way"
        source.warn(
            f"the columns after z could be {doubt}, so they are kept as vertex_data; "
            "add a first line that names them, such as 'x y z r g b nx ny nz'"
        )
        colors = []
    return _triple(normal), _triple(colors[0] if colors else None)


def _triple(start: int | None) -> Triple | None:
    return None if start is None else [start, start + 1, start + 2]


def _are_unit_vectors(values: NDArray[np.float64]) -> bool:
    """Apart from a minority that could not be estimated, and are 0 or NaN."""
    squares = np.einsum("ij,ij->i", values, values)
    is_unit = np.abs(squares - 1) < 0.03
    return bool(is_unit.mean() >= 0.5 and not (squares[~is_unit] > 0).any())


def _are_colors(values: NDArray[np.float64]) -> bool:
    low, high = values.min(), values.max()
    # Nothing but zeros is what programs write for normals that they do not have.
    return bool(low >= 0 and 0 < high <= 255 and (high <= 1 or (values == np.rint(values)).all()))


def _is_opaque_alpha(values: NDArray[np.float64]) -> bool:
    return bool(values[0] in (1, 255) and (values == values[0]).all())


def _colors(values: NDArray[np.float64]) -> NDArray[Any]:
    """White is 1, 255, or 65535 as in laser scans."""
    if (values > 255).any():
        return np.clip(np.nan_to_num(values, nan=65535), 0, 65535).astype(np.uint16)
    is_bytes = values.min() >= 0 and values.max() > 1 and (values == np.rint(values)).all()
    return values.astype(np.uint8) if is_bytes else unit_colors(values)
