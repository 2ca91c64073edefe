"""Which side of each face is outside, whatever its winding says.

Faces are joined into patches, and each patch is turned as a whole. Windings are believed as far as they
agree, since only they can tell a cavity from a buried part, or orient a piece of an object whose rest
is in another mesh. Where they do not, the outside is the side that more rays escape from (Takayama,
Jacobson, Kavan and Sorkine-Hornung 2014).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.local import local_points
from veduta.geometry.topology import (
    NONE,
    Patches,
    find_patches,
    first_coincident,
    following,
    manifold_partners,
)
from veduta.simd import Array, Byte, Exact3, Int32, Single, Struct, Uniform3, cross, dot, kernel, sqrt
from veduta.spatial.doubling import Surface, face_corners, merge_doubles
from veduta.spatial.inputs import CHUNK, chunks
from veduta.spatial.queries import occluded

# A patch has a volume to go by if its border, squared, is under so many times its area. A box without a
# lid has 3.2 and a hemisphere 6.3.
_WIDEST_BORDER = 4.0
# A patch is believed if the area wound its way exceeds the area wound against it by this share.
_AGREEMENT = 0.8
# Rays from each side of a patch: its share by area of the mesh's, but within these bounds.
_RAYS, _FEWEST_RAYS, _MOST_RAYS = 1 << 14, 4, 256
# Through the holes of a scan, up to this share of the rays from a cavity may escape.
_LEAKAGE = 0.15
# Rays start this far off their face, in local units, plus what float32 loses far from the origin.
_CLEARANCE, _ROUNDING = 2e-5, 2.5e-7


class Orientation(NamedTuple):
    """How much each face counts towards the winding number."""

    weights: NDArray[np.float32]  # (F,) whole numbers, negative to turn a face over; empty if all are 1
    rim: NDArray[np.int32]  # (E, 2) the edges that the weighted faces leave open, each as often as it counts
    seams: NDArray[np.intp]  # (2, N) pairs of vertices that were taken to coincide
    open_area: float  # of the patches that have a border, in local units
    guessed_area: float  # of those among them whose windings were not believed


class _Patch(Struct):
    """Its front is that of its first face."""

    apex: Exact3
    area: float
    along: float  # the area that is wound its way
    against: float
    volume: float  # of the cone from `apex`
    border: float  # a length
    copies: int  # the least net count of a face; 0 until one is seen
    meets_others: bool


def orientation_of(mesh: Mesh) -> Orientation:
    """That of the mesh's family, unless moving the vertices has torn a seam."""
    shared = mesh.shared(_orient)
    ends = mesh.vertices.take(shared.seams, axis=0)
    return shared if (ends[0] == ends[1]).all() else mesh.derived(_orient)


def _orient(mesh: Mesh) -> Orientation:
    points, first = mesh.derived(local_points).points, first_coincident(mesh.vertices)
    welded = np.flatnonzero(first != np.arange(len(first), dtype=np.int32))
    surface = merge_doubles(points, first.take(mesh.faces) if len(welded) else mesh.faces)
    faces, is_kept, counts, rings = surface
    partners = manifold_partners(rings)
    _pair_past_doubles(rings, counts, partners)
    patches = find_patches(faces, is_kept, partners)
    is_reversed = patches.is_reversed.view(np.uint8)
    measures, areas = np.zeros(patches.total, _Patch.dtype), np.zeros(len(faces))
    _measure(points, faces, counts, rings, partners, patches.of_face, is_reversed, measures, areas)

    sides, is_guessed = _choose_sides(_Probe(mesh, surface, patches, areas), measures)
    # Where solids share a face, its copies close them both. Anywhere else, copies are just repeats.
    copies = np.where(measures["meets_others"], np.maximum(measures["copies"], 1), 1)
    weights = np.empty(len(faces), np.float32)
    is_plain = _weigh(patches.of_face, is_reversed, (sides * copies).astype(np.float32), weights)
    rim = np.empty((3 * int(np.abs(weights).sum(dtype=np.float64)), 2), np.int32)  # mostly never touched
    rim = rim[: _find_rim(faces, weights, rings, rim)].copy()
    seams, open_areas = np.array([welded, first[welded]]), measures["area"] * (measures["border"] > 0)
    kept = weights[:0].copy() if is_plain else weights
    return Orientation(kept, rim, seams, open_areas.sum(), open_areas[is_guessed].sum())


class _Probe(NamedTuple):
    """What it takes to look outward from patches."""

    mesh: Mesh
    surface: Surface
    patches: Patches
    areas: NDArray[np.float64]  # of the faces

    def escapes(self, is_asked: NDArray[np.bool_]) -> NDArray[np.float64]:
        """(2, patches) the share of rays that escape from the front and from the back; 0 unless asked."""
        of_face, total = self.patches.of_face, self.patches.total
        faces = np.flatnonzero(np.append(is_asked, False)[of_face])
        faces = faces[np.argsort(of_face[faces], kind="stable")]
        area = np.bincount(of_face[faces], self.areas[faces], total)
        rays = np.clip(_RAYS * area / self.areas.sum(), _FEWEST_RAYS, _MOST_RAYS).astype(int) * (area > 0)
        area_ends, ray_ends, face_ends = area.cumsum(), rays.cumsum(), self.areas[faces].cumsum()
        escaped, random = np.zeros((2, total)), np.random.default_rng(0)
        for part in chunks(ray_ends[-1], size=CHUNK // 8):
            ray = np.arange(part.start, part.stop)
            patch = ray_ends.searchsorted(ray, side="right")
            at = area_ends[patch] - area[patch] * (ray_ends[patch] - ray - 0.5) / rays[patch]
            face = faces.take(face_ends.searchsorted(at), mode="clip")
            for side, is_blocked in enumerate(self._cast(face, random)):
                np.add.at(escaped[side], patch[~is_blocked], 1.0)
        return escaped / np.maximum(rays, 1)  # type: ignore[no-any-return]

    def _cast(self, faces: NDArray[np.intp], random: "np.random.Generator") -> NDArray[np.bool_]:
        """(2, N) whether a ray from each face's front is blocked, and the opposite one from its back."""
        a, b, c = corners = self.mesh.vertices[self.surface.faces[faces].T].astype(np.float64)
        space = self.mesh.derived(local_points)
        unit, clearance = space.unit, _CLEARANCE + _ROUNDING * max(map(abs, space.centre))
        normals = _unit(np.cross((b - a) / unit, (c - a) / unit))
        normals[self.patches.is_reversed[faces]] *= -1
        starts = np.einsum("kni,nk->ni", corners, random.dirichlet((2, 2, 2), len(faces)))
        directions = normals + 0.99 * _unit(random.normal(size=normals.shape))  # nearly a cosine lobe
        sides = np.array([1.0, -1.0])[:, None, None]
        return occluded(self.mesh, starts + sides * normals * (clearance * unit), sides * directions)


def _unit(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300)  # type: ignore[no-any-return]


def _choose_sides(probe: _Probe, patches: NDArray[np.void]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """For each patch 1 if its front is outside, -1 if its back is, or 0; and whether that is a guess."""
    area, along, against, volume, border = (
        patches[name] for name in ("area", "along", "against", "volume", "border")
    )
    is_closed, has_volume = border == 0, border * border < _WIDEST_BORDER * area
    is_believed = np.abs(along - against) >= _AGREEMENT * area
    if np.minimum(along, against).sum() > (1 - _AGREEMENT) / 2 * area.sum():
        is_believed &= has_volume  # among so many flipped faces, small patches agree only by chance
    sides = np.where(along >= against, 1.0, -1.0)

    # A piece of a larger object may well be concave, so open patches alone never turn a mesh inside out.
    enclosed = sides * volume * (is_believed & has_volume)
    has_solids = (is_closed & is_believed).any() or (enclosed > 0).any()
    if has_solids and enclosed.sum() + np.abs(volume[has_volume & ~is_believed]).sum() < 0:
        sides, enclosed = -sides, -enclosed
    is_hollow, is_unknown = (enclosed < 0) & has_solids, ~is_believed & (area > 0)
    if not (is_hollow | is_unknown).any():
        return sides, is_unknown

    is_shared = patches["meets_others"] & (patches["copies"] > 1)
    front, back = probe.escapes(is_hollow | is_unknown | is_shared)
    is_exposed = np.where(sides > 0, back - front, front - back) > (0 if is_closed.all() else _LEAKAGE)
    sides[is_hollow & is_exposed] *= -1  # a cavity cannot be seen, so this is a part that is inside out
    sides[is_unknown & (along + against < area / 2)] = 0  # mostly doubled: a sheet, or a wall within
    if (is_hollow & is_exposed | is_unknown).any():
        sides[is_shared & (front + back == 0)] = 0  # a wall whose two sides would cancel, if wound rightly
    is_decided = is_unknown & (np.abs(front - back) > (front + back) / 8)
    sides[is_decided] = np.sign(front - back)[is_decided]
    return sides, is_unknown


@kernel
def _pair_past_doubles(rings: Array[Int32], counts: Array[Int32], partners: Array[Int32]) -> None:
    """Where a doubled wall meets a surface, as between solids that touch, the surface carries on."""
    for wall in range(len(rings)):
        if counts[wall // 3] == 0 and rings[wall] != NONE and partners[wall] == NONE:
            first = rings[wall]
            second = rings[first]
            if rings[second] == wall and counts[first // 3] != 0 and counts[second // 3] != 0:
                partners[first], partners[second] = second, first


@kernel
def _measure(
    points: Array[Uniform3],
    faces: Array[Int32],
    counts: Array[Int32],
    rings: Array[Int32],
    partners: Array[Int32],
    of_face: Array[Int32],
    is_reversed: Array[Byte],
    patches: Array[_Patch],
    areas: Array[float],
) -> None:
    for face in range(len(of_face)):
        if of_face[face] == NONE:
            continue
        patch, sign = patches[of_face[face]], 1 - 2 * is_reversed[face]
        corners = face_corners(points, faces, face)
        a, b, c = corners
        if patch.copies == 0:
            patch.apex, patch.copies = a, max(abs(counts[face]), 1)
        normal = cross(b - a, c - a)
        area = sqrt(dot(normal, normal)) / 2
        areas[face], patch.copies = area, min(patch.copies, max(abs(counts[face]), 1))
        patch.area += area
        patch.along += area if sign * counts[face] > 0 else 0.0
        patch.against += area if sign * counts[face] < 0 else 0.0
        patch.volume += sign * dot(a - patch.apex, normal) / 6
        for k in range(3):
            if partners[3 * face + k] == NONE:
                step = corners[(k + 1) % 3] - corners[k]
                patch.border += sqrt(dot(step, step))
                patch.meets_others |= rings[3 * face + k] != 3 * face + k


@kernel
def _weigh(
    of_face: Array[Int32], is_reversed: Array[Byte], sides: Array[Single], weights: Array[Single]
) -> int:
    """Returns whether all the weights are 1."""
    is_plain = True
    for face in range(len(weights)):
        weights[face] = 0.0 if of_face[face] == NONE else sides[of_face[face]] * (1 - 2 * is_reversed[face])
        is_plain &= weights[face] == 1
    return 1 if is_plain else 0


@kernel
def _find_rim(faces: Array[Int32], weights: Array[Single], rings: Array[Int32], rim: Array[Int32]) -> int:
    """Sum the weights round each ring, which uses the rings up. Returns the length of the rim."""
    count = 0
    for first in range(len(rings)):
        edge, net = first, 0.0
        while rings[edge] != NONE:
            net += weights[edge // 3] if faces[edge] == faces[first] else -weights[edge // 3]
            onward = rings[edge]
            rings[edge], edge = NONE, onward
        for _ in range(int(abs(net))):
            start, end = faces[first], faces[following(first)]
            rim[2 * count], rim[2 * count + 1] = (start, end) if net > 0 else (end, start)
            count += 1
    return count
