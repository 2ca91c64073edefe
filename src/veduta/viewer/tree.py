"""The scene's hierarchy as rows. Of a large one, only the top is listed until more is asked for."""

from collections import Counter, deque
from itertools import islice
from typing import Any

from veduta.geometry import Lines, Mesh, PointCloud, Volume
from veduta.scene import Scene
from veduta.scene.graph import Graph
from veduta.scene.record import Record

#: Rows at first, and more for each request.
FIRST_ROWS, MORE_ROWS = 2000, 1000
_LONGEST_NAME = 200
_KINDS = {Mesh: "mesh", PointCloud: "points", Lines: "lines", Volume: "volume"}


def tree_rows(scene: Scene, expansions: Counter[int | None]) -> list[dict[str, Any]]:
    """Depth first. `expansions` counts the requests for more below each node, or below the top for None."""
    graph = scene._graph
    listed: Counter[int | None] = Counter()
    _list_more(graph, None, FIRST_ROWS, listed)
    for top, count in expansions.items():
        if top is None or top in graph.records:
            _list_more(graph, top, count * MORE_ROWS, listed)
    rows, pending = [], [(id, 0) for id in islice(graph.roots, listed[None])][::-1]
    while pending:
        id, depth = pending.pop()
        record = graph.records[id]
        rows.append(
            {
                "id": id,
                "name": shown_name(record),
                "kind": _kind(record),
                "depth": depth,
                "visible": record.visible,
                "children": len(record.children),
                "listed": listed[id],
            }
        )
        pending += [(child, depth + 1) for child in islice(record.children, listed[id])][::-1]
    return rows


def shown_name(record: Record) -> str | None:
    return record.name and record.name[:_LONGEST_NAME]


def _list_more(graph: Graph, top: int | None, rows: int, listed: Counter[int | None]) -> None:
    """Spend so many rows below `top`, level by level. `listed` counts each node's children that have one."""
    pending = deque([top])
    while pending and rows:
        parent = pending.popleft()
        children = graph.roots if parent is None else graph.records[parent].children
        if more := min(len(children) - listed[parent], rows):
            listed[parent] += more
            rows -= more
        pending += islice(children, listed[parent])


def _kind(record: Record) -> str:
    for kind, name in _KINDS.items():
        if isinstance(record.geometry, kind):
            return name
    return "light" if record.light else "camera" if record.camera else "group"
