"""From a glTF document's node hierarchy to a `Scene`."""

import functools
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
from veduta.scene import Environment, Material, Node, Scene, Skin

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
    instances = {node: _instances(document, node) for node in mesh_of if "extensions" in node}
    if not mesh_of and document.root.children("meshes"):
        source.warn("it has meshes, but its default scene shows none of them")
    # A node gets a child for each primitive and instance, so a small file could ask for billions.
    count = len(hierarchy) + sum(
        len(mesh.children("primitives")) * (len(instances[node][0]) if instances.get(node) else 1)
        for node, mesh in mesh_of.items()
    )
    if count > MAX_NODES:
        raise ValueError(f"it has {count} nodes and primitives in its scene; the limit is {MAX_NODES}")
    meshes = read_meshes(document, list(dict.fromkeys(mesh_of.values())))
    materials = read_materials(document, [part.material for parts in meshes.values() for part in parts])

    scene = Scene()
    placed: dict[Record, Placed] = {}
    rigged: list[tuple[Record, Node, Part]] = []
    add = functools.partial(_add_parts, scene, materials)
    for record, parent in hierarchy:
        parts, mesh_name = (meshes[mesh], mesh.name) if (mesh := mesh_of.get(record)) else ([], None)
        above, copies = placed[parent].node if parent else None, instances.get(record)
        with record.blamed():
            matrix = _matrix(record)
            node, held = add([] if copies else parts, above, matrix, record.name, mesh_name)
            if matrix is None and any(name in record for name in REST):
                node.trs = tuple([record.numbers(name, rest) for name, rest in REST.items()])
            for trs in zip(*copies, strict=True) if copies and parts else ():
                instance, more = add(parts, node, None, mesh_name, mesh_name)
                instance.trs = trs
                held += more
        placed[record] = Placed(node, [holder for holder, _ in held])
        rigged += [(record, holder, part) for holder, part in held if part.morph or part.influences]
        read_optics(document, record, node)
        if "extensions" in record:
            node.visible = record.extension("KHR_node_visibility").flag("visible", True)
    for record, holder, part in rigged:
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


def _matrix(node: Record) -> NDArray[np.float64] | None:
    return np.array(node.numbers("matrix", _IDENTITY)).reshape(4, 4).T if "matrix" in node else None


def _instances(document: Document, node: Record) -> list[NDArray[Any]]:
    """The translations, rotations and scales of a node's instances; nothing if it is not instanced."""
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


def _add_parts(
    scene: Scene,
    materials: dict[Record | None, Material],
    parts: list[Part],
    parent: Node | None,
    transform: NDArray[np.float64] | None,
    name: str | None,
    name_of_parts: str | None,
) -> tuple[Node, list[tuple[Node, Part]]]:
    """A new node, and the one that shows each part: itself if one will do, and otherwise a child."""
    if len(parts) == 1:
        geometry, material = parts[0].geometry, materials[parts[0].material]
        node = scene.add(geometry, material=material, transform=transform, parent=parent, name=name)
        return node, [(node, parts[0])]
    node = scene.add(transform=transform, parent=parent, name=name)
    return node, [
        (scene.add(part.geometry, material=materials[part.material], parent=node, name=name_of_parts), part)
        for part in parts
    ]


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
