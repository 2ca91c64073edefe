"""From a glTF document's node hierarchy to a `Scene`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.io.exposure import exposure_for_lights
from veduta.io.gltf.reading.animations import Placed, read_clips
from veduta.io.gltf.reading.document import Document
from veduta.io.gltf.reading.materials import read_materials
from veduta.io.gltf.reading.meshes import Part, read_meshes
from veduta.io.gltf.reading.optics import read_camera, read_light
from veduta.io.gltf.reading.record import Record
from veduta.io.source import Source
from veduta.scene import Node, Scene, Skin

# A node gets a child for each primitive and instance that it shows, so a small file could ask for billions.
MAX_NODES = 1_000_000

# About what each node with a rig takes: for each vertex of its own deformed mesh, and for each joint.
_DEFORMED_BYTES, _JOINT_BYTES = 40, 256

_EXTENSIONS = {
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    "KHR_materials_clearcoat",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_volume",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
}
_IDENTITY = tuple(np.eye(4).ravel().tolist())
_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


def read(source: Source) -> Scene:
    """The file's default scene. Nodes that show the same mesh share its `Mesh` objects."""
    document = Document(source)
    if lacking := [name for name in document.root.texts("extensionsRequired") if name not in _EXTENSIONS]:
        raise ValueError(f"it requires extensions that are not supported: {', '.join(lacking)}")

    hierarchy = _depth_first(document.root)
    mesh_of = {node: document.follow(node, "mesh", "meshes") for node, _ in hierarchy if "mesh" in node}
    instances = {node: _instances(document, node) for node in mesh_of}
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
        if "camera" in record:
            node.camera = read_camera(document.follow(record, "camera", "cameras"))
        if "extensions" in record:
            node.light = read_light(document, record)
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
    scene.exposure = exposure_for_lights(scene)
    scene.fill_light = bool(scene.snapshot().lights)  # files are made for viewers that add an environment
    return scene


def _place(node: Node, record: Record) -> None:
    if "matrix" in record:
        node.transform = np.array(record.numbers("matrix", _IDENTITY)).reshape(4, 4).T
    elif any(name in record for name in _REST):
        node.trs = tuple(record.numbers(name, rest) for name, rest in _REST.items())


def _instances(document: Document, node: Record) -> list[NDArray[Any]]:
    """The translations, rotations and scales of a node's instances; nothing if it is not instanced."""
    attributes = node.extension("EXT_mesh_gpu_instancing").child("attributes")
    given = {
        name: document.array(attributes, name.upper(), (len(rest),))
        for name, rest in _REST.items()
        if name.upper() in attributes
    }
    if len(counts := {len(values) for values in given.values()}) > 1:
        raise ValueError(f"{attributes.place} has accessors of {sorted(counts)} elements; expected one count")
    return [
        np.broadcast_to(given.get(name, rest), (count, len(rest)))
        for count in counts
        for name, rest in _REST.items()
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


def _depth_first(root: Record) -> list[tuple[Record, Record | None]]:
    """The nodes of the default scene, each with its parent. Without scenes, that is all nodes."""
    nodes = root.children("nodes")
    if scenes := root.children("scenes"):
        tops = (root.follow("scene", scenes) if "scene" in root else scenes[0]).indices("nodes", nodes)
    else:
        below = {child for node in nodes for child in node.indices("children", nodes)}
        tops = [index for index in range(len(nodes)) if index not in below]
    parents: dict[Record, Record | None] = {}
    pending: list[tuple[int, Record | None]] = [(index, None) for index in reversed(tops)]
    while pending:
        index, parent = pending.pop()
        node = nodes[index]
        if node in parents:
            raise ValueError(f"{node.place} has two parents or is part of a cycle")
        parents[node] = parent
        pending += [(child, node) for child in reversed(node.indices("children", nodes))]
    if not scenes and len(parents) < len(nodes):
        raise ValueError(
            f"{next(node for node in nodes if node not in parents).place} is in or below a cycle"
        )
    return list(parents.items())
