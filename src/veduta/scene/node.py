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
from veduta.scene.columns import checked_transform
from veduta.scene.foreign import Foreign, parts_of
from veduta.scene.graph import LOCK, Graph
from veduta.scene.lights import Light
from veduta.scene.materials import BaseMaterial
from veduta.scene.spheres import world_sphere


class Node:
    """A transform, with what it carries and the nodes below it. `Scene.add` makes them."""

    __slots__ = ("__weakref__", "_columns", "_graph", "_id")

    def __init__(self, graph: Graph, id: int) -> None:
        self._graph, self._id = graph, id
        self._columns = graph.columns  # until the node is removed; then a copy of its last values
        graph.handles[id] = weakref.ref(self)

    @property
    def id(self) -> int:
        """The number in `node_id` outputs. It survives copying, pickling and other nodes' removal."""
        return self._id

    @property
    def name(self) -> str | None:
        """Text for the user; names need not be unique."""
        return self._columns.name.get(self._id)

    @name.setter
    def name(self, value: str | None) -> None:
        self._graph.rename(self._own_id(), checks.label("name", value))

    @property
    def label(self) -> int | None:
        """The number in `label` outputs, such as a class. With None, the nearest ancestor's applies."""
        return self._columns.label.get(self._id)

    @label.setter
    def label(self, value: int | None) -> None:
        self._graph.set_label(self._own_id(), checked_label(value))

    @property
    def geometry(self) -> Geometry | None:
        """What is drawn here, in the node's space. Any number of nodes may share it.

        With a skin or a morph, it is the deformed mesh; assigning geometry takes both off.
        """
        columns = self._columns
        return (self._id in columns.rig and self._graph.deformed(self._id)) or columns.geometry.get(self._id)

    @geometry.setter
    def geometry(self, value: Geometry | Foreign | None) -> None:
        if parts := None if isinstance(value, Geometry) else parts_of(value):
            if len(parts) > 1 or parts[0].transform is not None:
                raise ValueError(f"{checks.describe(value)} needs nodes of its own: pass it to scene.add")
            value = parts[0].geometry
            self._graph.assign(self._own_id(), "material", self.material or parts[0].material)
        geometry = None if value is None else checks.instance("geometry", value, Geometry)
        self._graph.set_rig(self._own_id(), None)
        self._graph.assign(self._own_id(), "geometry", geometry)

    @property
    def base_geometry(self) -> Geometry | None:
        """The geometry as it was given, before any morph or skin."""
        return self._columns.geometry.get(self._id)

    @property
    def skin(self) -> Skin | None:
        """What ties this node's mesh to joints. The mesh follows them whenever they move."""
        return rig.skin if (rig := self._columns.rig.get(self._id)) else None

    @skin.setter
    def skin(self, value: Skin | None) -> None:
        if value is not None:
            check_ids("skin", checks.instance("skin", value, Skin).joints, self._graph)
        self._set_rig(value, self.morph)

    @property
    def morph(self) -> Morph | None:
        """The morph targets of this node's mesh. New ones start with `weights` of zero."""
        return rig.morph if (rig := self._columns.rig.get(self._id)) else None

    @morph.setter
    def morph(self, value: Morph | None) -> None:
        self._set_rig(self.skin, None if value is None else checks.instance("morph", value, Morph))

    @property
    def weights(self) -> NDArray[np.float64] | None:
        """(T,) how much of each morph target applies, read-only; None without a morph."""
        return self._columns.weights.get(self._id)

    @weights.setter
    def weights(self, value: ArrayLike) -> None:
        if (morph := self.morph) is None:
            raise ValueError(f"weights need morph targets, but {self!r} has no morph")
        self._graph.weigh(self._own_id(), checks.floats("weights", value, (len(morph.positions),)))

    @property
    def material(self) -> BaseMaterial | None:
        """The material of this node's geometry; None is light grey, or the vertex colours.

        Assigning one to a node without geometry, such as a loaded model's, gives it to all geometry below.
        """
        return self._columns.material.get(self._id)

    @material.setter
    def material(self, value: BaseMaterial | None) -> None:
        graph, id, shown = self._graph, self._own_id(), self._columns.geometry
        graph.assign(id, "material", checked_material(value))
        # A group usually reads None, so a loop that puts back what it read must not strip the parts.
        if id not in shown and value is not None:
            with LOCK:
                for part in filter(shown.__contains__, graph.walk([id])):
                    graph.assign(part, "material", value)

    @property
    def light(self) -> Light | None:
        """The light that this node carries."""
        return self._columns.light.get(self._id)

    @light.setter
    def light(self, value: Light | None) -> None:
        self._assign("light", value, Light)

    @property
    def camera(self) -> Camera | None:
        """The camera that this node carries, posed in the node's frame. See also `Scene.cameras`."""
        return self._columns.camera.get(self._id)

    @camera.setter
    def camera(self, value: Camera | None) -> None:
        self._assign("camera", value, Camera)

    @property
    def visible(self) -> bool:
        """False hides the geometry and lights of this node and of all below it."""
        return self._id not in self._columns.hidden

    @visible.setter
    def visible(self, value: bool) -> None:
        self._graph.assign(self._own_id(), "hidden", None if checks.flag("visible", value) else True)

    @property
    def transform(self) -> Matrix:
        """parent_from_node, a read-only affine 4×4. Assign a new matrix to move the node."""
        with LOCK:
            return self._columns.transform(self._id)

    @transform.setter
    def transform(self, value: ArrayLike) -> None:
        self._graph.move(self._own_id(), checked_transform(value))

    @property
    def trs(self) -> tuple[NDArray[np.float64], ...]:
        """`transform` as (translation, rotation, scale), the parts that tracks replace.

        The rotation is a quaternion (x, y, z, w). Any shear in `transform` is left out.
        """
        parts = checks.read_only(self._columns.parts(self._id))
        return tuple(parts[part] for part in TRS_PARTS.values())

    @trs.setter
    def trs(self, value: tuple[ArrayLike, ...]) -> None:
        parts = checked_trs(value)
        self._graph.move(self._own_id(), matrix_of(parts).tobytes(), parts)

    @property
    def world_transform(self) -> Matrix:
        """world_from_node, read-only."""
        with LOCK:
            return self._graph.world_from_node(self._own_id())

    @property
    def parent(self) -> "Node | None":
        """The node above, or None at the top."""
        with LOCK:
            parent = self._columns.parent.get(self._own_id())
            return None if parent is None else handle(self._graph, parent)

    @property
    def children(self) -> "tuple[Node, ...]":
        """The nodes directly below, in the order they were added."""
        with LOCK:
            return tuple(handle(self._graph, id) for id in self._graph.children.get(self._own_id(), ()))

    @property
    def subtree_ids(self) -> list[int]:
        """The ids of this node and all below it, depth first."""
        return self._graph.walk([self._own_id()])

    @property
    def bounding_sphere(self) -> Sphere:
        """(center, radius) of the smallest sphere around the visible faces here and below, in the world."""
        return world_sphere(self._graph.snapshot(), self.subtree_ids)

    def __repr__(self) -> str:
        name = "" if self.name is None else f" {self.name!r}"
        carried = "".join(f", {item!r}" for item in (self.base_geometry, self.light, self.camera) if item)
        return f"<Node {self.id}{name}{carried}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return handle, (self._graph, self._own_id())

    def _own_id(self) -> int:
        """For what only a node that is still in its scene can do."""
        return self._id if self._columns is self._graph.columns else id_of("the node", self, self._graph)

    def _set_rig(self, skin: Skin | None, morph: Morph | None) -> None:
        self._graph.set_rig(self._own_id(), Rig(self.base_geometry, skin, morph) if skin or morph else None)

    def _assign(self, name: str, value: object, kind: type) -> None:
        self._graph.assign(
            self._own_id(), name, None if value is None else checks.instance(name, value, kind)
        )


def handle(graph: Graph, id: int) -> Node:
    """The one Node object for an id. Hold the lock from when the id was found, or the node may be gone."""
    return (id in graph.handles and graph.handles[id]()) or Node(graph, id)


def remove_node(graph: Graph, value: object) -> None:
    """Take out a node and all below it. Those that the user still holds can be read as they last were."""
    with LOCK:
        subtree = graph.walk([id_of("node", value, graph)])
        for id in subtree:
            if (reference := graph.handles.pop(id, None)) and (node := reference()):
                node._columns = graph.columns.only(id)
        graph.remove(subtree)


def id_of(name: str, value: object, graph: Graph) -> int:
    """The id of a node, which must be in `graph`."""
    node = checks.instance(name, value, Node)
    if node._graph is not graph:
        raise ValueError(
            f"{name} belongs to another scene: {node!r}; in a copy, find it with scene.node({node.id})"
        )
    if node._columns is not graph.columns:
        raise ValueError(f"{name} was removed from its scene: {node!r}")
    return node._id


def ids_of(name: str, values: object, graph: Graph) -> list[int]:
    """The id of each of a list of nodes or ids, which must be in `graph`."""
    own, given = graph.columns, values.tolist() if isinstance(values, np.ndarray) else values
    # Those that are plainly sound are spared the price of a call.
    return [
        each._id
        if type(each) is Node and each._columns is own
        else each
        if type(each) is int and each in own.row
        else _checked_id(f"each of {name}", each, graph)
        for each in checks.items(name, given)
    ]


def _checked_id(name: str, value: object, graph: Graph) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        return id_of(name, value, graph)
    if value not in graph:
        raise ValueError(f"{name} must be in the scene, which has no node {value}")
    return int(value)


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
