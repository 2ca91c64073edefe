"""`Validity`: what `Mesh.check` finds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import topology
from veduta.geometry.borders import Borders, trace_borders
from veduta.geometry.faults import find_duplicates, measure_faces, sort_edges
from veduta.geometry.nesting import inside_out

if TYPE_CHECKING:
    from veduta.geometry.mesh import Mesh

#: The attributes of `Validity` that say where something is wrong, and what one and several are called.
FAULTS = {
    "border_edges": ("border edge", "border edges"),
    "non_manifold_edges": ("non-manifold edge", "non-manifold edges"),
    "non_manifold_vertices": ("non-manifold vertex", "non-manifold vertices"),
    "inconsistent_edges": ("edge between faces that disagree", "edges between faces that disagree"),
    "inward_faces": ("inward face", "inward faces"),
    "degenerate_faces": ("degenerate face", "degenerate faces"),
    "duplicate_faces": ("duplicate face", "duplicate faces"),
}
_SHOWN = 3  # places for each fault


@dataclass(frozen=True, eq=False, repr=False)
class Validity:
    """How a mesh's faces are joined. Coincident vertices count as one, so a UV seam is not a hole.

    Faces are rows of `mesh.faces`, vertices rows of `mesh.vertices`, and edges (N, 2) pairs of vertices.
    A face with two corners in one place is listed as degenerate, and takes no other part.

    Attributes:
        holes: the number of borders. An open sheet's outline is one.
        components: the number of sets of faces that are joined by edges.
        euler_number: vertices − edges + faces.
        genus: the number of handles; None unless the mesh is manifold and two-sided.
        border_edges: those with one face, in order along one hole after another.
        hole_sizes: how many of them each hole has.
        non_manifold_edges: those with more than two faces.
        non_manifold_vertices: those where faces meet that no edges there connect.
        inconsistent_edges: those whose faces disagree about which side is the front.
        inward_faces: those of closed components that are inside out. A cavity is not.
        degenerate_faces: those with no area.
        duplicate_faces: those with the corners of an earlier face, in any order.
        face_components: (F,) each face's component, or -1.
    """

    holes: int
    components: int
    euler_number: int
    genus: int | None
    border_edges: NDArray[np.int32]
    hole_sizes: NDArray[np.int32]
    non_manifold_edges: NDArray[np.int32]
    non_manifold_vertices: NDArray[np.int32]
    inconsistent_edges: NDArray[np.int32]
    inward_faces: NDArray[np.int32]
    degenerate_faces: NDArray[np.int32]
    duplicate_faces: NDArray[np.int32]
    face_components: NDArray[np.int32]

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                checks.read_only(value)

    @property
    def closed(self) -> bool:
        """Whether every edge has at least two faces."""
        return not self.holes

    @property
    def manifold(self) -> bool:
        """Whether the faces round every vertex form one disc, or half a disc on a border."""
        return not len(self.non_manifold_edges) and not len(self.non_manifold_vertices)

    @property
    def oriented(self) -> bool:
        """Whether all neighbours agree about which side is the front. They may still face `inward`."""
        return not len(self.inconsistent_edges)

    @property
    def inward(self) -> bool:
        """Whether any closed component is inside out."""
        return bool(len(self.inward_faces))

    @cached_property
    def hole_edges(self) -> tuple[NDArray[np.int32], ...]:
        """`border_edges`, as an array for each hole."""
        return tuple(np.split(self.border_edges, self.hole_sizes.cumsum())[:-1])

    def __repr__(self) -> str:
        return f"<Validity: {self._headline()}>"

    def __str__(self) -> str:
        return "\n".join([self._headline(), *self._faults()])

    def _headline(self) -> str:
        parts = [
            "closed" if self.closed else _counted(self.holes, "hole", "holes"),
            "manifold" if self.manifold else "not manifold",
            "not oriented" if not self.oriented else "inside out" if self.inward else "oriented",
            _counted(self.components, "component", "components"),
            f"Euler number {self.euler_number:,}" if self.genus is None else f"genus {self.genus:,}",
        ]
        return ", ".join(parts)

    def _faults(self) -> Iterator[str]:
        for name, nouns in FAULTS.items():
            if len(places := getattr(self, name)):
                shown = ["-".join(map(str, np.atleast_1d(place))) for place in places[:_SHOWN]]
                yield f"{_counted(len(places), *nouns)}: {', '.join(shown)}{', ...' * (len(places) > _SHOWN)}"


def examine(mesh: "Mesh") -> Validity:
    """Use as `mesh.derived(examine)`. It takes linear time."""
    faces = topology.first_coincident(mesh.vertices).take(mesh.faces)
    is_kept = topology.has_three_vertices(faces)
    rings = topology.edge_rings(faces, is_kept)
    edges, fans = sort_edges(faces, rings), topology.find_fans(faces, rings)
    borders = trace_borders(faces, edges.open, fans)
    labels, components = topology.find_components(rings)

    first_corners = np.flatnonzero(fans == np.arange(len(fans), dtype=np.int32))
    fan_counts = np.bincount(faces.take(first_corners[is_kept[first_corners // 3]]))
    pinches = np.flatnonzero(fan_counts > 1).astype(np.int32)
    euler_number = int(np.count_nonzero(fan_counts) - edges.total + np.count_nonzero(is_kept))
    has_genus = not len(pinches) and not len(edges.branching)
    has_genus = has_genus and (not len(edges.inconsistent) or _is_two_sided(faces, is_kept, rings))

    volumes, is_flat = measure_faces(mesh.vertices, faces, labels, components)
    volumes[labels[np.concatenate([edges.open, edges.inconsistent]) // 3]] = 0
    is_inward = inside_out(mesh.vertices, faces, labels, volumes)
    return Validity(
        holes=len(borders.sizes),
        components=components,
        euler_number=euler_number,
        genus=(2 * components - len(borders.sizes) - euler_number) // 2 if has_genus else None,
        border_edges=_along_borders(mesh.faces, borders),
        hole_sizes=borders.sizes.copy(),
        non_manifold_edges=_ends(mesh.faces, edges.branching),
        non_manifold_vertices=pinches,
        inconsistent_edges=_ends(mesh.faces, edges.inconsistent),
        inward_faces=_indices(np.append(is_inward, False)[labels] if is_inward.any() else is_inward),
        degenerate_faces=_indices(is_flat),
        duplicate_faces=find_duplicates(faces, edges.suspects),
        face_components=labels,
    )


def _is_two_sided(faces: NDArray[np.int32], is_kept: NDArray[np.bool_], rings: NDArray[np.int32]) -> bool:
    partners = topology.manifold_partners(rings)
    is_reversed = topology.find_patches(faces, is_kept, partners).is_reversed
    one = np.flatnonzero(partners != topology.NONE)
    other = partners[one]
    disagree = faces.take(one) == faces.take(other)
    return np.array_equal(disagree, is_reversed[one // 3] != is_reversed[other // 3])


def _ends(faces: NDArray[np.int32], half_edges: NDArray[np.int32]) -> NDArray[np.int32]:
    return faces.take(topology.end_corners(half_edges))


def _along_borders(faces: NDArray[np.int32], borders: Borders) -> NDArray[np.int32]:
    ends = _ends(faces, borders.edges)
    return np.where((borders.corners == borders.edges)[:, None], ends, ends[:, ::-1])


def _indices(mask: NDArray[Any]) -> NDArray[np.int32]:
    return np.flatnonzero(mask).astype(np.int32)


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"
