"""Union, difference and intersection of solids."""

from collections.abc import Sequence

import numpy as np

from veduta.geometry.mesh import Mesh
from veduta.modeling.solids.carrying import carry
from veduta.modeling.solids.frames import Frame
from veduta.modeling.solids.operands import Operand, as_solid, triangles_of
from veduta.scene.foreign import Foreign
from veduta.scene.scene import Scene

Solid = Mesh | Scene | Foreign


def union(a: Solid, *others: Solid) -> Mesh:
    """All that is in any of the solids.

    The result is closed, manifold and faces outward, in float64. Each face keeps the UVs, colours,
    normals and named data of the face that it is part of. An operand may be inside out, or be made of
    overlapping shells. One that is open, or passes through itself, raises `ValueError`.
    """
    return _combine_operands("Add", a, *others)


def difference(a: Solid, *others: Solid) -> Mesh:
    """What is in `a` but in none of the others, which may be nothing. The guarantees are those of `union`."""
    return _combine_operands("Subtract", a, *others)


def intersection(a: Solid, *others: Solid) -> Mesh:
    """What is in all of the solids, which may be nothing. The guarantees are those of `union`."""
    return _combine_operands("Intersect", a, *others)


def _combine_operands(operation: str, *operands: Solid) -> Mesh:
    names = ["operand 1 (a)", *(f"operand {i + 2} (others[{i}])" for i in range(len(operands) - 1))]
    meshes = [triangles_of(*pair) for pair in zip(names, operands, strict=True)]
    return combine(operation, names, [Operand.of(mesh) for mesh in meshes])


def combine(operation: str, names: Sequence[str], operands: Sequence[Operand]) -> Mesh:
    """Apply one of manifold3d's operations to operands, which errors call by their `names`."""
    from manifold3d import Manifold, OpType

    meshes = [operand.mesh for operand in operands]
    present = [mesh for mesh in meshes if not mesh.is_empty]
    if not present:
        return Mesh([], [])
    frame = Frame.around(np.concatenate([mesh.bounds for mesh in present]))
    first_faces = np.cumsum([0, *(len(mesh.faces) for mesh in meshes[:-1])]).tolist()
    solids = [
        as_solid(name, operand, frame, first)
        for name, operand, first in zip(names, operands, first_faces, strict=True)
    ]
    return carry(present, *frame.read(Manifold.batch_boolean(solids, OpType[operation])))
