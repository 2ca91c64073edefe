"""OFF, Geomview's polygon format: counts, then a line for each vertex and for each face."""

import re

import numpy as np

from veduta.io.indexed import Cells, Lists, Values, Vertices, as_scene, checked_corners, runs
from veduta.io.parts import unit_colors
from veduta.io.rows import Rows, read_rows
from veduta.io.source import Source
from veduta.io.text import as_text, line_at
from veduta.scene import Scene
from veduta.scene.textures import from_top_left

# The keyword is optional, and its prefixes say what a vertex holds. ModelNet runs it into the counts.
_GAP = rb"(?:\s|\#[^\r\n]*+)*+"
_HEADER = re.compile(
    _GAP
    + rb"(?:(?P<prefixes>(?:ST|C|N){0,3}4?)(?P<has_dimension>n)?(?i:OFF))?"
    + _GAP
    + rb"(?P<binary>BINARY)?(?(has_dimension)(?P<dimension>\d{1,18})\b"
    + _GAP
    + rb")(?:(?P<vertices>\d{1,18})\b"
    + _GAP
    + rb"(?P<faces>\d{1,18})\b(?:[ \t]+-?\d+)?(?=[\s\#]|\Z))?"
)
_SHORTEST_VERTEX, _SHORTEST_FACE = len("0 0\n"), len("0\n")
# Geomview's colour for a face that has none among others that do.
_GREY = 2 / 3


def read(source: Source) -> Scene:
    """A mesh with the file's vertices in the file's order; a point cloud if there are no faces."""
    text = as_text(source.data)
    header = _HEADER.match(text.data)
    if header and header["binary"]:
        raise ValueError("binary OFF is not supported; save it as text")
    if not header or not header["faces"]:
        place = line_at(text, header.end() if header else 0)
        raise ValueError(f"{place}: expected 'OFF', then the numbers of vertices, faces and edges")
    vertex_count, face_count = int(header["vertices"]), int(header["faces"])
    if (dimension := int(header["dimension"] or 3)) not in (2, 3):
        raise ValueError(f"its vertices have {dimension} dimensions; expected 2 or 3")
    declared = f"the {vertex_count} vertices and {face_count} faces declared"
    if _SHORTEST_VERTEX * vertex_count + _SHORTEST_FACE * face_count > len(text) - header.end():
        raise ValueError(f"cut off: it is too short for {declared}")

    rows = read_rows(text, header.end())
    count = vertex_count + face_count
    if len(rows.offsets) < count:
        raise ValueError(f"cut off: it has {len(rows.offsets)} lines for {declared}")
    if len(rows.offsets) > count:
        _check_edge_list(rows, count, declared)
    if not count:
        return Scene()
    vertices = _vertices(rows, vertex_count, bytes(header["prefixes"] or b"").decode(), dimension)
    return as_scene(source, vertices, [_faces(source, rows, vertex_count, count)] if face_count else [])


def _check_edge_list(rows: Rows, first: int, declared: str) -> None:
    """Some collections of polyhedra go on to list the faces' sides, as pairs of vertices."""
    if (np.diff(rows.starts[first:]) != 2).any():
        raise ValueError(f"{rows.place(first)}: it holds more than {declared}")


def _vertices(rows: Rows, count: int, prefixes: str, dimension: int) -> Vertices:
    """A line holds a position, then a normal, a colour and texture coordinates if the keyword says so."""
    if not count:
        return Vertices(np.empty((0, 3)))
    widths = np.diff(rows.starts[: count + 1])
    position_end = dimension + ("4" in prefixes)
    normal_end, uv_size = position_end + 3 * ("N" in prefixes), 2 * ("ST" in prefixes)
    width = max(int(widths[0]), normal_end + uv_size)
    if (widths != width).any():
        row = int(np.argmax(widths != width))
        raise ValueError(f"{rows.place(row)}: vertex {row} has {widths[row]} numbers; expected {width}")
    table = rows.numbers[: count * width].reshape(count, width)
    positions = np.zeros((count, 3))
    positions[:, :dimension] = table[:, :dimension]
    if "4" in prefixes:
        if not (weights := table[:, dimension]).all():
            raise ValueError(
                f"{rows.place(int(np.argmax(weights == 0)))}: w is 0, so the vertex is at infinity"
            )
        with np.errstate(all="ignore"):  # the mesh will report an overflow
            positions /= weights[:, None]
    normals = table[:, position_end:normal_end]
    # Without a C, more numbers could be anything.
    rest = table[:, normal_end : width - uv_size]
    is_color = "C" in prefixes and rest.shape[1] in (3, 4)
    return Vertices(
        positions,
        normals if normals.size else None,
        from_top_left(table[:, -2:]) if uv_size else None,
        _colors(rest) if is_color else None,
        {"extra": rest} if rest.size and not is_color else {},
    )


def _faces(source: Source, rows: Rows, first: int, end: int) -> Cells:
    """A line holds a number of corners, their vertices, and then perhaps a colour or an index to one."""
    starts = rows.starts[first:end]
    sizes, room = rows.numbers[starts], np.diff(rows.starts[first : end + 1]) - 1
    if not (is_valid := (sizes >= 0) & (sizes <= room) & (sizes == np.floor(sizes))).all():
        face = int(np.argmin(is_valid))
        raise ValueError(
            f"{rows.place(first + face)}: face {face} declares {sizes[face]:g} corners, "
            f"but {room[face]} numbers follow"
        )
    lengths = sizes.astype(np.int64)
    corners = checked_corners("face", Lists(rows.numbers[runs(starts + 1, lengths)], lengths), first)
    ends, extra = starts + 1 + lengths, room - lengths
    if not extra.any():
        return Cells(corners)
    data, colors = {}, None
    if (is_index := extra == 1).any():
        data["color_index"] = np.where(is_index, rows.numbers.take(ends, mode="clip"), -1)
    if (is_color := (extra == 3) | (extra == 4)).any():
        channels = np.arange(extra[is_color].max())
        given = rows.numbers.take(ends[is_color, None] + channels, mode="clip")
        given[channels >= extra[is_color, None]] = np.nan
        colors = np.tile([_GREY, _GREY, _GREY, 1][: len(channels)], (len(lengths), 1))
        colors[is_color] = _colors(given)
    if (extra[~(is_index | is_color)] > 0).any():
        source.leave_out("numbers after a face that are not a colour")
    return Cells(corners, colors=colors, data=data)


def _colors(given: Values) -> Values:
    """In 0-1. Writers mix the scales, as in `255 0 0 1.0`, so alpha's is judged apart."""
    return np.hstack([unit_colors(given[:, :3]), unit_colors(given[:, 3:])])
