"""From a glTF document's node hierarchy to a `Scene`."""

import numpy as np

from veduta.geometry.transforms import Matrix
from veduta.io.exposure import exposure_for_lights
from veduta.io.gltf.document import Document
from veduta.io.gltf.materials import read_materials
from veduta.io.gltf.meshes import read_meshes
from veduta.io.gltf.optics import read_camera, read_light
from veduta.io.gltf.record import Record
from veduta.io.source import Source
from veduta.scene import Node, Scene

# Every node that shows a mesh gets a child for each primitive, so a small file could ask for billions.
MAX_NODES = 1_000_000

_EXTENSIONS = {
    "EXT_texture_webp",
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


def read(source: Source) -> Scene:
    """The file's default scene. Nodes that show the same mesh share its `Mesh` objects."""
    document = Document(source)
    if lacking := [name for name in document.root.texts("extensionsRequired") if name not in _EXTENSIONS]:
        raise ValueError(f"it requires extensions that are not supported: {', '.join(lacking)}")
    if document.root.children("animations"):
        source.leave_out("animations")

    hierarchy = _depth_first(document.root)
    mesh_of = {node: document.follow(node, "mesh", "meshes") for node, _ in hierarchy if "mesh" in node}
    if (
        count := len(hierarchy) + sum(len(mesh.children("primitives")) for mesh in mesh_of.values())
    ) > MAX_NODES:
        raise ValueError(f"it has {count} nodes and primitives in its scene; the limit is {MAX_NODES}")
    meshes = read_meshes(document, list(dict.fromkeys(mesh_of.values())))
    materials = read_materials(document, [part.material for parts in meshes.values() for part in parts])

    scene = Scene()
    added: dict[Record | None, Node | None] = {None: None}
    for record, parent in hierarchy:
        with record.blamed():
            node = scene.add(transform=_parent_from_node(record), parent=added[parent], name=record.name)
        added[record] = node
        parts = meshes[mesh_of[record]] if record in mesh_of else []
        for part in parts:
            holder = node if len(parts) == 1 else scene.add(parent=node, name=mesh_of[record].name)
            holder.geometry, holder.material = part.mesh, materials[part.material]
        if "camera" in record:
            node.camera = read_camera(document.follow(record, "camera", "cameras"))
        if "skin" in record:
            source.leave_out("skins")
        if "extensions" in record:
            node.light = read_light(document, record)
            if "attributes" in record.extension("EXT_mesh_gpu_instancing"):
                source.leave_out("GPU instances")
    scene.exposure = exposure_for_lights(scene)
    return scene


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


def _parent_from_node(node: Record) -> Matrix | None:
    if "matrix" in node:
        return np.array(node.numbers("matrix", _IDENTITY)).reshape(4, 4).T
    if not ("translation" in node or "rotation" in node or "scale" in node):
        return None
    x, y, z, w = node.numbers("rotation", (0, 0, 0, 1))
    # Dividing by the squared length makes a true rotation of a quaternion that was rounded for storage.
    s = 2 / (x * x + y * y + z * z + w * w or 1)
    rotation = (
        (1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)),
        (s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)),
        (s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)),
    )
    matrix = np.eye(4)
    matrix[:3, :3] = np.multiply(rotation, node.numbers("scale", (1, 1, 1)))
    matrix[:3, 3] = node.numbers("translation", (0, 0, 0))
    return matrix
