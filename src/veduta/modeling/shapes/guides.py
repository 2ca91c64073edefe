"""Things that show where one is in a scene: a grid, the axes, and what a camera sees."""

import numpy as np
from numpy.typing import ArrayLike

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.lines import Lines
from veduta.geometry.merging import merge
from veduta.memory import check_room
from veduta.modeling.shapes.primitives import arrow, checked_cells, checked_sides
from veduta.scene.camera import Camera

_AXIS_COLORS = np.array([(230, 50, 50), (60, 180, 60), (50, 100, 230)], np.uint8)


def grid(size: ArrayLike = 1.0, *, cells: ArrayLike = 10) -> Lines:
    """The lines between and around the cells of `plane(size, cells=cells)`."""
    (width, depth), (columns, rows) = checked_sides(size, 2), checked_cells(cells)
    check_room(f"a grid of {columns + rows + 2:,} lines", 200 * (columns + rows))
    ends = np.zeros((columns + rows + 2, 2, 3))
    along_z, along_x = ends[: columns + 1], ends[columns + 1 :]
    along_z[..., 0], along_z[..., 2] = np.linspace(-0.5, 0.5, columns + 1)[:, None], (-0.5, 0.5)
    along_x[..., 2], along_x[..., 0] = np.linspace(-0.5, 0.5, rows + 1)[:, None], (-0.5, 0.5)
    return Lines(ends.reshape(-1, 3) * (width, 0, depth), np.arange(2 * len(ends)).reshape(-1, 2))


def axes(length: float = 1.0) -> Mesh:
    """Three closed arrows from the origin: red along +X, green along +Y and blue along +Z."""
    length = checks.number("length", length, positive=True)
    radius = 0.02 * length
    upright = arrow(length, radius, head_length=0.2 * length)
    assert upright.normals is not None
    points = np.add(upright.vertices, (0, length / 2, 0))
    # Arrows that shared points at the origin would count as joined there, so each starts just clear of it.
    points[:, 1] = np.maximum(points[:, 1], radius * 1.01)
    return merge(
        [
            Mesh(
                np.roll(points, axis - 1, axis=-1),
                upright.faces,
                normals=np.roll(upright.normals, axis - 1, axis=-1),
                uv=upright.uv,
                colors=np.tile(_AXIS_COLORS[axis], (len(points), 1)),
            )
            for axis in range(3)
        ]
    )


def frustum(camera: Camera, depth: float | None = None) -> Lines:
    """The edges of what a camera sees, in world space, with a mark above the top of its picture.

    They run from the near plane, or the eye, to `depth`: by default the far plane, or 1 past the start.
    """
    width, height = checks.instance("camera", camera, Camera).size
    near = camera.near or 0.0
    far = (camera.far or near + 1) if depth is None else checks.number("depth", depth, positive=True)
    if far <= near:  # a small marker, short of the near plane
        near = 0.0
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)]) - 0.5
    mark = np.array([(0.35, 0), (0.5, -0.2), (0.65, 0)]) * (width, height) - 0.5
    points = np.concatenate([camera.unproject(corners, near), camera.unproject([*corners, *mark], far)])
    ring = np.array([(0, 1), (1, 2), (2, 3), (3, 0)])
    segments = np.concatenate([ring, ring + 4, ring[:, :1] + (0, 4), ring[:2] + 8])
    return Lines(points, segments[(points[segments[:, 0]] != points[segments[:, 1]]).any(axis=1)])
