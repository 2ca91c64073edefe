"""PyVista's data sets, blocks of them, and actors, which are what carry its textures."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Lines, Mesh, PerFace, PointCloud, Polygons
from veduta.scene.foreign import kinds_in
from veduta.scene.foreign.part import Part
from veduta.scene.materials import Material
from veduta.scene.textures import from_top_left

_COLOR_NAMES = ("rgb", "rgba", "color", "colors")


def parts(value: Any, kinds: set[str]) -> list[Part] | None:
    if "MultiBlock" in kinds:
        return [
            part._replace(name=part.name or name)
            for name, block in zip(value.keys(), value, strict=True)
            for part in parts(block, kinds_in("pyvista", block)) or []
        ]
    if "Actor" in kinds:
        return _actor_parts(value)
    if "PointSet" in kinds:
        return _surface_parts(value.cast_to_polydata())
    if "DataSet" in kinds:
        return _surface_parts(value if "PolyData" in kinds else value.extract_surface(algorithm=None))
    return None


def _actor_parts(actor: Any) -> list[Part]:
    data, look, matrix = actor.mapper.dataset, actor.prop, actor.GetMatrix()
    transform = [[matrix.GetElement(row, column) for column in range(4)] for row in range(4)]
    result = []
    for part in parts(data, kinds_in("pyvista", data)) or []:
        is_plain = actor.texture is None and part.geometry.colors is None
        color = f"{look.color.hex_rgb if is_plain else '#ffffff'}{round(255 * look.opacity):02x}"
        material = Material(color, base_color_texture=actor.texture)
        result.append(part._replace(material=material, transform=transform))
    return result


def _surface_parts(data: Any) -> list[Part]:
    if data.GetNumberOfStrips():
        data = data.triangulate(pass_verts=True, pass_lines=True)
    points, colors = np.asarray(data.points), _colors(data.point_data)
    normals, uv = data.point_data.active_normals, data.active_texture_coordinates
    named = {name: data.point_data[name] for name in data.point_data}
    cell_colors = _colors(data.cell_data) if colors is None else None
    result = []
    if data.GetNumberOfPolys():
        polygons = slice(data.n_verts + data.n_lines, None)  # VTK numbers its cells in this order.
        indices, offsets = _cells(data.GetPolys())
        sizes = np.diff(offsets)
        mesh = Mesh(
            points,
            indices.reshape(-1, 3) if (sizes == 3).all() else Polygons(indices, sizes),
            normals=normals,
            uv=None if uv is None else from_top_left(uv[:, :2]),
            colors=colors if cell_colors is None else PerFace(cell_colors[polygons]),
            vertex_data=named,
            face_data={name: data.cell_data[name][polygons] for name in data.cell_data},
        )
        result.append(Part(mesh))
    if data.n_lines:
        indices, offsets = _cells(data.GetLines())
        starts = np.delete(np.arange(len(indices)), offsets[1:] - 1)
        segments = indices[np.stack([starts, starts + 1], axis=1)]
        if cell_colors is None:
            lines = Lines(points, segments, colors=colors)
        else:  # each segment needs ends of its own
            own = cell_colors[data.n_verts :][: data.n_lines].repeat(2 * (np.diff(offsets) - 1), axis=0)
            lines = Lines(points[segments.ravel()], np.arange(segments.size).reshape(-1, 2), colors=own)
        result.append(Part(lines))
    if not result and cell_colors is None:
        return [Part(PointCloud(points, colors=colors, normals=normals, vertex_data=named))]
    if data.n_verts:
        chosen, offsets = _cells(data.GetVerts())
        if cell_colors is not None:
            colors = cell_colors[: data.n_verts].repeat(np.diff(offsets), axis=0)
        elif colors is not None:
            colors = colors[chosen]
        cloud = PointCloud(
            points[chosen],
            colors=colors,
            normals=None if normals is None else normals[chosen],
            vertex_data={name: values[chosen] for name, values in named.items()},
        )
        result.append(Part(cloud))
    return result


def _cells(cells: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """A vtkCellArray's point indices, and where each cell starts among them, with their end."""
    convert = sys.modules["pyvista"].convert_array  # Whoever has its objects has imported it.
    return convert(cells.GetConnectivityArray()), convert(cells.GetOffsetsArray())


def _colors(arrays: Any) -> NDArray[Any] | None:
    """PyVista does not mark colours. They are rows of three or four bytes, or of 0-1 under a telling name."""
    for name in sorted(arrays, key=lambda name: name != arrays.active_scalars_name):
        values = np.asarray(arrays[name])
        if values.shape[1:] in ((3,), (4,)) and len(values):
            is_named = name.lower() in _COLOR_NAMES and values.min() >= 0
            if values.dtype == np.uint8 or (
                is_named and values.max() <= (1 if values.dtype.kind == "f" else 255)
            ):
                return values
    return None
