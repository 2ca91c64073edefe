"""`Copy`: the file that assimp is given, and helpers for preparing one."""

import graphlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Polygons
from veduta.geometry.triangulation import cut_polygons
from veduta.io.report import Report
from veduta.io.source import MAX_NODES

T = TypeVar("T")

# Nodes can show other nodes many times over, so a small file could ask for billions.
MAX_DEPTH = 500


class Picture(NamedTuple):
    """A texture's image: the path that the model gives, and the image file itself if it is embedded."""

    reference: str
    contents: bytes | None = None


class Size(NamedTuple):
    """Of a geometry. Each of its parts has one material, and gets a node."""

    parts: int
    triangles: int


@dataclass
class Copy:
    """A model rewritten for assimp, and what is needed to make sense of the result.

    assimp cuts names short, renames duplicates and decodes paths in its own way. So the copy has keys in
    their place, which also leaves it with no reference to any other file.

    Attributes:
        extension: picks assimp's importer. Just one claims each, so the contents have no say.
        hidden: the keys for the names of nodes that are not to be shown.
        nodes, triangles: how many the scene has, counting every instance.
    """

    extension: str
    chunks: list[bytes | memoryview] = field(default_factory=list)
    names: dict[str, str | None] = field(default_factory=dict)
    hidden: set[str] = field(default_factory=set)
    pictures: dict[str, Picture] = field(default_factory=dict)
    nodes: int = 0
    triangles: int = 0

    def key_for_name(self, name: str | None) -> str:
        key = f"name{len(self.names)}_"
        self.names[key] = name or None
        return key

    def key_for_picture(self, reference: str, contents: bytes | None = None) -> str:
        key = f"picture{len(self.pictures)}"
        self.pictures[key] = Picture(reference, contents)
        return key


def measure_hierarchy(
    root: T, children: Mapping[T, Sequence[T]], shown: Mapping[T, Sequence[Size]]
) -> tuple[int, int]:
    """The nodes and triangles under `root`, given the size of each geometry that each node shows.

    Refuses cycles, and hierarchies that are too deep or too large. Messages name a node by its `str`.
    """
    try:
        leaves_first = list(graphlib.TopologicalSorter(children).static_order())
    except graphlib.CycleError as error:
        raise ValueError(f"{error.args[1][0]} is part of a cycle of nodes") from None
    nodes: dict[T, int] = {}
    triangles: dict[T, int] = {}
    depth: dict[T, int] = {}
    for node in leaves_first:
        below, sizes = children.get(node, ()), shown.get(node, ())
        nodes[node] = max(sum(size.parts for size in sizes), 1) + sum(nodes[child] for child in below)
        triangles[node] = sum(size.triangles for size in sizes) + sum(triangles[child] for child in below)
        depth[node] = 1 + max((depth[child] for child in below), default=0)
        if nodes[node] > MAX_NODES:
            raise ValueError(f"{node} holds {nodes[node]:,} nodes and parts; the limit is {MAX_NODES:,}")
        if depth[node] > MAX_DEPTH:
            raise ValueError(f"{node} has nodes nested more than {MAX_DEPTH} deep")
    return nodes[root], triangles[root]


def triangle_corners(
    points: NDArray[Any], indices: NDArray[Any], sizes: NDArray[Any], report: Report
) -> NDArray[np.intp]:
    """(F, 3) positions in `indices` of the triangles that fill polygons of these sizes.

    assimp's own triangulation drops polygons that it finds hard.
    """
    is_face = sizes >= 3
    if not is_face.all():
        report.leave_out("lines and points")
    corners = np.flatnonzero(np.repeat(is_face, sizes))
    if (sizes <= 3).all():
        return corners.reshape(-1, 3)
    return corners[cut_polygons(points, Polygons(indices[corners], sizes[is_face])).corners]
