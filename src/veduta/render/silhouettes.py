"""Drawing nodes alone, each into no more of the picture than it can cover, for their whole masks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.render.annotations import Annotation, Box, annotation, mask_of, pixels_in
from veduta.render.detail import as_seen
from veduta.render.footprints import footprints
from veduta.render.sources import NodeKey, Source, id_of
from veduta.render.views import allocate, draw_view
from veduta.scene import Camera
from veduta.scene.snapshot import Layout, Snapshot


def groups_of(source: Source, nodes: Iterable[NodeKey] | None, descendants: bool) -> dict[int, list[int]]:
    """For the id of each node, or else of each that was drawn, the ids that count as that node."""
    if nodes is None:
        snapshot = source.drawn()
        nodes = sorted({*snapshot.layout.node_id.tolist(), *(each.node_id for each in snapshot.volumes)})
    elif not isinstance(nodes, Iterable):
        raise TypeError(f"nodes must be a list of nodes or ids, got {checks.describe(nodes)}")
    return {id: source.subtree(id) if descendants else [id] for id in map(id_of, nodes)}


def annotate(
    snapshot: Snapshot,
    camera: Camera,
    node_id: NDArray[np.int32],
    groups: Mapping[int, list[int]],
    may_coarsen: bool,
) -> dict[int, Annotation]:
    """An annotation for each group of ids. `may_coarsen` says if `node_id` shows levels of detail."""
    snapshot = as_seen(snapshot, camera) if may_coarsen else snapshot
    rows, volumes = snapshot.layout.rows(), {each.node_id: each for each in snapshot.volumes}
    wanted = {id for ids in groups.values() for id in ids}
    rows_of: dict[int, list[int]] = defaultdict(list)  # a node with wires has two
    for row, (id, _, _) in enumerate(rows):
        if id in wanted:
            rows_of[id].append(row)
    used = [row for own in rows_of.values() for row in own]
    boxes = np.zeros((len(rows), 4), np.intp)
    boxes[used] = footprints([rows[row][1] for row in used], snapshot.world_from_object[used], camera)
    is_in_view = (boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])

    found, nothing = {}, np.zeros((0, 0), bool)
    for key, ids in groups.items():
        own = [row for id in ids for row in rows_of.get(id, ()) if is_in_view[row]]
        own_volumes = [volumes[id] for id in ids if id in volumes]
        if not (own or own_volumes):
            found[key] = annotation(nothing, nothing, 0, 0, camera.size)
            continue
        box = (0, 0, *camera.size) if own_volumes else _union(boxes[own])
        layout = Layout.of_rows([rows[row] for row in own])
        alone = Snapshot(layout, snapshot.world_from_object[own], [], own_volumes)
        seen = node_id[pixels_in(box)]
        mask = mask_of(seen, ids)
        # A crop may round an edge the other way. The frame decides, wherever no other node is in the way.
        whole = mask | (_covered(alone, camera.cropped(box)) & (seen >= 0))
        found[key] = annotation(mask, whole, box[0], box[1], camera.size)
    return found


def _union(boxes: NDArray[np.intp]) -> Box:
    lefts, tops, rights, bottoms = boxes.T.tolist()
    return min(lefts), min(tops), max(rights), max(bottoms)


def _covered(snapshot: Snapshot, camera: Camera) -> NDArray[np.bool_]:
    pictures = allocate(("node_id",), camera.size)
    if snapshot.volumes:
        from veduta.render.volumes import draw_with_volumes  # only scenes that have them load it

        draw_with_volumes(snapshot, camera, pictures, None, (0, 0, 0, 0))
    else:
        draw_view(snapshot, camera, pictures)
    return pictures["node_id"] >= 0
