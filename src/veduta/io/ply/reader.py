"""From PLY's tables to meshes, lines and points."""

from dataclasses import replace

import numpy as np

from veduta.io.indexed import Cells, Lists, Values, Vertices, as_scene, checked_corners, runs
from veduta.io.parts import unit_colors
from veduta.io.ply import names
from veduta.io.ply.body import Table, read_tables
from veduta.io.ply.header import parse_header
from veduta.io.source import Source
from veduta.io.strided import as_columns
from veduta.scene import Material, Scene
from veduta.scene.textures import from_top_left

# The constant spherical harmonic, by which Gaussian splats store their colour.
_HARMONIC_0 = 0.5 / np.sqrt(np.pi)

# Named arrays may be repeated for each triangle or segment. Real files stay far below both of these.
_MOST_GROWTH, _ALWAYS_ALLOWED_BYTES = 64, 1 << 28


def read(source: Source) -> Scene:
    """A mesh for each texture, then any lines and points, with the file's vertices in the file's order."""
    header = parse_header(source.data)
    tables = read_tables(source.data, header)
    if not tables and any(element.name == "vertex" and not element.rows for element in header.elements):
        return Scene()
    vertices = _vertices(source, tables.pop("vertex", {}))
    groups: list[Cells] = []
    for name, table in tables.items():
        if name in ("face", "tristrips"):
            groups += _surfaces(source, name, table, vertices, header.texture_files)
        elif name in ("edge", "point") and (marks := _marks(source, name, table, vertices)):
            groups.append(marks)
        else:
            source.leave_out(f"'{name}' elements")
    _check_growth(vertices, groups, len(source.data))
    return as_scene(source, vertices, groups)


def _vertices(source: Source, table: Table) -> Vertices:
    if (positions := _pop_columns(table, *names.POSITION)) is None:
        raise ValueError("it has no vertices with x, y and z")
    normals, uv = _pop_columns(table, *names.NORMAL), _pop_columns(table, *names.UV)
    colors, data = _pop_colors(table), _rest(source, table)
    if colors is None and (harmonics := _pop_columns(dict(table), "f_dc_0 f_dc_1 f_dc_2")) is not None:
        colors = np.nan_to_num(np.clip(0.5 + _HARMONIC_0 * harmonics, 0, 1))
    return Vertices(positions, normals, None if uv is None else _flipped(uv), colors, data)


def _surfaces(source: Source, name: str, table: Table, vertices: Vertices, files: list[str]) -> list[Cells]:
    """The faces or strips, grouped by texture."""
    if (corners := _pop_lists(table, *names.CORNERS)) is None:
        raise ValueError(f"it has no faces: its '{name}' element has no list called vertex_indices")
    if name == "tristrips":
        corners, strips = _strip_triangles(corners)
        if any(isinstance(column, Lists) for column in table.values()):
            source.leave_out("lists on strips")
        table = {key: column[strips] for key, column in table.items() if not isinstance(column, Lists)}
    corners = checked_corners("face", corners, len(vertices.positions))
    uv, has_uv = _corner_uv(_pop_lists(table, names.CORNER_UV), corners)
    is_textured = bool(files and len(corners.values)) and (uv is not None or vertices.uv is not None)
    numbers = _pop_columns(table, names.TEXTURE_NUMBER) if is_textured else None
    faces = Cells(corners, uv, _pop_colors(table), _rest(source, table))
    if not is_textured:
        return [faces]
    if numbers is None:
        numbers = np.zeros((len(corners.lengths), 1), np.int8)
        if len(files) > 1:
            source.leave_out("textures after the first, since faces have no texnumber")
    if not (numbers < len(files)).all():
        source.warn(f"left out the textures that faces number past the header's {len(files)}")
    is_mapped = has_uv & (numbers[:, 0] >= 0) & (numbers[:, 0] < len(files))
    groups = dict(faces.grouped(np.where(is_mapped, numbers[:, 0].astype(np.float64), -1).astype(np.int32)))
    used = [number for number in groups if number >= 0]
    for number, image in zip(used, source.read_images((files[n], source.folder) for n in used), strict=True):
        if image is not None:
            material = Material(base_color_texture=image, alpha_mode="opaque")
            groups[number] = replace(groups[number], material=material)
    return list(groups.values())


def _marks(source: Source, name: str, table: Table, vertices: Vertices) -> Cells | None:
    """Edges or points, unless they name their vertices in some unknown way."""
    ends = _pop_columns(table, *names.ENDS, names.POINT)
    corners = _pop_lists(table, *names.CORNERS) if ends is None else Lists.of_rows(ends)
    if corners is None or corners.lengths.max() > 2:
        return None
    corners = checked_corners(name, corners, len(vertices.positions))
    return Cells(corners, None, _pop_colors(table), _rest(source, table))


def _strip_triangles(strips: Lists) -> tuple[Lists, Values]:
    """The triangles, and the row that each comes from. A strip ends with its row, or at an index of -1."""
    values = strips.values.view(np.int32) if strips.values.dtype == np.uint32 else strips.values
    indices = np.insert(values.astype(np.result_type(values, np.int8)), strips.starts, -1)
    rows = np.repeat(np.arange(len(strips.lengths)), strips.lengths + 1)
    places, is_break = np.arange(len(indices)), indices == -1
    since_break = places - np.maximum.accumulate(np.where(is_break, places, 0))
    last = np.flatnonzero(since_break >= 3)
    is_flipped = since_break[last] % 2 == 0
    a, b, c = indices[last - 2 + is_flipped], indices[last - 1 - is_flipped], indices[last]
    is_real = (a != b) & (b != c) & (a != c)  # strips repeat a vertex to turn or to jump
    return Lists.of_rows(np.stack([a, b, c], axis=1)[is_real]), rows[last[is_real]]


def _corner_uv(given: Lists | None, corners: Lists) -> tuple[Values | None, Values | bool]:
    """(corners, 2) coordinates, and which faces have any."""
    if given is None or not len(given.values):
        return None, True
    has_uv = given.lengths > 0
    if (is_wrong := has_uv & (given.lengths != 2 * corners.lengths)).any():
        face = np.argmax(is_wrong)
        raise ValueError(
            f"face {face} has {corners.lengths[face]} corners, but {given.lengths[face]} numbers in texcoord"
        )
    uv = _flipped(given.values.reshape(-1, 2))
    if not has_uv.all():
        known, uv = uv, np.zeros((len(corners.values), 2))
        uv[runs(corners.starts[has_uv], corners.lengths[has_uv])] = known
    return uv, has_uv


def _flipped(uv: Values) -> Values:
    return from_top_left(uv if np.isfinite(uv).all() else np.nan_to_num(uv, posinf=0, neginf=0))


def _pop_colors(table: Table) -> Values | None:
    if (colors := _pop_columns(table, *names.COLOR)) is None:
        return None
    if colors.shape[1] == 4 and not colors[:, 3].any():  # an alpha that was declared and never filled in
        colors = colors[:, :3]
    if colors.dtype.kind == "f":
        return unit_colors(colors)
    if colors.itemsize == 1:
        return colors.view(np.uint8)  # some say char and mean uchar
    # Wider integers hold 8-bit colours more often than 16-bit ones.
    dtype = np.uint8 if colors.max(initial=0) <= 255 else np.uint16
    return np.asarray(np.clip(colors.astype(np.int64), 0, np.iinfo(dtype).max), dtype)


def _keys_by_name(table: Table) -> dict[str, str]:
    """Each key under its name in lower case. Of several, that spelled so wins, or else the first."""
    return {key.lower(): key for key in reversed(table)} | {key: key for key in table}


def _pop_columns(table: Table, *spellings: str) -> Values | None:
    """Take out, as (rows, n), the properties of the first spelling that the table has in full."""
    keys = _keys_by_name(table)
    for wanted in map(str.split, spellings if table else ()):
        found = [table[keys[name]] for name in wanted if name in keys]
        if len(columns := [each for each in found if not isinstance(each, Lists)]) == len(wanted):
            for name in wanted:
                del table[keys[name]]
            return as_columns(columns)
    return None


def _pop_lists(table: Table, *spellings: str) -> Lists | None:
    for key in map(_keys_by_name(table).get, spellings):
        if key and isinstance(column := table[key], Lists):
            del table[key]
            return column
    return None


def _rest(source: Source, table: Table) -> dict[str, Values]:
    """The properties that have no meaning here. Lists of one length become rows."""
    data = {}
    for name, column in table.items():
        if name == names.PADDING:
            continue
        if not isinstance(column, Lists):
            data[name] = column.astype(column.dtype.newbyteorder("="), copy=False)
        elif width := column.width:
            data[name] = column.values.reshape(-1, width)
        elif len(column.values):
            source.leave_out(f"the uneven lists '{name}'")
    return data


def _check_growth(vertices: Vertices, groups: list[Cells], file_size: int) -> None:
    size = sum(
        len(cells.corners.values) * values[:1].nbytes
        for cells in groups
        for values in (*vertices.data.values(), *cells.data.values())
    )
    if size > (limit := max(_MOST_GROWTH * file_size, _ALWAYS_ALLOWED_BYTES)):
        raise ValueError(
            f"its extra properties come to {size:,} bytes over all corners; the limit is {limit:,}"
        )
