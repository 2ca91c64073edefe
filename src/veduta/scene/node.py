"""`Node`: a place in a scene's hierarchy."""

import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.geometry.spheres import Sphere
from veduta.geometry.transforms import Matrix
from veduta.scene.animation.rigs import Morph, Rig, Skin
from veduta.scene.animation.trs import TRS_PARTS, checked_trs, matrix_of
from veduta.scene.camera import Camera
from veduta.scene.foreign import Foreign, parts_of
from veduta.scene.graph import Graph
from veduta.scene.lights import Light
from veduta.scene.materials import BaseMaterial
from veduta.scene.record import Record
from veduta.scene.spheres import world_sphere


class Node:
    """A transform, with what it carries and the nodes below it. `Scene.add` makes them."""

    __slots__ = ("__weakref__", "_graph", "_record")

    def __init__(self, graph: Graph, record: Record) -> None:
        self._graph = graph
        self._record = record

    @property
    def id(self) -> int:
        """The number in `node_id` outputs. It survives copying, pickling and other nodes' removal."""
        return self._record.id

    @property
    def name(self) -> str | None:
        """Text for the user; names need not be unique."""
        return self._record.name

    @name.setter
    def name(self, value: str | None) -> None:
        self._graph.rename(self._record, checks.label("name", value))

    @property
    def label(self) -> int | None:
        """The number in `label` outputs, such as a class. With None, the nearest ancestor's applies."""
        return self._record.label

    @label.setter
    def label(self, value: int | None) -> None:
        self._graph.set_label(self._record, checked_label(value))

    @property
    def geometry(self) -> Geometry | None:
        """What is drawn here, in the node's space. Any number of nodes may share it.

        With a skin or a morph, it is the deformed mesh; assigning geometry takes both off.
        """
        return self._graph.shown(self._record)

    @geometry.setter
    def geometry(self, value: Geometry | Foreign | None) -> None:
        if parts := None if isinstance(value, Geometry) else parts_of(value):
            if len(parts) > 1 or parts[0].transform is not None:
                raise ValueError(f"{checks.describe(value)} needs nodes of its own: pass it to scene.add")
            value, self.material = parts[0].geometry, self.material or parts[0].material
        geometry = None if value is None else checks.instance("geometry", value, Geometry)
        self._graph.set_rig(self._record, None)
        self._graph.assign(self._record, "geometry", geometry)

    @property
    def base_geometry(self) -> Geometry | None:
        """The geometry as it was given, before any morph or skin."""
        return self._record.geometry

    @property
    def skin(self) -> Skin | None:
        """What ties this node's mesh to joints. The mesh follows them whenever they move."""
        return self._record.rig.skin if self._record.rig else None

    @skin.setter
    def skin(self, value: Skin | None) -> None:
        if value is not None:
            check_ids("skin", checks.instance("skin", value, Skin).joints, self._graph)
        self._set_rig(value, self.morph)

    @property
    def morph(self) -> Morph | None:
        """The morph targets of this node's mesh. New ones start with `weights` of zero."""
        return self._record.rig.morph if self._record.rig else None

    @morph.setter
    def morph(self, value: Morph | None) -> None:
        self._set_rig(self.skin, None if value is None else checks.instance("morph", value, Morph))

    @property
    def weights(self) -> NDArray[np.float64] | None:
        """(T,) how much of each morph target applies, read-only; None without a morph."""
        return self._record.weights

    @weights.setter
    def weights(self, value: ArrayLike) -> None:
        if (morph := self.morph) is None:
            raise ValueError(f"weights need morph targets, but {self!r} has no morph")
        self._graph.weigh(self._record, checks.floats("weights", value, (len(morph.positions),)))

    @property
    def material(self) -> BaseMaterial | None:
        """The material of this node's geometry; None is light grey, or the vertex colours."""
        return self._record.material

    @material.setter
    def material(self, value: BaseMaterial | None) -> None:
        self._graph.assign(self._record, "material", checked_material(value))

    @property
    def light(self) -> Light | None:
        """The light that this node carries."""
        return self._record.light

    @light.setter
    def light(self, value: Light | None) -> None:
        self._assign("light", value, Light)

    @property
    def camera(self) -> Camera | None:
        """The camera that this node carries, posed in the node's frame. See also `Scene.cameras`."""
        return self._record.camera

    @camera.setter
    def camera(self, value: Camera | None) -> None:
        self._assign("camera", value, Camera)

    @property
    def visible(self) -> bool:
        """False hides the geometry and lights of this node and of all below it."""
        return self._record.visible

    @visible.setter
    def visible(self, value: bool) -> None:
        self._graph.assign(self._record, "visible", checks.flag("visible", value))

    @property
    def transform(self) -> Matrix:
        """parent_from_node, a read-only affine 4×4. Assign a new matrix to move the node."""
        return self._record.transform

    @transform.setter
    def transform(self, value: ArrayLike) -> None:
        self._graph.move(self._record, checks.affine("transform", value))

    @property
    def trs(self) -> tuple[NDArray[np.float64], ...]:
        """`transform` as (translation, rotation, scale), the parts that tracks replace.

        The rotation is a quaternion (x, y, z, w). Any shear in `transform` is left out.
        """
        parts = checks.read_only(self._record.parts())
        return tuple(parts[part] for part in TRS_PARTS.values())

    @trs.setter
    def trs(self, value: tuple[ArrayLike, ...]) -> None:
        parts = checked_trs(value)
        self._graph.move(self._record, checks.read_only(matrix_of(parts)), parts)

    @property
    def world_transform(self) -> Matrix:
        """world_from_node, read-only."""
        return self._graph.world_from_node(record_of("the node", self, self._graph))

    @property
    def parent(self) -> "Node | None":
        """The node above, or None at the top."""
        parent = record_of("the node", self, self._graph).parent
        return None if parent is None else handle(self._graph, parent)

    @property
    def children(self) -> "tuple[Node, ...]":
        """The nodes directly below, in the order they were added."""
        return tuple(handle(self._graph, id) for id in record_of("the node", self, self._graph).children)

    @property
    def subtree_ids(self) -> list[int]:
        """The ids of this node and all below it, depth first."""
        return [each.id for each in self._graph.walk([record_of("the node", self, self._graph).id])]

    @property
    def bounding_sphere(self) -> Sphere:
        """(center, radius) of the smallest sphere around the visible faces here and below, in the world."""
        return world_sphere(self._graph.snapshot(), self.subtree_ids)

    def __repr__(self) -> str:
        name = "" if self.name is None else f" {self.name!r}"
        carried = "".join(f", {item!r}" for item in (self.base_geometry, self.light, self.camera) if item)
        return f"<Node {self.id}{name}{carried}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return handle, (self._graph, record_of("the node", self, self._graph).id)

    def _set_rig(self, skin: Skin | None, morph: Morph | None) -> None:
        self._graph.set_rig(self._record, Rig(self.base_geometry, skin, morph) if skin or morph else None)

    def _assign(self, name: str, value: object, kind: type) -> None:
        self._graph.assign(self._record, name, None if value is None else checks.instance(name, value, kind))


def handle(graph: Graph, id: int) -> Node:
    """The one Node object for a record."""
    record = graph.records[id]
    node: Node | None = record.handle() if record.handle else None
    if node is None:
        node = Node(graph, record)
        record.handle = weakref.ref(node)
    return node


def record_of(name: str, value: object, graph: Graph) -> Record:
    """The record behind a node, which must be in `graph`."""
    node = checks.instance(name, value, Node)
    if node._graph is not graph:
        raise ValueError(
            f"{name} belongs to another scene: {node!r}; in a copy, find it with scene.node({node.id})"
        )
    if node._record.id not in graph.records:
        raise ValueError(f"{name} was removed from its scene: {node!r}")
    return node._record


def ids_of(name: str, values: Iterable[object], graph: Graph) -> list[int]:
    """`record_of(...).id` for each value, without the price of a call for those that are sound."""
    return [
        each._record.id
        if type(each) is Node and each._graph is graph and each._record.id in graph.records
        else record_of(name, each, graph).id
        for each in values
    ]


def check_ids(name: str, ids: Iterable[int], graph: Graph) -> None:
    """Refuse ids that no node of `graph` ever had."""
    if (highest := max(ids, default=-1)) >= graph.next_id:
        raise ValueError(f"{name} refers to node {highest}, which is not in this scene")


def checked_label(value: object) -> int | None:
    """A number that fits the `label` output, where -1 is taken; or None."""
    return None if value is None else checks.integer("label", value, 0, 2**31 - 1)


def checked_material(value: object) -> BaseMaterial | None:
    """A material or None."""
    if value is None or isinstance(value, BaseMaterial):
        return value
    hint = "; call a shader to get its material" if callable(value) else ""
    raise TypeError(
        f"material must be a Material, a Phong, a shader's or None, got {checks.describe(value)}{hint}"
    )
