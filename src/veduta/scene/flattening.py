"""From a scene's records to snapshots, redoing as little as a change allows."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.transforms import IDENTITY
from veduta.geometry.volume import Volume
from veduta.scene.animation.posing import RiggedNode, Shape
from veduta.scene.record import Record
from veduta.scene.snapshot import Layout, Snapshot
from veduta.scene.volumes import PlacedVolume, volume_material


class Flattened:
    """Records as arrays, from which a snapshot follows without a loop over nodes that are not rigged."""

    def __init__(self, records: list[Record], visible: list[Record]) -> None:
        """`records` holds `visible`, and any hidden nodes that are rigged or may be joints."""
        self.rows = rows = {record.id: row for row, record in enumerate(records)}
        self.parent_from_node = np.array([record.transform for record in records]).reshape(-1, 4, 4)
        self.lights = [(record.light, rows[record.id]) for record in visible if record.light]
        drawn = [record for record in visible if record.geometry and not record.geometry.is_empty]
        self.volumes = [
            (record.id, record.geometry, volume_material(record.material))
            for record in drawn
            if isinstance(record.geometry, Volume)
        ]
        if self.volumes:
            drawn = [record for record in drawn if not isinstance(record.geometry, Volume)]
        self.drawn_rows = np.array([rows[record.id] for record in drawn], np.intp)
        self.columns = (
            [record.id for record in drawn],
            [record.geometry for record in drawn if record.geometry],
            [record.material for record in drawn],
        )
        self.layout = Layout(*self.columns)
        self.hierarchy = _Hierarchy(records, rows) if any(each.children for each in records) else None
        self.rigged = {each.id: RiggedNode(each.rig, rows[each.id], rows) for each in records if each.rig}
        self.drawn_rigs = {place: record.id for place, record in enumerate(drawn) if record.rig}
        self.shapes: dict[int, Shape] = {}  # the latest of each rigged node

    def copy(self) -> Self:
        """One that moves independently, and shares all that moving leaves alone."""
        other = copy.copy(self)
        other.parent_from_node, other.shapes = self.parent_from_node.copy(), self.shapes.copy()
        other.hierarchy = self.hierarchy and self.hierarchy.copy()
        return other

    def move(self, record: Record) -> None:
        row = self.rows[record.id]
        self.parent_from_node[row] = record.transform
        if self.hierarchy:
            self.hierarchy.moved.add(row)

    def shape(self, record: Record, world: NDArray[np.float64] | None = None) -> Shape:
        """A rigged node's mesh, as its joints and weights now have it."""
        world, last = self._world() if world is None else world, self.shapes.get(record.id)
        shape = self.shapes[record.id] = self.rigged[record.id].shape(world, record.weights, last)
        return shape

    def snapshot(self, records: dict[int, Record]) -> Snapshot:
        world = self._world()
        world_from_object = world.take(self.drawn_rows, axis=0)
        if self.drawn_rigs:
            ids, before, materials = self.columns
            geometries = before.copy()
            for place, id in self.drawn_rigs.items():
                geometries[place], _, in_world = self.shape(records[id], world)
                if in_world:
                    world_from_object[place] = IDENTITY
            if geometries != before:
                self.columns, self.layout = (ids, geometries, materials), Layout(ids, geometries, materials)
        return Snapshot(
            self.layout,
            checks.read_only(world_from_object),
            [(light, checks.read_only(world[row].copy())) for light, row in self.lights],
            [
                PlacedVolume(*each, checks.read_only(world[self.rows[each[0]]].copy()))
                for each in self.volumes
            ],
        )

    def _world(self) -> NDArray[np.float64]:
        return self.hierarchy.update(self.parent_from_node) if self.hierarchy else self.parent_from_node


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

    def copy(self) -> Self:
        other = copy.copy(self)
        other.world_from_node, other.moved = self.world_from_node.copy(), self.moved.copy()
        return other

    def update(self, parent_from_node: NDArray[np.float64]) -> NDArray[np.float64]:
        world = self.world_from_node
        if not self.moved:
            return world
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
