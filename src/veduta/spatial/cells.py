"""An octree or a BSP tree as rays use it: walked from cell to cell, near to far.

A step takes enough levels of planes at once for WIDTH cells. The ray's direction against each plane
says which side it passes first, and so puts the cells in order. Whether it meets a cell is decided by the
padded box around the cell's fragments, which skips empty space and cannot lose a hit that lies on a plane.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.local import local_points, padded_faces
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Int32,
    Ints,
    Single,
    Struct,
    Task,
    Uniform3,
    Vec3,
    after,
    bits,
    compress,
    count_bits,
    dot,
    empty,
    inlined,
    kernel,
    lane_index,
    load,
    load_vec3,
    local,
    maximum,
    minimum,
    permute,
    prefetch,
    run_tasks,
    share,
    splat,
    store,
    store_vec3,
    tasks_for,
    where,
)
from veduta.spatial.bvh import Leaf, Node, fill_leaf
from veduta.spatial.fragments import AHEAD, BEHIND
from veduta.spatial.index import SceneIndex
from veduta.spatial.partition import MAX_LEVELS, Cell, divide
from veduta.spatial.walking import (
    Alternative,
    Cast,
    Flight,
    Walker,
    local_ray,
    may_hit_leaf,
    test_boxes,
    visit_leaf,
)

_LEVELS = WIDTH.bit_length() - 1  # in one step
_FETCHED = 4  # of the nearest cells that a step finds, so many are fetched from memory together
_STACK = (MAX_LEVELS // _LEVELS + 3) * WIDTH


class _Step(Struct):
    """A complete binary tree. Plane 1 is its root, and 2n and 2n + 1 are behind and ahead of plane n."""

    node: Node  # a child is a step, or the complement of a cell's first packet
    normals: Annotated[Array[Single], 3 * WIDTH]
    packets: Annotated[Array[Int32], WIDTH]  # how many each cell has


class _Walk(Struct):
    steps: Array[_Step]
    packets: Array[Leaf]


class _Pending(Struct):
    """The cells still ahead, with the nearest on top."""

    entries: Annotated[Array[Single], _STACK]
    children: Annotated[Array[Int32], _STACK]
    packets: Annotated[Array[Int32], _STACK]


class CellTree(NamedTuple):
    cells: NDArray[np.void]
    walk: _Walk

    @property
    def bytes(self) -> int:
        return sum(np.asarray(each).nbytes for each in (self.cells, self.walk.steps, self.walk.packets))


@dataclass(frozen=True)
class TreeOf:
    """Use as `mesh.derived(TreeOf(rule, leaf_size))`. The mesh must have faces."""

    rule: int
    leaf_size: int

    def __call__(self, mesh: Mesh) -> CellTree:
        levels, held = [], []
        for level in divide(mesh, self.rule, self.leaf_size):
            levels.append(level.cells)
            held.append(level.fragments["face"][level.cells["is_packed"].repeat(level.cells["faces"])])
        cells, faces = np.concatenate(levels, dtype=Cell.dtype), np.concatenate(held)
        counts = cells["faces"] * cells["is_packed"]
        packet_starts, face_starts = (np.append(0, np.cumsum(each)) for each in (-(-counts // WIDTH), counts))
        roots = np.empty(len(cells), np.int32)
        _enclose_cells(cells)
        walk = _Walk(
            steps=empty(_find_steps(cells, roots), _Step.dtype),
            packets=empty(int(packet_starts[-1]), Leaf.dtype),
        )
        _fill_steps(walk, cells, roots, packet_starts)
        geometry = mesh.derived(local_points).points, mesh.shared(padded_faces)
        run_tasks(
            _fill_packets, tasks_for(len(cells), 512), walk, packet_starts, face_starts, faces, *geometry
        )
        return CellTree(cells, walk)


@dataclass(frozen=True)
class AlternativesOf:
    """Use as `index.derived(AlternativesOf(tree_of))`, for `Cast.alternatives`."""

    tree_of: TreeOf

    def __call__(self, index: SceneIndex) -> NDArray[np.void]:
        rows = [(_walk_cells.address, mesh.derived(self.tree_of).walk.address) for mesh in index.meshes]
        return np.array(rows, Alternative.dtype)


@kernel
def _walk_cells(cast: Cast, flight: Flight, walker: Walker, walk: _Walk) -> None:
    pending, size, direction = local(_Pending), 1, splat(local_ray(walker)[1])
    pending.entries[0], pending.children[0] = 0.0, 0
    while size:
        size -= 1
        child = pending.children[size]
        if pending.entries[size] > walker.limit:
            continue
        if child < 0:
            for packet in range(~child, ~child + pending.packets[size]):
                if may_hit_leaf(walker, walk.packets[packet]):
                    visit_leaf(cast, flight, walker, walk.packets[packet])
            continue
        step = walk.steps[child]
        entries, is_met = test_boxes(walker, step.node)
        order = _far_to_near(bits(dot(load_vec3(step.normals, 0, WIDTH), direction) > 0))
        is_met = (Ints(bits(is_met)) >> order & 1) != 0
        store(pending.entries, size, compress(permute(entries, order), is_met))
        store(pending.children, size, compress(permute(load(step.node.children, 0), order), is_met))
        store(pending.packets, size, compress(permute(load(step.packets, 0), order), is_met))
        added = count_bits(bits(is_met))
        size += added
        for i in range(min(added, _FETCHED)):
            _fetch(walk, pending.children[size - 1 - i])


@inlined
def _fetch(walk: _Walk, child: int) -> None:
    """A step and a packet each take ten rows of lanes."""
    numbers = after(walk.packets[~child].corners if child < 0 else walk.steps[child].node.bounds, 0)
    for line in range(0, 10 * WIDTH, 16):
        prefetch(numbers, line)


@inlined
def _far_to_near(rising: int) -> Ints:
    """The lanes of a step's cells. Bit n of `rising` is set if the ray ends up ahead of plane n."""
    place = Ints(1)
    for level in range(_LEVELS):
        place = 2 * place + ((Ints(rising) >> place ^ lane_index() >> _LEVELS - 1 - level) & 1)
    return place - WIDTH


@kernel
def _enclose_cells(cells: Array[Cell]) -> None:
    """Give the cells above the packed ones their boxes and heights."""
    for i in range(len(cells) - 1, -1, -1):
        cell = cells[i]
        some = max(cell.children[BEHIND], cell.children[AHEAD])
        if some >= 0 and not cell.is_packed:
            other = some if cell.children[BEHIND] < 0 else cell.children[BEHIND]
            a, b = cells[some], cells[other]
            cell.box.low, cell.box.high = minimum(a.box.low, b.box.low), maximum(a.box.high, b.box.high)
            cell.height = max(a.height, b.height) + (some != other)


@inlined
def _past_lone_children(cells: Array[Cell], number: int) -> int:
    """A plane with nothing on one side orders nothing."""
    while (
        not cells[number].is_packed and min(cells[number].children[BEHIND], cells[number].children[AHEAD]) < 0
    ):
        number = max(cells[number].children[BEHIND], cells[number].children[AHEAD])
    return number


@inlined
def _cell_at(cells: Array[Cell], root: int, place: int, level: int) -> int:
    """The cell at a place on a step's level, or -1. One that ends early sinks on the side behind.

    A subtree that would fit a step of its own, but not the rest of this one, is left whole.
    """
    number = _past_lone_children(cells, root)
    for shift in range(level - 1, -1, -1):
        side, levels_left = place >> shift & 1, _LEVELS - level + shift + 1
        if not cells[number].is_packed and not levels_left < cells[number].height <= _LEVELS:
            number = _past_lone_children(cells, cells[number].children[side])
        elif side == AHEAD:
            return -1
    return number


@kernel
def _find_steps(cells: Array[Cell], roots: Array[Int32]) -> int:
    """List the cells at which steps start, and count them."""
    roots[0], done, count = 0, 0, 1
    while done < count:
        for lane in range(WIDTH):
            number = _cell_at(cells, roots[done], lane, _LEVELS)
            if number >= 0 and not cells[number].is_packed:
                roots[count] = number
                count += 1
        done += 1
    return count


@kernel
def _fill_steps(walk: _Walk, cells: Array[Cell], roots: Array[Int32], packet_starts: Array[int]) -> None:
    following = 1
    for i in range(len(walk.steps)):
        step = walk.steps[i]
        store_vec3(step.normals, 0, WIDTH, splat(Vec3(0, 0, 0)))
        for level in range(_LEVELS):
            for place in range(1 << level, 2 << level):
                normal = cells[max(_cell_at(cells, roots[i], place, level), 0)].plane
                for axis in range(3):
                    step.normals[axis * WIDTH + place] = normal[axis]
        for lane in range(WIDTH):
            number = _cell_at(cells, roots[i], lane, _LEVELS)
            for axis in range(3):
                step.node.bounds[2 * axis * WIDTH + lane] = (
                    INFINITY if number < 0 else cells[number].box.low[axis]
                )
                step.node.bounds[(2 * axis + 1) * WIDTH + lane] = (
                    -INFINITY if number < 0 else cells[number].box.high[axis]
                )
            step.node.children[lane], step.packets[lane] = -1, 0
            if number >= 0 and cells[number].is_packed:
                step.node.children[lane] = ~packet_starts[number]
                step.packets[lane] = packet_starts[number + 1] - packet_starts[number]
            elif number >= 0:
                step.node.children[lane] = following
                following += 1


@kernel
def _fill_packets(
    task: Task,
    walk: _Walk,
    packet_starts: Array[int],
    face_starts: Array[int],
    held: Array[Int32],
    points: Array[Uniform3],
    faces: Array[Int32],
) -> None:
    first, end = share(task, len(packet_starts) - 1)
    for cell in range(first, end):
        for i in range(packet_starts[cell + 1] - packet_starts[cell]):
            rest = after(held, face_starts[cell] + i * WIDTH)
            count = face_starts[cell + 1] - face_starts[cell] - i * WIDTH
            chosen = where(lane_index() < count, rest[minimum(lane_index(), count - 1)], -1)
            fill_leaf(walk.packets[packet_starts[cell] + i], points, faces, chosen)
