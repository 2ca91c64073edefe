"""trimesh's meshes, point clouds, paths and scenes."""

from typing import Any

import numpy as np

from veduta.geometry import Lines, Mesh, PerFace, PointCloud
from veduta.scene.foreign import kinds_in
from veduta.scene.foreign.part import Part
from veduta.scene.materials import Material
from veduta.scene.textures import from_top_left

_TEXTURES = {
    "base_color_texture": "baseColorTexture",
    "metallic_roughness_texture": "metallicRoughnessTexture",
    "normal_texture": "normalTexture",
    "occlusion_texture": "occlusionTexture",
    "emissive_texture": "emissiveTexture",
}


def parts(value: Any, kinds: set[str]) -> list[Part] | None:
    if "Trimesh" in kinds:
        return _mesh_parts(value)
    if "PointCloud" in kinds:
        return [Part(PointCloud(value.vertices, colors=value.colors if len(value.colors) else None))]
    if "Path" in kinds:
        return [Part(_lines(value))]
    if "VoxelGrid" in kinds:
        return _mesh_parts(value.as_boxes())
    if "Scene" in kinds:
        shared = {key: parts(each, kinds_in("trimesh", each)) or [] for key, each in value.geometry.items()}
        placed = ((node, *value.graph[node]) for node in value.graph.nodes_geometry)
        return [
            part._replace(transform=matrix, name=str(node))
            for node, matrix, key in placed
            for part in shared[key]
        ]
    return None


def _mesh_parts(mesh: Any) -> list[Part]:
    """Its normals are left behind: trimesh smooths them over every edge, a box's too."""
    visual, colors, uv = mesh.visual, None, None
    if visual.kind == "vertex":
        colors = visual.vertex_colors
    elif visual.kind == "face":
        colors = PerFace(visual.face_colors)
    elif visual.kind == "texture":
        colors = visual.vertex_attributes.get("color")
        uv = None if visual.uv is None or not len(visual.uv) else from_top_left(visual.uv)

    def with_faces(chosen: Any) -> Mesh:
        return Mesh(
            mesh.vertices,
            mesh.faces[chosen],
            uv=uv,
            colors=colors,
            vertex_data=_rows(mesh.vertex_attributes, len(mesh.vertices), slice(None)),
            face_data=_rows(mesh.face_attributes, len(mesh.faces), chosen),
        )

    material = visual.material if visual.kind == "texture" else None
    if not hasattr(material, "materials"):
        return [Part(with_faces(slice(None)), material and _material(material))]
    numbers = np.zeros(len(mesh.faces), int) if visual.face_materials is None else visual.face_materials
    return [
        Part(with_faces(np.equal(numbers, number)), _material(visual.material.materials[number]))
        for number in np.unique(numbers)
    ]


def _rows(arrays: dict[Any, Any], count: int, chosen: Any) -> dict[str, Any]:
    """trimesh does not check that its attributes have a row for each element."""
    return {
        str(key): np.asarray(each)[chosen] for key, each in arrays.items() if np.shape(each)[:1] == (count,)
    }


def _material(material: Any) -> Material:
    if "PBRMaterial" not in kinds_in("trimesh", material):
        # As in trimesh's own viewer, an image replaces the diffuse colour, which is dark grey unless set.
        color = material.diffuse / 255 if material.image is None else None
        return Material(color, base_color_texture=material.image, name=material.name)
    return Material(
        1.0 if material.baseColorFactor is None else material.baseColorFactor / 255,
        metallic=1.0 if material.metallicFactor is None else material.metallicFactor,
        roughness=1.0 if material.roughnessFactor is None else material.roughnessFactor,
        emissive=0.0 if material.emissiveFactor is None else material.emissiveFactor,
        alpha_mode=material.alphaMode or "opaque",
        alpha_cutoff=0.5 if material.alphaCutoff is None else material.alphaCutoff,
        name=material.name,
        **{own: getattr(material, theirs) for own, theirs in _TEXTURES.items()},
    )


def _lines(path: Any) -> Lines:
    curves = [each for each in path.entities if "Text" not in kinds_in("trimesh", each)]
    if not curves:
        return Lines([], [])
    runs = [curve.discrete(path.vertices) for curve in curves]
    points, sizes = np.concatenate(runs), [len(run) for run in runs]
    starts = np.delete(np.arange(len(points)), np.cumsum(sizes) - 1)
    is_colored = all(curve.color is not None for curve in curves)
    return Lines(
        np.pad(points, ((0, 0), (0, 3 - points.shape[1]))),
        np.stack([starts, starts + 1], axis=1),
        colors=np.repeat([curve.color for curve in curves], sizes, axis=0) if is_colored else None,
    )
