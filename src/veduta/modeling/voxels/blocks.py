"""`block_mesh`: the faces between filled and empty voxels."""

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh, PerFace, Volume
from veduta.memory import check_room
from veduta.modeling.voxels.inputs import field_of, holds_colors, mapped_colors, placed_volume
from veduta.scene import Scene
from veduta.scene.colormaps import Colormap

_BYTES_PER_SQUARE = 400  # at the peak, with its share of the vertices
_SIDES = [(axis, step) for axis in range(3) for step in (-1, 1)]


def block_mesh(
    volume: Volume | Scene,
    *,
    level: float | None = None,
    attribute: str | None = None,
    colormap: Colormap | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
) -> Mesh:
    """The outer faces of the voxels that are not zero or NaN, or of those at `level` and above.

    The mesh is closed, faces outward, and has exactly the voxels' volume. Where two voxels share only an
    edge, four faces meet at it. Each triangle has its voxel's attributes, and "value", in `face_data`.

    `attribute` names the colours: RGB or RGBA as they are, or numbers through `colormap`. A `colormap`
    alone colours by the values.
    """
    volume, matrix = placed_volume(volume)
    field, values = field_of(volume, attribute), volume.values
    filled = (values > 0) | (values < 0) if level is None else values >= checks.number("level", level)
    count = sum(np.count_nonzero(_exposed(filled, *side)) for side in _SIDES)
    check_room(f"a block mesh of {2 * count:,} triangles", _BYTES_PER_SQUARE * float(count))

    owners = [np.flatnonzero(_exposed(filled, *side)) for side in _SIDES]
    corner_shape = tuple(side + 1 for side in volume.shape)
    voxels = np.unravel_index(np.concatenate(owners), volume.shape)
    offsets = np.array(
        [np.ravel_multi_index(tuple(_square(*side).T), corner_shape, "clip") for side in _SIDES]
    )
    squares = np.ravel_multi_index(voxels, corner_shape)[:, None] + offsets.repeat(list(map(len, owners)), 0)
    corners, indices = np.unique(squares.ravel(), return_inverse=True)
    vertices = volume.origin + volume.spacing * (np.stack(np.unravel_index(corners, corner_shape), 1) - 0.5)

    face_data = {
        name: data[voxels].repeat(2, 0) for name, data in {"value": values, **volume.voxel_data}.items()
    }
    colors = None
    if attribute is not None or colormap is not None:
        shades, colormap = field[voxels], "viridis" if colormap is None else colormap
        shades = shades if holds_colors(field) else mapped_colors(shades, field, colormap, vmin, vmax)[:, :3]
        colors = PerFace(shades.repeat(2, 0))
    faces = indices.reshape(-1, 4)[:, (0, 1, 2, 0, 2, 3)].reshape(-1, 3)
    mesh = Mesh(vertices, faces, colors=colors, smooth=False, face_data=face_data)
    return mesh if np.array_equal(matrix, np.eye(4)) else mesh.transformed(matrix)


def _exposed(filled: NDArray[np.bool_], axis: int, step: int) -> NDArray[np.bool_]:
    """The filled voxels whose neighbour, a `step` along `axis`, is not."""
    exposed = filled.copy()
    exposed.swapaxes(0, axis)[::step][:-1] &= ~filled.swapaxes(0, axis)[::step][1:]
    return exposed


def _square(axis: int, step: int) -> NDArray[np.intp]:
    """(4, 3) the corners of one side of the unit cube, counter-clockwise from outside."""
    corners = [(int(step > 0), u, v) for u, v in ((0, 0), (1, 0), (1, 1), (0, 1))]
    return np.roll(corners[::step], axis, axis=1)
