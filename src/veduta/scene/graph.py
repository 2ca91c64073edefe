"""The storage behind a scene: records linked by id.

`Scene` and `Node` both point here, and nothing here keeps either alive. So there are no reference
cycles, a dropped scene frees its meshes at once, and a hierarchy of any depth pickles flat.
"""

import os
import threading
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any
from weakref import WeakKeyDictionary, WeakMethod

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.geometry.transforms import Matrix
from veduta.scene.animation.clips import Clip
from veduta.scene.animation.rigs import Rig
from veduta.scene.flattening import Flattened, stacked
from veduta.scene.record import Record
from veduta.scene.snapshot import Snapshot

# One lock serves all graphs: the work under it holds the GIL anyway, and a single lock can be held
# across a fork, so that a child never inherits a half-made change.
_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


class Graph:
    """A forest of records. Ids are never reused."""

    def __init__(self) -> None:
        self.records: dict[int, Record] = {}
        self.roots: dict[int, None] = {}
        self.next_id = 0
        # Shared with copies, in which an id means the same node. Pickling loses it, and leaves None.
        self.lineage: object = object()
        # For each clip that was played, the values of its nodes' properties without it.
        self.rest_states: WeakKeyDictionary[Clip, NDArray[np.float64]] | None = None
        self._flattened: Flattened | None = None
        self._snapshot: Snapshot | None = None
        self._labels: dict[int, int] | None = None
        self._hierarchy: dict[int, tuple[int, ...]] | None = None
        self._named: dict[str | None, int] | None = None  # the first id with each name
        self._world_from_node: dict[int, Matrix] = {}  # those asked for since anything moved
        self._watchers: tuple[WeakMethod[Callable[[], object]], ...] = ()

    def watch(self, method: Callable[[], object]) -> None:
        """Call a bound method after each edit, for as long as its object lives. Copies are not watched.

        It runs on the editing thread, perhaps under the lock of all graphs: it must only take note.
        """
        with _LOCK:
            self.unwatch(method)
            self._watchers += (WeakMethod(method),)

    def unwatch(self, method: Callable[[], object]) -> None:
        with _LOCK:
            self._watchers = tuple(each for each in self._watchers if each() not in (None, method))

    def announce(self) -> None:
        """Tell the watchers of an edit."""
        for reference in self._watchers:
            if watcher := reference():
                watcher()

    def add(self, parent: int | None, *contents: Any) -> Record:
        """A new last child of `parent`. See `Record.contents`."""
        with _LOCK:
            record = Record(self.next_id, parent, *contents)
            self.next_id += 1
            self._link(record)
            self._flattened = self._snapshot = self._labels = self._hierarchy = None
            named, name = self._named, record.name
            if named is not None and name is not None and named.setdefault(name, record.id) != record.id:
                self._named = None  # Only a walk can tell which of the two comes first.
        if self._watchers:
            self.announce()
        return record

    def remove(self, record: Record) -> None:
        """Drop a record and its descendants."""
        with _LOCK:
            for each in self.walk([record.id]):
                del self.records[each.id]
                self._world_from_node.pop(each.id, None)
                if self._named is not None and self._named.get(each.name) == each.id:
                    self._named = None
            del self._children(record.parent)[record.id]
            self._flattened = self._snapshot = self._labels = self._hierarchy = None
        self.announce()

    def rename(self, record: Record, name: str | None) -> None:
        with _LOCK:
            record.name, self._named = name, None
        self.announce()

    def first_named(self, name: str) -> int | None:
        """The id of the first record with a name, depth first."""
        with _LOCK:
            if self._named is None:
                self._named = {each.name: each.id for each in reversed(self.walk()) if each.name is not None}
            return self._named.get(name)

    def assign(self, record: Record, name: str, value: object) -> None:
        """Set a field other than the transform."""
        with _LOCK:
            if getattr(record, name) is not value:
                setattr(record, name, value)
                self._flattened = self._snapshot = None
                self.announce()

    def move(self, record: Record, transform: Matrix, trs: NDArray[np.float64] | None = None) -> None:
        """Set a transform, and what it was made of. The layout survives this, unless a skin follows."""
        with _LOCK:
            self._move(record, transform, trs)
        if self._watchers:
            self.announce()

    def move_all(self, ids: Iterable[int], transforms: Iterable[Matrix], parts: Iterable[Any]) -> None:
        """`move` for each of the nodes that are still there."""
        with _LOCK:
            for record, transform, trs in zip(map(self.records.get, ids), transforms, parts, strict=True):
                if record:
                    self._move(record, transform, trs)
        self.announce()

    def weigh(self, record: Record, weights: NDArray[np.float64]) -> None:
        """Set the weights of a record's morph targets."""
        with _LOCK:
            record.weights, self._snapshot = weights, None
        self.announce()

    def set_rig(self, record: Record, rig: Rig | None) -> None:
        """Set what deforms a record's geometry. Other morph targets than before start at zero."""
        with _LOCK:
            morph = rig.morph if rig else None
            if morph is not (record.rig.morph if record.rig else None):
                record.weights = checks.read_only(np.zeros(len(morph.positions))) if morph else None
                self.rest_states = None
            self.assign(record, "rig", rig)

    def set_label(self, record: Record, label: int | None) -> None:
        """Set a record's own label. Snapshots do not hold labels, so they survive this."""
        with _LOCK:
            record.label, self._labels = label, None
        self.announce()

    def labels(self) -> dict[int, int]:
        """By id, the label of each record that has or inherits one; the same object until they change."""
        with _LOCK:
            if self._labels is None:
                labels: dict[Any, int] = {}
                for id, record in self.records.items():  # In order of id, so parents come first.
                    if (
                        label := labels.get(record.parent) if record.label is None else record.label
                    ) is not None:
                        labels[id] = label
                self._labels = labels
            return self._labels

    def hierarchy(self) -> dict[int, tuple[int, ...]]:
        """By id, the children of each record that has any; the same object until they change."""
        with _LOCK:
            if self._hierarchy is None:
                self._hierarchy = {
                    id: tuple(record.children) for id, record in self.records.items() if record.children
                }
            return self._hierarchy

    def shown(self, record: Record) -> Geometry | None:
        """A record's geometry, deformed if it has a rig."""
        with _LOCK:
            is_deformed = record.rig and record.id in self.records
            return self._flatten().shape(record).mesh if is_deformed else record.geometry

    def walk(self, tops: Iterable[int] | None = None, *, visible_only: bool = False) -> list[Record]:
        """The records at and below `tops` (by default, all), depth first."""
        found = []
        with _LOCK:
            find = self.records.__getitem__
            levels = [map(find, self.roots if tops is None else tops)]
            while levels:
                for record in levels[-1]:
                    if record.visible or not visible_only:
                        found.append(record)
                        if record.children:
                            levels.append(map(find, record.children))
                            break
                else:
                    levels.pop()
        return found

    def world_from_node(self, record: Record) -> Matrix:
        """The product of a record's transform and its ancestors'."""
        if record.parent is None:
            return record.transform
        with _LOCK:
            # Ancestors are remembered, so that reading every node of a chain is linear.
            known, unknown = self._world_from_node, []
            while record.id not in known and record.parent is not None:
                unknown.append(record)
                record = self.records[record.parent]
            matrix = known.get(record.id, record.transform)
            for each in reversed(unknown):
                matrix = known[each.id] = checks.read_only(matrix @ each.transform)
            return matrix

    def snapshot(self) -> Snapshot:
        """The current state; the same object until something changes."""
        if (snapshot := self._snapshot) is not None:
            return snapshot
        with _LOCK:
            if self._snapshot is None:
                self._snapshot = self._flatten().snapshot(self.records)
            return self._snapshot

    def copy(self) -> "Graph":
        """An independent graph with the same ids, which shares everything immutable."""
        graph = Graph()
        with _LOCK:
            graph.next_id, graph.roots, graph.lineage = self.next_id, self.roots.copy(), self.lineage
            for id, record in self.records.items():
                twin = graph.records[id] = Record(id, record.parent, *record.contents())
                if record.children:
                    twin.children = record.children.copy()
        return graph

    def copy_to_pose(self) -> "Graph":
        """A copy that shares the work of flattening, and so the layout, with others made this way."""
        with _LOCK:
            graph = self.copy()
            graph._flattened = self._flatten().copy()
        return graph

    def __getstate__(self) -> tuple[int, NDArray[np.float64], list[tuple[Any, ...]]]:
        with _LOCK:
            records = self.records.values()
            # One array pickles many times as fast as one for each node.
            transforms = stacked(each.transform for each in records)
            return (
                self.next_id,
                transforms,
                [(each.id, each.parent, *each.contents()[1:]) for each in records],
            )

    def __setstate__(self, state: tuple[int, NDArray[np.float64], list[tuple[Any, ...]]]) -> None:
        Graph.__init__(self)
        self.lineage = None
        self.next_id, transforms, rows = state
        # In order of id, so parents come first.
        for transform, (id, parent, *others) in zip(checks.read_only(transforms), rows, strict=True):
            record = Record(id, parent, transform, *others)
            if record.weights is not None:
                checks.read_only(record.weights)
            self._link(record)

    def _move(self, record: Record, transform: Matrix, trs: NDArray[np.float64] | None) -> None:
        record.transform, record.trs, self.rest_states = transform, trs, None
        if self._world_from_node:
            self._world_from_node = {}
        if (flattened := self._flattened) is not None and (row := flattened.rows.get(record.id)) is not None:
            flattened.moved[row], self._snapshot = transform, None

    def _flatten(self) -> Flattened:
        if self._flattened is None:
            visible = self.walk(visible_only=True)
            needs_hidden = len(visible) < len(self.records) and any(
                map(attrgetter("rig"), self.records.values())
            )
            self._flattened = Flattened(self.walk() if needs_hidden else visible, visible)
        return self._flattened

    def _link(self, record: Record) -> None:
        self._children(record.parent)[record.id] = None
        self.records[record.id] = record

    def _children(self, parent: int | None) -> dict[int, None]:
        return self.roots if parent is None else self.records[parent].children
