"""Primitives from trimesh's meshes, which are recognised without importing trimesh."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

import veduta as vd
from veduta import checks
from veduta.geometry.normals import corner_normals, vertex_normals
from veduta.pyrender.material import Material, MetallicRoughnessMaterial
from veduta.pyrender.primitive import Primitive
from veduta.scene.foreign import kinds_in

# trimesh's PBRMaterial has these under the same names. Its alphaMode is not among those that pyrender takes.
_PBR_FIELDS = (
    *("baseColorFactor", "metallicFactor", "roughnessFactor", "emissiveFactor", "alphaCutoff"),
    *("baseColorTexture", "metallicRoughnessTexture", "normalTexture", "occlusionTexture", "emissiveTexture"),
)


def trimesh_kinds(value: object) -> set[str]:
    """The names of those of its classes that are trimesh's."""
    return kinds_in("trimesh", value)


def primitive_from(
    mesh: Any, material: Material | None, poses: Any, wireframe: bool, smooth: bool
) -> Primitive:
    """See `Mesh.from_trimesh`. The primitive shares no memory with `mesh`."""
    if "Trimesh" not in trimesh_kinds(mesh):
        raise TypeError(f"mesh must be a trimesh.Trimesh or a list of them, got {checks.describe(mesh)}")
    faces, visual = np.asarray(mesh.faces).reshape(-1, 3), mesh.visual
    kind = visual.kind if visual.defined else None

    def spread(rows: Any) -> NDArray[Any]:
        """Per-vertex rows for the primitive, in which each flat face has three vertices of its own."""
        return np.array(rows) if smooth else np.asarray(rows).take(faces.ravel(), axis=0)

    colors = None
    if material is None and kind == "vertex":
        colors = spread(visual.vertex_colors)
    elif material is None and kind == "face":
        if smooth:
            raise ValueError("a mesh with face colours needs smooth=False")
        colors = np.repeat(visual.face_colors, 3, axis=0)
    has_uv = kind == "texture" and visual.uv is not None and len(visual.uv)

    primitive = Primitive(
        spread(np.asarray(mesh.vertices, np.float32)),
        _normals(mesh, faces, smooth),
        texcoord_0=spread(visual.uv) if has_uv else None,
        color_0=colors,
        indices=faces if smooth else None,
        material=_material_of(visual, kind) if material is None else copy.deepcopy(material),
        poses=poses,
    )
    primitive.material.wireframe = wireframe
    return primitive


def _normals(mesh: Any, faces: NDArray[Any], smooth: bool) -> NDArray[Any]:
    """trimesh's normals. If it has yet to work them out, veduta finds the same ones many times faster."""
    # Those from a file or from the user are in this cache too. Vertex normals are made from the faces'.
    has_own = "face_normals" in mesh._cache.cache or (smooth and "vertex_normals" in mesh._cache.cache)
    vertices = np.asarray(mesh.vertices)
    # A fit that has diverged leaves NaNs, which veduta's meshes refuse.
    if has_own or not checks.is_moderate(vertices):
        return (
            np.array(mesh.vertex_normals, np.float32) if smooth else np.repeat(mesh.face_normals, 3, axis=0)
        )
    surface = vd.Mesh(vertices, faces, smooth=bool(smooth))
    return vertex_normals(surface) if smooth else corner_normals(surface).reshape(-1, 3)


def _material_of(visual: Any, kind: str | None) -> Material:
    given: Any = visual.material if kind == "texture" else None
    if isinstance(given, MetallicRoughnessMaterial):
        return given
    kinds = trimesh_kinds(given)
    if "PBRMaterial" in kinds:
        fields = {name: getattr(given, name) for name in _PBR_FIELDS}
        return MetallicRoughnessMaterial(alphaMode="BLEND", doubleSided=bool(given.doubleSided), **fields)
    if "SimpleMaterial" in kinds:
        shininess = float(np.ravel(given.kwargs.get("Ns", 1.0))[0])
        return MetallicRoughnessMaterial(
            alphaMode="BLEND",
            baseColorFactor=given.diffuse,
            baseColorTexture=given.image,
            roughnessFactor=(2 / (shininess + 2)) ** 0.25,
        )
    grey = 1.0 if kind in ("vertex", "face") else 0.3
    return MetallicRoughnessMaterial(
        alphaMode="BLEND", baseColorFactor=(grey, grey, grey), metallicFactor=0.2, roughnessFactor=0.8
    )
