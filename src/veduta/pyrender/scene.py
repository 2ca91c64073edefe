"""A tree of nodes, with a background and an ambient light."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from veduta import checks
from veduta.pyrender.bounds import Bounded, Box, placed, union
from veduta.pyrender.camera import Camera
from veduta.pyrender.fields import Checked, Matrix, Named, defaulting
from veduta.pyrender.light import DirectionalLight, Light, PointLight, SpotLight
from veduta.pyrender.mesh import Mesh
from veduta.pyrender.node import Node
from veduta.pyrender.ordered import OrderedSet
from veduta.pyrender.trimeshes import trimesh_kinds
from veduta.pyrender.utils import color_of


class Scene(Named, Bounded):
    """What a renderer draws. Its sets of nodes and of objects keep the order in which they were added.

    The background is opaque white by default, and there is no ambient light.
    """

    bg_color = Checked(defaulting(color_of(4), 1.0))
    ambient_light = Checked(defaulting(color_of(3), 0.0))

    def __init__(
        self,
        nodes: Iterable[Node] | None = None,
        bg_color: Any = None,
        ambient_light: Any = None,
        name: object = None,
    ) -> None:
        self.name, self.bg_color, self.ambient_light = name, bg_color, ambient_light
        self.clear()
        given = OrderedSet(() if nodes is None else checks.items("nodes", nodes, Node))
        children = {child for node in given for child in node.children}
        for node in given:
            if node not in children:
                self.add_node(node)
        if not given <= self.nodes:
            raise ValueError("a node cannot be its own ancestor")

    @staticmethod
    def from_trimesh_scene(trimesh_scene: Any, bg_color: Any = None, ambient_light: Any = None) -> "Scene":
        """A `trimesh.Scene`'s meshes in their places, without its cameras and lights."""
        if "Scene" not in trimesh_kinds(trimesh_scene):
            raise TypeError(f"trimesh_scene must be a trimesh.Scene, got {checks.describe(trimesh_scene)}")
        meshes = {name: Mesh.from_trimesh(mesh) for name, mesh in trimesh_scene.geometry.items()}
        scene = Scene(bg_color=bg_color, ambient_light=ambient_light)
        for key in trimesh_scene.graph.nodes_geometry:
            pose, name = trimesh_scene.graph[key]
            scene.add(meshes[name], pose=pose)
        return scene

    def clear(self) -> None:
        """Remove every node."""
        self.nodes: OrderedSet[Node] = OrderedSet()
        self.mesh_nodes: OrderedSet[Node] = OrderedSet()
        self.camera_nodes: OrderedSet[Node] = OrderedSet()
        self.point_light_nodes: OrderedSet[Node] = OrderedSet()
        self.spot_light_nodes: OrderedSet[Node] = OrderedSet()
        self.directional_light_nodes: OrderedSet[Node] = OrderedSet()
        self._parents: dict[Node, Node | None] = {}
        self._main_camera_node: Node | None = None

    def add(
        self,
        obj: Mesh | Light | Camera,
        name: object = None,
        pose: Any = None,
        parent_node: Node | None = None,
        parent_name: str | None = None,
    ) -> Node:
        """Put `obj` in a new node, at `pose` within its parent, and return the node."""
        if pose is not None:
            pose = checks.array("pose", pose, (4, 4))
        if isinstance(obj, Mesh):
            node = Node(name, matrix=pose, mesh=obj)
        elif isinstance(obj, Light):
            node = Node(name, matrix=pose, light=obj)
        elif isinstance(obj, Camera):
            node = Node(name, matrix=pose, camera=obj)
        else:
            raise TypeError(f"obj must be a pyrender Mesh, Light or Camera, got {checks.describe(obj)}")
        if parent_node is None and parent_name is not None:
            if len(named := self.get_nodes(name=checks.label("parent_name", parent_name))) != 1:
                raise ValueError(
                    f"parent_name must name one node, but {len(named)} are called {parent_name!r}"
                )
            (parent_node,) = named
        self.add_node(node, parent_node)
        return node

    def add_node(self, node: Node, parent_node: Node | None = None) -> None:
        """Add a node and its descendants. If that cannot be done, the scene is left as it was."""
        if parent_node is not None:
            self._require("parent_node", parent_node)
        parents: dict[Node, Node | None] = {}
        waiting = [(checks.instance("node", node, Node), parent_node)]
        while waiting:
            each, parent = waiting.pop()
            if each in self._parents or each in parents:
                raise ValueError("a node can be in a scene only once, under one parent")
            parents[each] = parent
            waiting += [(child, each) for child in reversed(list(each.children))]

        if parent_node is not None and node not in parent_node.children:
            parent_node.children.append(node)
        self._parents |= parents
        for each in parents:
            for nodes, belongs in self._sets(each):
                if belongs:
                    nodes.add(each)
            if self._main_camera_node is None and each.camera is not None:
                self._main_camera_node = each

    def remove_node(self, node: Node) -> None:
        """Remove a node and its descendants."""
        self._require("node", node)
        if (parent := self._parents[node]) is not None and node in parent.children:
            parent.children.remove(node)
        waiting = [node]
        while waiting:
            each = waiting.pop()
            waiting += [child for child in each.children if self._parents.get(child) is each]
            del self._parents[each]
            for nodes, _ in self._sets(each):
                nodes.discard(each)
        if self._main_camera_node not in self._parents:
            self._main_camera_node = next(iter(self.camera_nodes), None)

    def has_node(self, node: Node) -> bool:
        return isinstance(node, Node) and node in self._parents

    def get_nodes(
        self,
        node: Node | None = None,
        name: str | None = None,
        obj: object = None,
        obj_name: str | None = None,
    ) -> OrderedSet[Node]:
        """A new set of the nodes that match all that is given. `node`, if given, alone decides."""
        if node is not None:
            return OrderedSet([node] if self.has_node(node) else [])
        name, obj_name = checks.label("name", name), checks.label("obj_name", obj_name)
        found = [each for each in self._parents if name is None or each.name == name]
        if obj is not None:
            found = [each for each in found if any(held is obj for held in _objects(each))]
        if obj_name is not None:
            found = [each for each in found if any(held.name == obj_name for held in _objects(each))]
        return OrderedSet(found)

    def get_pose(self, node: Node) -> Matrix:
        """The node's pose in the world."""
        self._require("node", node)
        pose, parent = node.matrix, self._parents[node]
        while parent is not None:
            pose, parent = parent.matrix @ pose, self._parents[parent]
        return pose

    def set_pose(self, node: Node, pose: Any) -> None:
        """Set the node's pose within its parent. It keeps the array itself, so later edits move the node."""
        self._require("node", node)
        node._matrix = None if pose is None else checks.array("pose", pose, (4, 4))

    @property
    def main_camera_node(self) -> Node | None:
        """The camera that a render looks through: the first one added, unless another is assigned."""
        return self._main_camera_node

    @main_camera_node.setter
    def main_camera_node(self, node: Node) -> None:
        self._require("main_camera_node", node)
        self._main_camera_node = node

    @property
    def light_nodes(self) -> OrderedSet[Node]:
        return OrderedSet([*self.point_light_nodes, *self.spot_light_nodes, *self.directional_light_nodes])

    @property
    def meshes(self) -> OrderedSet[Mesh]:
        return _held("mesh", self.mesh_nodes)

    @property
    def cameras(self) -> OrderedSet[Camera]:
        return _held("camera", self.camera_nodes)

    @property
    def lights(self) -> OrderedSet[Light]:
        return _held("light", self.light_nodes)

    @property
    def point_lights(self) -> OrderedSet[PointLight]:
        return _held("light", self.point_light_nodes)

    @property
    def spot_lights(self) -> OrderedSet[SpotLight]:
        return _held("light", self.spot_light_nodes)

    @property
    def directional_lights(self) -> OrderedSet[DirectionalLight]:
        return _held("light", self.directional_light_nodes)

    @property
    def bounds(self) -> Box:
        poses: dict[Mesh, list[Matrix]] = {}
        for node in self.mesh_nodes:
            if node.mesh is not None and any(len(each.positions) for each in node.mesh.primitives):
                poses.setdefault(node.mesh, []).append(self.get_pose(node))
        return union(placed(mesh.bounds, np.array(its_poses)) for mesh, its_poses in poses.items())

    def _sharing_nodes(self) -> "Scene":
        """Another scene of the very same nodes, to which roots can be added without a trace in this one."""
        twin = Scene()
        vars(twin).update(
            {name: held.copy() if isinstance(held, set | dict) else held for name, held in vars(self).items()}
        )
        return twin

    def _sets(self, node: Node) -> list[tuple[OrderedSet[Node], bool]]:
        """Each set of nodes, and whether `node` belongs in it."""
        return [
            (self.nodes, True),
            (self.mesh_nodes, node.mesh is not None),
            (self.camera_nodes, node.camera is not None),
            (self.point_light_nodes, isinstance(node.light, PointLight)),
            (self.spot_light_nodes, isinstance(node.light, SpotLight)),
            (self.directional_light_nodes, isinstance(node.light, DirectionalLight)),
        ]

    def _require(self, name: str, node: Node) -> None:
        if not self.has_node(node):
            raise ValueError(f"{name} is not a node of this scene: {checks.describe(node)}")


def _objects(node: Node) -> list[Named]:
    return [held for held in (node.mesh, node.camera, node.light) if held is not None]


def _held(kind: str, nodes: Iterable[Node]) -> OrderedSet[Any]:
    return OrderedSet(held for node in nodes if (held := getattr(node, kind)) is not None)
