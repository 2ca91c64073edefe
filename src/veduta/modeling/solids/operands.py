"""From a mesh to the solid that it bounds, or to an error that says why it bounds none."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import measures, topology
from veduta.geometry.mesh import Mesh
from veduta.geometry.nesting import winding_at
from veduta.geometry.topology import NONE, following
from veduta.modeling.mending.repairing import crack_width, repair
from veduta.modeling.solids.frames import Frame
from veduta.modeling.solids.shells import Surface, solid_of
from veduta.modeling.vectors import direction
from veduta.scene.foreign import Foreign
from veduta.scene.scene import Scene, as_mesh
from veduta.simd import Array, Byte, Exact3, Int32, cross, dot, floor, kernel, sqrt

_MOST_PLACES = 3
# A surface is tried just outside so many spots, spread by area. A scan may have slivers that cross, which
# spoil nothing but themselves; one with more than a hundredth of its area buried has no clear inside.
_PROBES, _PROBES_PER_FACE, _MOST_BURIED = 1024, 8, 0.01
_PROBE_HEIGHT = 1e-11  # in the frame's units
_LEAST_VOLUME = 1e-12  # in those too; a shell with less may be a sheet with two sides
_STRIDE = 0.7548776662466927  # its multiples and its square's cover a square evenly: 1 / the plastic number


class Operand(NamedTuple):
    """A mesh, and how its faces are joined."""

    mesh: Mesh
    faces: NDArray[np.int32]  # with coincident vertices as one
    rings: NDArray[np.int32]
    border: NDArray[np.intp]  # the half-edges that have no second face

    @classmethod
    def of(cls, mesh: Mesh) -> Self:
        """It is repaired if only rounding leaves it open: CAD programs write 0 here and 1e-17 there."""
        given = cls._exactly(mesh)
        if len(given.border):
            width = crack_width(mesh)
            if given._has_crack(width):
                mended = cls._exactly(repair(mesh, tolerance=width))
                if not len(mended.border) and not mended.mesh.is_empty:
                    return mended
        return given

    @classmethod
    def _exactly(cls, mesh: Mesh) -> Self:
        faces = topology.first_coincident(mesh.vertices).take(mesh.faces)
        rings = _rings(faces)
        return cls(mesh, faces, rings, np.flatnonzero(rings == np.arange(len(rings), dtype=np.int32)))

    def bounds_a_solid(self, name: str) -> bool:
        """Whether it is one closed, manifold, outward shell. One that passes through itself is refused."""
        mesh, faces, rings, _ = self
        seen = np.zeros(len(mesh.vertices), np.uint8), np.zeros(len(rings), np.uint8)
        if not _has_only_discs(faces, rings, *seen) or topology.find_components(rings)[1] != 1:
            return False
        frame = Frame.around(mesh.bounds)
        points = frame.to_local(mesh.vertices)
        if measures.volume(points, faces, points[faces[0, 0]]) <= _LEAST_VOLUME:
            return False
        _refuse_overlap(name, frame, points, faces)
        return True

    def _has_crack(self, width: float) -> bool:
        from scipy.spatial import KDTree

        points = self.mesh.vertices[np.unique(self.faces.ravel()[self.border])]
        distances, _ = KDTree(points).query(points, [2], distance_upper_bound=width)
        return bool(np.isfinite(distances).any())


def triangles_of(name: str, given: Mesh | Scene | Foreign) -> Mesh:
    """The triangles. A scene of only points, lines or volumes must not pass for an empty solid."""
    mesh = as_mesh(name, given)
    if mesh.is_empty and isinstance(given, Scene) and given.snapshot().boxed.layout.has_marks:
        raise ValueError(
            f"{name} has no triangles: make a mesh of a volume with modeling.isosurface, "
            "or of points with modeling.reconstruct"
        )
    return mesh


def as_solid(name: str, operand: Operand, frame: Frame, first_face: int) -> Any:
    """The mesh as a Manifold in `frame`, whose faces are numbered from `first_face`."""
    from manifold3d import Manifold, ManifoldError

    mesh, faces, rings, border = operand
    if mesh.is_empty:
        return Manifold()
    if len(border):
        raise ValueError(
            f"{name} is open, so it has no inside: {len(border):,} edges have only one face, "
            f"{_places(mesh, border)}. Close it with modeling.fill_holes, or wrap it with modeling.watertight"
        )
    surface = Surface(frame.to_local(mesh.vertices), faces, np.arange(len(faces)) + first_face)
    partners = topology.manifold_partners(rings)
    crowded = np.flatnonzero((partners == NONE) & (rings != NONE))
    try:
        if len(crowded):
            surface = _unpinched(surface, mesh.faces)
            partners = topology.manifold_partners(_rings(surface.faces))
        return solid_of(
            surface, partners, lambda shell: _refuse_overlap(name, frame, shell.points, shell.faces)
        )
    except ManifoldError:
        fault = (
            f"more than two faces share an edge {_places(mesh, crowded)}"
            if len(crowded)
            else "it is flat or one-sided"
        )
        raise ValueError(
            f"{name} is not the surface of a solid: {fault}. "
            "Mend it with modeling.repair, or wrap it with modeling.watertight"
        ) from None


def _rings(faces: NDArray[np.int32]) -> NDArray[np.int32]:
    return topology.edge_rings(faces, topology.has_three_vertices(faces))


def _unpinched(surface: Surface, given: NDArray[np.int32]) -> Surface:
    """Solids that touch along edges, parted: as their own indices have it, or else as manifold3d finds."""
    rings = _rings(given)
    if np.array_equal(topology.manifold_partners(rings), rings):
        return surface._replace(faces=given)
    mesh = surface.to_manifold().to_mesh64()
    faces = np.asarray(mesh.tri_verts, np.int32).reshape(-1, 3)
    return Surface(np.array(mesh.vert_properties), faces, np.array(mesh.face_id))


def _refuse_overlap(name: str, frame: Frame, points: NDArray[np.float64], faces: NDArray[np.int32]) -> None:
    """Refuse a connected surface that passes through itself. It faces outward, and lies in `frame`."""
    probes = np.empty((min(_PROBES_PER_FACE * len(faces), _PROBES), 3))
    if not _place_probes(points, faces, np.empty(len(faces)), probes):
        return
    is_buried = winding_at(points, faces, probes) != 0
    if np.count_nonzero(is_buried) > _MOST_BURIED * len(probes):
        low, high = measures.bounds(frame.to_world(probes[is_buried]))
        raise ValueError(
            f"{name} passes through itself, between {_point(low)} and {_point(high)}, so its inside is "
            "unclear. Wrap it with modeling.watertight"
        )


@kernel
def _has_only_discs(
    faces: Array[Int32], rings: Array[Int32], is_visited: Array[Byte], is_passed: Array[Byte]
) -> int:
    """1 if every edge is run along once each way, and one walk round each vertex passes all its corners."""
    for edge in range(len(rings)):
        other = rings[edge]
        if other == NONE or rings[other] != edge or faces[other] == faces[edge]:
            return 0
    for first in range(len(rings)):
        if not is_passed[first]:
            if is_visited[faces[first]]:
                return 0
            is_visited[faces[first]], corner = 1, first
            while not is_passed[corner]:
                is_passed[corner], corner = 1, following(rings[corner])
    return 1


@kernel
def _place_probes(
    points: Array[Exact3], faces: Array[Int32], totals: Array[float], probes: Array[Exact3]
) -> int:
    """Spread them by area, just outside the faces. Returns 0 if there is no area."""
    total = 0.0
    for face in range(len(totals)):
        a = points[faces[3 * face]]
        normal = cross(points[faces[3 * face + 1]] - a, points[faces[3 * face + 2]] - a)
        total += sqrt(dot(normal, normal))
        totals[face] = total
    face = 0
    for i in range(len(probes)):
        while totals[face] < (i + 0.5) / len(probes) * total:
            face += 1
        a = points[faces[3 * face]]
        ab, ac = points[faces[3 * face + 1]] - a, points[faces[3 * face + 2]] - a
        u, v = (i + 1) * _STRIDE, (i + 1) * _STRIDE * _STRIDE
        u, v = sqrt(u - floor(u)), v - floor(v)
        probes[i] = a + (ab * (1 - v) + ac * v) * u + direction(cross(ab, ac)) * _PROBE_HEIGHT
    return 1 if total > 0 else 0


def _places(mesh: Mesh, half_edges: NDArray[np.intp]) -> str:
    """A few of the places where the edges start, each as far as can be from those before."""
    starts = mesh.vertices[mesh.faces.ravel()[half_edges]].astype(np.float64)
    chosen: list[NDArray[np.float64]] = []
    distances = np.full(len(starts), np.inf)
    while len(chosen) < _MOST_PLACES and distances.max() > 0:
        chosen.append(starts[distances.argmax()])
        distances = np.minimum(distances, np.linalg.norm(starts - chosen[-1], axis=1))
    return "as at " + ", ".join(map(_point, chosen))


def _point(point: NDArray[np.float64]) -> str:
    return "({:.7g}, {:.7g}, {:.7g})".format(*point + 0.0)
