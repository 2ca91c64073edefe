"""From a scene's records to snapshots, redoing as little as a change allows."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Self

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.transforms import IDENTITY, Matrix
from veduta.geometry.volume import Volume
from veduta.scene.animation.posing import RiggedNode, Shape
from veduta.scene.descent import world_transforms
from veduta.scene.record import Record
from veduta.scene.snapshot import Layout, Snapshot
from veduta.scene.volumes import PlacedVolume, volume_material


def stacked(matrices: Iterable[Matrix]) -> NDArray[np.float64]:
    """(N, 4, 4). Joining their bytes is several times as fast as `np.array`."""
    return np.frombuffer(bytearray().join([matrix.tobytes() for matrix in matrices])).reshape(-1, 4, 4)


class Flattened:
    """Records as arrays, from which a snapshot follows without a loop over nodes that are not rigged."""

    def __init__(self, records: list[Record], visible: list[Record]) -> None:
        """`records` holds `visible`, and any hidden nodes that are rigged or may be joints."""
        self.rows = rows = {record.id: row for row, record in enumerate(records)}
        self.parent_from_node = stacked([record.transform for record in records])
        self.moved: dict[int, Matrix] = {}  # by row, the transforms that `parent_from_node` has yet to take
        self.lights = [(record.light, rows[record.id]) for record in visible if record.light]
        # Asking each distinct geometry, rather than each node, keeps instances cheap.
        geometries = {record.geometry for record in visible}
        volumes = {each for each in geometries if isinstance(each, Volume)}
        undrawn = volumes | {each for each in geometries if each is None or each.is_empty}
        drawn = [record for record in visible if record.geometry not in undrawn] if undrawn else visible
        self.volumes = [
            (record.id, record.geometry, volume_material(record.material))
            for record in (visible if volumes else ())
            if isinstance(record.geometry, Volume) and not record.geometry.is_empty
        ]
        ids = [record.id for record in drawn]
        is_all_drawn = len(drawn) == len(records)
        self.drawn_rows = np.arange(len(ids)) if is_all_drawn else np.array([rows[id] for id in ids], np.intp)
        self.columns = (
            ids,
            [record.geometry for record in drawn if record.geometry],
            [record.material for record in drawn],
        )
        self.layout = Layout(*self.columns)
        self.parents = None  # as rows; None if nothing is nested
        if any(map(attrgetter("children"), records)):
            self.parents = np.array(
                [-1 if each.parent is None else rows[each.parent] for each in records], np.int32
            )
        self._world_from_node: NDArray[np.float64] | None = None  # never written to, so copies share it
        self.rigged = {each.id: RiggedNode(each.rig, rows[each.id], rows) for each in records if each.rig}
        self.drawn_rigs = (
            {place: each.id for place, each in enumerate(drawn) if each.rig} if self.rigged else {}
        )
        self.shapes: dict[int, Shape] = {}  # the latest of each rigged node

    def copy(self) -> Self:
        """One that moves independently, and shares all that moving leaves alone."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), moved=self.moved.copy(), shapes=self.shapes.copy())
        other.parent_from_node = self.parent_from_node.copy()
        return other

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
        if self.moved:
            self.parent_from_node[np.fromiter(self.moved, np.intp)] = stacked(self.moved.values())
            self.moved, self._world_from_node = {}, None
        if self.parents is None:
            return self.parent_from_node
        if self._world_from_node is None:
            self._world_from_node = world_transforms(self.parents, self.parent_from_node)
        return self._world_from_node
