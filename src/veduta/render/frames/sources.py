"""`Source`: what a frame remembers of the scene that it shows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from veduta import checks
from veduta.scene import Node, Scene
from veduta.scene.scene import lineage_of
from veduta.scene.snapshot import Snapshot

#: A node, or its id.
NodeKey = Node | int


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    """A scene at one moment. Its parts are immutable, so it shares them and copies nothing.

    Attributes:
        children: by id, for the nodes that have any.
        snapshot: None after pickling, which would otherwise send every mesh and texture with every frame.
        lineage: the scene's, by which its nodes are told from those of other scenes.
    """

    children: Mapping[int, tuple[int, ...]]
    snapshot: Snapshot | None
    lineage: object = None

    def id_of(self, node: NodeKey) -> int:
        if isinstance(node, Node):
            if self.lineage and lineage_of(node) not in (None, self.lineage):
                raise ValueError(
                    f"node is not of the scene that this frame shows, nor of a copy of it: {node!r}; "
                    "if their ids agree, give node.id"
                )
            return node.id
        if isinstance(node, bool) or not hasattr(node, "__index__") or np.ndim(node):
            raise TypeError(f"node must be a Node or a node's id, got {checks.describe(node)}")
        return checks.integer("a node's id", node, 0, 2**31 - 1)

    def subtree(self, node: NodeKey) -> list[int]:
        """The ids of a node and of all that were below it."""
        ids = [self.id_of(node)]
        for id in ids:
            ids += self.children.get(id, ())
        return ids

    def drawn(self) -> Snapshot:
        if self.snapshot is None:
            raise ValueError(
                "this frame was pickled, which leaves its scene behind: "
                "ask before pickling, or use frame.with_scene(scene)"
            )
        return self.snapshot

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (dict(self.children), None)

    def __deepcopy__(self, memo: object) -> "Source":
        return replace(self)


def source_of(scene: Scene) -> Source:
    return Source(scene.hierarchy, scene.snapshot(), lineage_of(scene))
