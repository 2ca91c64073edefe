"""Following a scene that its user goes on editing, as a viewer does, at little cost for each node."""

from collections import Counter
from collections.abc import Callable, Collection

from veduta.geometry.base import Geometry
from veduta.scene.scene import Scene


def watch(scene: Scene, method: Callable[[], object]) -> None:
    """Call a bound method after each edit, for as long as its object lives. Copies are not watched.

    It runs on the editing thread, perhaps under the lock of all scenes: it must only take note.
    """
    scene._graph.watch(method)


def unwatch(scene: Scene, method: Callable[[], object]) -> None:
    scene._graph.unwatch(method)


def copy_to_draw(scene: Scene) -> Scene:
    """A copy that keeps its layout, and all that is packed from it, from one copy to the next."""
    try:
        return scene._with_graph(scene._graph.copy_to_pose())
    except ValueError:  # It cannot be drawn, as drawing will report; but its nodes can be listed.
        return scene.copy()


def node_count(scene: Scene) -> int:
    return len(scene._graph.columns.row)


def child_ids(scene: Scene, parent: int | None) -> Collection[int]:
    """Those directly below a node, or at the top for None. Not a copy, so ask a scene that nobody edits."""
    return scene._graph.children.get(parent, ())


def visible_geometries(scene: Scene) -> Counter[Geometry | None]:
    """How many visible nodes show each geometry."""
    return Counter(map(scene._graph.columns.geometry.get, scene._graph.walk(visible_only=True)))
