"""Each instance's `Spaces`: composed in float64, and arranged so that float32 suffices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.render.labels.tables import LOST, Motion, Spaces
from veduta.scene import Camera
from veduta.scene.packing import Instances, from_local, pack_instances
from veduta.scene.snapshot import Snapshot
from veduta.simd import (
    Array,
    Exact3,
    Exact4,
    ExactMatrix,
    affine_at,
    cofactors,
    compose,
    dot,
    extend,
    inlined,
    kernel,
    largest,
    maximum,
    single,
    transform_direction,
    transform_point,
)

# Undoing a matrix that squashes space further than this would magnify rounding too much.
_FLATTEST = 1e-3


def spaces_of(snapshot: Snapshot, camera: Camera) -> NDArray[Any]:
    """Without the motion."""
    spaces = np.empty(len(snapshot.world_from_object), Spaces.dtype)
    _find_objects(spaces, snapshot.layout.derived(pack_instances), snapshot.world_from_object, camera.pose)
    return spaces


@kernel
def _find_objects(
    spaces: Array[Spaces], instances: Instances, matrices: Array[Exact4], pose: Array[Exact4]
) -> None:
    for i in range(len(spaces)):
        is_flat, (x, y, z) = _object_from_seen(instances, matrices, pose, i)
        base = single(Exact3(x.w, y.w, z.w))
        spaces[i].is_flat, spaces[i].object_base = is_flat, base
        spaces[i].object_from_seen = _affine((x, y, z), Exact3(x.w, y.w, z.w) - base)


@kernel
def add_motion(
    spaces: Array[Spaces],
    instances: Instances,
    matrices: Array[Exact4],
    pose: Array[Exact4],
    motion: Motion,
    later_matrices: Array[Exact4],
    later_pose: Array[Exact4],
) -> None:
    x, y, z = affine_at(later_pose, 0)
    view_from_eye = Exact4(x.x, y.x, z.x, 0), Exact4(x.y, y.y, z.y, 0), Exact4(x.z, y.z, z.z, 0)
    for i in range(len(spaces)):
        course = motion.courses[i]
        if course.deformation == LOST:
            continue
        later, drift = affine_at(later_matrices, course.row), Exact3(0, 0, 0)
        if course.deformation >= 0:
            steps = motion.deformations[course.deformation].drift
            drift = Exact3(steps[0], steps[1], steps[2])
        eye_from_object = _affine(later, transform_point(later, drift) - _offset(affine_at(later_pose, 0)))
        view_from_object = compose(view_from_eye, eye_from_object)
        spaces[i].moved_from_shift = view_from_object
        spaces[i].moved_normal_matrix = _normal_matrix(view_from_object)
        spaces[i].moved_from_seen = compose(
            view_from_object, _object_from_seen(instances, matrices, pose, i)[1]
        )


@inlined
def _object_from_seen(
    instances: Instances, matrices: Array[Exact4], pose: Array[Exact4], index: int
) -> tuple[bool, ExactMatrix]:
    """Also whether the instance is flat."""
    matrix, mesh = affine_at(matrices, index), instances.rows[index].mesh
    x, y, z = cofactors(matrix)
    determinant = dot(matrix[0].xyz, x)
    sizes = _largest_of(matrix[0].xyz, matrix[1].xyz, matrix[2].xyz) * _largest_of(x, y, z)
    if not abs(determinant) > _FLATTEST * sizes:
        identity = Exact4(1, 0, 0, 0), Exact4(0, 1, 0, 0), Exact4(0, 0, 1, 0)
        return True, from_local(identity, mesh.origin, mesh.unit)
    x, y, z = x / determinant, y / determinant, z / determinant
    inverse = Exact4(x.x, y.x, z.x, 0), Exact4(x.y, y.y, z.y, 0), Exact4(x.z, y.z, z.z, 0)
    return False, _affine(
        inverse, transform_direction(inverse, _offset(affine_at(pose, 0)) - _offset(matrix))
    )


@inlined
def _normal_matrix(matrix: ExactMatrix) -> ExactMatrix:
    x, y, z = cofactors(matrix)
    shrink = (-1.0 if dot(matrix[0].xyz, x) < 0 else 1.0) / max(_largest_of(x, y, z), 1e-300)
    return extend(x * shrink, 0.0), extend(y * shrink, 0.0), extend(z * shrink, 0.0)


@inlined
def _offset(matrix: ExactMatrix) -> Exact3:
    return Exact3(matrix[0].w, matrix[1].w, matrix[2].w)


@inlined
def _affine(linear: ExactMatrix, offset: Exact3) -> ExactMatrix:
    return extend(linear[0].xyz, offset.x), extend(linear[1].xyz, offset.y), extend(linear[2].xyz, offset.z)


@inlined
def _largest_of(a: Exact3, b: Exact3, c: Exact3) -> float:
    return largest(maximum(maximum(abs(a), abs(b)), abs(c)))
