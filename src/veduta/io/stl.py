"""STL, binary or text. It has no indices, so equal corners are welded; its stored normals are not read."""

import math
import re

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh, PerFace
from veduta.geometry.immutable import Unshared
from veduta.geometry.welding import weld
from veduta.images.srgb import srgb_bytes
from veduta.io.flattening import placed, shown
from veduta.io.source import Source
from veduta.io.strided import packed
from veduta.io.target import Target
from veduta.io.text import (
    SCANNED,
    as_text,
    is_whole_word,
    key,
    line_at,
    line_end,
    next_word,
    read_number,
    read_word,
)
from veduta.scene import Scene
from veduta.scene.materials import LIGHT_GREY
from veduta.simd import Array, Byte, Exact3, Int32, Single, after, dot, kernel, product, sqrt

_HEADER_SIZE = 84  # 80 free bytes, then the number of facets
_BINARY_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", 9), ("attribute", "<u2")])
_WRITTEN_FACET = np.dtype([("numbers", "V48"), ("attribute", "<u2")])  # NumPy copies plain bytes quickest
_TITLE = b"Binary STL, written by veduta".ljust(_HEADER_SIZE - 4, b"\0")
_BATCH = 1 << 14  # facets written at a time, so that they are filled in cache
# Of a mesh's size. Rounding to float32 costs this much some thousands of sizes from the origin.
_NOTICEABLE = 1e-4

_PART_COLOR = re.compile(rb"(?s)COLOR=(...)")
_TEXT_START = re.compile(rb"(?is)\s*solid\b.{0,256}?\sfacet\s+normal\s.{0,256}?\svertex\s")
_SOLID, _END_SOLID, _VERTEX = map(key, ("solid", "endsolid", "vertex"))
_END, _LOOP, _END_LOOP = map(key, ("end", "loop", "endloop"))
_SHORTEST_VERTEX = len("vertex 0 0 0")


def read(source: Source) -> Scene:
    """One mesh, with Z up."""
    data = source.data
    # Binary files often begin with "solid" too. But text has no null in the bytes where they keep their
    # count, which would otherwise mean over 16 million facets; unless it pads its name with nulls.
    declared = int.from_bytes(data[_HEADER_SIZE - 4 : _HEADER_SIZE], "little")
    size = _HEADER_SIZE + declared * _BINARY_FACET.itemsize
    is_binary = len(data) == size or (b"\0" in data[:_HEADER_SIZE] and not _TEXT_START.match(data))
    corners = _binary_corners(data, declared, size) if is_binary else _text_corners(as_text(data))
    scene = Scene(up="z")
    vertices, indices = weld(corners)
    colors = _facet_colors(data, declared) if is_binary else None
    scene.add(Mesh(vertices, indices.reshape(-1, 3).view(Unshared), colors=colors), name=source.name)
    return scene


def write(scene: Scene, target: Target) -> None:
    """Every triangle that the scene shows, in world space, in binary."""
    meshes = []
    for node, transform in shown(scene, target):
        if isinstance(node.geometry, Mesh):
            meshes.append(placed(node.geometry, transform))
            _report_losses(meshes[-1], node.material is not None, target)
        else:
            target.leave_out("points and lines")
    if not meshes:
        raise ValueError("STL holds only triangles, and the scene shows none")
    target.file.write(_TITLE + sum(len(mesh.faces) for mesh in meshes).to_bytes(4, "little"))
    numbers, filled = np.empty((_BATCH, 12), np.float32), 0
    for mesh in meshes:
        points, faces = mesh.vertices.astype(np.float64, copy=False), mesh.faces
        while len(faces):
            some, faces = faces[: _BATCH - filled], faces[_BATCH - filled :]
            _describe_facets(points, some, numbers[filled:])
            if (filled := filled + len(some)) == _BATCH:
                target.file.write(_records(numbers))
                filled = 0
    target.file.write(_records(numbers[:filled]))


def _records(numbers: NDArray[np.float32]) -> memoryview:
    facets = np.zeros(len(numbers), _WRITTEN_FACET)
    facets["numbers"] = numbers.view("V48")[:, 0]
    return facets.view(np.uint8).data


@kernel
def _describe_facets(points: Array[Exact3], faces: Array[Int32], numbers: Array[Single]) -> None:
    """Each facet's unit normal, or zero, and then its corners."""
    for facet in range(len(faces) // 3):
        corners, row = after(faces, 3 * facet), after(numbers, 12 * facet)
        a, b, c = points[corners[0]], points[corners[1]], points[corners[2]]
        u, v = b - a, c - a
        # Fused with the difference, a product would leave a facet that has no area a normal of pure rounding.
        forward = product(Exact3(u.y, u.z, u.x), Exact3(v.z, v.x, v.y))
        normal = forward - product(Exact3(u.z, u.x, u.y), Exact3(v.y, v.z, v.x))
        length = sqrt(dot(normal, normal))
        scale = 1 / length if length > 0 else 1.0
        row[0], row[1], row[2] = normal.x * scale, normal.y * scale, normal.z * scale
        row[3], row[4], row[5], row[6], row[7], row[8] = a.x, a.y, a.z, b.x, b.y, b.z
        row[9], row[10], row[11] = c.x, c.y, c.z


def _is_blurred(mesh: Mesh) -> bool:
    """Whether float32 would move its vertices noticeably."""
    a, b, _ = mesh.vertices.take(mesh.faces[0], axis=0).tolist()
    # The mesh is no smaller than an edge, and no further from the origin than that edge plus its own size.
    if math.hypot(*a) * 2**-22 < _NOTICEABLE * math.dist(a, b):
        return False
    rounding = np.abs(mesh.vertices.astype(np.float32) - mesh.vertices).max()
    return bool(rounding > _NOTICEABLE * np.ptp(mesh.bounds, axis=0).max())


def _report_losses(mesh: Mesh, has_material: bool, target: Target) -> None:
    for feature, is_present in {
        "materials": has_material,
        "vertex colours": mesh.colors is not None,
        # Primitives have UVs unasked. Without a material, nothing shows them.
        "UVs": has_material and (mesh.uv is not None or mesh.uv1 is not None),
        "polygons (cut into triangles)": len(mesh.polygons) < len(mesh.faces),
        "vertex_data and face_data": mesh.vertex_data or mesh.face_data,
        "the precision of coordinates so far from the origin": _is_blurred(mesh),
    }.items():
        if is_present:
            target.leave_out(feature)


def _binary_corners(data: bytes, facets: int, size: int) -> NDArray[np.float32]:
    if len(data) < size:
        raise ValueError(
            f"cut off: it has {len(data)} bytes, but a binary STL of {facets} triangles has {size}"
        )
    # Exporters pad with nulls or a few other bytes, but a facet may begin and end with nulls too.
    filled, is_whole = len(data[size:].strip(b"\0")), (len(data) - size) % _BINARY_FACET.itemsize == 0
    if filled >= _BINARY_FACET.itemsize or (filled and is_whole):
        raise ValueError(f"it holds more than the {facets} triangles that its header declares")
    from_corners = np.frombuffer(data, np.uint8)[_HEADER_SIZE + _BINARY_FACET["normal"].itemsize :]
    return packed(from_corners, _BINARY_FACET.itemsize, (facets, 9), np.dtype("<f4")).rows.reshape(-1, 3)


def _facet_colors(data: bytes, facets: int) -> PerFace | None:
    """Five bits a channel, in each facet's spare bytes. What all facets share is padding, or a default."""
    spare = np.frombuffer(data, _BINARY_FACET, facets, _HEADER_SIZE)["attribute"]
    if not (spare != spare[:1]).any():
        return None
    levels = (spare[:, None] >> np.array([0, 5, 10], np.uint16) & 31) * 255 // 31
    is_flagged = spare >= 1 << 15
    if materialise := _PART_COLOR.search(data, 0, _HEADER_SIZE - 4):
        # The flag means "the part's colour", except to programs that set it on every facet.
        is_own, others = ~is_flagged | is_flagged.all(), np.frombuffer(materialise[1], np.uint8)
    elif spare[~is_flagged].any():  # not VisCAM's "no colour", but numbers of parts, or stray memory
        return None
    else:  # VisCAM and SolidView
        is_own, others, levels = is_flagged, srgb_bytes(LIGHT_GREY[:3]), levels[:, ::-1]
    return PerFace(np.where(is_own[:, None], levels.astype(np.uint8), others)) if is_own.any() else None


def _text_corners(text: NDArray[np.uint8]) -> NDArray[np.float64]:
    corners = np.empty((len(text) // _SHORTEST_VERTEX + 1, 3))
    found = np.zeros(1, np.int64)
    stop = _scan_text(text, corners, found)
    if stop == len(text):
        raise ValueError("cut off, or not an STL file: it has no binary header, and no final 'endsolid'")
    if stop != SCANNED:
        raise ValueError(f"{line_at(text, stop)}: expected a loop of three vertices, each of three numbers")
    return corners[: found[0]]


@kernel
def _scan_text(text: Array[Byte], corners: Array[float], found: Array[int]) -> int:
    """Fill `corners`, and put their number in `found`. A file may hold several solids."""
    count, in_loop, is_closed, last = 0, 0, False, 0
    start = next_word(text, 0)
    while start < len(text):
        word, at = read_word(text, start)
        if word == _VERTEX:
            for axis in range(3):
                number = next_word(text, at)
                value, at = read_number(text, number)
                if not is_whole_word(text, number, at):
                    return start
                corners[3 * count + axis] = value
            count, in_loop, is_closed = count + 1, in_loop + 1, False
        elif (word == _END_LOOP) | ((last == _END) & (word == _LOOP)):
            if in_loop != 3:
                return start
            in_loop = 0
        elif (word == _SOLID) | (word == _END_SOLID):
            if in_loop:
                return start
            is_closed = (word == _END_SOLID) | (last == _END)
            at = line_end(text, at)  # its name may be any words at all
        start, last = next_word(text, at), word
    found[0] = count
    return SCANNED if is_closed else len(text)
