"""The solid that several closed shells bound, whichever way they face and however they overlap."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import measures, topology

_POINTS_TRIED = 64  # of a shell, to see whether it lies within another


class Surface(NamedTuple):
    """Triangles that are joined by their indices alone."""

    points: NDArray[np.float64]
    faces: NDArray[np.int32]
    ids: NDArray[Any]  # a number for each face, which its pieces keep

    def to_manifold(self) -> Any:
        from manifold3d import Manifold, Mesh64

        return Manifold(Mesh64(self.points, self.faces.astype(np.uint64), face_id=self.ids.astype(np.uint64)))

    def part(self, rows: NDArray[np.intp]) -> "Surface":
        used, faces = np.unique(self.faces[rows], return_inverse=True)
        return Surface(self.points[used], faces.reshape(-1, 3).astype(np.int32), self.ids[rows])


class _Shell(NamedTuple):
    surface: Surface  # facing outward
    solid: Any
    volume: float  # negative if it was given facing inward


def solid_of(surface: Surface, partners: NDArray[np.int32], inspect: Callable[[Surface], None]) -> Any:
    """The union of the shells, as a Manifold. One within a solid that faces the other way is its cavity.

    `inspect` is shown each shell, facing outward.
    """
    from manifold3d import Manifold, OpType

    shells = [_facing_outward(part) for part in _connected(surface, partners)]
    for shell in shells:
        inspect(shell.surface)
    shells = [shell for shell in shells if shell.volume]
    solids = [Manifold.batch_boolean(group, OpType.Subtract) for group in _with_cavities(shells)]
    return Manifold.batch_boolean(solids, OpType.Add)


def _connected(surface: Surface, partners: NDArray[np.int32]) -> list[Surface]:
    """The connected parts, each wound throughout as most of its faces are."""
    is_kept = topology.has_three_vertices(surface.faces)
    of_face, is_reversed, total = topology.find_patches(surface.faces, is_kept, partners)
    if is_reversed.any():
        votes = np.bincount(of_face[is_kept], 2.0 * is_reversed[is_kept] - 1)
        is_turned = is_reversed != (votes > 0)[of_face]
        surface = surface._replace(faces=np.where(is_turned[:, None], surface.faces[:, ::-1], surface.faces))
    if total <= 1:
        return [surface] * total
    order = np.argsort(of_face, kind="stable")
    return [surface.part(rows) for rows in np.split(order, np.searchsorted(of_face[order], range(total)))[1:]]


def _facing_outward(surface: Surface) -> _Shell:
    solid = surface.to_manifold()
    volume = solid.volume()
    if volume < 0:
        surface = surface._replace(faces=np.ascontiguousarray(surface.faces[:, ::-1]))
        solid = surface.to_manifold()
    return _Shell(surface, solid, volume)


def _with_cavities(shells: list[_Shell]) -> list[list[Any]]:
    """For each solid, its Manifold and then those of its cavities."""
    if len({shell.volume > 0 for shell in shells}) <= 1:
        return [[shell.solid] for shell in shells]
    shells = sorted(shells, key=lambda shell: -abs(shell.volume))
    lows, highs = np.stack([measures.bounds(shell.surface.points) for shell in shells], axis=1)
    groups: dict[int, list[Any]] = {}
    for i, shell in enumerate(shells):
        around = np.flatnonzero(((lows[:i] <= lows[i]) & (highs[:i] >= highs[i])).all(axis=1))
        holder = next((int(j) for j in around[::-1] if _lies_within(shell, shells[j])), None)
        if holder in groups and shells[holder].volume * shell.volume < 0:
            groups[holder].append(shell.solid)
        else:
            groups[i] = [shell.solid]
    return list(groups.values())


def _lies_within(inner: _Shell, outer: _Shell) -> bool:
    """Most of its faces do: a cavity may touch the wall."""
    points, faces, _ = inner.surface
    centres = points[faces[:: -(-len(faces) // _POINTS_TRIED)]].mean(axis=1)
    return bool(2 * np.count_nonzero(outer.solid.winding_number(centres)) > len(centres))
