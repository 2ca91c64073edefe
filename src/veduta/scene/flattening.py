"""From a scene's columns to snapshots, redoing as little as a change allows."""

from collections.abc import Collection, Iterable
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.transforms import IDENTITY
from veduta.geometry.volume import Volume
from veduta.scene.animation.posing import RiggedNode, Shape
from veduta.scene.columns import Columns
from veduta.scene.descent import world_transforms
from veduta.scene.snapshot import Layout, Snapshot
from veduta.scene.volumes import PlacedVolume, volume_material


class Flattened:
    """Nodes in depth-first order, from which a snapshot follows with a loop over the rigged ones alone.

    A node's place is its position in that order.
    """

    def __init__(self, columns: Columns, ids: list[int], visible: list[int]) -> None:
        """`ids` holds `visible`, and any hidden nodes that are rigged or may be joints."""
        self.rows, every_place = columns.rows_of(ids), np.arange(len(ids), dtype=np.int32)
        self.places = np.full(columns.row_count, -1, np.int32)  # by row
        self.places[self.rows] = every_place
        self.parents = self._places_of(columns, map(columns.parent.get, ids)) if columns.parent else None
        self.world: NDArray[np.float64] | None = None  # by place; never written to, so copies share it

        shown = every_place if visible is ids else self._places_of(columns, visible)
        geometries: list[Any] = list(map(columns.geometry.get, visible))
        # Asking each distinct geometry, rather than each node, keeps instances cheap.
        distinct = set(geometries)
        undrawn = {each for each in distinct if each is None or each.is_empty or isinstance(each, Volume)}
        drawn, volume_ids = visible, []
        if volumes := {each for each in undrawn if each is not None and not each.is_empty}:
            volume_ids = list(compress(visible, map(volumes.__contains__, geometries)))
        if undrawn:
            is_drawn = bytes(map((distinct - undrawn).__contains__, geometries))
            drawn, geometries = list(compress(visible, is_drawn)), list(compress(geometries, is_drawn))
            shown = shown[np.frombuffer(is_drawn, bool)]
        self.drawn = shown  # the place of each row of the layout
        self.contents = drawn, geometries, list(map(columns.material.get, drawn))
        self.layout = Layout(*self.contents)

        light_ids = _among(visible, columns.light)
        self.lights = [columns.light[id] for id in light_ids]
        self.volumes: list[tuple[int, Any, Any]] = [
            (id, columns.geometry[id], volume_material(columns.material.get(id))) for id in volume_ids
        ]
        self.others = self._places_of(columns, light_ids + volume_ids)
        self.rigged = {
            id: RiggedNode(rig, self._places_of(columns, [*(rig.skin.joints if rig.skin else ()), id]))
            for id, rig in columns.rig.items()
        }
        self.drawn_rigs = (
            {row: id for row, id in enumerate(drawn) if id in self.rigged} if self.rigged else {}
        )
        self.shapes: dict[int, Shape] = {}  # the latest of each rigged node

    def copy(self) -> Self:
        """One for a copy of the columns. It shares all that moving leaves alone."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), shapes=self.shapes.copy())
        return other

    def shape(self, columns: Columns, id: int) -> Shape:
        """A rigged node's mesh, as its joints and weights now have it."""
        node = self.rigged[id]
        world_from_joint = self._world_from(columns, node.places)
        shape = self.shapes[id] = node.shape(world_from_joint, columns.weights.get(id), self.shapes.get(id))
        return shape

    def snapshot(self, columns: Columns) -> Snapshot:
        world_from_object = self._world_from(columns, self.drawn)
        if self.drawn_rigs:
            ids, before, materials = self.contents
            geometries = before.copy()
            for row, id in self.drawn_rigs.items():
                geometries[row], _, in_world = self.shape(columns, id)
                if in_world:
                    world_from_object[row] = IDENTITY
            if geometries != before:
                self.contents, self.layout = (ids, geometries, materials), Layout(ids, geometries, materials)
        others = list(checks.read_only(self._world_from(columns, self.others))) if len(self.others) else []
        lights, volumes = others[: len(self.lights)], others[len(self.lights) :]
        return Snapshot(
            self.layout,
            checks.read_only(world_from_object),
            list(zip(self.lights, lights, strict=True)),
            [PlacedVolume(*each, matrix) for each, matrix in zip(self.volumes, volumes, strict=True)],
        )

    def _places_of(self, columns: Columns, ids: Iterable[int | None]) -> NDArray[np.int32]:
        """-1 for nodes that are not there."""
        return self.places.take(columns.rows_of(ids))

    def _world_from(self, columns: Columns, places: NDArray[np.int32]) -> NDArray[np.float64]:
        """(N, 4, 4), new."""
        if self.parents is None:
            return columns.transforms(self.rows.take(places))
        if self.world is None:
            self.world = world_transforms(self.parents, columns.transforms(self.rows))
        return self.world.take(places, axis=0)


def _among(ids: list[int], column: Collection[int]) -> list[int]:
    """Those that have a value in a column."""
    return list(filter(column.__contains__, ids)) if column else []
