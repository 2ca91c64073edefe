"""The colour of a surface at points on its faces."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.images import Image, Linear
from veduta.images.resampling import linear_pixels
from veduta.scene.materials import WHITE, BaseMaterial, Material, Phong
from veduta.scene.scene import Scene
from veduta.scene.textures import Texture


def interpolate(mesh: Mesh, values: NDArray[Any], faces: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    """An attribute, per vertex or per corner, at the points with (P, 3) weights on (P,) faces."""
    corners = values.take(faces if values.ndim == 3 else mesh.faces.take(faces, axis=0), axis=0)
    return np.einsum("ij,ijk->ik", weights, corners)  # type: ignore[no-any-return]


def scene_colors(scene: Scene, faces: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.float32] | None:
    """Linear RGBA at points on the `faces` of `scene.to_mesh()`; None if nothing has a colour."""
    snapshot = scene.snapshot().surfaces
    colors, has_color, first = np.ones((len(faces), 4), np.float32), False, 0
    layout, order = snapshot.layout, faces.argsort()
    rising = faces[order]
    for shape, look, matrix in zip(
        layout.mesh_index, layout.material_index, snapshot.world_from_object, strict=True
    ):
        mesh, (factor, texture) = layout.meshes[shape], _base_color(layout.materials[look])
        part = order[slice(*rising.searchsorted(np.array([first, first + len(mesh.faces)], faces.dtype)))]
        # A mirror has rewound the flattened faces.
        at = faces[part] - first, weights[part][:, (0, 2, 1) if np.linalg.det(matrix) < 0 else (0, 1, 2)]
        first += len(mesh.faces)
        colors[part] = factor or (WHITE if mesh.colors is not None else Material().base_color)
        if mesh.linear_colors is not None:
            colors[part] *= interpolate(mesh, mesh.linear_colors, *at)
        if texture is not None and (uv := mesh.uv1 if texture.uv_set else mesh.uv) is not None:
            texels = _texels(texture, interpolate(mesh, uv, *at))
            colors[part, : texels.shape[1]] *= texels
        has_color |= factor is not None or mesh.colors is not None
    return colors if has_color else None


def _base_color(material: BaseMaterial | None) -> tuple[tuple[float, ...] | None, Texture | None]:
    """A material's colour, unless it leaves that open, and the texture that multiplies it."""
    if isinstance(material, Material):
        color, texture = material.base_color, material.base_color_texture
    elif isinstance(material, Phong):
        color, texture = material.diffuse, material.diffuse_texture
    else:
        return None, None
    return color if material.has_base_color or texture is not None else None, texture


def _texels(texture: Texture, uv: NDArray[Any]) -> NDArray[np.float32]:
    """The texel under each point, in linear light."""
    if texture.transform is not None:
        uv = uv @ texture.transform[:2, :2].T + texture.transform[:2, 2]
    image = texture.image
    column, row = (_wrapped(*axis) for axis in zip(uv.T, texture.wrap, image.size, strict=True))
    side, channels = math.isqrt(len(uv)) + 1, image.pixels.shape[2]
    picked = np.resize(image.pixels[row, column], (side, side, channels))  # as one row, too wide for an image
    light = linear_pixels(Image(Linear(picked) if image.is_linear else picked))
    return light.reshape(-1, channels)[: len(uv)]


def _wrapped(coordinate: NDArray[Any], wrap: str, size: int) -> NDArray[np.intp]:
    if wrap != "clamp":
        coordinate = coordinate % 1 if wrap == "repeat" else 1 - abs(coordinate % 2 - 1)
    return np.clip(coordinate * size, 0, size - 1).astype(np.intp)  # type: ignore[no-any-return]
