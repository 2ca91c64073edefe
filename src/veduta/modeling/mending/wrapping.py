"""`watertight`: one closed skin round any triangles."""

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.volume import Volume
from veduta.memory import check_room
from veduta.modeling.implicit import isosurface
from veduta.scene.scene import Scene, as_mesh
from veduta.spatial import signed_distance

# In cells. Just over half a cell's diagonal, so that even a sheet or a needle cannot slip between samples.
_OFFSET = 0.9
_MARGIN = 2
_BLOCK = 3  # samples along the side of a block, for which its middle one stands when far from the surface
_BYTES_PER_SAMPLE = 48


def watertight(mesh: Mesh | Scene, resolution: int = 128) -> Mesh:
    """One closed, manifold, outward surface round any triangles. None is left two cells outside it.

    `resolution` is the number of cells along the longest side. Solid parts keep their size, holes are
    spanned, sheets thickened, and whatever cannot be reached from outside is filled. Parts that lie apart
    are joined by the shortest struts, a cell thick. The surface is new, and has no attributes.
    """
    mesh, resolution = as_mesh("mesh", mesh), checks.integer("resolution", resolution, 2, 1 << 30)
    if mesh.is_empty:
        return Mesh([], [])
    low, high = mesh.bounds
    if not (cell := float((high - low).max()) / resolution):
        raise ValueError("the mesh has no size to wrap: all its faces lie at one point")
    blocks = np.ceil(((high - low) / cell + 2 * _MARGIN + 1) / _BLOCK)
    samples = float(blocks.prod()) * _BLOCK**3
    check_room(f"a grid of {samples:,.0f} samples", samples * _BYTES_PER_SAMPLE)
    values = _distances(Mesh((mesh.vertices - low) / cell + _MARGIN, mesh.faces), blocks.astype(int))
    _thicken_sheets(values)
    _join_parts(values)
    _fill_voids(values)
    skin = isosurface(Volume(values), inside="below")
    return Mesh((skin.vertices.astype(np.float64) - _MARGIN) * cell + low, skin.faces)


def _distances(mesh: Mesh, blocks: NDArray[np.intp]) -> NDArray[np.float32]:
    """At whole coordinates: negative inside, and exact near the faces."""
    from scipy import ndimage

    middles = np.moveaxis(np.indices(tuple(blocks)), 0, -1) * _BLOCK + _BLOCK // 2
    coarse = signed_distance(mesh, middles)
    # Across a hole the sign changes with no face near.
    is_mixed = ndimage.maximum_filter(coarse < 0, 3) != ndimage.minimum_filter(coarse < 0, 3)
    near = np.argwhere(is_mixed | (np.abs(coarse) < 3**0.5 * (_BLOCK // 2) + 1 + _OFFSET))
    values = coarse.repeat(_BLOCK, 0).repeat(_BLOCK, 1).repeat(_BLOCK, 2)
    for step in np.ndindex(_BLOCK, _BLOCK, _BLOCK):
        points = near * _BLOCK + step
        values[tuple(points.T)] = signed_distance(mesh, points)
    return values.clip(-1, 1 + _OFFSET)


def _thicken_sheets(values: NDArray[np.float32]) -> None:
    """Move the skin outward round faces that have no solid behind them, far enough to reach what has."""
    from scipy import ndimage

    is_thin = (values < _OFFSET) & ~ndimage.maximum_filter(values < 0, 3)
    values[ndimage.maximum_filter(is_thin, 5)] -= _OFFSET


def _fill_voids(values: NDArray[np.float32]) -> None:
    from scipy import ndimage

    labels, _ = ndimage.label(values >= 0)
    values[(labels != 0) & (labels != labels[0, 0, 0])] = -1


def _join_parts(values: NDArray[np.float32]) -> None:
    """Draw a minimum spanning tree. Its links join parts whose nearest regions touch."""
    from scipy import ndimage
    from scipy.cluster.hierarchy import DisjointSet

    _fill_voids(values)
    labels, total = ndimage.label(values < 0)
    if total < 2:
        return
    nearest = ndimage.distance_transform_edt(labels == 0, return_distances=False, return_indices=True)
    owners, found = labels[tuple(nearest)], []
    for axis in range(3):
        here = np.argwhere(np.diff(owners, axis=axis))
        found.append([nearest[:, *cells.T].T for cells in (here, here + np.eye(3, dtype=int)[axis])])
    starts, ends = np.concatenate(found, axis=1)
    order = np.linalg.norm(ends - starts, axis=1).argsort(kind="stable")
    pairs = np.stack([labels[tuple(starts.T)], labels[tuple(ends.T)]], axis=1)
    shortest = np.unique(pairs[order] @ (total + 1, 1), return_index=True)[1]
    parts = DisjointSet(range(1, total + 1))
    for link in order[np.sort(shortest)]:
        if parts.merge(*pairs[link]):
            values[tuple(_staircase(starts[link], ends[link]).T)] = -1


def _staircase(start: NDArray[np.intp], end: NDArray[np.intp]) -> NDArray[np.intp]:
    """The samples after `start` on the way to `end`, each a step along one axis from the last."""
    counts = np.abs(end - start)
    times = np.concatenate([(np.arange(count) + 0.5) / max(count, 1) for count in counts])
    steps = np.repeat(np.diag(np.sign(end - start)), counts, axis=0)
    return start + steps[times.argsort()].cumsum(axis=0)  # type: ignore[no-any-return]
