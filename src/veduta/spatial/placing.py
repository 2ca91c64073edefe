"""A scene's instances for queries, and the tree over them. Moving a node changes only what is here."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.local import MAX_FACES
from veduta.scene.packing import from_local
from veduta.scene.snapshot import Layout, Snapshot
from veduta.simd import (
    INFINITY,
    Array,
    Exact3,
    Exact4,
    ExactMatrix,
    Int32,
    Matrix,
    Reference,
    Single,
    Struct,
    Task,
    affine_at,
    binade,
    cofactors,
    cross,
    dot,
    empty,
    extend,
    greatest,
    inlined,
    kernel,
    largest,
    least,
    load,
    maximum,
    minimum,
    run_tasks,
    share,
    sqrt,
    tasks_for,
    transform_direction,
    transform_point,
    where,
    widen,
)
from veduta.spatial.building import EMPTY
from veduta.spatial.bvh import Box, Lineage, Tree, load_bounds, thorough_tree
from veduta.spatial.groves import plant_small_meshes
from veduta.spatial.refitting import Precedent
from veduta.spatial.solids import Solid, solid_of, solid_with

# A matrix that squashes space further than this is applied to the vertices instead of being inverted.
_FLATTEST = 1e-9
# Rays are rounded in an instance's own space, so they can meet it this far outside its box.
_SLACK = 2e-4
# A mesh this much smaller than the home space keeps its own, in which rays are rounded more finely.
_SMALLEST_AT_HOME = 1024


class Frame(Struct):
    """The way from the world into a tree's local space: local = matrix × (point - anchor)."""

    matrix: ExactMatrix
    anchor: Exact3
    centre: Exact3  # of the tree, in local space


class Placed(Struct):
    """An instance; or, in the last row, the tree over all of them."""

    frame: Frame
    tree: Reference[Tree]
    solid: Reference[Solid]
    world_from_object: ExactMatrix
    # Distances are measured after `stretch`: the instance's matrix without its rotation, over `unit`.
    stretch: Matrix
    unit: float
    is_stretched: bool  # if not, `stretch` is the identity
    from_home: Single  # if not 0, the power of two that scales the home space to its local one
    one_sided_faces: Int32  # a camera does not see the backs of the faces numbered below this
    node_id: Int32
    mesh: Int32  # an index into `World.solids`


class _Role(Struct):
    """The fields of `Placed` that do not depend on transforms."""

    one_sided_faces: Int32
    node_id: Int32
    mesh: Int32


class World(Struct):
    placed: Array[Placed]
    instances: int
    boxes: Array[Box]  # around the instances, in the space of `top`
    top: Tree  # the complement of a leaf's number is an instance's
    entry: int  # the row of `placed` whose tree rays enter first
    depth: int  # of its deepest tree
    solids: Array[Reference[Solid]]
    # The meshes of a file mostly share one matrix. A ray is brought into that space once, for all of them.
    home: Frame
    has_home: bool
    leaves_at_home: int
    joined: Reference[Tree]  # see `joining`


@inlined
def has_top(world: World) -> bool:
    """Whether rays begin in the tree of instances."""
    return world.instances > 0 and world.entry == world.instances


def thorough_solid_of(mesh: Mesh, lineage: Lineage | None = None) -> Solid:
    """Like `solid_of`, with a `thorough_tree`."""
    return solid_with(mesh, thorough_tree(mesh, lineage))


def place_instances(
    snapshot: Snapshot, solid: Callable[[Mesh], Solid] = solid_of
) -> tuple[World, list[Mesh]]:
    """The world, and the meshes that its instances point to."""
    layout, matrices = snapshot.layout, snapshot.world_from_object
    count, meshes, roles = len(matrices), layout.meshes, layout.derived(_roles)
    if len(flat := _flat_rows(matrices)):
        meshes = meshes + [meshes[layout.mesh_index[row]].transformed(matrices[row]) for row in flat]
        roles, matrices = roles.copy(), matrices.copy()
        roles["mesh"][flat], matrices[flat] = range(len(layout.meshes), len(meshes)), np.eye(4)
    if solid is solid_of:
        plant_small_meshes(meshes)
    world = World(
        placed=empty(count + 1, Placed.dtype),
        instances=count,
        solids=[mesh.derived(solid) for mesh in meshes],
        boxes=(boxes := np.empty(count, Box.dtype)),
    )
    if count:
        bounds = np.empty((count, 2, 3))
        run_tasks(_place, tasks_for(count, 256), world, roles, matrices, bounds)
        _place_top(world, bounds)
    if count > 1:
        _find_home(world, matrices)
        top = layout.derived(Precedent).tree_over(boxes)
        world.update(top=top, entry=count, depth=max(world.depth, top.depth))
    return world, meshes


def _roles(layout: Layout) -> NDArray[np.void]:
    rows = np.empty(len(layout.node_id), _Role.dtype)
    one_sided = [material is not None and not material.double_sided for material in layout.materials]
    rows["one_sided_faces"] = np.where(one_sided, MAX_FACES, 0).take(layout.material_index)
    rows["node_id"], rows["mesh"] = layout.node_id, layout.mesh_index
    return rows


def _flat_rows(matrices: NDArray[np.float64]) -> NDArray[np.int32]:
    rows = np.empty(len(matrices), np.int32)
    return rows[: _find_flat(matrices, rows)]


@kernel
def _find_flat(matrices: Array[Exact4], rows: Array[Int32]) -> int:
    count = 0
    for i in range(len(rows)):
        matrix = affine_at(matrices, i)
        x, y, z = cofactors(matrix)
        determinant = dot(matrix[0].xyz, x)
        # The product of the sizes of the matrix and its inverse.
        sizes = _largest_of(matrix[0].xyz, matrix[1].xyz, matrix[2].xyz) * _largest_of(x, y, z)
        rows[count] = i
        count += not abs(determinant) > max(_FLATTEST * sizes, 1e-200)
    return count


@inlined
def _largest_of(a: Exact3, b: Exact3, c: Exact3) -> float:
    return largest(maximum(maximum(abs(a), abs(b)), abs(c)))


@kernel
def _place(
    task: Task, world: World, roles: Array[_Role], matrices: Array[Exact4], bounds: Array[Exact3]
) -> None:
    """Fill in the instances, and their low and high corners in the world."""
    first, end = share(task, world.instances)
    for i in range(first, end):
        placed, matrix = world.placed[i], affine_at(matrices, i)
        role, solid = roles[i], world.solids[roles[i].mesh]
        placed.one_sided_faces, placed.node_id, placed.mesh = role.one_sided_faces, role.node_id, role.mesh
        placed.from_home = 0.0
        placed.tree, placed.solid, placed.world_from_object = solid.tree, solid, matrix
        x, y, z = cofactors(matrix)
        shrink, offset = 1 / (dot(matrix[0].xyz, x) * solid.unit), solid.origin / -solid.unit
        placed.frame.matrix = (
            extend(Exact3(x.x, y.x, z.x) * shrink, offset.x),
            extend(Exact3(x.y, y.y, z.y) * shrink, offset.y),
            extend(Exact3(x.z, y.z, z.z) * shrink, offset.z),
        )
        placed.frame.anchor, placed.frame.centre = Exact3(matrix[0].w, matrix[1].w, matrix[2].w), solid.centre
        _set_stretch(placed, matrix, solid.unit)

        # The boxes of the root's children give tighter bounds than the one around them, once they are turned.
        root, world_from_local = solid.tree.nodes[0], from_local(matrix, solid.origin, solid.unit)
        low, high = load_bounds(root)
        valid = load(root.children, 0) != EMPTY
        centre = transform_point(world_from_local, (widen(low) + widen(high)) * 0.5)
        slack = _SLACK + 3e-7 * largest(abs(solid.centre))
        spread = abs(world_from_local[0]), abs(world_from_local[1]), abs(world_from_local[2])
        half = transform_direction(spread, (widen(high) - widen(low)) * 0.5 + slack)
        lows, highs = where(valid, centre - half, INFINITY), where(valid, centre + half, -INFINITY)
        bounds[2 * i] = Exact3(least(lows.x), least(lows.y), least(lows.z))
        bounds[2 * i + 1] = Exact3(greatest(highs.x), greatest(highs.y), greatest(highs.z))


@inlined
def _set_stretch(placed: Placed, matrix: ExactMatrix, unit: float) -> None:
    """The R of the matrix's QR decomposition, by Gram and Schmidt."""
    a = Exact3(matrix[0].x, matrix[1].x, matrix[2].x)
    b = Exact3(matrix[0].y, matrix[1].y, matrix[2].y)
    c = Exact3(matrix[0].z, matrix[1].z, matrix[2].z)
    first = a / sqrt(dot(a, a))
    second = b - first * dot(first, b)
    second = second / sqrt(dot(second, second))
    x, y = Exact3(dot(first, a), dot(first, b), dot(first, c)), Exact3(0, dot(second, b), dot(second, c))
    z = Exact3(0, 0, abs(dot(cross(first, second), c)))
    size = _largest_of(x, y, z)
    x, y, z = x / size, y / size, z / size
    placed.stretch, placed.unit = (extend(x, 0.0), extend(y, 0.0), extend(z, 0.0)), unit * size
    placed.is_stretched = _largest_of(x - Exact3(1, 0, 0), y - Exact3(0, 1, 0), z - Exact3(0, 0, 1)) > 2e-7


@kernel
def _place_top(world: World, bounds: Array[Exact3]) -> None:
    """Give the scene a local space as a mesh has one, and describe the instances' boxes in it."""
    low, high = bounds[0], bounds[1]
    for i in range(1, world.instances):
        low, high = minimum(low, bounds[2 * i]), maximum(high, bounds[2 * i + 1])
    top, centre, unit = world.placed[world.instances], (low + high) / 2, largest(high - low) / 2 + 1e-300
    top.frame.matrix = Exact4(1 / unit, 0, 0, 0), Exact4(0, 1 / unit, 0, 0), Exact4(0, 0, 1 / unit, 0)
    top.frame.anchor, top.frame.centre = centre, Exact3(0, 0, 0)
    top.tree, top.unit, top.is_stretched = world.top, unit, False
    for i in range(world.instances):
        box = world.boxes[i]
        box.low, box.high = (bounds[2 * i] - centre) / unit, (bounds[2 * i + 1] - centre) / unit
    for mesh in range(len(world.solids)):
        world.depth = max(world.depth, world.solids[mesh].tree.depth)


@kernel
def _find_home(world: World, matrices: Array[Exact4]) -> None:
    """The home space is for instances that have the commonest matrix, and a mesh that kept its origin."""
    chosen, votes = 0, 0
    for i in range(world.instances):  # Boyer and Moore's majority vote
        chosen = i if votes == 0 else chosen
        votes += 1 if _is_alike(world, matrices, i, chosen) else -1
    low, high, members = Exact3(INFINITY, INFINITY, INFINITY), Exact3(-INFINITY, -INFINITY, -INFINITY), 0
    for i in range(world.instances):
        if _is_alike(world, matrices, i, chosen):
            solid, members = world.placed[i].solid, members + 1
            low = minimum(low, (solid.centre - 1) * solid.unit)
            high = maximum(high, (solid.centre + 1) * solid.unit)
    world.has_home, unit, favourite = members > 1, binade(largest(high - low)), world.placed[chosen]
    x, y, z = favourite.frame.matrix
    shrink = favourite.solid.unit / unit
    world.home.matrix = extend(x.xyz * shrink, 0.0), extend(y.xyz * shrink, 0.0), extend(z.xyz * shrink, 0.0)
    world.home.anchor, world.home.centre = favourite.frame.anchor, (low + high) / (2 * unit)
    for i in range(world.instances if world.has_home else 0):
        placed = world.placed[i]
        if _is_alike(world, matrices, i, chosen) and unit <= _SMALLEST_AT_HOME * placed.solid.unit:
            placed.from_home = unit / placed.solid.unit
            world.leaves_at_home += len(placed.tree.leaves)


@inlined
def _is_alike(world: World, matrices: Array[Exact4], instance: int, other: int) -> bool:
    for row in range(3):
        difference = abs(matrices[4 * instance + row] - matrices[4 * other + row])
        if largest(difference.xyz) + difference.w != 0:
            return False
    return largest(abs(world.placed[instance].solid.origin)) == 0
