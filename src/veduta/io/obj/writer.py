"""From a scene to an OBJ file, with an object for each node, in the world's coordinates."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Lines, Mesh, PointCloud
from veduta.geometry.attributes import linear_rgba
from veduta.geometry.base import Geometry
from veduta.geometry.corners import triangle_corners
from veduta.geometry.mesh import DEFAULT_CREASE_ANGLE
from veduta.geometry.normals import corner_normals
from veduta.geometry.transforms import Matrix
from veduta.geometry.welding import weld
from veduta.images import Linear, linear_to_srgb
from veduta.io.flattening import leave_out_style, leave_out_the_rest, placed
from veduta.io.obj.library import Library
from veduta.io.obj.mtl import NO_MATERIAL
from veduta.io.obj.naming import Names
from veduta.io.printing import Printer
from veduta.io.target import Target
from veduta.scene import Scene
from veduta.scene.textures import from_top_left


class _Indexed(NamedTuple):
    """The rows of v, vt or vn lines, and the row that each corner uses."""

    rows: NDArray[Any]
    corners: NDArray[Any]


class _Object(NamedTuple):
    """A geometry as OBJ lists it. `keyword` is that of its elements, which have `sizes` corners."""

    keyword: str
    sizes: NDArray[Any]
    positions: _Indexed
    colors: NDArray[Any] | None = None
    uv: _Indexed | None = None
    normals: _Indexed | None = None


def write(scene: Scene, target: Target) -> None:
    snapshot = scene.snapshot()
    rows = snapshot.layout.rows()
    if not rows:
        raise ValueError("OBJ holds only geometry, and the scene shows none")
    leave_out_the_rest(scene, target)
    nodes, library = {node.id: node for node in scene.nodes}, Library(target)
    materials = [library.add(nodes[id].material) for id, _, _ in rows]
    printer = Printer(target.file.write)
    printer.text(library.write().encode())

    titles, names, current, counts = _titles(scene), Names(), NO_MATERIAL, {"v": 0, "vt": 0, "vn": 0}
    for (id, geometry, _), matrix, material in zip(rows, snapshot.world_from_object, materials, strict=True):
        if titles[id] or len(rows) > 1:
            printer.text(f"o {names.unique(titles[id], 'object')}\n".encode())
        if (material, current) != (NO_MATERIAL, NO_MATERIAL):
            printer.text(f"usemtl {material}\n".encode())
        current = material
        _note_geometry_losses(geometry, target)
        _print_object(_object(geometry, matrix, target), counts, printer)
    printer.flush()


def _titles(scene: Scene) -> dict[int, str | None]:
    """Each node's name, or that of its nearest ancestor which has one."""
    titles: dict[int, str | None] = {}
    for node in scene.nodes:
        titles[node.id] = node.name or (titles[node.parent.id] if node.parent else None)
    return titles


def _note_geometry_losses(geometry: Geometry, target: Target) -> None:
    for name in "vertex_data", "face_data":
        if getattr(geometry, name, None):
            target.leave_out(name)
    if isinstance(geometry, Mesh) and geometry.uv1 is not None:
        target.leave_out("second UV sets")
    if isinstance(geometry, Lines | PointCloud):
        leave_out_style(geometry, target)


def _object(geometry: Geometry, matrix: Matrix, target: Target) -> _Object:
    if isinstance(geometry, Mesh):
        return _faces(placed(geometry, matrix), target)
    if isinstance(geometry, Lines):
        ends = _Indexed(placed(geometry, matrix).points, geometry.segments.ravel())
        return _Object("l", np.full(len(geometry.segments), 2), ends, _srgb(geometry.colors, target))
    assert isinstance(geometry, PointCloud)
    cloud, each = placed(geometry, matrix), np.arange(len(geometry.points))
    return _Object(
        "p",
        np.ones_like(each),
        _Indexed(cloud.points, each),
        _srgb(cloud.colors, target),
        normals=None if cloud.normals is None else _Indexed(cloud.normals, each),
    )


def _faces(mesh: Mesh, target: Target) -> _Object:
    polygons, normals, colors = mesh.polygons, mesh.normals, _srgb(mesh.colors, target)
    positions = _Indexed(mesh.vertices, polygons.indices)
    if colors is not None and colors.ndim == 3:
        # Only a vertex can have a colour, so it is written once for each that its corners have.
        palette = _indexed(mesh, colors)
        pairs, index = weld(np.column_stack([polygons.indices, palette.corners]))
        positions, colors = _Indexed(mesh.vertices[pairs[:, 0]], index), palette.rows[pairs[:, 1]]
    # Write computed normals where a reader would not arrive at the same ones.
    if normals is None and (mesh.crease_angle != DEFAULT_CREASE_ANGLE or positions.rows is not mesh.vertices):
        normals = corner_normals(mesh)
    return _Object(
        "f",
        polygons.sizes,
        positions,
        colors,
        # Flipping is its own inverse.
        uv=None if mesh.uv is None else _indexed(mesh, from_top_left(mesh.uv).astype(np.float32)),
        normals=None if normals is None else _indexed(mesh, normals),
    )


def _indexed(mesh: Mesh, values: NDArray[np.float32]) -> _Indexed:
    """An attribute of the vertices or of the triangles' corners, for the polygons' corners."""
    if values.ndim == 2:
        return _Indexed(values, mesh.polygons.indices)
    return _Indexed(*weld(values.reshape(-1, values.shape[2]).take(mesh.shared(triangle_corners), axis=0)))


def _srgb(colors: NDArray[Any] | Linear | None, target: Target) -> NDArray[np.float32] | None:
    """RGB from 0 to 1."""
    if colors is None:
        return None
    # Taken for linear, colours that are encoded already are only scaled.
    rgba = linear_rgba(colors if isinstance(colors, Linear) else Linear(colors))
    if rgba[..., 3].min() < 1:
        target.leave_out("the alpha of vertex colours")
    rgb = np.minimum(rgba[..., :3], 1)
    return np.asarray(linear_to_srgb(rgb) if isinstance(colors, Linear) else rgb, np.float32)


def _print_object(item: _Object, counts: dict[str, int], printer: Printer) -> None:
    """`counts` holds how many of each kind of line have been written, as indices run through the file."""
    indices = []
    for keyword, listed in ("v", item.positions), ("vt", item.uv), ("vn", item.normals):
        if listed is not None:
            tables = (
                [listed.rows, item.colors] if keyword == "v" and item.colors is not None else [listed.rows]
            )
            template = keyword + " {}" * sum(table.shape[1] for table in tables) + "\n"
            printer.rows(template, *tables)
            indices.append(listed.corners + np.int64(counts[keyword] + 1))
            counts[keyword] += len(listed.rows)
    corner = " {}" + ("/{}" if item.uv else "/" if item.normals else "") + ("/{}" if item.normals else "")
    printer.lists(item.keyword, corner, "\n", item.sizes, *indices)
