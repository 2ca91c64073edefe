"""The hierarchy behind a scene, its edits, and what is remembered from one edit to the next.

`Scene` and `Node` both point here, and nothing here keeps either alive. So there are no reference
cycles, a dropped scene frees its meshes at once, and a hierarchy of any depth pickles flat.
"""

import os
import threading
from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any
from weakref import WeakKeyDictionary, WeakMethod, ref

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.geometry.transforms import Matrix
from veduta.scene.animation.clips import Clip
from veduta.scene.animation.rigs import Rig, renumbered_rig
from veduta.scene.columns import Columns, properties_of
from veduta.scene.flattening import Flattened
from veduta.scene.materials import BaseMaterial
from veduta.scene.names import NameIndex
from veduta.scene.snapshot import Snapshot

# One lock serves all graphs: the work under it holds the GIL anyway, and a single lock can be held
# across a fork, so that a child never inherits a half-made change.
LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)

#: As many as `node_id` outputs can tell apart.
MAX_IDS = 2**31 - 1

# Dead weak references are swept before there are enough of them to set off Python's garbage collector.
_SPARE_HANDLES = 256

#: By id, the children of each node that has any, and under None the nodes at the top.
#: They are dicts because that is an ordered set with quick removal.
Children = dict[int | None, dict[int, None]]


class Graph:
    """A forest of nodes. Ids are never reused, and edits of those that were removed do nothing."""

    def __init__(
        self, columns: Columns | None = None, children: Children | None = None, next_id: int = 0
    ) -> None:
        self.columns = columns or Columns()
        self.children = children or {None: {}}
        self.next_id = next_id
        self.handles: dict[int, ref[Any]] = {}  # the Node objects that were given out
        self._most_handles = _SPARE_HANDLES
        # Shared with copies, in which an id means the same node. Pickling loses it, and leaves None.
        self.lineage: object = object()
        # For each clip that was played, the values of its nodes' properties without it.
        self.rest_states: WeakKeyDictionary[Clip, NDArray[np.float64]] | None = None
        self._flattened: Flattened | None = None
        self._snapshot: Snapshot | None = None
        self._labels: dict[int, int] | None = None
        self._hierarchy: dict[int, tuple[int, ...]] | None = None
        self._named: NameIndex | None = None
        self._world_from_node: dict[int, Matrix] = {}  # those asked for since anything moved
        self._watchers: tuple[WeakMethod[Callable[[], object]], ...] = ()

    def __contains__(self, id: object) -> bool:
        return id in self.columns.row

    def watch(self, method: Callable[[], object]) -> None:
        with LOCK:
            self.unwatch(method)
            self._watchers += (WeakMethod(method),)

    def unwatch(self, method: Callable[[], object]) -> None:
        with LOCK:
            self._watchers = tuple(each for each in self._watchers if each() not in (None, method))

    def announce(self) -> None:
        """Tell the watchers of an edit."""
        for reference in self._watchers:
            if watcher := reference():
                watcher()

    def add(
        self,
        parent: int | None,
        transform: bytes,
        geometry: Geometry | None,
        material: BaseMaterial | None,
        name: str | None,
    ) -> int:
        """The id of a new last child of `parent`. Hold the lock, from when the parent was found."""
        if (id := self.next_id) >= MAX_IDS:
            raise _out_of_ids()
        self.next_id, columns = id + 1, self.columns
        columns.add(id, transform)
        if geometry is not None:
            columns.geometry[id] = geometry
        if material is not None:
            columns.material[id] = material
        if name is not None:
            columns.name[id] = name
            if self._named and not self._named.gained(id, name):
                self._named = None
        if parent is not None:
            columns.parent[id] = parent
            self.children.setdefault(parent, {})
        self.children[parent][id] = None
        if len(self.handles) > self._most_handles:
            self._sweep_handles()
        self._regrown()
        return id

    def add_all(
        self,
        parent: int | None,
        transforms: NDArray[np.float64],
        geometry: Geometry,
        material: BaseMaterial | None,
    ) -> range:
        """`add` for each of (N, 4, 4) transforms."""
        with LOCK:
            first, columns = self.next_id, self.columns
            if ids := dict.fromkeys(self._new_ids(transforms)):
                columns.geometry.update(dict.fromkeys(ids, geometry))
                if material is not None:
                    columns.material.update(dict.fromkeys(ids, material))
                if parent is not None:
                    columns.parent.update(dict.fromkeys(ids, parent))
                self.children.setdefault(parent, {}).update(ids)
                self._regrown()
            return range(first, first + len(ids))

    def graft(self, other: "Graph", parent: int, material: BaseMaterial | None) -> dict[Any, int]:
        """Copy all of another graph in below a childless node, and return the new id for each old one."""
        with LOCK:
            old, source, columns = other.walk(), other.columns, self.columns
            new_ids: dict[Any, int] = dict(
                zip(old, self._new_ids(source.transforms(source.rows_of(old))), strict=True)
            )
            new_ids[None], renumbered = parent, new_ids.__getitem__
            for column, values in zip(properties_of(columns), properties_of(source), strict=True):
                column.update(zip(map(renumbered, values), values.values(), strict=True))
            for above, below in other.children.items():
                if below:
                    children = self.children[new_ids[above]] = dict.fromkeys(map(renumbered, below))
                    columns.parent.update(zip(children, repeat(new_ids[above])))
            columns.rig.update({new_ids[id]: renumbered_rig(rig, new_ids) for id, rig in source.rig.items()})
            if material:
                columns.material.update(zip(map(renumbered, source.geometry), repeat(material)))
            self._named = self.rest_states = None
            self._regrown()
        return new_ids

    def remove(self, subtree: list[int]) -> None:
        """Drop a node and all below it, as `walk` lists them."""
        with LOCK:
            top, names = subtree[0], list(map(self.columns.name.get, subtree))
            parent = self.columns.parent.get(top)
            del self.children[parent][top]
            if parent is not None and not self.children[parent]:
                del self.children[parent]
            for id in subtree:
                self.children.pop(id, None)
                self._world_from_node.pop(id, None)
            self.columns.drop(subtree)
            if self._named:
                self._named.lost(names)
            self._regrown()

    def rename(self, id: int, name: str | None) -> None:
        with LOCK:
            before = self.columns.name.get(id)
            if self._put(self.columns.name, id, name) and self._named:
                self._named.lost([before])
                if name is not None and not self._named.gained(id, name):
                    self._named = None
        self.announce()

    def first_named(self, name: str) -> int | None:
        """The id of the first node with a name, depth first. Hold the lock."""
        if self._named is None:
            self._named = NameIndex(self.columns.name, self.walk())
        return self._named.first(name)

    def assign(self, id: int, name: str, value: object) -> None:
        """Set a value in a column that snapshots depend on."""
        with LOCK:
            if self._put(getattr(self.columns, name), id, value):
                self._flattened = self._snapshot = None
                self.announce()

    def move(self, id: int, transform: bytes, trs: NDArray[np.float64] | None = None) -> None:
        """Set a transform, and what it was made of. The layout survives this, unless a skin follows."""
        with LOCK:
            columns, self.rest_states = self.columns, None
            row = columns.move(id, transform)
            if columns.trs or trs is not None:
                self._put(columns.trs, id, trs)
            if self._world_from_node:
                self._world_from_node = {}
            if (flattened := self._flattened) is not None and flattened.places[row] >= 0:
                flattened.world = self._snapshot = None
        if self._watchers:
            self.announce()

    def move_all(
        self, ids: list[int], transforms: NDArray[np.float64], parts: NDArray[np.float64] | None = None
    ) -> None:
        """`move` for each node."""
        with LOCK:
            columns = self.columns
            columns.move_all(ids, transforms)
            if parts is not None:
                columns.trs.update(pair for pair in zip(ids, parts, strict=True) if pair[0] in columns.row)
            elif columns.trs:
                for id in columns.trs.keys() & ids:
                    del columns.trs[id]
            self._world_from_node, self.rest_states = {}, None
            if ids and self._flattened is not None:
                self._flattened.world = self._snapshot = None
        self.announce()

    def weigh(self, id: int, weights: NDArray[np.float64]) -> None:
        """Set the weights of a node's morph targets."""
        with LOCK:
            if self._put(self.columns.weights, id, weights):
                self._snapshot = None
        self.announce()

    def set_rig(self, id: int, rig: Rig | None) -> None:
        """Set what deforms a node's geometry. Other morph targets than before start at zero."""
        with LOCK:
            morph, before = rig.morph if rig else None, self.columns.rig.get(id)
            if morph is not (before.morph if before else None):
                weights = checks.read_only(np.zeros(len(morph.positions))) if morph else None
                self._put(self.columns.weights, id, weights)
                self.rest_states = None
            self.assign(id, "rig", rig)

    def set_label(self, id: int, label: int | None) -> None:
        """Set a node's own label. Snapshots do not hold labels, so they survive this."""
        with LOCK:
            if self._put(self.columns.label, id, label):
                self._labels = None
        self.announce()

    def labels(self) -> dict[int, int]:
        """By id, the label of each node that has or inherits one; the same object until they change."""
        with LOCK:
            if self._labels is None:
                labels: dict[Any, int] = {}
                own, parents = self.columns.label, self.columns.parent
                for id in self.columns.row if own else ():
                    if (label := own.get(id, labels.get(parents.get(id)))) is not None:
                        labels[id] = label
                self._labels = labels
            return self._labels

    def hierarchy(self) -> dict[int, tuple[int, ...]]:
        """By id, the children of each node that has any; the same object until they change."""
        with LOCK:
            if self._hierarchy is None:
                self._hierarchy = {id: tuple(below) for id, below in self.children.items() if id is not None}
            return self._hierarchy

    def deformed(self, id: int) -> Geometry | None:
        """A node's geometry as its rig now has it; None if it has no rig."""
        with LOCK:
            return self._flatten().shape(self.columns, id).mesh if id in self.columns.rig else None

    def walk(self, tops: Iterable[int] | None = None, *, visible_only: bool = False) -> list[int]:
        """The ids at and below `tops` (by default, all), depth first."""
        found = []
        with LOCK:
            children, skipped = self.children, self.columns.hidden if visible_only else {}
            levels = [iter(children[None] if tops is None else tops)]
            while levels:
                for id in levels[-1]:
                    if id not in skipped:
                        found.append(id)
                        if id in children:
                            levels.append(iter(children[id]))
                            break
                else:
                    levels.pop()
        return found

    def world_from_node(self, id: int) -> Matrix:
        """The product of a node's transform and its ancestors'."""
        with LOCK:
            # Ancestors are remembered, so that reading every node of a chain is linear.
            known, parents, unknown = self._world_from_node, self.columns.parent, []
            while id not in known and id in parents:
                unknown.append(id)
                id = parents[id]
            matrix = known[id] if id in known else self.columns.transform(id)
            for each in reversed(unknown):
                matrix = known[each] = checks.read_only(matrix.dot(self.columns.transform(each)))
            return matrix

    def snapshot(self) -> Snapshot:
        """The current state; the same object until something changes."""
        if (snapshot := self._snapshot) is not None:
            return snapshot
        with LOCK:
            if self._snapshot is None:
                self._snapshot = self._flatten().snapshot(self.columns)
            return self._snapshot

    def copy(self) -> "Graph":
        """An independent graph with the same ids, which shares everything immutable."""
        with LOCK:
            children = {id: below.copy() for id, below in self.children.items()}
            graph = Graph(self.columns.copy(), children, self.next_id)
            graph.lineage, graph._hierarchy, graph._labels = self.lineage, self._hierarchy, self._labels
        return graph

    def copy_to_pose(self) -> "Graph":
        """A copy that shares the work of flattening, and so the layout, with others made this way."""
        with LOCK:
            self.hierarchy()
            graph = self.copy()
            graph._flattened = self._flatten().copy()
        return graph

    def __getstate__(self) -> tuple[Columns, Children, int]:
        copy = self.copy()  # which no other thread edits while it is pickled
        return copy.columns, copy.children, copy.next_id

    def __setstate__(self, state: tuple[Columns, Children, int]) -> None:
        Graph.__init__(self, *state)
        self.lineage = None
        for weights in self.columns.weights.values():
            checks.read_only(weights)

    def _new_ids(self, transforms: NDArray[np.float64]) -> list[int]:
        if self.next_id + len(transforms) > MAX_IDS:
            raise _out_of_ids()
        ids = list(range(self.next_id, self.next_id + len(transforms)))
        self.next_id += len(ids)
        self.columns.add_all(ids, transforms)
        return ids

    def _put(self, column: dict[int, Any], id: int, value: object) -> bool:
        """Returns whether that was a change."""
        if column.get(id) is value or id not in self.columns.row:
            return False
        if value is None:
            del column[id]
        else:
            column[id] = value
        return True

    def _sweep_handles(self) -> None:
        self.handles = {id: reference for id, reference in self.handles.items() if reference()}
        self._most_handles = 2 * len(self.handles) + _SPARE_HANDLES

    def _regrown(self) -> None:
        """Nodes have come or gone."""
        self._flattened = self._snapshot = self._labels = self._hierarchy = None
        if self._watchers:
            self.announce()

    def _flatten(self) -> Flattened:
        if self._flattened is None:
            visible = self.walk(visible_only=True)
            needs_hidden = self.columns.hidden and self.columns.rig
            self._flattened = Flattened(self.columns, self.walk() if needs_hidden else visible, visible)
        return self._flattened


def _out_of_ids() -> ValueError:
    return ValueError(
        f"a scene can make {MAX_IDS:,} nodes in its life, since ids are never reused; "
        "move nodes rather than replace them, or add this scene to a new one"
    )
