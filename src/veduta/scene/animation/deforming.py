"""Morphing and skinning a mesh, a group of vertices at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.local import groups_of
from veduta.geometry.mesh import relative
from veduta.scene.animation.rigs import Rig, Skin
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Ints,
    Struct,
    Task,
    Uniform3,
    Uniform4,
    Vec3,
    Vec4,
    bits,
    cross,
    direction_of,
    dot,
    empty,
    extend,
    gather_coherent_rows,
    inlined,
    kernel,
    run_tasks,
    share,
    splat,
    store_rows,
    tasks_for,
    transform_direction,
    transform_point,
    where,
)

# A mesh this many times its size from the origin is deformed about its own centre, to spare float32.
_FAR = 64

_NO_PALETTE, _NO_WEIGHTS = np.empty((0, 4), np.float32), np.empty(0)


class _Attribute(Struct):
    """Positions, normals or tangents. It is empty if the mesh has none."""

    base: Array[Vec3]  # [group]
    offsets: Array[Vec3]  # [group][target]; empty if it is not morphed


class _Vertices(Struct):
    positions: _Attribute
    normals: _Attribute
    tangents: _Attribute
    handedness: Array[Floats]  # [group]: the tangents' fourth component
    has: tuple[bool, bool, bool]  # which of the three attributes
    influences: int
    joints: Array[Ints]  # [group][influence]: rows of the palette
    shares: Array[Floats]  # [group][influence]


class _PackedRig(NamedTuple):
    vertices: _Vertices
    corners: _Vertices | None  # the same for each corner, if normals or tangents are given so
    centre: NDArray[np.float64]  # of the mesh
    origin: NDArray[np.float64] | None  # what was taken off the positions
    size: float


def deformed(
    rig: Rig, node_from_mesh: NDArray[np.float64] | None, weights: NDArray[np.float64] | None
) -> Mesh:
    """The rig's mesh in a pose, sharing its topology.

    Args:
        node_from_mesh: (J + 1, 4, 4): where each joint takes the mesh, and then the identity.
        weights: (T,), of the morph targets.
    """
    mesh, packed = rig.mesh, rig.derived(_pack_rig)
    palette, origin = (
        (_NO_PALETTE, packed.origin) if node_from_mesh is None else _palette(packed, node_from_mesh)
    )
    pose = palette, _NO_WEIGHTS if weights is None else weights
    positions, normals, tangents = _run(packed.vertices, len(mesh.vertices), *pose)
    if packed.corners is not None:
        _, corner_normals, corner_tangents = _run(packed.corners, mesh.faces.size, *pose)
        normals = normals if corner_normals is None else corner_normals.reshape(-1, 3, 3)
        tangents = tangents if corner_tangents is None else corner_tangents.reshape(-1, 3, 4)
    vertices = positions if origin is None else checks.read_only(positions + origin)
    checks.finite("deformed vertices", vertices)
    return relative(mesh, vertices=vertices, normals=normals, tangents=tangents)


def _palette(rig: _PackedRig, node_from_mesh: NDArray[np.float64]) -> tuple[NDArray[np.float32], Any]:
    """The joints' matrices for the kernel, and what to add to its positions, if anything."""
    rows, origin = node_from_mesh[:, :3], None
    checks.finite("joint matrices", rows)
    linear, shift = rows[0, :, :3], rows[0, :, 3]
    anchor = linear @ rig.centre + shift
    if rig.origin is not None or anchor @ anchor > (_FAR * rig.size) ** 2 * np.vdot(linear, linear):
        rows, origin = rows.copy(), anchor
        rows[..., 3] += (0 if rig.origin is None else rows[..., :3] @ rig.origin) - origin
    return rows.astype(np.float32, order="C"), origin


def _run(
    source: _Vertices, count: int, palette: NDArray[np.float32], weights: NDArray[np.float64]
) -> list[Any]:
    """Read-only positions, normals and tangents; None for those that `source` lacks."""
    rows, results = groups_of(count) * WIDTH, []
    for width, is_present in zip((3, 3, 4), source.has, strict=True):
        results.append(empty((rows * is_present, width), np.float32))
    run_tasks(_deform, tasks_for(count, 4096), source, palette, weights, *results)
    return [checks.read_only(values[:count]) if len(values) else None for values in results]


@kernel
def _deform(
    task: Task,
    source: _Vertices,
    palette: Array[Uniform4],
    weights: Array[float],
    positions: Array[Uniform3],
    normals: Array[Uniform3],
    tangents: Array[Uniform4],
) -> None:
    first, end = share(task, len(positions) // WIDTH)
    for group in range(first, end):
        x, y, z = _blended(source, palette, group)
        position = _morphed(source.positions, weights, group)
        store_rows(positions, group * WIDTH, (transform_point((x, y, z), position),))
        # Normals go by the inverse transpose, which is the cofactors over the determinant.
        a, b, c = cross(y.xyz, z.xyz), cross(z.xyz, x.xyz), cross(x.xyz, y.xyz)
        sign = where(dot(a, x.xyz) < 0, -1.0, 1.0)
        if len(normals):
            normal = _morphed(source.normals, weights, group) * sign
            store_rows(
                normals, group * WIDTH, (direction_of(Vec3(dot(a, normal), dot(b, normal), dot(c, normal))),)
            )
        if len(tangents):
            tangent = direction_of(transform_direction((x, y, z), _morphed(source.tangents, weights, group)))
            store_rows(tangents, group * WIDTH, (extend(tangent, source.handedness[group] * sign),))


@inlined
def _morphed(attribute: _Attribute, weights: Array[float], group: int) -> Vec3:
    value = attribute.base[group]
    if len(attribute.offsets):
        for target in range(len(weights)):
            if weights[target] != 0:
                value += attribute.offsets[group * len(weights) + target] * weights[target]
    return value


@inlined
def _blended(source: _Vertices, palette: Array[Uniform4], group: int) -> tuple[Vec4, Vec4, Vec4]:
    """The rows of each vertex's matrix: the weighted sum of its joints'."""
    if source.influences == 0:
        return splat(Vec4(1, 0, 0, 0)), splat(Vec4(0, 1, 0, 0)), splat(Vec4(0, 0, 1, 0))
    x = y = z = splat(Vec4(0, 0, 0, 0))
    for slot in range(group * source.influences, (group + 1) * source.influences):
        weight = source.shares[slot]
        if bits(weight > 0):
            a, b, c = gather_coherent_rows(palette, source.joints[slot] * 3, 3)
            x, y, z = x + a * weight, y + b * weight, z + c * weight
    return x, y, z


def _pack_rig(rig: Rig) -> _PackedRig:
    """Use as `rig.derived(_pack_rig)`."""
    mesh = rig.mesh
    centre, size = mesh.bounds.mean(axis=0), float(np.ptp(mesh.bounds, axis=0).max())
    origin = centre if np.abs(centre).max() > _FAR * size else None
    by_corner = any(values is not None and values.ndim == 3 for values in (mesh.normals, mesh.tangents))
    corners = _pack_vertices(rig, origin, mesh.faces.ravel()) if by_corner else None
    return _PackedRig(_pack_vertices(rig, origin, None), corners, centre, origin, size)


def _pack_vertices(
    rig: Rig, origin: NDArray[np.float64] | None, corners: NDArray[np.int32] | None
) -> _Vertices:
    """With `corners`, the vertex of each, there is a row for each corner instead."""
    mesh, rows = rig.mesh, slice(None) if corners is None else corners

    def attribute(name: str, base: NDArray[Any]) -> _Attribute:
        packed = _Attribute(base=_in_lanes(base))
        if (offsets := getattr(rig.morph, name, None)) is not None:
            packed.update(offsets=_in_lanes(offsets.swapaxes(0, 1)[rows]))
        return packed

    positions = mesh.vertices if origin is None else mesh.vertices - origin
    result, has = _Vertices(positions=attribute("positions", positions[rows])), [True]
    for name in ("normals", "tangents"):
        values = getattr(mesh, name)
        has.append(values is not None and (values.ndim == 3) == (corners is not None))
        if has[-1]:
            values = values.reshape(-1, values.shape[-1])
            result.update(**{name: attribute(name, values[:, :3])})
            if name == "tangents":
                result.update(handedness=_in_lanes(values[:, 3]))
    result.update(has=has)
    if rig.skin:
        joints, shares = _influences(rig.skin)
        result.update(
            influences=joints.shape[1],
            joints=_in_lanes(joints[rows], np.int32),
            shares=_in_lanes(shares[rows]),
        )
    return result


def _influences(skin: Skin) -> tuple[NDArray[Any], NDArray[Any]]:
    """(V, n) palette rows and their weights: the heaviest first, without columns that no vertex uses."""
    is_loose = ~skin.weights.any(axis=1, keepdims=True)
    shares = np.hstack([skin.weights, is_loose.astype(np.float32)])
    joints = np.hstack([skin.indices, np.full(is_loose.shape, len(skin.joints))])
    order = np.argsort(-shares, axis=1, kind="stable")[:, : np.count_nonzero(shares, axis=1).max()]
    joints, shares = np.take_along_axis(joints, order, 1), np.take_along_axis(shares, order, 1)
    return np.where(shares > 0, joints, 0), shares


def _in_lanes(values: NDArray[Any], dtype: type = np.float32) -> NDArray[Any]:
    """(N, ...) as (groups, ..., WIDTH). The last row is repeated to fill its group."""
    groups = groups_of(len(values))
    filled = values.take(np.arange(groups * WIDTH), axis=0, mode="clip")
    result = empty((groups, *values.shape[1:], WIDTH), dtype)
    result[...] = np.moveaxis(filled.reshape(groups, WIDTH, *values.shape[1:]), 1, -1)
    return result
