"""`Solid`: what queries need of one mesh."""

from typing import Any

import numpy as np

from veduta.geometry import Mesh
from veduta.geometry.local import local_points
from veduta.simd import Array, Exact3, Int32, Reference, Struct, Uniform3, inlined
from veduta.spatial.bvh import Leaf, Node, Tree, mesh_tree


class Grove(Struct):
    """The memory of several small trees: see `groves`."""

    trees: Array[Tree]
    nodes: Array[Node]
    leaves: Array[Leaf]


class Solid(Struct):
    tree: Reference[Tree]
    grove: Reference[Grove]  # if its tree is in one
    origin: Exact3  # of its local space: see `LocalPoints`
    unit: float
    centre: Exact3
    singles: Array[Uniform3]  # its vertices, in whichever precision it has them
    doubles: Array[Exact3]
    faces: Array[Int32]


def solid_of(mesh: Mesh) -> Solid:
    """Use as `mesh.derived(solid_of)`."""
    return solid_with(mesh, mesh.derived(mesh_tree))


def solid_with(mesh: Mesh, tree: Tree) -> Solid:
    """Given a tree in the mesh's local space."""
    space = mesh.derived(local_points)
    return bare_solid(mesh, tree=tree, origin=space.origin, unit=space.unit, centre=space.centre)


def bare_solid(mesh: Mesh, **fields: Any) -> Solid:
    """With the mesh's arrays, and these other fields."""
    fields["singles" if mesh.vertices.dtype == np.float32 else "doubles"] = mesh.vertices
    return Solid(faces=mesh.faces, **fields)


@inlined
def corner_at(solid: Solid, corner: int) -> Exact3:
    """The vertex at a place in the flat `faces`."""
    vertex = solid.faces[corner]
    return solid.singles[vertex] if len(solid.singles) else solid.doubles[vertex]
