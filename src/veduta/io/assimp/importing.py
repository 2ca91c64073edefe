"""From a `Copy`, through assimp, to the nodes of a `Scene`."""

import importlib.util
import tempfile
from pathlib import Path

import numpy as np

from veduta.files import as_file_error
from veduta.geometry import Mesh, PerCorner
from veduta.geometry.transforms import IDENTITY, Matrix
from veduta.geometry.welding import weld
from veduta.io.assimp.copy import Copy
from veduta.io.assimp.materials import read_materials
from veduta.io.assimp.worker import Imported, ImportedMesh, import_file
from veduta.io.parts import unit_colors
from veduta.io.source import Source
from veduta.isolation import WorkerLost, call_isolated
from veduta.scene import Node, Scene
from veduta.scene.textures import from_top_left

# assimp spells out an FBX node's pivots and offsets as a chain of nodes with this in their names.
_PIVOT_MARK = "_$AssimpFbx$_"


def require_assimp(format: str) -> None:
    if importlib.util.find_spec("assimp_py") is None:
        raise ValueError(f"{format} needs the assimp-py package: pip install 'veduta[assimp]'")


def import_copy(copy: Copy, source: Source, scene: Scene) -> Scene:
    """Fill `scene`. Nodes that show the same geometry with the same materials share `Mesh` objects."""
    if not copy.triangles:  # assimp would fail, or make up a mesh that shows the nodes.
        return scene
    imported = _run_assimp(copy)
    found = sum(len(imported.meshes[mesh].positions) // 3 for node in imported.nodes for mesh in node.meshes)
    if found != copy.triangles:
        raise ValueError(f"its scene has {copy.triangles:,} triangles, but assimp read {found:,}")
    meshes = [_mesh(mesh) for mesh in imported.meshes]
    materials = read_materials(imported, copy, source)

    # For each of assimp's nodes, the parent of its children and what to put before their transforms.
    # The root is passed over, since it only converts units and axes.
    places: list[tuple[Node | None, Matrix]] = [(None, IDENTITY)]
    for each in imported.nodes[1:]:
        parent, before = places[each.parent]
        name = copy.names.get(key := each.name.partition("_")[0] + "_")
        if not np.isfinite(each.transform).all():
            raise ValueError(f"the transform of node {name!r} is not finite in single precision")
        transform = before @ each.transform
        if _PIVOT_MARK in each.name and not each.meshes:
            places.append((parent, transform))
            continue
        transform[3] = 0, 0, 0, 1  # but for rounding, it was already
        node = scene.add(parent=parent, transform=transform, name=name)
        places.append((node, IDENTITY))
        node.visible = key not in copy.hidden
        for mesh in each.meshes:
            holder = node if len(each.meshes) == 1 else scene.add(parent=node, name=name)
            holder.geometry, holder.material = meshes[mesh], materials[imported.meshes[mesh].material]
    return scene


def _run_assimp(copy: Copy) -> Imported:
    with as_file_error(tempfile.gettempdir()), tempfile.TemporaryDirectory(prefix="veduta-") as folder:
        path = Path(folder, f"model.{copy.extension}")
        with path.open("wb") as file:
            file.writelines(copy.chunks)
        size = path.stat().st_size + 200 * copy.nodes
        try:
            return call_isolated(
                import_file, str(path), seconds=30 + size / 1e6, memory=(400 << 20) + 100 * size
            )
        except WorkerLost as error:
            raise ValueError(f"assimp {error} while reading it") from None


def _mesh(mesh: ImportedMesh) -> Mesh:
    # assimp gives every corner a vertex of its own, which would leave the triangles unconnected.
    vertices, indices = weld(mesh.positions)
    normals = mesh.normals
    if normals is not None and not (np.isfinite(normals).all() and normals.any()):
        normals = None
    uv_sets = [PerCorner(from_top_left(np.nan_to_num(uv, posinf=0, neginf=0))) for uv in mesh.uv_sets]
    return Mesh(
        vertices,
        indices.reshape(-1, 3),
        normals=None if normals is None else PerCorner(normals),
        uv=uv_sets[0] if uv_sets else None,
        uv1=uv_sets[1] if len(uv_sets) > 1 else None,
        colors=None if mesh.colors is None else PerCorner(unit_colors(mesh.colors)),
    )
