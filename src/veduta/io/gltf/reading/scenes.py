"""From a glTF document's node hierarchy to a `Scene`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.io.exposure import exposure_for_lights
from veduta.io.gltf.reading.animations import Placed, read_clips
from veduta.io.gltf.reading.compression import DRACO, MESHOPT
from veduta.io.gltf.reading.document import Document
from veduta.io.gltf.reading.hierarchy import depth_first
from veduta.io.gltf.reading.materials import MATERIAL_EXTENSIONS, read_materials
from veduta.io.gltf.reading.meshes import Part, read_meshes
from veduta.io.gltf.reading.optics import read_optics
from veduta.io.gltf.reading.record import Record
from veduta.io.gltf.vocabulary import REST
from veduta.io.source import MAX_NODES, Source
from veduta.scene import Environment, Node, Scene, Skin

# About what each node with a rig takes: for each vertex of its own deformed mesh, and for each joint.
_DEFORMED_BYTES, _JOINT_BYTES = 40, 256

_EXTENSIONS = {
    *MATERIAL_EXTENSIONS,
    *MESHOPT,
    DRACO,
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    "KHR_lights_punctual",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_transform",
}
# Extensions without which a model has the wrong finish, or stands still, but keeps its shape.
_DISPENSABLE = (
    "KHR_materials_",
    "KHR_technique",
    "KHR_texture_",
    "EXT_texture_",
    "EXT_lights_",
    "KHR_animation_pointer",
)

_IDENTITY = tuple(np.eye(4).ravel().tolist())


@np.errstate(invalid="ignore")  # A signalling NaN in a buffer is reported where it is checked.
def read(source: Source) -> Scene:
    """The file's default scene. Nodes that show the same mesh share its `Mesh` objects."""
    document = Document(source)
    _check_extensions(document)
    hierarchy = depth_first(document.root)
    mesh_of = {node: document.follow(node, "mesh", "meshes") for node, _ in hierarchy if "mesh" in node}
    instances = {node: _instances(document, node) for node in mesh_of}
    if not mesh_of and document.root.children("meshes"):
        source.warn("it has meshes, but its default scene shows none of them")
    # A node gets a child for each primitive and instance, so a small file could ask for billions.
    count = len(hierarchy) + sum(
        len(mesh.children("primitives")) * (len(instances[node][0]) if instances[node] else 1)
        for node, mesh in mesh_of.items()
    )
    if count > MAX_NODES:
        raise ValueError(f"it has {count} nodes and primitives in its scene; the limit is {MAX_NODES}")
    meshes = read_meshes(document, list(dict.fromkeys(mesh_of.values())))
    materials = read_materials(document, [part.material for parts in meshes.values() for part in parts])

    scene = Scene()
    placed: dict[Record, Placed] = {}
    shown: list[tuple[Record, Node, Part]] = []
    for record, parent in hierarchy:
        node = scene.add(parent=placed[parent].node if parent else None, name=record.name)
        placed[record] = Placed(node, [])
        with record.blamed():
            _place(node, record)
            if mesh := mesh_of.get(record):
                for holder, part in _holders(scene, node, meshes[mesh], instances[record], mesh.name):
                    holder.material = materials[part.material]
                    placed[record].holders.append(holder)
                    shown.append((record, holder, part))
        read_optics(document, record, node)
        if "extensions" in record:
            node.visible = record.extension("KHR_node_visibility").flag("visible", True)
    for record, holder, part in shown:
        holder.geometry = part.geometry
        if part.morph:
            document.charge(_DEFORMED_BYTES * part.morph.positions.shape[1], record)
            weights = mesh_of[record].numbers("weights", (0,) * len(part.morph.positions))
            holder.morph = part.morph
            holder.weights = record.numbers("weights", weights)
        if "skin" in record and part.influences:
            holder.skin = _skin(document, document.follow(record, "skin", "skins"), part, placed)
    scene.clips = read_clips(document, placed)
    _apply_settings(scene, document)
    return scene


def _check_extensions(document: Document) -> None:
    lacking = [name for name in document.root.texts("extensionsRequired") if name not in _EXTENSIONS]
    if vital := [name for name in lacking if not name.startswith(_DISPENSABLE)]:
        raise ValueError(f"it requires extensions that are not supported: {', '.join(vital)}")
    for name in lacking:
        document.source.leave_out(name)


def _apply_settings(scene: Scene, document: Document) -> None:
    if not document.has_extras:
        scene.units = "m"
        if document.lights:
            scene.exposure = exposure_for_lights(scene)
            # Files are made for viewers that add an environment.
            scene.fill_light = bool(scene.snapshot().lights)
        return
    extras = document.extras(document.root)
    with extras.blamed():
        scene.up = extras.numbers("up", scene.up)
        scene.units = extras.number("units") if "units" in extras else None
        scene.exposure, scene.fill_light = extras.number("exposure", 1), extras.flag("fill_light")
        if "environment" in extras:
            ambient = extras.child("environment")
            scene.environment = Environment(
                ambient.numbers("color", (1, 1, 1)), ambient.number("intensity", 1)
            )


def _place(node: Node, record: Record) -> None:
    if "matrix" in record:
        node.transform = np.array(record.numbers("matrix", _IDENTITY)).reshape(4, 4).T
    elif any(name in record for name in REST):
        node.trs = tuple(record.numbers(name, rest) for name, rest in REST.items())


def _instances(document: Document, node: Record) -> list[NDArray[Any]]:
    """The translations, rotations and scales of a node's instances; nothing if it is not instanced."""
    if "extensions" not in node:
        return []
    attributes = node.extension("EXT_mesh_gpu_instancing").child("attributes")
    if "_COLOR_0" in attributes:  # as three.js writes them
        document.source.leave_out("colours of instances")
    given = {
        name: document.array(attributes, name.upper(), (len(rest),))
        for name, rest in REST.items()
        if name.upper() in attributes
    }
    if len(counts := {len(values) for values in given.values()}) > 1:
        raise ValueError(f"{attributes.place} has accessors of {sorted(counts)} elements; expected one count")
    return [
        np.broadcast_to(given.get(name, rest), (count, len(rest)))
        for count in counts
        for name, rest in REST.items()
    ]


def _holders(
    scene: Scene, node: Node, parts: list[Part], instances: list[NDArray[Any]], name: str | None
) -> Iterator[tuple[Node, Part]]:
    """A node to show each part of each instance: `node` itself, if one will do."""
    if not instances:
        for part in parts:
            yield node if len(parts) == 1 else scene.add(parent=node, name=name), part
    elif parts:
        for trs in zip(*instances, strict=True):
            instance = scene.add(parent=node, name=name)
            instance.trs = trs
            yield from _holders(scene, instance, parts, [], name)


def _skin(document: Document, skin: Record, part: Part, placed: dict[Record, Placed]) -> Skin | None:
    nodes = document.root.children("nodes")
    joints = [nodes[index] for index in skin.indices("joints", nodes)]
    if not all(joint in placed for joint in joints):
        document.source.warn(f"left out {skin.place}, which has joints outside the scene")
        return None
    indices, weights = part.influences
    document.charge(_DEFORMED_BYTES * len(indices) + 8 * indices.size + _JOINT_BYTES * len(joints), skin)
    binds = None
    if "inverseBindMatrices" in skin:
        binds = document.array(skin, "inverseBindMatrices", (16,))[: len(joints)].reshape(-1, 4, 4).mT
    with skin.blamed():
        return Skin([placed[joint].node for joint in joints], indices, weights, binds)
