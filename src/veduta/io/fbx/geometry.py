"""Checking a mesh's arrays against one another, and reducing it to triangles with indexed corners."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.io.assimp import triangle_corners
from veduta.io.assimp.numbers import as_indices
from veduta.io.fbx.record import Record
from veduta.io.report import Report

# For each way of mapping a layer: how many entries it has, and which of them each triangle's corners take.
Mappings = dict[str, tuple[int, NDArray[Any]]]

# For each kind of layer: the names of its values and of their indices, a value's width, and how many to read.
_LAYERS = {
    "LayerElementNormal": ("Normals", "NormalsIndex", 3, 1),
    "LayerElementUV": ("UV", "UVIndex", 2, 2),
    "LayerElementColor": ("Colors", "ColorIndex", 4, 1),
}


def prepare_geometry(geometry: Record, report: Report) -> tuple[list[Record], int]:
    """The records of a mesh in the one form that assimp always reads right, and its count of triangles."""
    if not geometry.find("Vertices") and not geometry.find("PolygonVertexIndex"):
        return [], 0
    vertices, polygons = geometry.child("Vertices"), geometry.find("PolygonVertexIndex")
    points = vertices.rows(3)
    if not (abs(points) <= np.finfo(np.float32).max).all():
        raise ValueError(f"{vertices} has numbers that are not finite in single precision")
    if polygons is None or not len(stored := polygons.rows(1)[:, 0].astype(np.float64)):
        if len(points):
            report.leave_out("lines and points")
        return [], 0
    # The last index of each polygon has its bits inverted.
    is_last = stored < 0
    if not is_last[-1]:
        raise ValueError(f"{polygons} ends in the middle of a polygon")
    indices = as_indices(np.where(is_last, -1 - stored, stored), len(points), polygons)
    sizes = np.diff(np.flatnonzero(is_last), prepend=-1)
    corners = triangle_corners(points.astype(np.float64), indices, sizes, report)

    faces = indices[corners]
    mappings: Mappings = {
        "ByPolygonVertex": (len(indices), corners),
        "ByPolygon": (len(sizes), np.repeat(np.arange(len(sizes)), sizes)[corners]),
        **dict.fromkeys(("ByVertice", "ByVertex", "ByControlPoint"), (len(points), faces)),
        "AllSame": (1, np.zeros_like(faces)),
    }
    layers = [
        layer
        for kind, (*_, most) in _LAYERS.items()
        for number, element in enumerate(list(geometry.all(kind))[:most])
        if (layer := _layer(element, number, mappings))
    ]
    layers.append(_material_layer(geometry, mappings))
    uses = [
        Record("LayerElement", [], [Record("Type", [layer.name]), Record("TypedIndex", layer.values)])
        for layer in layers
    ]
    records = [
        Record("Vertices", [points.astype(np.float32)]),
        Record("PolygonVertexIndex", [faces ^ np.array([0, 0, -1], np.int32)]),
        *layers,
        Record("Layer", [0], uses),
    ]
    return records, len(faces)


def _layer(element: Record, number: int, mappings: Mappings) -> Record | None:
    values_name, index_name, width, _ = _LAYERS[element.name]
    array = element.find(values_name)
    if array is None or not len(values := array.rows(width)):
        return None
    index = element.find(index_name)
    if index and element.text("ReferenceInformationType") != "Direct":
        entries = as_indices(index.rows(1)[:, 0], len(values), index, least=-1)
    else:
        index, entries = array, np.arange(len(values), dtype=np.int32)
    with np.errstate(over="ignore", invalid="ignore"):
        values = values.astype(np.float32)
    contents = [
        Record("Name", [element.text("Name")]),
        Record(values_name, [values]),
        Record(index_name, [_per_corner(element, index, entries, mappings)]),
    ]
    return Record(element.name, [number], [*_mapped("ByPolygonVertex"), *contents])


def _material_layer(geometry: Record, mappings: Mappings) -> Record:
    """Which of its model's materials each triangle has: the first, unless the file says otherwise."""
    mapping, slots = "AllSame", np.zeros(1, np.int32)
    element = geometry.find("LayerElementMaterial")
    if element and (array := element.find("Materials")) and len(numbers := array.rows(1)[:, 0]):
        slots = as_indices(numbers, np.iinfo(np.int32).max, array, least=-1)
        if len(slots) > 1:
            mapping, slots = "ByPolygon", _per_corner(element, array, slots, mappings)[:, 0]
    return Record("LayerElementMaterial", [0], [*_mapped(mapping), Record("Materials", [slots])])


def _per_corner(element: Record, array: Record, entries: NDArray[Any], mappings: Mappings) -> NDArray[Any]:
    mapping = element.text("MappingInformationType")
    if mapping not in mappings:
        raise ValueError(f"{element} is mapped {mapping[:80]!r}; expected one of {', '.join(mappings)}")
    count, taken = mappings[mapping]
    # Editors leave spare UVs, colours and materials behind, but always write normals afresh.
    if len(entries) < count or (len(entries) > count and element.name == "LayerElementNormal"):
        raise ValueError(f"{array} has {len(entries)} entries, but {mapping} needs {count}")
    return entries[taken]


def _mapped(mapping: str) -> list[Record]:
    return [
        Record("MappingInformationType", [mapping]),
        Record("ReferenceInformationType", ["IndexToDirect"]),
    ]
