"""Drawing nodes alone, each into no more of the picture than it can cover, for their whole masks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.render.detail import as_seen
from veduta.render.frames.annotations import Annotation, Box, annotation, mask_of
from veduta.render.frames.footprints import footprints
from veduta.render.frames.sources import NodeKey, Source
from veduta.render.views import allocate, draw_view
from veduta.scene import Camera
from veduta.scene.snapshot import Layout, Snapshot
from veduta.scene.volumes import PlacedVolume

_CELL = 4  # pixels along a side of the grid on which boxes are kept apart
_MOST_SHEETS = 64  # the bits in a cell of that grid
_PIXELS_FOR_A_CALL = 100_000  # drawing so many empty ones takes about as long as starting to draw


class _Subject(NamedTuple):
    """What is drawn for one annotation."""

    key: int
    rows: list[int]
    volumes: list[PlacedVolume]
    box: Box


def groups_of(source: Source, nodes: Iterable[NodeKey] | None, descendants: bool) -> dict[int, list[int]]:
    """For the id of each node, or else of each that was drawn, the ids that count as that node."""
    if nodes is None:
        snapshot = source.drawn()
        nodes = sorted({*snapshot.layout.node_id.tolist(), *(each.node_id for each in snapshot.volumes)})
    elif not isinstance(nodes, Iterable):
        raise TypeError(f"nodes must be a list of nodes or ids, got {checks.describe(nodes)}")
    return {id: source.subtree(id) if descendants else [id] for id in map(source.id_of, nodes)}


def annotate(
    snapshot: Snapshot,
    camera: Camera,
    node_id: NDArray[np.int32],
    groups: Mapping[int, list[int]],
    may_coarsen: bool,
) -> dict[int, Annotation]:
    """An annotation for each group of ids. `may_coarsen` says if `node_id` shows levels of detail."""
    snapshot = as_seen(snapshot, camera) if may_coarsen else snapshot
    rows, nothing = snapshot.layout.derived(Layout.rows), np.zeros((0, 0), bool)
    found = dict.fromkeys(groups, annotation(nothing, nothing, 0, 0, camera.size))
    for sheet in _sheets(_subjects(snapshot, camera, groups), camera.size):
        own = [row for each in sheet for row in each.rows]
        volumes = [volume for each in sheet for volume in each.volumes]
        layout = Layout.of_rows([rows[row] for row in own])
        alone = Snapshot(layout, snapshot.world_from_object[own], [], volumes)
        x, y, *_ = crop = _union(each.box for each in sheet)
        covered = _covered(alone, camera.cropped(crop))
        for key, _, _, (left, top, right, bottom) in sheet:
            seen = node_id[top:bottom, left:right]
            mask = mask_of(seen, groups[key])
            # A crop may round an edge the other way. The frame decides, wherever no other node is in the way.
            whole = mask | (covered[top - y : bottom - y, left - x : right - x] & (seen >= 0))
            found[key] = annotation(mask, whole, left, top, camera.size)
    return found


def _subjects(snapshot: Snapshot, camera: Camera, groups: Mapping[int, list[int]]) -> Iterator[_Subject]:
    """The groups that may be in the picture."""
    layout, volumes = snapshot.layout, {each.node_id: each for each in snapshot.volumes}
    wanted = np.flatnonzero(np.isin(layout.node_id, [id for ids in groups.values() for id in ids]))
    geometries = [layout.geometries[index] for index in layout.mesh_index[wanted]]
    boxes = footprints(geometries, snapshot.world_from_object[wanted], camera)
    parts: dict[int, list[tuple[int, Box]]] = defaultdict(list)  # a node with wires has two
    for id, row, box in zip(layout.node_id[wanted].tolist(), wanted.tolist(), boxes.tolist(), strict=True):
        if box[0] < box[2] and box[1] < box[3]:
            parts[id].append((row, box))
    for key, ids in groups.items():
        own = [part for id in ids for part in parts.get(id, ())]
        own_volumes = [volumes[id] for id in ids if id in volumes]
        if own or own_volumes:
            box = (0, 0, *camera.size) if own_volumes else _union(box for _, box in own)
            yield _Subject(key, [row for row, _ in own], own_volumes, box)


def _sheets(subjects: Iterable[_Subject], size: tuple[int, int]) -> Iterator[list[_Subject]]:
    """Subjects whose boxes are apart cannot hide each other, so they can share one drawing."""
    taken = np.zeros((size[1] // _CELL + 1, size[0] // _CELL + 1), np.uint64)
    sheets: dict[int, list[_Subject]] = defaultdict(list)
    for subject in subjects:
        left, top, right, bottom = (edge // _CELL for edge in subject.box)
        cells = taken[top : bottom + 1, left : right + 1]
        busy = int(np.bitwise_or.reduce(cells, axis=None))
        if (first_free := ~busy & (busy + 1)) >> _MOST_SHEETS:
            yield [subject]
        else:
            cells |= np.uint64(first_free)
            sheets[first_free].append(subject)
    for sheet in sheets.values():
        left, top, right, bottom = _union(each.box for each in sheet)
        if (right - left) * (bottom - top) <= len(sheet) * _PIXELS_FOR_A_CALL:
            yield sheet
        else:
            yield from ([each] for each in sheet)


def _union(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _covered(snapshot: Snapshot, camera: Camera) -> NDArray[np.bool_]:
    pictures = allocate(("node_id",), camera.size)
    if snapshot.volumes:
        from veduta.render.volumes import draw_with_volumes  # only scenes that have them load it

        draw_with_volumes(snapshot, camera, pictures, None, (0, 0, 0, 0))
    else:
        draw_view(snapshot, camera, pictures)
    return pictures["node_id"] >= 0
