"""`Scene`: a mutable hierarchy of immutable geometry, lights and cameras."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.checks import Vector
from veduta.geometry import Mesh
from veduta.geometry.base import Geometry
from veduta.geometry.spheres import Sphere
from veduta.geometry.transforms import Matrix, checked_affines
from veduta.scene.advice import NotAMesh
from veduta.scene.animation.clips import Clip, ClipChoice, chosen_clips, renumbered_clip
from veduta.scene.camera import Camera
from veduta.scene.columns import NO_TRANSFORM, checked_transform
from veduta.scene.foreign import Foreign, parts_of
from veduta.scene.foreign.part import Part
from veduta.scene.framing import world_bounds
from veduta.scene.graph import LOCK, Graph
from veduta.scene.lights import Environment, Light
from veduta.scene.materials import BaseMaterial
from veduta.scene.node import (
    Node,
    check_ids,
    checked_label,
    checked_material,
    handle,
    id_of,
    ids_of,
    remove_node,
)
from veduta.scene.snapshot import Snapshot
from veduta.scene.spheres import world_sphere

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "um": 1e-6, "in": 0.0254, "ft": 0.3048}


class Scene(NotAMesh):
    """A hierarchy of nodes. It holds no resources: copy it, pickle it, or just drop it."""

    __slots__ = (
        "__weakref__",
        "_clips",
        "_environment",
        "_exposure",
        "_fill_light",
        "_graph",
        "_units",
        "_up",
    )

    def __init__(
        self,
        *,
        up: ArrayLike | str = "y",
        units: str | float | None = None,
        exposure: float = 1.0,
        environment: Environment | None = None,
    ) -> None:
        self._graph = Graph()
        self._clips: tuple[Clip, ...] = ()
        self.up = up
        self.units = units
        self.exposure = exposure
        self.environment = environment
        self.fill_light = False

    @property
    def up(self) -> Vector:
        """The unit vector that automatic views keep upright. Assign a vector, or "x", "y" or "z"."""
        return self._up

    @up.setter
    def up(self, value: ArrayLike | str) -> None:
        self._up = checks.direction("up", value)
        self._graph.announce()

    @property
    def units(self) -> float | None:
        """The metres in one unit, if known. Assign a number, or "m", "cm", "mm", "um", "in" or "ft".

        It is only a label, from which `save` converts: assigning it moves nothing.
        """
        return self._units

    @units.setter
    def units(self, value: str | float | None) -> None:
        if isinstance(value, str):
            value = UNITS[checks.choice("units", value.lower(), UNITS)]
        self._units = None if value is None else checks.number("units", value, positive=True)
        self._graph.announce()

    @property
    def fill_light(self) -> bool:
        """Whether automatic lighting adds the studio's dome to its lights, for want of an environment."""
        return self._fill_light

    @fill_light.setter
    def fill_light(self, value: bool) -> None:
        self._fill_light = checks.flag("fill_light", value)
        self._graph.announce()

    @property
    def exposure(self) -> float:
        """The factor on radiance before tone mapping, unless a render gives its own."""
        return self._exposure

    @exposure.setter
    def exposure(self, value: float) -> None:
        self._exposure = checks.number("exposure", value, positive=True)
        self._graph.announce()

    @property
    def environment(self) -> Environment | None:
        """The light that arrives from all around."""
        return self._environment

    @environment.setter
    def environment(self, value: Environment | None) -> None:
        self._environment = None if value is None else checks.instance("environment", value, Environment)
        self._graph.announce()

    @property
    def clips(self) -> tuple[Clip, ...]:
        """The animations that `at` plays. Assign a list of them."""
        return self._clips

    @clips.setter
    def clips(self, value: Iterable[Clip]) -> None:
        if not isinstance(value, Iterable):
            raise TypeError(f"clips must be a list of Clips, got {checks.describe(value)}")
        clips = tuple(checks.instance("each of clips", clip, Clip) for clip in value)
        check_ids("a track", (track.node for clip in clips for track in clip.tracks), self._graph)
        self._clips = clips
        self._graph.announce()

    def at(self, seconds: float, clip: ClipChoice = 0) -> "Scene":
        """A copy with the same node ids, posed as a clip has it. Outside its keyframes, a clip holds still.

        `clip` is a position in `clips`, a name (which plays all clips that have it), a `Clip`, or a list
        of these to apply in turn. A scene without clips stands still, unless one other than 0 is asked for.
        """
        from veduta.scene.animation.playing import play  # Its kernels are loaded only when needed.

        seconds = checks.number("seconds", seconds)
        is_still = not self._clips and isinstance(clip, int) and clip == 0
        clips = [] if is_still else chosen_clips(self._clips, clip)
        graph = self._graph.copy_to_pose()
        for number, each in enumerate(clips):
            play(each, seconds, graph if number else self._graph, graph)
        return self._with_graph(graph)

    def add(
        self,
        item: "Geometry | Light | Camera | Scene | Foreign | None" = None,
        *,
        material: BaseMaterial | None = None,
        transform: ArrayLike | None = None,
        parent: Node | None = None,
        name: str | None = None,
        label: int | None = None,
    ) -> Node:
        """Make a node that carries `item`; None makes an empty one, for grouping.

        A Scene is copied in below the new node, with new ids, and its clips join this one's. `material`,
        if given, replaces all its materials; its `up`, `units`, `exposure` and `environment` stay behind.
        The geometry of trimesh, Open3D or PyVista is copied too, with its colours and textures.
        """
        if not isinstance(item, _ITEMS):
            if (parts := parts_of(item)) is None:
                raise TypeError(
                    f"item must be geometry, a light, a Camera, a Scene or None, got {checks.describe(item)}"
                )
            if len(parts) == 1 and parts[0].transform is None:
                item, material = parts[0].geometry, material or parts[0].material
            else:
                item = _scene_of(parts)
        if label is not None:
            label = checked_label(label)
        if material is not None:
            checked_material(material)
        if name is not None:
            checks.label("name", name)
        matrix = NO_TRANSFORM if transform is None else checked_transform(transform)
        graph, geometry = self._graph, item if isinstance(item, Geometry) else None
        with LOCK:
            above = None if parent is None else id_of("parent", parent, graph)
            if item is self:
                item = self.copy()
            id = graph.add(above, matrix, geometry, material, name)
            if label is not None:
                graph.set_label(id, label)
            if geometry is None:
                self._attach(id, item, material)
            return Node(graph, id)

    def add_instances(
        self,
        geometry: Geometry,
        transforms: ArrayLike,
        *,
        material: BaseMaterial | None = None,
        parent: Node | None = None,
    ) -> range:
        """Make a node with this geometry at each of (N, 4, 4) `transforms`, and return their ids.

        That is much quicker than adding each, and so is moving them with `set_transforms`.
        """
        geometry, material = checks.instance("geometry", geometry, Geometry), checked_material(material)
        given = checks.array("transforms", transforms)
        count = 0 if given.shape == (0,) else len(checks.array("transforms", given, ("N", 4, 4)))
        matrices = checked_affines("transforms", given, count)
        with LOCK:
            above = None if parent is None else id_of("parent", parent, self._graph)
            return self._graph.add_all(above, matrices, geometry, material)

    def remove(self, node: Node) -> None:
        """Take out a node and all below it. Other nodes keep their ids."""
        remove_node(self._graph, node)

    def set_transforms(self, nodes: Iterable[Node | int], transforms: ArrayLike) -> None:
        """Assign (N, 4, 4) `transforms` to N nodes or ids, much quicker than in turn. An error moves none."""
        ids = ids_of("nodes", nodes, self._graph)
        self._graph.move_all(ids, checked_affines("transforms", transforms, len(ids)))

    def node(self, key: int | str) -> Node:
        """The node with this id, or the first with this name. KeyError if there is none."""
        with LOCK:
            id = self._graph.first_named(key) if isinstance(key, str) else checks.integer("a node's id", key)
            if id is None or id not in self._graph.columns.row:
                raise KeyError(f"the scene has no node {key!r}")
            return handle(self._graph, id)

    @property
    def nodes(self) -> list[Node]:
        """All nodes, hidden ones too, depth first."""
        with LOCK:
            return [handle(self._graph, id) for id in self._graph.walk()]

    @property
    def cameras(self) -> list[Camera]:
        """The cameras of all nodes, depth first, posed in the world."""
        with LOCK:
            graph, cameras = self._graph, self._graph.columns.camera
            ids = filter(cameras.__contains__, graph.walk()) if len(cameras) > 1 else cameras
            return [_carried(cameras[id], graph.world_from_node(id)) for id in ids]

    @property
    def bounds(self) -> NDArray[np.float64]:
        """(2, 3) least and greatest world coordinates of the visible faces; zeros if there are none."""
        return self.snapshot().derived(world_bounds)

    @property
    def bounding_sphere(self) -> Sphere:
        """(center, radius) of the smallest sphere around the visible faces, in the world."""
        return self.snapshot().derived(world_sphere)

    def snapshot(self) -> Snapshot:
        """The visible geometry and lights, flattened and immutable. The same object until they change."""
        return self._graph.snapshot()

    @property
    def labels(self) -> Mapping[int, int]:
        """By node id, the label of each node that has or inherits one. It does not follow later changes."""
        return MappingProxyType(self._graph.labels())

    @property
    def hierarchy(self) -> Mapping[int, tuple[int, ...]]:
        """By node id, the ids of the children of each node that has any. Later edits leave it as it is."""
        return MappingProxyType(self._graph.hierarchy())

    def to_mesh(self) -> Mesh:
        """Every triangle of every visible node, in world space, depth first. Materials are left behind."""
        from veduta.scene.joining import world_mesh  # Its kernel is loaded only when needed.

        return world_mesh(self.snapshot().surfaces)

    def copy(self) -> "Scene":
        """An independent scene with the same node ids. Geometry and materials are shared, not copied."""
        return self._with_graph(self._graph.copy())

    __copy__ = copy

    def __contains__(self, node: object) -> bool:
        """Whether a node, or a node with this id, is in the scene."""
        if isinstance(node, Node):
            return node._columns is self._graph.columns
        return isinstance(node, int | np.integer) and node in self._graph

    def __repr__(self) -> str:
        return f"<Scene: {len(self._graph.columns.row)} nodes>"

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        from veduta.render.thumbnails import scene_png

        return scene_png(self)

    def _with_graph(self, graph: Graph) -> "Scene":
        scene = object.__new__(Scene)
        scene._up, scene._exposure, scene._environment = self._up, self._exposure, self._environment
        scene._fill_light, scene._units = self._fill_light, self._units
        scene._graph, scene._clips = graph, self._clips
        return scene

    def _attach(self, id: int, item: object, material: BaseMaterial | None) -> None:
        """Give a new node what it is to carry other than geometry."""
        if isinstance(item, Scene):
            new_ids = self._graph.graft(item._graph, id, material)
            self._clips += tuple(renumbered_clip(clip, new_ids) for clip in item.clips)
            self._graph.announce()
        elif item is not None:
            self._graph.assign(id, "light" if isinstance(item, Light) else "camera", item)


#: What `add` takes as it is.
_ITEMS = Geometry, Light, Camera, Scene, type(None)


def as_scene(scene: Scene | Geometry | Foreign) -> Scene:
    """A scene as it is, or bare geometry, veduta's or another package's, in a new one."""
    if isinstance(scene, Scene):
        return scene
    if (parts := [Part(scene)] if isinstance(scene, Geometry) else parts_of(scene)) is None:
        hint = "; read a file with vd.load" if isinstance(scene, str) or hasattr(scene, "__fspath__") else ""
        raise TypeError(f"scene must be a Scene or a Mesh, got {checks.describe(scene)}{hint}")
    return _scene_of(parts)


def own_node(name: str, node: object, scene: Scene) -> Node:
    """An argument that must be a node of this very scene."""
    with LOCK:
        return handle(scene._graph, id_of(name, node, scene._graph))


def lineage_of(item: Scene | Node) -> object:
    """What a scene, its copies and their nodes have in common; None if that is not known."""
    return item._graph.lineage


def as_mesh(name: str, mesh: Mesh | Scene | Foreign) -> Mesh:
    """A mesh as it is, or the triangles of a scene or of another package's object."""
    if isinstance(mesh, Scene):
        return mesh.to_mesh()
    if isinstance(mesh, Mesh) or (parts := parts_of(mesh)) is None:
        return checks.instance(name, mesh, Mesh)
    return _scene_of(parts).to_mesh()


def _scene_of(parts: list[Part]) -> Scene:
    scene = Scene()
    for part in parts:
        scene.add(part.geometry, material=part.material, transform=part.transform, name=part.name)
    return scene


def _carried(camera: Camera, world_from_node: Matrix) -> Camera:
    """A node's camera in the world. Under a mirror it keeps its line of sight and its up."""
    pose = world_from_node @ camera.pose
    if np.linalg.det(pose) < 0:
        pose[:, 0] *= -1
    return camera.with_pose(pose)
