"""`reconstruct`: from points to the surface that they lie on."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import Mesh, PointCloud
from veduta.geometry.merging import merge
from veduta.geometry.transforms import unit_vectors
from veduta.geometry.volume import Volume
from veduta.memory import check_room
from veduta.modeling.implicit import isosurface
from veduta.modeling.scans.clouds import CloudLike, as_cloud, colors_at, subset, with_normals
from veduta.modeling.scans.neighbourhoods import DEFAULT_NEIGHBORS, Neighbourhoods, neighbourhoods
from veduta.modeling.scans.normals import orient_normals
from veduta.modeling.scans.orientation import has_seams
from veduta.modeling.scans.outliers import find_strays
from veduta.modeling.scans.poisson import implicit_field
from veduta.modeling.scans.thinning import thin
from veduta.modeling.scans.tree import PointTree, point_tree
from veduta.modeling.scans.trimming import trim

_MARGIN = 8  # cells between the points and the grid's sides
_DEFAULT_CELLS = 1 << 24  # the most that a grid has unless more are asked for
_BYTES_PER_CELL = 24
# In radii of a point's neighbourhood, which is a little over twice the distance between points:
_CELL = 0.4
_DISC = 0.7
_REACH = 0.6


def reconstruct(
    point_cloud: CloudLike, *, resolution: int | None = None, viewpoint: ArrayLike | None = None
) -> Mesh:
    """A smooth, manifold surface through the points, with the colours and named data of the nearest.

    It is closed where the points cover a closed object, with small gaps bridged. It ends where an open scan
    ends. Stray points are left out. It faces the way that the normals do. If there are none, or they
    contradict each other, they go through `orient_normals` first.

    Args:
        resolution: cells along the longest side. By default a cell is about as wide as the points are
            apart, or wider if that would take over 16 million cells; objects that lie far apart then get
            a grid each. Fewer smooth more noise away.
        viewpoint: where the scanner stood, which the surface then faces.
    """
    cloud = as_cloud(point_cloud)
    resolution = None if resolution is None else checks.integer("resolution", resolution, 4, 1 << 40)
    if cloud.is_empty:
        return Mesh([], [])
    cloud, usual_radius = _without_strays(cloud)
    if resolution:
        grids = [(cloud, float(np.ptp(cloud.bounds, axis=0).max()) / resolution)]
    else:
        grids = list(_default_grids(cloud, usual_radius))
    surfaces = [surface for grid in grids if not (surface := _surface(*grid, viewpoint)).is_empty]
    if not surfaces:
        raise ValueError(
            "no surface was found: the points form none, or the cells are wider than its parts. "
            "Try a higher resolution, or one part at a time"
        )
    return surfaces[0] if len(surfaces) == 1 else merge(surfaces)


def _surface(cloud: PointCloud, cell: float, viewpoint: ArrayLike | None) -> Mesh:
    from scipy.fft import next_fast_len

    low, high = cloud.bounds
    sizes = [math.ceil(size) + 2 * _MARGIN + 1 for size in (high - low) / cell]
    check_room("a grid of {:,} × {:,} × {:,} cells".format(*sizes), _BYTES_PER_CELL * math.prod(sizes))
    shape, origin = tuple(next_fast_len(size, real=True) for size in sizes), low - _MARGIN * cell

    # Points much closer than a cell add nothing, and their noise would tilt the fitted planes.
    cloud = thin(cloud, spacing=cell / 2)
    if len(cloud.points) < 3:
        return Mesh([], [])
    points = (cloud.points - origin) / cell
    tree = point_tree(points)
    around = neighbourhoods(tree)
    radii, normals = _radii(tree, around), _oriented_normals(cloud, tree, around, viewpoint)
    field = implicit_field(points, normals, _DISC * radii, shape)
    closed = isosurface(Volume(field), inside="below")
    vertices, faces, nearest = trim(closed, shape, points, _REACH * radii)
    return Mesh(
        origin + cell * vertices,
        faces,
        colors=colors_at(cloud, nearest),
        smooth=True,
        vertex_data={name: values[nearest] for name, values in cloud.vertex_data.items()},
    )


def _without_strays(cloud: PointCloud) -> tuple[PointCloud, float]:
    """The distinct points that lie on a surface, and the usual radius of their neighbourhoods."""
    tree = point_tree(cloud.points)
    if len(tree.points) < DEFAULT_NEIGHBORS:
        raise ValueError(
            f"a surface needs at least {DEFAULT_NEIGHBORS} distinct points, but there are {len(tree.points)}"
        )
    around = neighbourhoods(tree)
    is_kept = ~find_strays(tree.points, around)
    if is_kept.sum() < DEFAULT_NEIGHBORS or _lie_on_a_line(tree.points):
        raise ValueError("the points do not lie on a surface")
    return subset(cloud, tree.firsts()[is_kept]), float(np.median(around.radii[is_kept])) * tree.unit


def _lie_on_a_line(points: NDArray[Any]) -> bool:
    spread = np.linalg.svd(points - points.mean(axis=0, dtype=np.float64), compute_uv=False)
    return bool(spread[1] <= np.finfo(float).eps * 16 * spread[0])


def _default_grids(cloud: PointCloud, usual_radius: float) -> Iterator[tuple[PointCloud, float]]:
    """Groups of points, and the cell for each. Space between objects must not use up the cells."""
    pending = [cloud]
    while pending:
        group = pending.pop()
        if len(group.points) < DEFAULT_NEIGHBORS or _lie_on_a_line(group.points):
            continue
        cell = _default_cell(np.ptp(group.bounds, axis=0), usual_radius)
        if cell > _CELL * usual_radius:
            rising = np.sort(group.points, axis=0)
            gaps = np.diff(rising, axis=0)
            row, axis = np.unravel_index(gaps.argmax(), gaps.shape)
            if gaps[row, axis] > 2 * _MARGIN * cell:
                is_before = group.points[:, axis] <= rising[row, axis]
                pending += [subset(group, ~is_before), subset(group, is_before)]
                continue
        yield group, cell


def _default_cell(extent: NDArray[np.float64], usual_radius: float) -> float:
    cell = max(min(_CELL * usual_radius, extent.max() / 32), extent.max() / _DEFAULT_CELLS)
    while np.prod(extent / cell + 2 * _MARGIN) > _DEFAULT_CELLS:
        cell *= 1.02
    return float(cell)


def _radii(tree: PointTree, around: Neighbourhoods) -> NDArray[Any]:
    """How far each point's neighbourhood reaches. One at a border or alone takes after its neighbours."""
    # The neighbourhoods of a small clump stretch to the next one, so judge by the inner quarter too.
    inner = np.linalg.norm(tree.points[around.members[len(around.members) // 4]] - tree.points, axis=1)
    radii = np.minimum(around.radii, 3 * inner)
    usual: NDArray[Any] = np.median(radii[around.members], axis=0) * tree.unit
    return usual[tree.rows]


def _oriented_normals(
    cloud: PointCloud, tree: PointTree, around: Neighbourhoods, viewpoint: ArrayLike | None
) -> Any:
    """Unit normals that agree: the cloud's own, and estimates where it has none, or zeros."""
    given = unit_vectors(
        np.zeros(cloud.points.shape) if cloud.normals is None else cloud.normals.astype(float)
    )
    is_given = given.any(axis=1, keepdims=True)
    cloud = with_normals(cloud, np.where(is_given, given, around.normals[tree.rows]))
    if viewpoint is not None:
        return orient_normals(cloud, viewpoint=viewpoint).normals
    is_oriented = not has_seams(tree.points, around._replace(normals=given[tree.firsts()]))
    if is_oriented and is_given.all():
        return given
    found: Any = orient_normals(cloud).normals
    return -found if is_oriented and np.vdot(found, given) < 0 else found
