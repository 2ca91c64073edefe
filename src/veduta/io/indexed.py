"""From one list of vertices, and cells that index it, to a scene: what PLY and OFF share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Lines, Mesh, PerCorner, PerFace, PointCloud, Polygons
from veduta.geometry.base import Geometry
from veduta.geometry.immutable import Unshared
from veduta.io.parts import places_by_key, used_vertices
from veduta.io.source import Source
from veduta.scene import Material, Scene

Values = NDArray[Any]


class Lists(NamedTuple):
    """Lists that lie end to end in `values`."""

    values: Values
    lengths: Values
    greatest: int | None = None  # of the values as uint32, if that is known

    @staticmethod
    def of_rows(rows: Values, greatest: int | None = None) -> "Lists":
        return Lists(rows.reshape(-1), np.broadcast_to(rows.shape[1], len(rows)), greatest)

    @property
    def width(self) -> int | None:
        """The length that all have, if there is one."""
        lengths = self.lengths
        is_even = len(lengths) and (not lengths.strides[0] or (lengths == lengths[0]).all())
        return int(lengths[0]) if is_even else None

    @property
    def starts(self) -> Values:
        return np.asarray(np.cumsum(self.lengths) - self.lengths)


def runs(starts: Values, lengths: Values, step: int = 1) -> Values:
    """Ranges end to end: `lengths[i]` numbers from each `starts[i]`."""
    positions: Values = (starts - step * (lengths.cumsum() - lengths)).repeat(lengths)
    positions += np.arange(0, step * len(positions), step)
    return positions


@dataclass(frozen=True)
class Vertices:
    """A row of each array for each vertex. A geometry may keep `positions` rather than copy it."""

    positions: Values
    normals: Values | None = None
    uv: Values | None = None
    colors: Values | None = None
    data: dict[str, Values] = field(default_factory=dict)

    def take(self, rows: Values) -> "Vertices":
        normals, uv, colors = (_take(values, rows) for values in (self.normals, self.uv, self.colors))
        return Vertices(self.positions.take(rows, axis=0), normals, uv, colors, _take_all(self.data, rows))

    def without_unknown_normals(self) -> "Vertices":
        """Scanners write zero or NaN for "unknown". The others of such normals are still worth keeping."""
        if self.normals is None or (self.normals.any() and np.isfinite(self.normals).all()):
            return self
        known = self.normals if np.nan_to_num(self.normals).any() else None
        return replace(self, normals=None, data=_with(self.data, normal=known))


@dataclass(frozen=True)
class Cells:
    """Points, segments or polygons, by their number of corners.

    `uv` has a row for each corner; `colors` and `data` have one for each cell.
    """

    corners: Lists
    uv: Values | None = None
    colors: Values | None = None
    data: dict[str, Values] = field(default_factory=dict)
    material: Material | None = None

    def grouped(self, keys: Values) -> Iterator[tuple[int, "Cells"]]:
        """Each distinct one of the cells' keys, with the cells that have it."""
        if (keys == keys[0]).all():
            yield int(keys[0]), self
            return
        starts = self.corners.starts
        for rows in places_by_key(keys):
            lengths = self.corners.lengths[rows]
            corners = runs(starts[rows], lengths)
            yield (
                int(keys[rows[0]]),
                Cells(
                    Lists(self.corners.values[corners], lengths),
                    _take(self.uv, corners),
                    _take(self.colors, rows),
                    _take_all(self.data, rows),
                    self.material,
                ),
            )


def checked_corners(name: str, corners: Lists, vertex_count: int) -> Lists:
    """With int32 indices, all in range. The message counts cells as the file does."""
    indices = corners.values
    # Seen as unsigned, a negative index is a large one, so one pass finds both faults.
    is_word = indices.dtype in (np.int32, np.uint32)
    if is_word and (corners.greatest or indices.view(np.uint32).max(initial=0)) < vertex_count:
        return Lists(indices.view(np.int32), corners.lengths)
    is_valid = (indices >= 0) & (indices < vertex_count)
    if indices.dtype.kind == "f":
        is_valid &= indices == np.floor(indices)
    if not is_valid.all():
        corner = np.argmin(is_valid)
        cell = np.searchsorted(corners.starts, corner, "right") - 1
        raise ValueError(
            f"{name} {cell} uses vertex {indices[corner]:.10g}, "
            f"but there are {vertex_count} vertices, counted from 0"
        )
    return Lists(indices.astype(np.int32), corners.lengths)


def as_scene(source: Source, vertices: Vertices, groups: Sequence[Cells]) -> Scene:
    """A node for each kind of cell in each group, whose corners are checked; without any, a point cloud."""
    parts = [part for cells in groups for part in _by_kind(cells)]
    # Depth cameras keep a vertex for every pixel, and write NaN where they saw nothing.
    if has_gaps := bool(np.isnan(vertices.positions.min(initial=0))):
        source.leave_out("vertices at NaN")
    scene = Scene()
    if not parts:
        if has_gaps:
            vertices = vertices.take(np.flatnonzero(~np.isnan(vertices.positions).any(axis=1)))
        scene.add(_cloud(vertices.without_unknown_normals()), name=source.name)
    for cells in parts:
        own = vertices
        if has_gaps or len(parts) > 1:
            used, indices = used_vertices(cells.corners.values)
            own, cells = vertices.take(used), replace(cells, corners=Lists(indices, cells.corners.lengths))
        own = own.without_unknown_normals()
        geometry = _mesh(own, cells) if cells.corners.lengths[0] > 2 else _marks(source, own, cells)
        scene.add(geometry, material=cells.material, name=source.name)
    return scene


def _by_kind(cells: Cells) -> list[Cells]:
    """Polygons, segments and points, of those that there are."""
    if not len(cells.corners.values):
        return []
    if cells.corners.width:
        return [cells]
    return [part for size, part in cells.grouped(np.minimum(cells.corners.lengths, 3)) if size][::-1]


def _mesh(vertices: Vertices, cells: Cells) -> Mesh:
    indices, sizes, _ = cells.corners
    faces = indices.reshape(-1, 3).view(Unshared) if cells.corners.width == 3 else Polygons(indices, sizes)
    colors: Values | PerFace | None = vertices.colors
    vertex_data, face_data = dict(vertices.data), dict(cells.data)
    # Beside a texture, colours are a coarse copy of it for viewers that have none: not a tint.
    # And exporters that write both kinds fill the one that was not painted with a single colour.
    if cells.material is not None:
        colors = None
    elif cells.colors is not None and not _varies(vertices.colors):
        colors = PerFace(cells.colors)
    if colors is not vertices.colors:
        _keep_if_painted(vertices.colors, vertex_data)
    if not isinstance(colors, PerFace):
        _keep_if_painted(cells.colors, face_data)
    return Mesh(
        vertices.positions.view(Unshared),
        faces,
        normals=vertices.normals,
        uv=vertices.uv if cells.uv is None else PerCorner(cells.uv),
        colors=colors,
        vertex_data=vertex_data,
        face_data=face_data,
    )


def _marks(source: Source, vertices: Vertices, cells: Cells) -> Geometry:
    """Points or lines. They have colours only at their ends, so coloured segments cannot share any."""
    indices, size = cells.corners.values, int(cells.corners.lengths[0])
    if cells.data:
        source.leave_out("properties of lines" if size == 2 else "properties of one-corner faces")
    if size == 1 or cells.colors is not None:
        vertices, indices = vertices.take(indices), np.arange(len(indices))
    if cells.colors is not None:
        vertices = replace(vertices, colors=np.repeat(cells.colors, size, axis=0))
    if size == 1:
        return _cloud(vertices)
    data = _with(vertices.data, normal=vertices.normals, uv=vertices.uv)
    return Lines(vertices.positions, indices.reshape(-1, 2), colors=vertices.colors, vertex_data=data)


def _cloud(vertices: Vertices) -> PointCloud:
    positions, data = vertices.positions.view(Unshared), _with(vertices.data, uv=vertices.uv)
    return PointCloud(positions, colors=vertices.colors, normals=vertices.normals, vertex_data=data)


def _with(data: dict[str, Values], **more: Values | None) -> dict[str, Values]:
    """Named arrays, joined by attributes for which a geometry has no other place."""
    return {name: values for name, values in more.items() if values is not None} | data


def _keep_if_painted(colors: Values | None, data: dict[str, Values]) -> None:
    if colors is not None and _varies(colors):
        data.setdefault("color", colors)


def _varies(colors: Values | None) -> bool:
    return colors is not None and bool((colors[1:] != colors[:-1]).any())


def _take(values: Values | None, rows: Values) -> Values | None:
    return None if values is None else values.take(rows, axis=0)


def _take_all(data: dict[str, Values], rows: Values) -> dict[str, Values]:
    return {name: values[rows] for name, values in data.items()}
