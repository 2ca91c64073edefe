"""The order and the parents of a document's nodes."""

from veduta.io.gltf.reading.record import Record


def depth_first(root: Record) -> list[tuple[Record, Record | None]]:
    """The nodes of the default scene, each with its parent. Without scenes, that is all nodes."""
    nodes = root.children("nodes")
    children = [node.indices("children", nodes) for node in nodes]
    tops = _without_parents(nodes, children)
    if scenes := root.children("scenes"):
        tops = (root.follow("scene", scenes) if "scene" in root else scenes[0]).indices("nodes", nodes)
    parents: dict[Record, Record | None] = {}
    pending: list[tuple[int, Record | None]] = [(index, None) for index in reversed(dict.fromkeys(tops))]
    while pending:
        index, parent = pending.pop()
        node = nodes[index]
        if node in parents:
            raise ValueError(f"{node.place} has two parents")
        parents[node] = parent
        pending += [(child, node) for child in reversed(children[index])]
    return list(parents.items())


def _without_parents(nodes: list[Record], children: list[list[int]]) -> list[int]:
    """Also refuses a cycle, in any scene: what remains when nodes without parents are taken off in turn."""
    parent_counts = [0] * len(nodes)
    for each in children:
        for child in each:
            parent_counts[child] += 1
    tops = [index for index, count in enumerate(parent_counts) if not count]
    pending = tops.copy()
    while pending:
        for child in children[pending.pop()]:
            parent_counts[child] -= 1
            if not parent_counts[child]:
                pending.append(child)
    for node, count in zip(nodes, parent_counts, strict=True):
        if count:
            raise ValueError(f"{node.place} is in or below a cycle")
    return tops
