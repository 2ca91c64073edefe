"""Open3D's meshes, models, point clouds and line sets, of both its legacy and its tensor kinds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Lines, Mesh, PerFace, PointCloud
from veduta.scene.foreign.part import Part
from veduta.scene.materials import Material
from veduta.scene.textures import from_top_left


def parts(value: Any, kinds: set[str]) -> list[Part] | None:
    if "TriangleMeshModel" in kinds:
        return [_model_part(each, value.materials[each.material_idx]) for each in value.meshes]
    if "TriangleMesh" in kinds:
        return [_tensor_mesh_part(value)] if hasattr(value, "to_legacy") else _mesh_parts(value)
    if not kinds & {"PointCloud", "LineSet"}:
        return None
    legacy = value.to_legacy() if hasattr(value, "to_legacy") else value
    points, colors = np.asarray(legacy.points), _or_none(legacy.colors)
    if "PointCloud" in kinds:
        seen = np.isfinite(points).all(axis=1)  # A cloud from a depth image has NaN where nothing was.
        colors, normals = (
            each if each is None else each[seen] for each in (colors, _or_none(legacy.normals))
        )
        return [Part(PointCloud(points[seen], colors=colors, normals=normals))]
    segments = np.asarray(legacy.lines)
    if colors is None:
        return [Part(Lines(points, segments))]
    # Open3D colours segments, so each needs ends of its own.
    ends = np.arange(segments.size).reshape(-1, 2)
    return [Part(Lines(points[segments.ravel()], ends, colors=np.repeat(colors, 2, axis=0)))]


def _or_none(vectors: Any) -> NDArray[Any] | None:
    return np.asarray(vectors) if len(vectors) else None


def _mesh(mesh: Any, chosen: Any = slice(None), *, is_flipped: bool = False) -> Mesh:
    uv = _or_none(mesh.triangle_uvs)
    return Mesh(
        np.asarray(mesh.vertices),
        np.asarray(mesh.triangles)[chosen],
        normals=_or_none(mesh.vertex_normals),
        colors=_or_none(mesh.vertex_colors),
        uv=None if uv is None else (from_top_left(uv) if is_flipped else uv).reshape(-1, 3, 2)[chosen],
    )


def _mesh_parts(mesh: Any) -> list[Part]:
    """A legacy mesh keeps its textures upside down, so that its UVs need no change."""
    materials = {
        number: Material(base_color_texture=np.asarray(image))
        for number, image in enumerate(mesh.textures)
        if not image.is_empty()
    }
    if not materials or not mesh.has_triangle_uvs():
        return [Part(_mesh(mesh))]
    if not mesh.has_triangle_material_ids():
        return [Part(_mesh(mesh), next(iter(materials.values())))]
    numbers = np.asarray(mesh.triangle_material_ids)
    return [Part(_mesh(mesh, numbers == number), materials.get(number)) for number in np.unique(numbers)]


def _model_part(item: Any, record: Any) -> Part:
    def image(picture: Any) -> NDArray[Any] | None:
        return None if picture is None or picture.is_empty() else np.asarray(picture)

    material = Material(
        np.clip(record.base_color, 0, 1),
        metallic=record.base_metallic,
        roughness=record.base_roughness,
        base_color_texture=image(record.albedo_img),
        normal_texture=image(record.normal_img),
    )
    return Part(_mesh(item.mesh, is_flipped=True), material, name=item.mesh_name)


def _tensor_mesh_part(mesh: Any) -> Part:
    vertex, triangle = (
        {key: tensor.cpu().numpy() for key, tensor in each.items()} for each in (mesh.vertex, mesh.triangle)
    )
    colors = vertex.pop("colors", None)
    if colors is None and "colors" in triangle:
        colors = PerFace(triangle.pop("colors"))
    uv = triangle.pop("texture_uvs", vertex.pop("texture_uvs", None))
    maps = mesh.material.texture_maps if mesh.material.is_valid() else {}
    texture = maps["albedo"].as_tensor().cpu().numpy() if "albedo" in maps else None
    geometry = Mesh(
        vertex.pop("positions", []),
        triangle.pop("indices", []),
        normals=vertex.pop("normals", None),
        colors=colors,
        uv=None if uv is None else from_top_left(uv),
        vertex_data=vertex,
        face_data=triangle,
    )
    return Part(geometry, None if texture is None else Material(base_color_texture=texture))
