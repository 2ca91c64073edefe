"""Dividing a mesh's space with planes, a level at a time, and cutting its faces to fit the cells.

An octree is the case where the planes halve a cube along x, y and z in turn: three levels here make one of
its own. Coordinates are those of `LocalPoints`, less its centre.

Each cell has an allowance for the cuts and cells that it may still add, which it shares out among its
children by their numbers of faces. So the total is bounded, and one tangle does not starve the rest.
"""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta.geometry import Mesh
from veduta.geometry.local import local_points
from veduta.simd import (
    WIDTH,
    Array,
    Exact3,
    Exact4,
    Int32,
    Struct,
    Task,
    after,
    cross,
    dot,
    extend,
    inlined,
    kernel,
    minimum,
    run_tasks,
    share,
    sqrt,
    subroutine,
    tasks_for,
)
from veduta.spatial.bvh import Box
from veduta.spatial.dividers import NO_FACE, NO_PLANE, best_divider
from veduta.spatial.fragments import (
    ACROSS,
    AHEAD,
    BEHIND,
    THICKNESS,
    WITHIN,
    Fragment,
    axis_plane,
    box_of,
    clip,
    side_of,
)

#: The rules. SORTED is a BSP tree that goes on below its leaves, by faces alone, until all are in order.
OCTREE, BSP, SORTED = range(3)
#: Cells of an octree are then as small as the padding that rays need.
MAX_LEVELS = 60
#: The most references to faces, and the most cells, for each face.
GROWTH = 16
_FINISHED = 3  # in place of a rule


class Cell(Struct):
    """Cells are numbered level by level. Empty ones are left out."""

    plane: Exact4  # of unit length
    children: Annotated[Array[Int32], 3]  # BEHIND, AHEAD and, in sorting, WITHIN; or -1
    faces: Int32
    level: Int32
    is_packed: bool  # rays test all its faces: it is the first on its branch to be a leaf or fit the lanes
    height: Int32  # the most planes that a ray passes from here to a packed cell
    box: Box  # in local space, around the fragments of a packed cell


class _Draft(Struct):
    """What a cell needs only while its level is built."""

    first: int  # of its fragments
    allowance: float
    centre: Exact3  # of an octree's cube
    rule: Int32
    is_below_packed: bool
    face: Int32  # whose plane divides it
    within: Int32  # the side that takes the fragments in the plane
    fragments: Annotated[Array[int], 3]  # how many go to each side
    corners: Annotated[Array[int], 3]


class _Level(Struct):
    cells: Array[Cell]
    drafts: Array[_Draft]
    fragments: Array[Fragment]
    corners: Array[Exact3]


class _Settings(Struct):
    planes: Array[Exact4]  # of the faces
    centre: Exact3
    half_side: float
    leaf_size: int
    sorts: bool


class Level(NamedTuple):
    """Fragments lie cell by cell, and their corners end to end in the same order."""

    cells: NDArray[np.void]
    fragments: NDArray[np.void]
    corners: NDArray[np.float64]


def divide(mesh: Mesh, rule: int, leaf_size: int) -> Iterator[Level]:
    """The levels of the tree, from the root down; none if there is no face to hold."""
    space = mesh.derived(local_points)
    triangles, faces = (
        from_mesh_space(mesh, mesh.vertices).take(mesh.faces, axis=0),
        np.arange(len(mesh.faces)),
    )
    planes = np.empty((0 if rule == OCTREE else len(faces), 4))
    _find_planes(triangles, planes)
    if rule == SORTED:
        faces = np.flatnonzero(planes[:, :3].any(axis=1))
        triangles = triangles[faces]
    settings = _Settings(
        planes=planes,
        centre=space.centre,
        half_side=max(space.half_size),
        leaf_size=leaf_size,
        sorts=rule == SORTED,
    )
    level, drafts = _new_level(min(len(faces), 1), len(faces), triangles.reshape(-1, 3))
    level.cells["faces"] = len(faces)
    level.fragments["start"] = 3 * np.arange(len(faces))
    level.fragments["size"], level.fragments["face"] = 3, faces
    drafts["allowance"], drafts["rule"] = (GROWTH - 1) * len(faces), min(rule, BSP)
    del triangles  # so that only two levels are in memory at a time
    made = 0
    while count := len(level.cells):
        work, starts = _Level(drafts=drafts, **level._asdict()), np.empty((count + 1, 3), np.int64)
        tasks, made = min(count, tasks_for(len(level.fragments), 1024)), made + count
        run_tasks(_plan, tasks, settings, work)
        _number_children(work, made, starts)
        yield level
        cells, fragments, corners = starts[-1].tolist()
        level, drafts = _new_level(cells, fragments, np.empty((corners, 3)))
        run_tasks(_distribute, tasks, settings, work, starts, _Level(drafts=drafts, **level._asdict()))


def from_mesh_space(mesh: Mesh, points: ArrayLike) -> NDArray[np.float64]:
    space = mesh.derived(local_points)
    return np.asarray((np.asarray(points, np.float64) - space.origin) / space.unit - space.centre)


def to_mesh_space(mesh: Mesh, points: NDArray[np.float64]) -> NDArray[np.float64]:
    space = mesh.derived(local_points)
    return np.asarray((points + space.centre) * space.unit + space.origin)


def leaves_of(cells: NDArray[np.void]) -> NDArray[np.bool_]:
    behind, ahead, within = cells["children"].T
    return np.asarray((behind & ahead & within) < 0)


def _new_level(cells: int, fragments: int, corners: NDArray[np.float64]) -> tuple[Level, NDArray[np.void]]:
    """With its drafts."""
    level = Level(np.zeros(cells, Cell.dtype), np.empty(fragments, Fragment.dtype), corners)
    return level, np.zeros(cells, _Draft.dtype)


@inlined
def is_leaf(cell: Cell) -> bool:
    return max(cell.children[BEHIND], cell.children[AHEAD], cell.children[WITHIN]) < 0


@kernel
def _find_planes(corners: Array[Exact3], planes: Array[Exact4]) -> None:
    """A face without area gets zeros."""
    for face in range(len(planes)):
        a = corners[3 * face]
        normal = cross(corners[3 * face + 1] - a, corners[3 * face + 2] - a)
        size = sqrt(dot(normal, normal))
        normal = normal * (1 / size if size > 1e-100 else 0.0)
        planes[face] = extend(normal, -dot(normal, a))


@kernel
def _plan(task: Task, settings: _Settings, level: _Level) -> None:
    """Choose each cell's plane, and count what goes to each side: nothing, if it is a leaf."""
    first, end = share(task, len(level.cells))
    for i in range(first, end):
        cell, draft, corners = level.cells[i], level.drafts[i], level.corners
        fragments, divides = after(level.fragments, draft.first), False
        may_divide = cell.faces > settings.leaf_size and cell.level < MAX_LEVELS
        if draft.rule == OCTREE:
            divides = cell.level % 3 != 0 or (
                may_divide and _pay_for_octants(cell, draft, fragments, corners)
            )
            cell.plane, draft.face = axis_plane(cell.level % 3, draft.centre[cell.level % 3]), NO_FACE
        elif draft.rule == BSP and may_divide:
            cell.plane, draft.face = best_divider(fragments, cell.faces, corners, settings.planes, False)
            divides = draft.face != NO_PLANE
        if divides:
            _count_sides(cell, draft, fragments, corners)
        if divides and draft.rule == BSP:
            behind, ahead = draft.fragments[BEHIND], draft.fragments[AHEAD]
            is_progress = 0 < min(behind, ahead) < cell.faces
            divides = is_progress and _pay(draft, behind + ahead - cell.faces + 2)
        if not divides and settings.sorts and draft.rule != _FINISHED and cell.faces > 1:
            cell.plane, draft.face = best_divider(fragments, cell.faces, corners, settings.planes, True)
            draft.rule, divides = SORTED, True
            _count_sides(cell, draft, fragments, corners)
        if not divides:
            _clear_counts(draft)
        cell.is_packed = not draft.is_below_packed and (not divides or cell.faces <= WIDTH)
        if cell.is_packed:
            start, last = fragments[0].start, fragments[cell.faces - 1]
            low, high = box_of(after(corners, start), last.start + last.size - start)
            # The faces that rays meet are rounded to float32, as this box is about to be.
            margin = (abs(settings.centre) + 1.0) * 2.0e-7
            cell.box.low, cell.box.high = low + settings.centre - margin, high + settings.centre + margin


@inlined
def _pay(draft: _Draft, price: int) -> bool:
    if price > draft.allowance:
        return False
    draft.allowance -= price
    return True


@inlined
def _pay_for_octants(cell: Cell, draft: _Draft, fragments: Array[Fragment], corners: Array[Exact3]) -> bool:
    """All three cuts are paid for at once, by the octants that each fragment's box reaches."""
    price = 8
    for i in range(cell.faces):
        low, high = box_of(after(corners, fragments[i].start), fragments[i].size)
        reach = minimum(draft.centre - low, high - draft.centre)
        price += (1 << (reach.x > THICKNESS) + (reach.y > THICKNESS) + (reach.z > THICKNESS)) - 1
    return _pay(draft, price)


@inlined
def _clear_counts(draft: _Draft) -> None:
    for side in range(3):
        draft.fragments[side] = draft.corners[side] = 0


@inlined
def _side(cell: Cell, draft: _Draft, fragment: Fragment, polygon: Array[Exact3]) -> int:
    """A face lies in its own plane whatever the rounding, so that sorting must end."""
    return WITHIN if fragment.face == draft.face else side_of(cell.plane, polygon, fragment.size)


@subroutine
def _count_sides(cell: Cell, draft: _Draft, fragments: Array[Fragment], corners: Array[Exact3]) -> None:
    _clear_counts(draft)
    nowhere = after(corners, len(corners))
    for i in range(cell.faces):
        polygon, size = after(corners, fragments[i].start), fragments[i].size
        side = _side(cell, draft, fragments[i], polygon)
        if side == ACROSS:
            _add(draft, BEHIND, 1, clip(cell.plane, polygon, size, nowhere))
            _add(draft, AHEAD, 1, clip(-cell.plane, polygon, size, nowhere))
        else:
            _add(draft, side, 1, size)
    draft.within = WITHIN
    if draft.rule != SORTED:
        draft.within = BEHIND if draft.fragments[BEHIND] <= draft.fragments[AHEAD] else AHEAD
        _add(draft, draft.within, draft.fragments[WITHIN], draft.corners[WITHIN])
        draft.fragments[WITHIN] = draft.corners[WITHIN] = 0


@inlined
def _add(draft: _Draft, side: int, fragments: int, corners: int) -> None:
    draft.fragments[side] += fragments
    draft.corners[side] += corners


@kernel
def _number_children(level: _Level, made: int, starts: Array[int]) -> None:
    """`starts` gets each cell's first child, fragment and corner in the next level; and last, the totals."""
    starts[0] = starts[1] = starts[2] = 0
    for i in range(len(level.cells)):
        cells, fragments, corners, draft = (
            starts[3 * i],
            starts[3 * i + 1],
            starts[3 * i + 2],
            level.drafts[i],
        )
        for side in range(3):
            level.cells[i].children[side] = made + cells if draft.fragments[side] else -1
            cells += draft.fragments[side] > 0
            fragments, corners = fragments + draft.fragments[side], corners + draft.corners[side]
        starts[3 * i + 3], starts[3 * i + 4], starts[3 * i + 5] = cells, fragments, corners


@kernel
def _distribute(task: Task, settings: _Settings, level: _Level, starts: Array[int], below: _Level) -> None:
    first, end = share(task, len(level.cells))
    for i in range(first, end):
        cell, draft = level.cells[i], level.drafts[i]
        if is_leaf(cell):
            continue
        _start_children(settings, cell, draft, after(starts, 3 * i), below)
        for k in range(draft.first, draft.first + cell.faces):
            fragment = level.fragments[k]
            polygon, size = after(level.corners, fragment.start), fragment.size
            side = _side(cell, draft, fragment, polygon)
            if side == ACROSS:
                for half in range(2):
                    room = after(below.corners, draft.corners[half])
                    kept = clip(cell.plane if half == BEHIND else -cell.plane, polygon, size, room)
                    _append(below, draft, half, fragment.face, kept)
            else:
                side = draft.within if side == WITHIN else side
                room = after(below.corners, draft.corners[side])
                for corner in range(size):
                    room[corner] = polygon[corner]
                _append(below, draft, side, fragment.face, size)


@inlined
def _start_children(
    settings: _Settings, cell: Cell, draft: _Draft, starts: Array[int], below: _Level
) -> None:
    """Also turns the draft's counts into the places where each side's next fragment and corner go."""
    number, fragment, corner = starts[0], starts[1], starts[2]
    step = cell.plane.xyz * (settings.half_side / (2 << min(cell.level, MAX_LEVELS) // 3))
    for side in range(3):
        faces, corners = draft.fragments[side], draft.corners[side]
        if faces:
            below.cells[number].faces, below.cells[number].level = faces, cell.level + 1
            child = below.drafts[number]
            child.first, child.rule = fragment, _FINISHED if side == WITHIN else draft.rule
            child.allowance = draft.allowance * faces / (starts[4] - starts[1])
            child.centre = draft.centre - step if side == BEHIND else draft.centre + step
            child.is_below_packed = draft.is_below_packed or cell.is_packed
            number += 1
        draft.fragments[side], draft.corners[side] = fragment, corner
        fragment, corner = fragment + faces, corner + corners


@inlined
def _append(level: _Level, draft: _Draft, side: int, face: int, size: int) -> None:
    fragment = level.fragments[draft.fragments[side]]
    fragment.start, fragment.size, fragment.face = draft.corners[side], size, face
    _add(draft, side, 1, size)
