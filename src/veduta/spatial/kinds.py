"""The three kinds of index: what `index=` takes, and a look inside each."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import Lines, Mesh
from veduta.geometry.local import MAX_FACES, local_points
from veduta.scene.scene import as_mesh
from veduta.simd import WIDTH
from veduta.spatial import outlines, painting, partition
from veduta.spatial.building import EMPTY
from veduta.spatial.bvh import mesh_tree
from veduta.spatial.cells import AlternativesOf, TreeOf
from veduta.spatial.index import SceneIndex
from veduta.spatial.walking import Alternative

_DEEPER_THAN_ANY = 1000
_NO_ALTERNATIVES = np.empty(0, Alternative.dtype)


class IndexStats(NamedTuple):
    """The size of one mesh's index. Empty cells are not counted."""

    nodes: int  # with the leaves
    leaves: int
    depth: int  # 0 for a single leaf
    references: int  # the sum of the leaves' faces
    largest_leaf: int
    bytes: int


class Index(ABC):
    """A way to index meshes. Each mesh's own structure is built on first use, and kept with the mesh."""

    def stats(self, mesh: Mesh) -> IndexStats:
        """The size of this index of `mesh`."""
        if (mesh := as_mesh("mesh", mesh)).is_empty:
            return IndexStats(0, 0, 0, 0, 0, 0)
        nodes, depth, held, size = self._measure(mesh)
        return IndexStats(nodes, len(held), depth, int(held.sum()), int(held.max()), size)

    def cells(self, mesh: Mesh, depth: int | None = None) -> Lines:
        """The leaves' boxes, or a BSP tree's planes, down to `depth` and in the mesh's coordinates."""
        depth = (
            _DEEPER_THAN_ANY if depth is None else min(checks.integer("depth", depth, 0), _DEEPER_THAN_ANY)
        )
        mesh = as_mesh("mesh", mesh)
        return Lines([], []) if mesh.is_empty else self._outline(mesh, depth)

    @abstractmethod
    def _measure(self, mesh: Mesh) -> tuple[int, int, NDArray[np.int32], int]:
        """The nodes, the depth, the number of faces in each leaf, and the bytes."""

    @abstractmethod
    def _outline(self, mesh: Mesh, depth: int) -> Lines: ...


@dataclass(frozen=True)
class BVH(Index):
    """Nested boxes, with as many to a node as the processor has lanes. Each face is in one leaf."""

    def _measure(self, mesh: Mesh) -> tuple[int, int, NDArray[np.int32], int]:
        tree, sizes = mesh.derived(mesh_tree), [len(children) for children, _ in _bvh_levels(mesh)]
        nodes, leaves = np.asarray(tree.nodes), np.asarray(tree.leaves)
        return sum(sizes), len(sizes) - 1, (leaves["faces"] >= 0).sum(axis=1), nodes.nbytes + leaves.nbytes

    def _outline(self, mesh: Mesh, depth: int) -> Lines:
        levels = zip(range(depth + 1), _bvh_levels(mesh), strict=False)
        shown = np.concatenate(
            [boxes[(children < 0) | (level == depth)] for level, (children, boxes) in levels]
        )
        space = mesh.derived(local_points)
        return outlines.box_edges(*(shown.astype(np.float64).transpose(2, 0, 1) * space.unit + space.origin))


def _bvh_levels(mesh: Mesh) -> Iterator[tuple[NDArray[np.int32], NDArray[np.float32]]]:
    """From the root down: each level's nodes and leaves, as in `Node.children`, and their (N, 3, 2) boxes."""
    tree = mesh.derived(mesh_tree)
    nodes = np.asarray(tree.nodes)
    bounds = nodes["bounds"].reshape(-1, 3, 2, WIDTH).transpose(0, 3, 1, 2)
    children = np.array([tree.root], np.int32)
    boxes = np.stack([bounds[:1, :, :, 0].min(axis=1), bounds[:1, :, :, 1].max(axis=1)], axis=-1)
    while len(children):
        yield children, boxes
        parents = children[children >= 0]
        is_used = nodes["children"][parents] != EMPTY
        children, boxes = nodes["children"][parents][is_used], bounds[parents][is_used]


@dataclass(frozen=True)
class _Partition(Index):
    leaf_size: int = 16
    _rule: ClassVar[int]
    _planes_per_level: ClassVar[int]

    def __post_init__(self) -> None:
        object.__setattr__(self, "leaf_size", checks.integer("leaf_size", self.leaf_size, 1))

    @property
    def _tree_of(self) -> TreeOf:
        return TreeOf(self._rule, min(self.leaf_size, MAX_FACES))

    def _measure(self, mesh: Mesh) -> tuple[int, int, NDArray[np.int32], int]:
        tree = mesh.derived(self._tree_of)
        depths, between = np.divmod(tree.cells["level"], self._planes_per_level)
        held = tree.cells["faces"][partition.leaves_of(tree.cells)]
        return int((between == 0).sum()), int(depths[-1]), held, tree.bytes


class Octree(_Partition):
    """Cubes, each split into eight until it holds at most `leaf_size` faces, as far as limits allow."""

    _rule, _planes_per_level = partition.OCTREE, 3

    def _outline(self, mesh: Mesh, depth: int) -> Lines:
        return outlines.cube_edges(mesh, mesh.derived(self._tree_of).cells, depth)


class BSP(_Partition):
    """Cells split by faces' planes, or across an axis where none divides well, down to `leaf_size` faces."""

    _rule, _planes_per_level = partition.BSP, 1

    def back_to_front(self, mesh: Mesh, eye: ArrayLike) -> Mesh:
        """The faces, cut into triangles of which none hides a later one from `eye`.

        `face_data["face_id"]` is the face that each came from. Faces without area are left out.
        """
        return painting.back_to_front(
            as_mesh("mesh", mesh), self._tree_of.leaf_size, checks.vector("eye", eye)
        )

    def _outline(self, mesh: Mesh, depth: int) -> Lines:
        return outlines.plane_outlines(mesh, mesh.derived(self._tree_of).cells, depth)


_NAMED: dict[str, Index] = {"bvh": BVH(), "octree": Octree(), "bsp": BSP()}


def alternatives(built: SceneIndex, index: str | Index) -> NDArray[np.void]:
    """`Cast.alternatives`, for a query's `index` argument."""
    kind = index if isinstance(index, Index) else _NAMED[checks.choice("index", index, _NAMED)]
    return built.derived(AlternativesOf(kind._tree_of)) if isinstance(kind, _Partition) else _NO_ALTERNATIVES
