"""A mesh's UVs, colours, normals and data: where they jump, and how they pass to a coarser mesh."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh, PerCorner
from veduta.geometry.topology import first_equal
from veduta.images import Linear

# The share of the diagonal that counts for as much as a change from none of a primary colour to all of it.
_COLOR_LENGTH = 0.05


class Wedges(NamedTuple):
    """The corners of one vertex that agree in all their values share a wedge."""

    of_corner: NDArray[np.int32]  # (F, 3)
    sources: NDArray[np.int32] | None  # a corner of each wedge; None if wedges are named by their vertices
    values: NDArray[np.float64]  # (wedges, n) UVs and colours, scaled to count as lengths
    of_faces: frozenset[str]  # the attributes that go with faces instead


def find_wedges(mesh: Mesh, places: NDArray[np.int32]) -> Wedges:
    """`places` is the first coincident vertex of each vertex."""
    arrays = _attributes(mesh)
    has_twins = bool((places != np.arange(len(places))).any())
    of_faces = frozenset(
        name
        for name in arrays.keys() & {"normals", "colors"}
        if (has_twins or arrays[name].ndim == 3) and _is_faceted(mesh, places, arrays[name])
    )
    seamed = [values for name, values in arrays.items() if name not in of_faces]
    if has_twins:
        columns = [*(values for values in seamed if values.ndim == 2), *mesh.vertex_data.values()]
        places = _first_alike(places, columns)
    of_corner, sources = places[mesh.faces], None
    if by_corner := [values.reshape(mesh.faces.size, -1) for values in seamed if values.ndim == 3]:
        sources, labels = np.unique(_first_alike(of_corner.ravel(), by_corner), return_inverse=True)
        of_corner = labels.astype(np.int32).reshape(-1, 3)

    scaled = [np.empty((len(places if sources is None else sources), 0))]
    for uv in (mesh.uv, mesh.uv1):
        if uv is not None:
            scaled.append(_of_wedges(mesh, uv, sources) * np.float64(_uv_length(mesh, uv)))
    if (colors := mesh.linear_colors) is not None and "colors" not in of_faces:
        # The root is near enough to how they look.
        scaled.append(
            np.sqrt(_of_wedges(mesh, colors, sources)) * np.float64(_COLOR_LENGTH * math.dist(*mesh.bounds))
        )
    return Wedges(of_corner, sources, np.concatenate(scaled, axis=1), of_faces)


def rebuilt(mesh: Mesh, wedges: Wedges, faces: NDArray[np.intp]) -> Mesh:
    """The mesh of the `faces` that are left."""
    corners = wedges.of_corner[faces]
    old = corners if wedges.sources is None else mesh.faces.ravel()[wedges.sources[corners]]
    is_used = np.zeros(len(mesh.vertices), bool)
    is_used[old] = True
    vertices, smooth = np.flatnonzero(is_used), mesh.smooth
    attributes: dict[str, Any] = {}
    for name, values in _attributes(mesh).items():
        if name == "normals" and name in wedges.of_faces:
            smooth = False  # the new faces have other normals
            continue
        if name in wedges.of_faces:
            kept = _of_corners(mesh, values)[faces]
        else:
            kept = values[vertices] if values.ndim == 2 else _of_wedges(mesh, values, wedges.sources)[corners]
        given = Linear(kept) if isinstance(getattr(mesh, name), Linear) else kept
        attributes[name] = PerCorner(given) if kept.ndim == 3 else given
    return Mesh(
        mesh.vertices[vertices],
        (np.cumsum(is_used, dtype=np.int32) - 1)[old],
        smooth=smooth,
        vertex_data={name: values[vertices] for name, values in mesh.vertex_data.items()},
        face_data={name: values[faces] for name, values in mesh.face_data.items()},
        **attributes,
    )


def _attributes(mesh: Mesh) -> dict[str, NDArray[Any]]:
    given = {name: getattr(mesh, name) for name in ("normals", "uv", "uv1", "colors")}
    return {name: v.values if isinstance(v, Linear) else v for name, v in given.items() if v is not None}


def _of_corners(mesh: Mesh, values: NDArray[Any]) -> NDArray[Any]:
    return values if values.ndim == 3 else values[mesh.faces]


def _of_wedges(mesh: Mesh, values: NDArray[Any], sources: NDArray[np.int32] | None) -> NDArray[Any]:
    if sources is None:
        return values
    return (
        values[mesh.faces.ravel()[sources]]
        if values.ndim == 2
        else values.reshape(mesh.faces.size, -1)[sources]
    )


def _first_alike(labels: NDArray[np.int32], columns: list[NDArray[Any]]) -> NDArray[np.int32]:
    """For each row, the first with the same label and the same values in all the arrays."""
    if not columns:
        return labels
    parts = [labels[:, None].astype(np.float64)]
    for values in columns:
        if values.dtype.kind not in "biuf":
            values = np.unique(values.astype(str), return_inverse=True)[1]
        parts.append(values.reshape(len(labels), -1))
    return first_equal(np.ascontiguousarray(np.concatenate(parts, axis=1, dtype=np.float64)))


def _is_faceted(mesh: Mesh, places: NDArray[np.int32], values: NDArray[Any]) -> bool:
    """Whether each face has one value, which so seldom is its neighbours' that all edges would be seams."""
    corners = _of_corners(mesh, values)
    if (corners[:, 1:] != corners[:, :1]).any():
        return False
    vertices = places[mesh.faces].ravel()
    firsts = _first_alike(vertices, [corners.reshape(len(vertices), -1)])
    return bool((firsts == np.arange(len(firsts))).sum() > 2 * np.count_nonzero(np.bincount(vertices)))


def _uv_length(mesh: Mesh, uv: NDArray[np.float32]) -> float:
    """The mean length on the surface of one unit of UV."""
    corners = _of_corners(mesh, uv)
    (a, b), (c, d) = (np.subtract(corners[:, k], corners[:, 0], dtype=np.float64).T for k in (1, 2))
    area = float(np.abs(a * d - b * c).sum()) / 2
    return math.sqrt(mesh.area / area) if area else math.dist(*mesh.bounds)
