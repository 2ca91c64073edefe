"""Checking a <geometry> against its own counts, and reducing it to <triangles>."""

from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from numpy.typing import NDArray

from veduta.io.assimp import triangle_corners
from veduta.io.assimp.numbers import as_indices
from veduta.io.collada.document import Document, child, whole_number
from veduta.io.collada.materials import SYMBOL_MARK
from veduta.io.collada.sources import Sources
from veduta.io.report import Report

_SURFACES = ("triangles", "polylist", "polygons", "tristrips", "trifans")
_MADE_UP = ("NORMAL", "COLOR")


def prepare_geometry(geometry: Element, report: Report) -> list[Element]:
    """Rewrite `geometry` in place, and return its <triangles>, none of which is empty."""
    if (mesh := geometry.find("mesh")) is None:
        report.leave_out("splines and solids")
        return []
    if mesh.find("lines") is not None or mesh.find("linestrips") is not None:
        report.leave_out("lines and points")
    sources = Sources(mesh)
    surfaces = [each for each in mesh if each.tag in _SURFACES and _rewrite(sources, each, report)]
    # assimp makes up normals and colours for a part that has none, if a later part has them.
    surfaces.sort(key=lambda each: [each.find(f"input[@semantic='{name}']") is None for name in _MADE_UP])
    mesh[:] = [*sources.used(), *surfaces]
    geometry[:] = [mesh]
    return surfaces


def _rewrite(sources: Sources, primitive: Element, report: Report) -> bool:
    """Turn any kind of primitive into <triangles>, and say whether there are any."""
    count = whole_number(primitive, "count")
    text = " ".join(each.text or "" for each in _index_lists(primitive))
    if count == 0 and not text.strip():
        return False
    vertex = child(primitive, "input[@semantic='VERTEX']")
    width = 1 + max(whole_number(each, "offset", 0) for each in primitive.findall("input"))
    rows, sizes = _corners(sources.document, primitive, count, width)

    points = sources.positions(vertex)
    indices = as_indices(rows[:, whole_number(vertex, "offset")], len(points), primitive)
    attributes = sources.attributes(primitive)
    for each, length in attributes.items():
        as_indices(rows[:, whole_number(each, "offset")], length, each, least=-1)

    inputs = [vertex, *attributes]
    offsets = sorted({whole_number(each, "offset") for each in inputs})
    is_plain = len(offsets) == width and not text.encode().translate(None, b"0123456789 \t\n")
    if not (is_plain and primitive.tag in ("triangles", "polylist") and (sizes == 3).all()):
        corners = _triangles(primitive, points, indices, sizes, report)
        count = len(corners)
        text = " ".join(map(str, rows[:, offsets].clip(0).astype(np.int32)[corners].ravel().tolist()))
        for each in inputs:
            each.set("offset", str(offsets.index(whole_number(each, "offset"))))
    primitive.tag = "triangles"
    primitive.set("count", str(count))
    primitive.set("material", SYMBOL_MARK + primitive.get("material", ""))
    primitive[:] = inputs
    SubElement(primitive, "p").text = text
    return count > 0


def _index_lists(primitive: Element) -> list[Element]:
    return [each for each in primitive.iter() if each.tag in ("p", "h")]


def _corners(
    document: Document, primitive: Element, count: int, width: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """A row of indices for each corner, and how many corners each polygon, hole, strip or fan has."""
    lists = _index_lists(primitive)
    numbers = np.concatenate([np.empty(0), *map(document.numbers, lists)])
    if primitive.tag == "triangles":
        if len(numbers) != 3 * count * width:
            raise ValueError(f"{primitive} should have {3 * count * width} indices, but has {len(numbers)}")
        return numbers.reshape(-1, width), np.full(count, 3)
    if primitive.tag == "polylist":
        vcount = child(primitive, "vcount")
        sizes = document.numbers(vcount, count)
        if not ((sizes >= 0) & (sizes <= len(numbers)) & (sizes == np.floor(sizes))).all():
            raise ValueError(f"{vcount} has a number of corners that its polygons cannot have")
    else:
        if (found := len(list(primitive.iter("p")))) != count:
            raise ValueError(f"{primitive} should have {count} <p> elements, but has {found}")
        sizes = np.ceil(np.array([len(document.numbers(each)) for each in lists]) / width)
    if len(numbers) != (needed := int(sizes.sum()) * width) or not needed:
        raise ValueError(f"{primitive} should have {needed or 'some'} indices, but has {len(numbers)}")
    return numbers.reshape(-1, width), sizes.astype(np.intp)


def _triangles(
    primitive: Element, points: NDArray[Any], indices: NDArray[Any], sizes: NDArray[Any], report: Report
) -> NDArray[np.intp]:
    """(F, 3) positions among the primitive's corners."""
    starts = np.cumsum(sizes) - sizes
    if primitive.tag in ("tristrips", "trifans"):
        first = np.repeat(starts, sizes)
        last = np.flatnonzero(np.arange(len(first)) - first >= 2)
        if primitive.tag == "trifans":
            return np.stack([first[last], last - 1, last], axis=1)
        is_odd = (last - first[last]) % 2  # Every other triangle of a strip is wound backwards.
        return np.stack([last - 2 + is_odd, last - 1 - is_odd, last], axis=1)
    if primitive.find(".//h") is None:
        return triangle_corners(points, indices, sizes, report)
    outlines = np.flatnonzero([each.tag == "p" for each in _index_lists(primitive)])
    polygons = [
        starts[rings[0]] + _fill(points[indices[starts[rings[0]] :][: sizes[rings].sum()]], sizes[rings])
        for rings in np.split(np.arange(len(sizes)), outlines[1:])
    ]
    return np.concatenate(polygons)


def _fill(corners: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.intp]:
    """The triangles of a flat polygon whose first ring is its outline, and whose others are holes."""
    import mapbox_earcut

    corners = corners - corners[:1]
    outline = corners[: sizes[0]]
    normal = np.cross(outline, np.roll(outline, -1, axis=0)).sum(axis=0)
    flat = np.ascontiguousarray(np.delete(corners, np.argmax(abs(normal)), axis=1))
    ends = np.cumsum(sizes[sizes > 0], dtype=np.uint32)
    triangles = mapbox_earcut.triangulate_float64(flat, ends).astype(np.intp).reshape(-1, 3)
    a, b, c = corners[triangles.T]
    return triangles if np.cross(b - a, c - a).sum(axis=0) @ normal >= 0 else triangles[:, ::-1]
