"""The trees of small meshes, built many at a time, since one by one the calls cost far more than the work.

Each mesh gets the `Solid` that `solid_of` would have made, with its tree in arrays that a grove shares.
"""

import numpy as np

from veduta.geometry import Mesh
from veduta.geometry.immutable import supply
from veduta.geometry.local import Space, localise
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Exact3,
    Int32,
    Ints,
    Reference,
    Struct,
    Task,
    Uniform3,
    after,
    empty,
    inlined,
    kernel,
    local,
    maximum,
    minimum,
)
from veduta.simd.layout import address_of
from veduta.spatial.building import Builder, Plan, build_alone, start_building
from veduta.spatial.bvh import Box, Leaf, Node, Tree, bound_faces, fill_leaves, fit_boxes
from veduta.spatial.solids import Grove, Solid, bare_solid, corner_at, solid_of

_LARGEST = 4096  # faces and vertices together; beyond this, the work outweighs the calls
# Any one member keeps its grove alive, so a grove ends at about this many.
_MOST = 16384


class _Site(Struct):
    """Working memory. Each mesh's share of an array follows that of the mesh before."""

    points: Array[Uniform3]
    faces: Array[Int32]
    children: Array[Int32]  # see `Shape`
    items: Array[Int32]
    sizes: Array[int]  # for each mesh, its nodes and its leaves


def plant_small_meshes(meshes: list[Mesh]) -> None:
    """Supply `derived(solid_of)` for those that gain by it. All must have faces."""
    waiting, total = [], 0
    for mesh in meshes:
        size = len(mesh.faces) + len(mesh.vertices)
        if size <= _LARGEST and mesh.is_original and not mesh.has_derived(solid_of):
            waiting.append(mesh)
            if (total := total + size) >= _MOST:
                _plant(waiting, total)
                waiting, total = [], 0
    if waiting:
        _plant(waiting, total)


def _plant(meshes: list[Mesh], room: int) -> None:
    """`room` is at least the number of faces, and more than that of vertices."""
    grove, sizes = Grove(), np.empty((len(meshes), 2), np.int64)
    solids, largest = [bare_solid(mesh, grove=grove) for mesh in meshes], min(room, _LARGEST)
    children, items = empty((2, room * WIDTH), np.int32)
    site = _Site(
        points=np.empty((room, 3), np.float32),
        faces=np.zeros(3 * room, np.int32),
        children=children,
        items=items,
        sizes=sizes,
    )
    addresses = np.array([solid.address for solid in solids], np.int64)
    builder = start_building(largest, WIDTH)
    _shape_each(addresses, site, builder, np.empty(2 * largest, Plan.dtype), np.empty(largest, np.int32))

    trees, ends = np.zeros(len(meshes), Tree.dtype), sizes.cumsum(axis=0)
    nodes, leaves = empty(int(ends[-1, 0]), Node.dtype), empty(int(ends[-1, 1]), Leaf.dtype)
    starts = (ends - sizes) * (nodes.itemsize, leaves.itemsize) + (address_of(nodes), address_of(leaves))
    trees["nodes"], trees["leaves"] = np.array([starts, sizes]).T
    grove.update(trees=trees, nodes=nodes, leaves=leaves)
    _fit_each(addresses, site, children, items, np.empty(largest, Box.dtype))
    for mesh, solid in zip(meshes, solids, strict=True):
        supply(mesh, solid_of, solid)


@inlined
def _vertex_count(solid: Solid) -> int:
    return len(solid.singles) + len(solid.doubles)


@kernel
def _shape_each(
    solids: Array[Reference[Solid]], site: _Site, builder: Builder, plans: Array[Plan], spare: Array[Int32]
) -> None:
    points, faces, children, items = site.points, site.faces, site.children, site.items
    for i in range(len(solids)):
        solid, space = solids[i], local(Space)
        low, high = Exact3(INFINITY, INFINITY, INFINITY), Exact3(-INFINITY, -INFINITY, -INFINITY)
        for corner in range(len(solid.faces)):
            faces[corner] = solid.faces[corner]
            low, high = minimum(low, corner_at(solid, corner)), maximum(high, corner_at(solid, corner))
        localise(solid.singles, solid.doubles, low, high, 0, _vertex_count(solid), space, points)
        solid.origin, solid.unit, solid.centre = space.origin, space.unit, space.centre

        count = len(solid.faces) // 3
        bound_faces(Task(0, 1, 0), builder, points, faces, count)
        nodes, leaves = build_alone(builder, count, plans, children, items, spare)
        site.sizes[2 * i], site.sizes[2 * i + 1] = nodes, leaves
        points, faces = after(points, _vertex_count(solid)), after(faces, 3 * count)
        children, items = after(children, nodes * WIDTH), after(items, leaves * WIDTH)


@kernel
def _fit_each(
    solids: Array[Reference[Solid]], site: _Site, children: Array[Ints], items: Array[Ints], boxes: Array[Box]
) -> None:
    points, faces = site.points, site.faces
    for i in range(len(solids)):
        solid = solids[i]
        tree = solid.tree = solid.grove.trees[i]
        fill_leaves(Task(0, 1, 0), tree, items, points, faces, boxes)
        fit_boxes(tree, children, boxes)
        points, faces = after(points, _vertex_count(solid)), after(faces, len(solid.faces))
        children, items = after(children, len(tree.nodes)), after(items, len(tree.leaves))
