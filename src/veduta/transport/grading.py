"""Keeping float32 exact enough where a scene has its detail.

Rounding grows with the distance from the origin, and with the size of a triangle. So the origin goes to the
scene's heart, and vast triangles, such as those of a wide floor, are split ever more finely towards it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.scene.snapshot import Snapshot

_SAMPLES = 64  # of faces
# An edge may be this many times as long as its distance from the heart, or as the heart's radius.
_COARSEST = 128
_MOST_HALVINGS = 80
# A floor needs a few hundred more triangles, but so does each sliver that runs through the heart.
_MOST_ADDED = 1 << 13


class Heart(NamedTuple):
    """A ball around the small faces. It is rounded, so that it stays put while things move a little."""

    centre: tuple[float, ...]
    radius: float


class Shards(NamedTuple):
    """Triangles that tile others."""

    faces: NDArray[np.intp]  # (S,) which each lies in
    weights: NDArray[np.float64]  # (S, 3, 3): for each of its corners, those of that one's corners


def heart_of(surfaces: Snapshot) -> Heart:
    layout = surfaces.layout
    if not layout.meshes:
        return Heart((0, 0, 0), math.inf)
    counts = np.array([len(mesh.faces) for mesh in layout.meshes])[layout.mesh_index]
    ends = counts.cumsum()
    numbers = np.linspace(0, ends[-1] - 1, min(_SAMPLES, ends[-1])).astype(np.int64)
    rows = np.searchsorted(ends, numbers, "right")
    meshes = [layout.meshes[index] for index in layout.mesh_index[rows].tolist()]
    faces, matrices = (numbers - (ends - counts)[rows]).tolist(), surfaces.world_from_object[rows]
    corners = np.array([mesh.vertices[mesh.faces[face]] for mesh, face in zip(meshes, faces, strict=True)])
    corners = corners @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3]
    sizes = np.ptp(corners, axis=1).max(axis=1)
    smaller = np.where(sizes > 0, sizes, np.inf).argsort(kind="stable")[: (len(sizes) + 1) // 2]
    points = corners[smaller].reshape(-1, 3)
    centre = np.sort(points, axis=0)[len(points) // 2]
    radius = np.sort(np.abs(points - centre).max(axis=1))[len(points) * 3 // 4]
    if not radius:
        return Heart(tuple(centre.tolist()), math.inf)
    radius = 2.0 ** round(math.log2(radius))
    return Heart(tuple((np.rint(centre / radius) * radius).tolist()), radius)


def graded(corners: NDArray[np.float32], radius: float) -> Shards | None:
    """For (F, 3, 3) triangles around a heart at the origin. None if all are fine as they are."""
    if 4 * max(float(corners.max()), -float(corners.min())) <= _COARSEST * radius:
        return None
    sizes, distances = _edge_lengths(corners).max(axis=1), _distances(corners)
    largest = sizes.max(where=sizes > _COARSEST * np.maximum(distances, radius), initial=0)
    # Those further out have no edge in common with one that is too coarse.
    is_long = (sizes > _COARSEST * radius) & (distances < 2 * largest)
    long = np.flatnonzero(is_long)
    # A corner is a position and three weights.
    faces, shards = long, np.dstack([corners[long], np.broadcast_to(np.eye(3), (len(long), 3, 3))])
    # An edge is known by its middle, and is split in all the triangles that have it, so no crack opens.
    doomed = np.empty(0, "V24")
    for _ in range(_MOST_HALVINGS):
        points, following = shards[..., :3], np.roll(shards[..., :3], -1, axis=1)
        lengths, edges = _edge_lengths(points), np.ascontiguousarray(points + following).view("V24")[..., 0]
        coarse = edges[lengths > _COARSEST * np.maximum(_distances(points), radius)[:, None]]
        if len(faces) - len(long) + len(coarse) <= _MOST_ADDED:
            doomed = np.union1d(doomed, coarse)
        lengths *= np.isin(edges, doomed)
        if not (is_split := lengths.any(axis=1)).any():
            break
        turns = (lengths[is_split].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(shards[is_split], turns[..., None], axis=1).swapaxes(0, 1)
        halves = np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)
        shards = np.concatenate([shards[~is_split], *halves])
        faces = np.concatenate([faces[~is_split], faces[is_split], faces[is_split]])
    if len(faces) == len(long):
        return None
    short = np.flatnonzero(~is_long)
    whole = np.broadcast_to(np.eye(3), (len(short), 3, 3))
    return Shards(np.concatenate([short, faces]), np.concatenate([whole, shards[..., 3:]]))


def _distances(corners: NDArray[np.floating]) -> NDArray[np.floating]:
    """(F,) from the origin to each one's box, along the axis on which that is greatest."""
    return np.asarray(np.maximum(corners.min(axis=1), -corners.max(axis=1)).max(axis=1))


def _edge_lengths(corners: NDArray[np.floating]) -> NDArray[np.floating]:
    """(F, 3), each along the axis on which it is greatest."""
    x, y, z = np.abs(corners - np.roll(corners, -1, axis=1)).transpose(2, 0, 1)
    return np.asarray(np.maximum(np.maximum(x, y), z))
