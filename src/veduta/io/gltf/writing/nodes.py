"""The hierarchy: a glTF node for each of the scene's, and unnamed ones for what a single node cannot say."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.transforms import IDENTITY, Matrix, translation
from veduta.io.gltf.writing.animations import moved_nodes
from veduta.io.gltf.writing.builder import Builder, Json, present
from veduta.io.gltf.writing.meshes import Look, write_meshes
from veduta.io.gltf.writing.optics import camera_fields, light_fields, light_pose, report_lens
from veduta.io.gltf.writing.placing import Point, shear_of, steps_without_shear, trs_fields
from veduta.io.gltf.writing.skins import Influences, write_skin
from veduta.scene import Node, Scene
from veduta.scene.animation.trs import trs_of

# Matrices that were once float32 have this much shear. It is dropped, unless that would move far things.
_ROUNDING, _NEAR = 1e-6, 1e3
_EXACT = 1e-14  # as much as float64 leaves


class _Content(NamedTuple):
    """A mesh, a camera or a light: the fields of the glTF node that holds it, and where that must be."""

    fields: Json
    pose: Matrix = IDENTITY
    skin: tuple[Influences, Point | None] | None = None  # with the origin of the mesh's positions

    @property
    def is_displaced(self) -> bool:
        return self.pose is not IDENTITY and not np.array_equal(self.pose, IDENTITY)


class Hierarchy:
    """Writes a scene's nodes, with all that they carry.

    Attributes:
        tops: the glTF nodes that have no parent.
        index_of: the glTF node for each id.
        morphed: for each id that has morph targets, the glTF node that shows them.
        moved: as `moved_nodes` gives it.
    """

    def __init__(self, builder: Builder, scene: Scene) -> None:
        self._nodes = nodes = scene.nodes
        self._builder, self._looks = builder, _looks(nodes)
        self._shown = write_meshes(builder, self._looks.values())
        self._skinned: list[tuple[int, Influences, Point | None]] = []
        self._lights: list[Json] = []
        self.tops: list[int] = []
        self.index_of: dict[int, int] = {}
        self.morphed: dict[int, int] = {}
        self.moved = moved_nodes(scene)
        self._joints = {joint for node in nodes if node.skin for joint in node.skin.joints}
        # The joints of a skin must have a root in common.
        root = self._add(None, {}) if _has_scattered_joints(nodes) else None
        for node in nodes:
            self._write(node, root if (parent := node.parent) is None else self.index_of[parent.id])
        for owner, skin, origin in self._skinned:
            index = write_skin(builder, skin, origin, owner, self.index_of, lambda node: self._add(node, {}))
            builder.root["nodes"][owner]["skin"] = index
        if self._lights:
            builder.extend(builder.root, "KHR_lights_punctual", {"lights": self._lights})

    @functools.cached_property
    def _tolerance(self) -> float:
        return _ROUNDING * _NEAR / max(_reach(self._nodes), _NEAR)

    def _write(self, node: Node, parent: int | None) -> None:
        fields, contents = present(name=node.name), self._contents(node)
        matrix, trs = node.transform, np.concatenate(node.trs)
        # A node on which nothing else depends can itself move to where its light, camera or mesh is.
        is_displaced = len(contents) == 1 and contents[0].is_displaced
        if is_displaced and not (node.children or node.id in self.moved or node.id in self._joints):
            matrix, contents = matrix @ contents[0].pose, [contents[0]._replace(pose=IDENTITY)]
            trs = trs_of(matrix)
        shear = shear_of(matrix, trs)
        has_shear = shear > _EXACT and shear > self._tolerance
        steps = steps_without_shear(matrix) if has_shear else [trs]
        if node.id in self.moved:
            steps = self._steps_when_moved(trs, self.moved[node.id], has_shear=has_shear)
        for step in steps[:-1]:
            parent = self._add(parent, trs_fields(step))
        fields |= trs_fields(steps[-1])
        index = self.index_of[node.id] = self._add(parent, fields)
        for content in contents:
            holder = self._add(index, trs_fields(trs_of(content.pose))) if content.is_displaced else index
            self._builder.root["nodes"][holder] |= content.fields
            if "weights" in content.fields:
                self.morphed[node.id] = holder
            if content.skin:
                self._skinned.append((holder, *content.skin))
        if not node.visible:
            self._builder.extend(fields, "KHR_node_visibility", {"visible": False})

    def _steps_when_moved(
        self, trs: NDArray[np.float64], origin: Point | None, *, has_shear: bool
    ) -> list[NDArray[np.float64]]:
        if has_shear:
            self._builder.target.leave_out("the shear of animated nodes at rest")
        if origin is None:
            return [trs]
        return [trs_of(translation(origin)), np.concatenate([trs[:3] - origin, trs[3:]])]

    def _contents(self, node: Node) -> list[_Content]:
        contents = []
        if look := self._looks.get(node):
            (mesh, origin), (_, _, morph, skin) = self._shown[look], look
            fields: Json = {"mesh": mesh}
            if morph and node.weights is not None:
                fields["weights"] = node.weights.tolist()
            if skin:  # its inverse bind matrices place it
                contents.append(_Content(fields, skin=(skin, origin)))
            else:
                contents.append(_Content(fields, IDENTITY if origin is None else translation(origin)))
        if camera := node.camera:
            report_lens(camera, self._builder.target)
            index = self._builder.share("cameras", camera_fields(camera))
            contents.append(_Content({"camera": index}, camera.pose))
        if light := node.light:
            contents.append(_Content({}, light_pose(light)))
            self._builder.extend(contents[-1].fields, "KHR_lights_punctual", {"light": len(self._lights)})
            self._lights.append(light_fields(light))
        return contents

    def _add(self, parent: int | None, fields: Json) -> int:
        index = self._builder.add("nodes", fields)
        siblings = (
            self.tops if parent is None else self._builder.root["nodes"][parent].setdefault("children", [])
        )
        siblings.append(index)
        return index


def _looks(nodes: list[Node]) -> dict[Node, Look]:
    """Of the nodes that show something."""
    looks, influences = {}, functools.cache(Influences)
    for node in nodes:
        if (geometry := node.base_geometry) and not geometry.is_empty:
            morph = node.morph if node.morph and len(node.morph.positions) else None
            looks[node] = Look(geometry, node.material, morph, influences(node.skin) if node.skin else None)
    return looks


def _reach(nodes: list[Node]) -> float:
    """The largest coordinate that a transform may be applied to, roughly."""
    shapes = {geometry for node in nodes if (geometry := node.base_geometry)}
    points = [*(node.transform[:3, 3] for node in nodes), *(end for each in shapes for end in each.bounds)]
    return float(np.abs(points).max(initial=0))


def _has_scattered_joints(nodes: list[Node]) -> bool:
    """Whether some skin draws on more than one of the scene's trees."""
    if not (skinned := [(node.id, skin) for node in nodes if (skin := node.skin)]):
        return False
    top: dict[int, int] = {}
    for node in nodes:
        top[node.id] = top[parent.id] if (parent := node.parent) else node.id
    for owner, skin in skinned:
        trees = {top.get(joint, top[owner]) for joint in skin.joints}
        if len(trees if skin.weights.any(axis=1).all() else trees | {top[owner]}) > 1:
            return True
    return False
