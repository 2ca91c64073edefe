"""STL, binary or text. It has no indices, so equal corners are welded; its stored normals are not read."""

import re

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.immutable import Unshared
from veduta.geometry.rows import point_at
from veduta.geometry.welding import weld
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
from veduta.simd import Array, Byte, Exact3, Single, after, dot, kernel, product, sqrt

_HEADER_SIZE = 84  # 80 free bytes, then the number of facets
_BINARY_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", 9), ("attribute", "<u2")])
_WRITTEN_FACET = np.dtype([("numbers", "V48"), ("attribute", "<u2")])  # NumPy copies plain bytes quickest
_TITLE = b"Binary STL, written by veduta".ljust(_HEADER_SIZE - 4, b"\0")
_BATCH = 1 << 14  # facets written at a time, so that they are filled in cache
# Of a mesh's size. Rounding to float32 costs this much some thousands of sizes from the origin.
_NOTICEABLE = 1e-4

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
    scene.add(Mesh(vertices, indices.reshape(-1, 3).view(Unshared)), name=source.name)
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
    for mesh in meshes:
        for start in range(0, len(mesh.faces), _BATCH):
            corners = mesh.vertices.take(mesh.faces[start : start + _BATCH], axis=0)
            numbers = np.empty((len(corners), 12), np.float32)
            _describe_facets(corners.astype(np.float64, copy=False), numbers)
            facets = np.zeros(len(corners), _WRITTEN_FACET)
            facets["numbers"] = numbers.view("V48")[:, 0]
            target.file.write(facets.view(np.uint8).data)


@kernel
def _describe_facets(corners: Array[float], numbers: Array[Single]) -> None:
    """Each facet's unit normal, or zero, and then its corners."""
    for facet in range(len(corners) // 9):
        a, row = point_at(corners, 3 * facet), after(numbers, 12 * facet)
        u, v = point_at(corners, 3 * facet + 1) - a, point_at(corners, 3 * facet + 2) - a
        # Fused with the difference, a product would leave a facet that has no area a normal of pure rounding.
        forward = product(Exact3(u.y, u.z, u.x), Exact3(v.z, v.x, v.y))
        normal = forward - product(Exact3(u.z, u.x, u.y), Exact3(v.y, v.z, v.x))
        length = sqrt(dot(normal, normal))
        scale = 1 / length if length > 0 else 1.0
        row[0], row[1], row[2] = normal.x * scale, normal.y * scale, normal.z * scale
        for i in range(9):
            row[3 + i] = corners[9 * facet + i]


def _report_losses(mesh: Mesh, has_material: bool, target: Target) -> None:
    rounding = np.abs(mesh.vertices.astype(np.float32) - mesh.vertices).max()
    for feature, is_present in {
        "materials": has_material,
        "vertex colours": mesh.colors is not None,
        # Primitives have UVs unasked. Without a material, nothing shows them.
        "UVs": has_material and (mesh.uv is not None or mesh.uv1 is not None),
        "polygons (cut into triangles)": len(mesh.polygons) < len(mesh.faces),
        "vertex_data and face_data": mesh.vertex_data or mesh.face_data,
        "the precision of coordinates so far from the origin": rounding
        and rounding > _NOTICEABLE * np.ptp(mesh.bounds, axis=0).max(),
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
    return packed(np.frombuffer(data, _BINARY_FACET, facets, _HEADER_SIZE)["corners"]).reshape(-1, 3)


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
