"""A scene as one binary PLY file, with any textures beside it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from veduta.geometry import Lines, Mesh, PointCloud
from veduta.images import Image
from veduta.images.srgb import rgba_bytes
from veduta.io.equivalents import Equivalents
from veduta.io.flattening import placed, shown
from veduta.io.indexed import Lists, Values
from veduta.io.ply import names
from veduta.io.ply.body import Table
from veduta.io.ply.header import MAX_PROPERTIES, MAX_TEXTURES
from veduta.io.ply.packing import declaration, packed_rows
from veduta.io.ply.pieces import Piece, piece_of, with_vertex_colors
from veduta.io.target import Target, receipt
from veduta.scene import Scene
from veduta.scene.materials import LIGHT_GREY

_UNPAINTED = rgba_bytes(LIGHT_GREY)
_LONGEST_NAME = 60  # characters: RPly, which many programs use, stops at 255 bytes


def write(scene: Scene, target: Target) -> None:
    """All that the scene shows, in world space, on one list of vertices."""
    if not (pieces := _pieces(scene, target)):
        raise ValueError("the scene shows no triangles, lines or points")
    # Readers show the colours of vertices or of faces, never both.
    if any(piece.vertices.colors is not None for piece in pieces):
        pieces = list(map(with_vertex_colors, pieces))
    images = list(dict.fromkeys(piece.image for piece in pieces if piece.image))
    tables = {"vertex": _vertex_table(pieces, target)}
    kinds: dict[str, list[Piece]] = {"face": [], "edge": [], "point": []}
    has_corner_uv = any(piece.cells.uv is not None for piece in pieces)
    first = 0
    for piece in pieces:
        values, lengths, _ = piece.cells.corners
        corners = Lists((values + first if first else values).astype(np.int32, copy=False), lengths)
        cells = replace(piece.cells, corners=corners, uv=_corner_uv(piece) if has_corner_uv else None)
        kinds[piece.element].append(piece._replace(cells=cells))
        first += len(piece.vertices.positions)
    if kinds["face"]:
        tables["face"] = _face_table(kinds["face"], images, target)
    if kinds["edge"]:
        tables["edge"] = _columns(names.ENDS[0], _corners(kinds["edge"]).values.reshape(-1, 2))
    if kinds["point"] and len(tables) > 1:  # otherwise they would pass for vertices that nothing uses
        tables["point"] = {names.POINT: _corners(kinds["point"]).values}
    if sum(map(len, tables.values())) > MAX_PROPERTIES or len(images) > MAX_TEXTURES:
        raise ValueError(f"the limits are {MAX_PROPERTIES:,} properties and {MAX_TEXTURES:,} textures")

    lines = ["ply", "format binary_little_endian 1.0"]
    lines += (line for n, image in enumerate(images, 1) for line in _write_texture(n, image, target))
    lines += (line for name, table in tables.items() for line in declaration(name, table))
    target.file.write("\n".join([*lines, "end_header\n"]).encode())
    for table in tables.values():
        for batch in packed_rows(table):
            target.file.write(batch)


def _pieces(scene: Scene, target: Target) -> list[Piece]:
    pieces, equivalents = [], Equivalents(target)
    for node, transform in shown(scene, target):
        geometry, material = node.geometry, None
        if geometry and node.material:
            geometry, material = equivalents.of(geometry, node.material)
            if node.geometry and node.geometry.vertex_data and not geometry.vertex_data:
                target.leave_out("vertex_data under a colour map")
        assert isinstance(geometry, Mesh | Lines | PointCloud)
        pieces.append(piece_of(placed(geometry, transform), material, target))
    return pieces


def _vertex_table(pieces: list[Piece], target: Target) -> Table:
    vertices = [piece.vertices for piece in pieces]
    counts = [len(each.positions) for each in vertices]
    positions = np.concatenate([each.positions for each in vertices])
    single = positions.astype(np.float32, copy=False)
    table = _columns(names.POSITION[0], single if (single == positions).all() else positions)

    # The faces become one mesh, and the points one cloud. Each has normals throughout or not at all.
    lacking = {piece.element for piece in pieces if piece.vertices.normals is None}
    if any(piece.vertices.normals is not None and piece.element in lacking for piece in pieces):
        target.leave_out("normals that only some nodes have")
    normals = [None if piece.element in lacking else piece.vertices.normals for piece in pieces]
    table |= _columns(names.NORMAL[0], _joined(normals, counts, np.zeros(3, np.float32)))
    if all(piece.cells.uv is None for piece in pieces):
        table |= _columns(
            names.UV[0], _joined([each.uv for each in vertices], counts, np.zeros(2, np.float32))
        )
    table |= _color_columns([each.colors for each in vertices], counts)
    return table | _named_columns("vertex_data", [each.data for each in vertices], target)


def _face_table(pieces: list[Piece], images: list[Image], target: Target) -> Table:
    corners, counts = _corners(pieces), [len(piece.cells.corners.lengths) for piece in pieces]
    table: Table = {names.CORNERS[0]: corners}
    if uv := [piece.cells.uv for piece in pieces if piece.cells.uv is not None]:
        table[names.CORNER_UV] = Lists(np.concatenate(uv).ravel(), 2 * corners.lengths)
    numbers = {image: number for number, image in enumerate(images)}
    if len({piece.image for piece in pieces}) > 1:
        of_pieces = [numbers[piece.image] if piece.image else -1 for piece in pieces]
        table[names.TEXTURE_NUMBER] = np.repeat(np.array(of_pieces, np.int32), counts)
    table |= _color_columns([piece.cells.colors for piece in pieces], counts)
    return table | _named_columns("face_data", [piece.cells.data for piece in pieces], target)


def _corners(pieces: list[Piece]) -> Lists:
    values, lengths, _ = zip(*(piece.cells.corners for piece in pieces), strict=True)
    return Lists(np.concatenate(values), np.concatenate(lengths))


def _corner_uv(piece: Piece) -> Values:
    if piece.cells.uv is not None:
        return piece.cells.uv
    if piece.vertices.uv is None:
        return np.zeros((len(piece.cells.corners.values), 2), np.float32)
    return piece.vertices.uv.take(piece.cells.corners.values, axis=0)


def _joined(parts: Sequence[Values | None], counts: list[int], filler: Values) -> Values | None:
    """The parts' rows in turn, with `filler` for those that have none; None if none has any."""
    if all(part is None for part in parts):
        return None
    pairs = zip(parts, counts, strict=True)
    return np.concatenate([np.tile(filler, (count, 1)) if part is None else part for part, count in pairs])


def _columns(spelling: str, values: Values | None) -> Table:
    return {} if values is None else dict(zip(spelling.split(), values.T, strict=False))


def _color_columns(parts: list[Values | None], counts: list[int]) -> Table:
    colors = _joined(parts, counts, _UNPAINTED)
    is_opaque = colors is None or (colors[:, 3] == 255).all()
    return _columns(names.COLOR[1 if is_opaque else 0], colors)


def _named_columns(kind: str, parts: list[dict[str, Values]], target: Target) -> Table:
    """The arrays that all the parts have, and that PLY has a type for. Rows of numbers become lists."""
    table: Table = {}
    keys = dict.fromkeys(key for part in parts for key in part)
    for key in keys:
        arrays = [part[key] for part in parts if key in part]
        if len(arrays) < len(parts) or len({each.shape[1:] for each in arrays}) > 1:
            target.leave_out(f"{kind}[{key!r}], which differs between nodes")
        elif (values := _storable(arrays)) is None:
            target.leave_out(f"{kind}[{key!r}], of {arrays[0].dtype} in shape {arrays[0].shape}")
        else:
            name = _harmless(str(key))[:_LONGEST_NAME].replace(" ", "_") or "unnamed"
            while names.has_meaning(name, keys) or name in table or (name != key and name in keys):
                name += "_"
            if name != key:
                target.leave_out(f"the name {key!r} (written as {name!r})")
            table[name] = values if values.ndim == 1 else Lists.of_rows(values)
    return table


def _storable(arrays: list[Values]) -> Values | None:
    """Joined, in a type of PLY's that holds every value exactly."""
    if any(each.dtype.kind not in "biuf" or each.ndim > 2 or not each.size for each in arrays):
        return None
    values = np.concatenate(arrays)
    if values.dtype.kind == "b":
        return values.astype(np.uint8)
    if values.dtype.kind == "f":
        return None if values.itemsize > 8 else values.astype(np.result_type(values, np.float32), copy=False)
    if values.itemsize <= 4:
        return values
    least, greatest = int(values.min()), int(values.max())
    if least >= -(2**31) and greatest < 2**31:
        return values.astype(np.int32)
    return values.astype(np.float64) if max(-least, greatest) <= 2**53 else None


def _harmless(text: str) -> str:
    """Text that can neither start a line of the header nor be taken for its end."""
    printable = "".join(letter if letter.isprintable() else "_" for letter in text)
    return printable.replace("end_header", "end-header")


def _write_texture(number: int, image: Image, target: Target) -> list[str]:
    """Returns the header's lines about it."""
    extension, data = image.encoded()
    stem = _harmless(target.path.name).strip().translate(str.maketrans('."\\', "___"))
    name = target.write_beside(f"{stem}_texture{number}", extension, data)
    return [f"comment TextureFile {name}", f"comment {receipt(data)}"]
