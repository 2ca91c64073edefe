"""Values at a mesh's vertices or corners, blended over the pixels that show it."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.edges import Edges
from veduta.render.frames.sources import NodeKey, Source
from veduta.simd import (
    Array,
    Int32,
    Single,
    Struct,
    Task,
    empty,
    inlined,
    kernel,
    run_tasks,
    share,
    tasks_for,
)

_PIXELS_FOR_A_TASK = 8192


class Assignment(NamedTuple):
    """Values, and the nodes that they are for, which all show one mesh."""

    ids: list[int]
    mesh: Mesh
    values: NDArray[Any]  # a row for each vertex, or for each corner
    is_per_corner: bool


class _Part(Struct):
    """The values of one assignment. Only one of `singles` and `doubles` is filled."""

    faces: Array[Int32]
    is_per_corner: bool
    singles: Array[Single]
    doubles: Array[float]


class _Job(Struct):
    node_id: Array[Int32]  # empty if the scene has one node
    face_id: Array[Int32]
    weights: Array[Single]
    part_of_node: Array[Int32]
    fill: Array[float]  # for each channel


def assignments(
    source: Source, values: ArrayLike | Mapping[Any, ArrayLike], node: NodeKey | None, per: str | None
) -> list[Assignment]:
    """`Frame.interpolate`'s arguments, checked. Where two are for one node, the later counts."""
    checks.choice("per", per, (None, "vertex", "corner"))
    rows = source.drawn().layout.rows()
    if any(isinstance(geometry, Edges) for _, geometry, _ in rows):
        raise ValueError("wires have no values to interpolate: render this frame without wireframe")
    meshes = {id: geometry for id, geometry, _ in rows if isinstance(geometry, Mesh)}
    if not isinstance(values, Mapping):
        if node is None:
            return [_assignment("the scene", meshes, values, per)]
        values = {source.id_of(node): values}
    elif node is not None or not values:
        raise ValueError("give values as one array with node=, or else a dict of one or more arrays by node")
    # Parents have lower ids than their children, so values for a child replace those for its group.
    return [
        _assignment(f"node {top}", {id: meshes[id] for id in source.subtree(top) if id in meshes}, own, per)
        for top, own in sorted({source.id_of(key): own for key, own in values.items()}.items())
    ]


def _assignment(owner: str, meshes: dict[int, Mesh], given: ArrayLike, per: str | None) -> Assignment:
    values = checks.as_array("values", given)
    values = checks.array("values", values.view(np.uint8) if values.dtype == bool else values)
    distinct = list(dict.fromkeys(meshes.values()))
    if not distinct:
        raise ValueError(f"{owner} had no visible mesh when this frame was rendered")
    fits = [(mesh, way) for mesh in distinct for way in _ways(mesh, values.shape, per)]
    if not fits:
        counts = "; ".join(
            f"{len(each.vertices)} vertices and {len(each.faces)} faces" for each in distinct[:4]
        )
        counts += "; ..." * (len(distinct) > 4)
        raise ValueError(
            f"values must be (vertices, ...) or (faces, 3, n), got shape {values.shape}; "
            f"{owner} has {'a mesh' if len(distinct) == 1 else 'meshes'} of {counts}"
        )
    mesh, way = fits[0]
    if any(other is not mesh for other, _ in fits):
        raise ValueError(
            f"values of shape {values.shape} fit several meshes of {owner}: "
            "say which with node=, or give a dict of arrays by node"
        )
    if len(fits) > 1:
        raise ValueError(
            f'values of shape {values.shape} fit both vertices and corners: give per="vertex" or per="corner"'
        )
    if way == "corner":
        values = values.reshape(3 * len(values), *values.shape[2:])
    return Assignment([id for id, each in meshes.items() if each is mesh], mesh, values, way == "corner")


def _ways(mesh: Mesh, shape: tuple[int, ...], per: str | None) -> list[str]:
    """How values of this shape can lie on a mesh. Unasked, (F, 3) is not corners: it may be face colours."""
    fits = {
        "vertex": shape[:1] == (len(mesh.vertices),),
        "corner": shape[:2] == (len(mesh.faces), 3) and (len(shape) > 2 or per == "corner"),
    }
    return [way for way, does_fit in fits.items() if does_fit and per in (None, way)]


def interpolate(
    assigned: list[Assignment],
    node_id: NDArray[np.int32] | None,
    face_id: NDArray[np.int32],
    barycentric: NDArray[np.float32],
    fill: ArrayLike,
) -> NDArray[Any]:
    """Without `node_id`, every face belongs to the first assignment."""
    if len(shapes := {each.values.shape[1:] for each in assigned}) > 1:
        raise ValueError(f"the values of all nodes must have one trailing shape, got {sorted(shapes)}")
    shape = shapes.pop()
    is_single = all(np.can_cast(each.values.dtype, np.float32) for each in assigned)
    field, dtype, job = (
        ("singles", np.float32, _blend_singles) if is_single else ("doubles", np.float64, _blend_doubles)
    )
    filling = checks.array("fill", fill)
    try:
        filling = np.broadcast_to(filling, shape)
    except ValueError:
        raise ValueError(f"fill must be a number or have shape {shape}, got {filling.shape}") from None

    parts, part_of_node = [], np.full(max(max(each.ids) for each in assigned) + 1, -1, np.int32)
    for number, each in enumerate(assigned):
        part_of_node[each.ids] = number
        values = {field: np.ascontiguousarray(each.values, dtype)}
        parts.append(_Part(faces=each.mesh.faces, is_per_corner=each.is_per_corner, **values))
    pixels = _Job(
        node_id=np.empty(0, np.int32) if node_id is None else np.ascontiguousarray(node_id),
        face_id=np.ascontiguousarray(face_id),
        weights=np.ascontiguousarray(barycentric),
        part_of_node=part_of_node,
        fill=np.array(filling.ravel(), np.float64),
    )
    result = empty((*face_id.shape, *shape), dtype)
    if math.prod(result.shape):
        run_tasks(job, tasks_for(face_id.size, _PIXELS_FOR_A_TASK), pixels, parts, result)
    return result


@kernel
def _blend_singles(task: Task, job: _Job, parts: Array[_Part], result: Array[Single]) -> None:
    _blend(task, job, parts, _singles, result)


@kernel
def _blend_doubles(task: Task, job: _Job, parts: Array[_Part], result: Array[float]) -> None:
    _blend(task, job, parts, _doubles, result)


@inlined
def _singles(part: _Part) -> Array[Single]:
    return part.singles


@inlined
def _doubles(part: _Part) -> Array[float]:
    return part.doubles


@inlined
def _blend(task: Task, job: _Job, parts: Array[_Part], values_of: Any, result: Array[float]) -> None:
    node_id, face_id, weights, fill, channels = job.node_id, job.face_id, job.weights, job.fill, len(job.fill)
    first, end = share(task, len(face_id))
    for pixel in range(first, end):
        # A frame's arrays are the user's to change, so no id in them is trusted.
        face, number, at = face_id[pixel], 0, pixel * channels
        if face >= 0 and len(node_id):
            node = node_id[pixel]
            number = job.part_of_node[node] if node >= 0 and node < len(job.part_of_node) else -1
        if face < 0 or number < 0 or 3 * face >= len(parts[number].faces):
            for channel in range(channels):
                result[at + channel] = fill[channel]
            continue
        part, a, b, c = parts[number], 3 * face, 3 * face + 1, 3 * face + 2
        if not part.is_per_corner:
            a, b, c = part.faces[a], part.faces[b], part.faces[c]
        values, to_b, to_c = values_of(part), weights[3 * pixel + 1], weights[3 * pixel + 2]
        for channel in range(channels):
            # Blending differences keeps a constant exact, and map coordinates as fine as the triangle.
            start = values[a * channels + channel]
            along_b, along_c = values[b * channels + channel] - start, values[c * channels + channel] - start
            result[at + channel] = start + (to_b * along_b + to_c * along_c)
