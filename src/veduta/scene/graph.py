"""The storage behind a scene: records linked by id.

`Scene` and `Node` both point here, and nothing here keeps either alive. So there are no reference
cycles, a dropped scene frees its meshes at once, and a hierarchy of any depth pickles flat.
"""

import os
import threading
from collections.abc import Callable, Iterable
from typing import Any
from weakref import WeakKeyDictionary, WeakMethod, WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.geometry.transforms import Matrix
from veduta.scene.animation.clips import Clip
from veduta.scene.animation.rigs import Rig
from veduta.scene.flattening import Flattened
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
        # The Node object of each id, for as long as the user holds it.
        self.handles: WeakValueDictionary[int, Any] = WeakValueDictionary()
        # For each clip that was played, the values of its nodes' properties without it.
        self.rest_states: WeakKeyDictionary[Clip, NDArray[np.float64]] | None = None
        self._flattened: Flattened | None = None
        self._snapshot: Snapshot | None = None
        self._labels: dict[int, int] | None = None
        self._hierarchy: dict[int, tuple[int, ...]] | None = None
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
        self.announce()
        return record

    def remove(self, record: Record) -> None:
        """Drop a record and its descendants."""
        with _LOCK:
            for each in self.walk([record.id]):
                del self.records[each.id]
            del self._children(record.parent)[record.id]
            self._flattened = self._snapshot = self._labels = self._hierarchy = None
        self.announce()

    def assign(self, record: Record, name: str, value: object) -> None:
        """Set a field other than the transform."""
        with _LOCK:
            if getattr(record, name) is not value:
                setattr(record, name, value)
                self._flattened = self._snapshot = None
                self.announce()

    def move(self, record: Record, transform: Matrix, trs: NDArray[np.float64] | None = None) -> None:
        """Set a transform, and what it was made of. The layout survives this, unless a skin follows."""
        self.move_all([record.id], [transform], [trs])

    def move_all(self, ids: Iterable[int], transforms: Iterable[Matrix], parts: Iterable[Any]) -> None:
        """`move` for each of the nodes that are still there."""
        with _LOCK:
            self.rest_states, flattened = None, self._flattened
            for id, transform, trs in zip(ids, transforms, parts, strict=True):
                if record := self.records.get(id):
                    record.transform, record.trs = transform, trs
                    if flattened is not None and id in flattened.rows:
                        flattened.move(record)
                        self._snapshot = None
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
            if self._snapshot is None:
                self._snapshot = self._flatten().snapshot(self.records)
            return self._snapshot

    def copy(self) -> "Graph":
        """An independent graph with the same ids, which shares everything immutable."""
        graph = Graph()
        with _LOCK:
            graph.next_id, graph.roots = self.next_id, self.roots.copy()
            for id, record in self.records.items():
                twin = graph.records[id] = Record(id, record.parent, *record.contents())
                twin.children.update(record.children)
        return graph

    def copy_to_pose(self) -> "Graph":
        """A copy that shares the work of flattening, and so the layout, with others made this way."""
        with _LOCK:
            graph = self.copy()
            graph._flattened = self._flatten().copy()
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
            if record.weights is not None:
                checks.read_only(record.weights)
            self._link(record)

    def _flatten(self) -> Flattened:
        if self._flattened is None:
            visible = self.walk(visible_only=True)
            needs_hidden = len(visible) < len(self.records) and any(r.rig for r in self.records.values())
            self._flattened = Flattened(self.walk() if needs_hidden else visible, visible)
        return self._flattened

    def _link(self, record: Record) -> None:
        self._children(record.parent)[record.id] = None
        self.records[record.id] = record

    def _children(self, parent: int | None) -> dict[int, None]:
        return self.roots if parent is None else self.records[parent].children
