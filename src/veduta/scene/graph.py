"""The storage behind a scene: records linked by id, and their flattening into snapshots.

`Scene` and `Node` both point here, and nothing here keeps either alive. So there are no reference
cycles, a dropped scene frees its meshes at once, and a hierarchy of any depth pickles flat.
"""

import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.geometry.transforms import IDENTITY, Matrix
from veduta.scene.camera import Camera
from veduta.scene.lights import Light
from veduta.scene.materials import BaseMaterial
from veduta.scene.snapshot import Layout, Snapshot

# One lock serves all graphs: the work under it holds the GIL anyway, and a single lock can be held
# across a fork, so that a child never inherits a half-made change.
_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


@dataclass(slots=True, eq=False)
class Record:
    """One node. `children` is a dict because that is an ordered set with quick removal."""

    id: int
    parent: int | None
    transform: Matrix
    geometry: Geometry | None = None
    material: BaseMaterial | None = None
    light: Light | None = None
    camera: Camera | None = None
    name: str | None = None
    visible: bool = True
    children: dict[int, None] = field(default_factory=dict)

    def contents(self) -> tuple[Any, ...]:
        """The fields after `parent` that a copy shares, in the constructor's order."""
        return self.transform, self.geometry, self.material, self.light, self.camera, self.name, self.visible


class Graph:
    """A forest of records. Ids are never reused."""

    def __init__(self) -> None:
        self.records: dict[int, Record] = {}
        self.roots: dict[int, None] = {}
        self.next_id = 0
        # The Node object of each id, for as long as the user holds it.
        self.handles: WeakValueDictionary[int, Any] = WeakValueDictionary()
        self._flattened: _Flattened | None = None
        self._snapshot: Snapshot | None = None

    def add(self, parent: int | None, *contents: Any) -> Record:
        """A new last child of `parent`. See `Record.contents`."""
        with _LOCK:
            record = Record(self.next_id, parent, *contents)
            self.next_id += 1
            self._link(record)
            self._flattened = self._snapshot = None
        return record

    def remove(self, record: Record) -> None:
        """Drop a record and its descendants."""
        with _LOCK:
            for each in self.walk([record.id]):
                del self.records[each.id]
            del self._children(record.parent)[record.id]
            self._flattened = self._snapshot = None

    def assign(self, record: Record, name: str, value: object) -> None:
        """Set a field other than the transform."""
        with _LOCK:
            if getattr(record, name) is not value:
                setattr(record, name, value)
                self._flattened = self._snapshot = None

    def move(self, record: Record, transform: Matrix) -> None:
        """Set a transform. The layout survives this."""
        with _LOCK:
            record.transform = transform
            if self._flattened is not None and record.id in self._flattened.rows:
                self._flattened.move(record)
                self._snapshot = None

    def walk(self, tops: Iterable[int] | None = None, *, visible_only: bool = False) -> list[Record]:
        """The records at and below `tops` (by default, all), depth first."""
        found = []
        with _LOCK:
            pending = list(self.roots if tops is None else tops)[::-1]
            while pending:
                record = self.records[pending.pop()]
                if record.visible or not visible_only:
                    found.append(record)
                    if record.children:
                        pending.extend(reversed(record.children))
        return found

    def world_from_node(self, record: Record) -> Matrix:
        """The product of a record's transform and its ancestors'."""
        matrix = record.transform
        while record.parent is not None:
            record = self.records[record.parent]
            matrix = record.transform @ matrix
        return checks.read_only(matrix)

    def snapshot(self) -> Snapshot:
        """The current state; the same object until something changes."""
        if (snapshot := self._snapshot) is not None:
            return snapshot
        with _LOCK:
            if self._flattened is None:
                self._flattened = _Flattened(self.walk(visible_only=True))
            if self._snapshot is None:
                self._snapshot = self._flattened.snapshot()
            return self._snapshot

    def copy(self) -> "Graph":
        """An independent graph with the same ids, which shares everything immutable."""
        graph = Graph()
        graph.__setstate__(self.__getstate__())
        return graph

    def __getstate__(self) -> tuple[int, list[tuple[Any, ...]]]:
        with _LOCK:
            return self.next_id, [(each.id, each.parent, *each.contents()) for each in self.records.values()]

    def __setstate__(self, state: tuple[int, list[tuple[Any, ...]]]) -> None:
        Graph.__init__(self)
        self.next_id, rows = state
        for row in rows:  # In order of id, so parents come first.
            record = Record(*row)
            checks.read_only(record.transform)
            self._link(record)

    def _link(self, record: Record) -> None:
        self._children(record.parent)[record.id] = None
        self.records[record.id] = record

    def _children(self, parent: int | None) -> dict[int, None]:
        return self.roots if parent is None else self.records[parent].children


class _Flattened:
    """The visible records as arrays, from which a snapshot follows without a loop over nodes."""

    def __init__(self, records: list[Record]) -> None:
        self.rows = {record.id: row for row, record in enumerate(records)}
        self.parent_from_node = np.array([record.transform for record in records]).reshape(-1, 4, 4)
        self.lights = [(record.light, row) for row, record in enumerate(records) if record.light]
        drawn = [record for record in records if record.geometry and not record.geometry.is_empty]
        self.drawn_rows = np.array([self.rows[record.id] for record in drawn], np.intp)
        self.layout = Layout(
            [record.id for record in drawn],
            [record.geometry for record in drawn if record.geometry],
            [record.material for record in drawn],
        )
        self.hierarchy = _Hierarchy(records, self.rows) if any(each.children for each in records) else None

    def move(self, record: Record) -> None:
        row = self.rows[record.id]
        self.parent_from_node[row] = record.transform
        if self.hierarchy:
            self.hierarchy.moved.add(row)

    def snapshot(self) -> Snapshot:
        world = self.hierarchy.update(self.parent_from_node) if self.hierarchy else self.parent_from_node
        return Snapshot(
            self.layout,
            checks.read_only(world.take(self.drawn_rows, axis=0)),
            [(light, checks.read_only(world[row].copy())) for light, row in self.lights],
        )


class _Hierarchy:
    """World transforms of nested nodes.

    Most nodes are leaves, and only those that moved are recomputed. Whichever moved, each product is
    formed in the same order, so that a scene and its copy agree to the last bit.
    """

    def __init__(self, records: list[Record], rows: dict[int, int]) -> None:
        self.parents = np.array(
            [-1 if each.parent is None else rows[each.parent] for each in records], np.intp
        )
        self.is_branch = np.array([bool(each.children) for each in records])
        self.branches, self.leaves = np.flatnonzero(self.is_branch), np.flatnonzero(~self.is_branch)
        self.jumps = list(_jumps(np.where(self.is_branch, self.parents, -1)))
        # The extra last row, which is parent −1, is the world itself.
        self.world_from_node = np.empty((len(records) + 1, 4, 4))
        self.world_from_node[-1] = IDENTITY
        self.moved = {int(self.branches[0])}  # Any branch brings everything up to date.

    def update(self, parent_from_node: NDArray[np.float64]) -> NDArray[np.float64]:
        world = self.world_from_node
        leaves = np.fromiter(self.moved, np.intp)
        branch_moved = self.is_branch[leaves].any()
        with np.errstate(over="ignore", invalid="ignore"):
            if branch_moved:
                leaves = self.leaves
                world[self.branches] = parent_from_node.take(self.branches, axis=0)
                for rows, ancestors in self.jumps:
                    world[rows] = world.take(ancestors, axis=0) @ world.take(rows, axis=0)
            products = world.take(self.parents[leaves], axis=0) @ parent_from_node.take(leaves, axis=0)
        world[leaves] = products
        checks.finite("world transforms", world if branch_moved else products)
        self.moved.clear()
        return world


def _jumps(parents: NDArray[np.intp]) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """The rounds of pointer jumping: (rows, the ancestor whose product each absorbs).

    Every round doubles the length of chain that a row's product covers, so a hierarchy of depth d
    takes log₂ d batched multiplications.
    """
    rows = np.flatnonzero(parents >= 0)
    while len(rows):
        ancestors = parents[rows]
        yield rows, ancestors
        parents[rows] = parents[ancestors]
        rows = rows[parents[rows] >= 0]
