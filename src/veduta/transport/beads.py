"""`Beads`: points as spheres or segments as capsules, placed in a scenery's space and sized for a camera."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.checks import MAX_MAGNITUDE, is_moderate
from veduta.scene.clusters import CLUSTER, PackedMesh
from veduta.scene.marks import LEAST_RADIUS
from veduta.spatial.capsule_trees import capsule_shape, capsule_tree
from veduta.transport.mark_stages import MarkTree
from veduta.transport.pixel_sizes import PixelSize

# Half of a line that lies on a surface is buried. At a slant, its far half shows only with this leeway.
_LEEWAY = 2.0


class Kind(NamedTuple):
    """Marks of one kind share a tree. Kinds sort in the order in which they must be traced."""

    is_ink: bool  # an opaque unlit line: nothing goes on from it, so it may be met just under a surface
    is_line: bool
    in_pixels: bool
    has_insides: bool


class Copies(NamedTuple):
    """The marks of one part."""

    part: int
    marks: PackedMesh
    matrices: NDArray[np.float64]  # (copies, 4, 4) scenery_from_object


class Beads:
    """It keeps the tree for the last size of pixel, and that tree's shape for all."""

    def __init__(self, kind: Kind, members: Sequence[Copies]) -> None:
        placed = [_placed(each, kind) for each in members]
        self._kind, self._rows = kind, np.concatenate(placed)
        parts = np.array([each.part for each in members], np.int32).repeat([len(rows) for rows in placed])
        marks = [np.tile(np.arange(each.marks.faces, dtype=np.int32), len(each.matrices)) for each in members]
        self._blank = MarkTree(parts=parts, marks=np.concatenate(marks), leeway=_LEEWAY * kind.is_ink)
        self._shape = capsule_shape(self._sized(self._rows, PixelSize((0, 0, 0, 0))))
        self._last: tuple[PixelSize, MarkTree] | None = None

    def tree(self, pixel: PixelSize) -> MarkTree:
        last = self._last
        if last is None or (self._kind.in_pixels and last[0] != pixel):
            last = self._last = pixel, self._built(pixel)
        return last[1]

    def _built(self, pixel: PixelSize) -> MarkTree:
        kind, rows, blank, shape = self._kind, self._rows, self._blank, self._shape
        if pixel.optics and kind.is_line and kind.in_pixels:
            # A capsule tapers evenly, but through such a lens a pixel's width does not.
            owners, shares = pixel.pieces(rows[..., :3])
            if len(owners) > len(rows):
                rows = rows[owners, :1] * (1 - shares[..., None]) + rows[owners, 1:] * shares[..., None]
                parts, marks = np.asarray(blank.parts)[owners], np.asarray(blank.marks)[owners]
                blank = blank.replace(parts=parts, marks=marks, shares=shares)
                shape = capsule_shape(self._sized(rows, pixel))
        capsules = capsule_tree(self._sized(rows, pixel), shape, kind.has_insides)
        return blank.replace(capsules=capsules)

    def _sized(self, rows: NDArray[np.float32], pixel: PixelSize) -> NDArray[np.float32]:
        """Radii keep their signs, so that a line which passes the camera tapers rightly on both sides."""
        if not self._kind.in_pixels:
            return rows
        rows = rows.copy()
        rows[..., 3] *= pixel.at(rows[..., :3])
        return rows


def _placed(copies: Copies, kind: Kind) -> NDArray[np.float32]:
    """(N, ends, 4), as `capsule_tree` takes them, but with radii in pixels if the kind's are."""
    marks, matrices, ends = copies.marks, copies.matrices, 1 + kind.is_line
    stored = np.asarray(marks.corners)
    stored = stored.reshape(len(stored), ends, -1, CLUSTER).transpose(0, 3, 1, 2)
    stored = stored.reshape(-1, *stored.shape[2:])[: marks.faces].reshape(marks.faces * ends, -1)
    linear = matrices[:, :3, :3] * marks.unit
    origins = matrices[:, :3, :3] @ np.asarray(marks.origin) + matrices[:, :3, 3]
    rows = np.empty((len(matrices), len(stored), 4), np.float32)
    places = stored[:, :3] @ linear.transpose(0, 2, 1) + origins[:, None]
    if not is_moderate(places):
        raise ValueError(
            f"points and lines can be traced only within {MAX_MAGNITUDE:g} of the scene's middle"
        )
    rows[..., :3] = places
    radii = np.asarray(marks.radius) if kind.is_line else stored[:, 3]
    if kind.is_line:
        rows[..., 3] = radii
    elif kind.in_pixels:
        rows[..., 3] = np.where(radii > 0, np.maximum(radii, LEAST_RADIUS), 0)
    else:
        rows[..., 3] = radii * np.linalg.norm(linear, axis=1).max(axis=1, keepdims=True)
    return rows.reshape(-1, ends, 4)
