"""Things that show where one is in a scene: a grid, the axes, and what a camera sees."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.lines import Lines
from veduta.geometry.mesh import relative
from veduta.memory import check_room
from veduta.modeling.shapes.primitives import arrow, checked_cells, checked_sides
from veduta.scene.camera import Camera

_AXIS_COLORS = np.array([(230, 50, 50), (60, 180, 60), (50, 100, 230)], np.uint8)
_AXIS_ORDERS = np.array([(1, 2, 0), (0, 1, 2), (2, 0, 1)])  # of coordinates, that turn +Y to each axis

_CURVED_PIECES = 16  # in each side of a frustum whose lens bends them
_HALVINGS = 30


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
    assert upright.normals is not None and upright.uv is not None
    points = np.add(upright.vertices, (0, length / 2, 0))
    # Arrows that shared points at the origin would count as joined there, so each starts just clear of it.
    points[:, 1] = np.maximum(points[:, 1], radius * 1.01)
    three = {
        "vertices": np.concatenate([points.take(order, axis=1) for order in _AXIS_ORDERS]),
        "faces": np.concatenate([upright.faces + axis * len(points) for axis in range(3)]),
        "normals": np.concatenate([upright.normals.take(order, axis=2) for order in _AXIS_ORDERS]),
        "uv": np.concatenate([upright.uv] * 3),
        "colors": _AXIS_COLORS.repeat(len(points), axis=0),
    }
    return relative(upright, **{name: checks.read_only(each) for name, each in three.items()}, _polygons=None)


def frustum(camera: Camera, depth: float | None = None) -> Lines:
    """The edges of what a camera sees, in world space, with a mark above the top of its picture.

    They run from the near plane, or the eye, to `depth`: by default the far plane, or 1 past the start.
    """
    width, height = checks.instance("camera", camera, Camera).size
    near = camera.near or 0.0
    far = (camera.far or near + 1) if depth is None else checks.number("depth", depth, positive=True)
    if far <= near:  # a small marker, short of the near plane
        near = 0.0
    pieces = 1 if camera.is_linear else _CURVED_PIECES
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)]) - 0.5
    sides = np.linspace(corners, np.roll(corners, -1, axis=0), pieces, endpoint=False, axis=1)
    rim, count = _within_view(camera, sides.reshape(-1, 2)), 4 * pieces
    mark = _within_view(camera, np.array([(0.35, 0), (0.5, -0.2), (0.65, 0)]) * (width, height) - 0.5)
    points = np.concatenate([camera.unproject(rim, near), camera.unproject([*rim, *mark], far)])
    ring = (np.arange(count)[:, None] + (0, 1)) % count
    segments = np.concatenate([ring, ring + count, ring[::pieces, :1] + (0, count), ring[:2] + 2 * count])
    return Lines(points, segments[(points[segments[:, 0]] != points[segments[:, 1]]).any(axis=1)])


def _within_view(camera: Camera, pixels: NDArray[np.float64]) -> NDArray[np.float64]:
    """Those that the lens does not reach are drawn in towards the principal point, until it does."""
    if camera.optics is None:
        return pixels
    center = np.full(pixels.shape, (camera.optics.cx, camera.optics.cy))
    inner, outer = center, pixels
    for _ in range(_HALVINGS):
        middle = (inner + outer) / 2
        is_blind = np.isnan(camera.unproject(middle, 1)[:, :1])
        inner, outer = np.where(is_blind, inner, middle), np.where(is_blind, middle, outer)
    # A point at the very limit of the lens might round to beyond it, and so have no pixel.
    return np.where(outer == pixels, pixels, inner + 1e-4 * (center - inner))
