"""The scene's hierarchy as rows. Of a large one, only the top is listed until more is asked for."""

from collections import Counter, deque
from itertools import islice
from typing import Any

from veduta.geometry import Lines, Mesh, PointCloud, Volume
from veduta.scene import Node, Scene
from veduta.scene.watching import child_ids

#: Rows at first, and more for each request.
FIRST_ROWS, MORE_ROWS = 2000, 1000
_LONGEST_NAME = 200
_KINDS = {Mesh: "mesh", PointCloud: "points", Lines: "lines", Volume: "volume"}


def tree_rows(scene: Scene, expansions: Counter[int | None]) -> list[dict[str, Any]]:
    """Depth first. `expansions` counts the requests for more below each node, or below the top for None."""
    listed: Counter[int | None] = Counter()
    _list_more(scene, None, FIRST_ROWS, listed)
    for top, count in expansions.items():
        if top is None or top in scene:
            _list_more(scene, top, count * MORE_ROWS, listed)
    rows, pending = [], [(id, 0) for id in islice(child_ids(scene, None), listed[None])][::-1]
    while pending:
        id, depth = pending.pop()
        node, children = scene.node(id), child_ids(scene, id)
        rows.append(
            {
                "id": id,
                "name": shown_name(node),
                "kind": _kind(node),
                "depth": depth,
                "visible": node.visible,
                "children": len(children),
                "listed": listed[id],
            }
        )
        pending += [(child, depth + 1) for child in islice(children, listed[id])][::-1]
    return rows


def shown_name(node: Node) -> str | None:
    return node.name and node.name[:_LONGEST_NAME]


def _list_more(scene: Scene, top: int | None, rows: int, listed: Counter[int | None]) -> None:
    """Spend so many rows below `top`, level by level. `listed` counts each node's children that have one."""
    pending = deque([top])
    while pending and rows:
        parent = pending.popleft()
        children = child_ids(scene, parent)
        if more := min(len(children) - listed[parent], rows):
            listed[parent] += more
            rows -= more
        pending += islice(children, listed[parent])


def _kind(node: Node) -> str:
    for kind, name in _KINDS.items():
        if isinstance(node.base_geometry, kind):
            return name
    return "light" if node.light else "camera" if node.camera else "group"
