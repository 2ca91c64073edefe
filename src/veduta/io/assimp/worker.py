"""The one call into assimp. It runs in the worker process, and returns plain values that can be pickled."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class ImportedMesh(NamedTuple):
    """Every array has a row for each corner of each triangle."""

    positions: NDArray[np.float32]
    normals: NDArray[np.float32] | None
    uv_sets: list[NDArray[np.float32]]
    colors: NDArray[np.float32] | None
    material: int


class ImportedNode(NamedTuple):
    name: str
    parent: int  # a position in the list of nodes; -1 for the root
    transform: tuple[tuple[float, ...], ...]
    meshes: list[int]


class Imported(NamedTuple):
    nodes: list[ImportedNode]  # depth first
    meshes: list[ImportedMesh]
    materials: list[dict[str, Any]]


def import_file(path: str) -> Imported:
    import assimp_py

    try:
        scene = assimp_py.import_file(path, assimp_py.Process_Triangulate)
    except (RuntimeError, ValueError) as error:
        cause = str(error).rpartition(f"{path}': ")[2]
        raise ValueError(f"assimp cannot read it: {cause or 'it gives no cause'}") from None
    nodes: list[ImportedNode] = []
    pending = [(scene.root_node, -1)]
    while pending:
        node, parent = pending.pop()
        pending += [(child, len(nodes)) for child in reversed(node.children)]
        nodes.append(ImportedNode(node.name, parent, node.transformation, list(node.mesh_indices or ())))
    return Imported(nodes, [_mesh(mesh) for mesh in scene.meshes], list(scene.materials))


def _mesh(mesh: Any) -> ImportedMesh:
    def per_corner(values: memoryview) -> NDArray[np.float32]:
        return np.asarray(values).reshape(mesh.num_vertices, -1).take(np.asarray(mesh.indices), axis=0)

    return ImportedMesh(
        per_corner(mesh.vertices),
        per_corner(mesh.normals) if mesh.normals else None,
        [per_corner(uv)[:, :2] for uv in (mesh.texcoords or [])[:2]],
        per_corner(mesh.colors[0]) if mesh.colors else None,
        mesh.material_index,
    )
