"""Choosing, for one view, the level at which each `LevelsOfDetail` is drawn."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.edges import Edges
from veduta.render.remembering import remembered
from veduta.scene import Camera, Material, Phong
from veduta.scene.detail import LevelsOfDetail
from veduta.scene.snapshot import Layout, Snapshot

_Values = NDArray[np.float64]


class _Choices(NamedTuple):
    """The rows of a layout that may be drawn coarser."""

    rows: NDArray[np.intp]
    centres: NDArray[np.float64]  # (N, 4) homogeneous, of the bounding spheres
    radii: NDArray[np.float64]
    pixels: NDArray[np.float64]
    errors: NDArray[np.float64]  # (N, most levels), filled up with infinity


def as_seen(snapshot: Snapshot, camera: Camera) -> Snapshot:
    """The snapshot with the levels that suit a camera: the same object for as long as those are the same."""
    if snapshot.layout.derived(_choices) is None:
        return snapshot
    levels = remembered(snapshot, _choose, camera)
    return remembered(snapshot, _coarser_snapshot, levels) if any(levels) else snapshot


def _choices(layout: Layout) -> _Choices | None:
    if not any(isinstance(mesh, LevelsOfDetail) for mesh in layout.meshes):
        return None
    # Wires show the full mesh's edges, and other materials may hold values for its vertices.
    rows = layout.rows()
    wired = {node for node, geometry, _ in rows if isinstance(geometry, Edges)}
    meshes = {
        row: mesh
        for row, (node, mesh, material) in enumerate(rows)
        if isinstance(mesh, LevelsOfDetail)
        and node not in wired
        and isinstance(material, Material | Phong | None)
    }
    if not meshes:
        return None
    errors = np.full((len(meshes), max(len(mesh.levels) for mesh in meshes.values())), np.inf)
    for own, mesh in zip(errors, meshes.values(), strict=True):
        own[: len(mesh.levels)] = [level.error for level in mesh.levels]
    spheres = [mesh.bounding_sphere for mesh in meshes.values()]
    return _Choices(
        np.array(list(meshes), np.intp),
        np.array([(*centre, 1.0) for centre, _ in spheres]),
        np.array([radius for _, radius in spheres]),
        np.array([mesh.pixels for mesh in meshes.values()]),
        errors,
    )


def _choose(snapshot: Snapshot, camera: Camera) -> tuple[int, ...]:
    """For each row with a choice, how many steps coarser than the full mesh it may be."""
    choices = snapshot.layout.derived(_choices)
    assert choices is not None
    matrices = snapshot.world_from_object[choices.rows]
    scales = _greatest_stretch(matrices[:, :3, :3])
    measure = _linear_zoom if camera.is_linear else _bent_zoom
    distance, zoom = measure(camera, matrices, choices.centres, scales * choices.radii)
    with np.errstate(divide="ignore", invalid="ignore"):  # a node scaled to nothing, or out of view
        allowed = choices.pixels * distance / (zoom * scales)
    return tuple((choices.errors < allowed[:, None]).sum(axis=1).tolist())


def _linear_zoom(
    camera: Camera, matrices: _Values, centres: _Values, radii: _Values
) -> tuple[_Values, _Values]:
    """For each sphere, `distance` and `zoom`: a unit length on it spans at most zoom / distance pixels."""
    projection = np.reshape(camera.pixel_from_view, (3, 4))
    # A length looks longest where w is least: at the front of the bounding sphere.
    w_from_world = projection[2] @ camera.view_matrix
    least_w = ((w_from_world @ matrices) * centres).sum(axis=1)
    least_w -= radii * np.linalg.norm(w_from_world[:3])
    # A step d at pixel p moves it by (rows 0 and 1 − p × row 2) d / w, which is greatest in a corner.
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * camera.size - 0.5
    return least_w, _greatest_stretch(projection[:2, :3] - corners[:, :, None] * projection[2, :3]).max()


def _bent_zoom(
    camera: Camera, matrices: _Values, centres: _Values, radii: _Values
) -> tuple[_Values, _Values]:
    from veduta.raster.bent.zoom import greatest_zoom  # only such cameras load it

    seen = (camera.view_matrix @ matrices @ centres[..., None])[:, :3, 0]
    return np.linalg.norm(seen, axis=1) - radii, greatest_zoom(camera, np.column_stack([seen, radii]))


def _greatest_stretch(matrices: NDArray[np.float64]) -> NDArray[np.float64]:
    """A bound on each matrix's largest singular value. It is exact for a scale followed by a rotation."""
    return np.sqrt(np.abs(matrices.swapaxes(1, 2) @ matrices).sum(axis=2).max(axis=1))  # type: ignore[no-any-return]


def _coarser_snapshot(full: Snapshot, levels: tuple[int, ...]) -> Snapshot:
    layout = remembered(full.layout, _coarser_layout, levels)
    return Snapshot(layout, full.world_from_object, full.lights, full.volumes)


def _coarser_layout(full: Layout, levels: tuple[int, ...]) -> Layout:
    choices, rows = full.derived(_choices), full.rows()
    assert choices is not None
    for row, level in zip(choices.rows.tolist(), levels, strict=True):
        node, mesh, material = rows[row]
        if level and isinstance(mesh, LevelsOfDetail):
            rows[row] = node, mesh.levels[level - 1].mesh, material
    return Layout.of_rows(rows)
