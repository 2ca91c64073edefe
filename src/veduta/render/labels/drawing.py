"""Drawing one view with labels among its outputs."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.edges import Edges
from veduta.raster.lens import Lens, lens_for
from veduta.raster.pipeline import Report
from veduta.render.labels.following import Following
from veduta.render.labels.matching import motion_between
from veduta.render.labels.spaces import add_motion, spaces_of
from veduta.render.labels.tables import Labelling, LabelPictures, Positions, Wires
from veduta.render.labels.volumes import label_volume
from veduta.render.labels.writing import write_labels
from veduta.render.remembering import remembered
from veduta.render.request import Request
from veduta.render.views import FLOWS, LABELS, POSITIONS, Look, Pictures, allocate, draw_view
from veduta.scene import Camera
from veduta.scene.clusters import pack_mesh
from veduta.scene.packing import pack_instances
from veduta.scene.snapshot import Layout, Snapshot
from veduta.shading.albedo import find_albedo, pack_paints


def draw_labelled(
    request: Request, snapshot: Snapshot, camera: Camera, pictures: Pictures, look: Look | None
) -> Report:
    """`draw_view`, for any outputs and with any volumes. Flow leads to the request's first destination."""
    labels = {name: picture for name, picture in pictures.items() if name in LABELS}
    others = {name: picture for name, picture in pictures.items() if name not in LABELS}
    labelling, following = _labelling(snapshot, camera, labels, request.scene.labels), None
    if labels.keys() & FLOWS:
        following = Following(request.destinations[0], camera.size, "flow_valid" in labels)
        _add_flow(labelling, snapshot, camera, following)
    if snapshot.volumes:
        report = draw_view(snapshot, camera, {}, None, labelling, last_stage=write_labels)
    else:
        report = draw_view(snapshot, camera, others, look, labelling, last_stage=write_labels)
    if following and "flow_valid" in labels:
        has_wires = any(isinstance(each, Edges) for each in snapshot.layout.geometries)
        following.settle(labels["flow_valid"], has_wires)
    if snapshot.volumes:
        from veduta.render.volumes import draw_with_volumes  # only scenes that have them load it

        others = allocate(("depth", "node_id"), camera.size) | others
        report = draw_with_volumes(snapshot, camera, others, look, request.background)
        for placed in snapshot.volumes:
            label_volume(placed, camera, others, request.scene.labels, following, labels)
    return report


def _labelling(
    snapshot: Snapshot, camera: Camera, pictures: Pictures, labels: Mapping[int, int]
) -> Labelling:
    layout, names = snapshot.layout, pictures.keys()
    labelling = Labelling(
        pictures=LabelPictures(**{name: _as_stored(name, picture) for name, picture in pictures.items()}),
        needs_point=bool(names & {*POSITIONS, *FLOWS}) or layout.has_marks,
        needs_surface=bool(names - {"label", "position"}),
    )
    if camera.is_linear:
        labelling.update(view_from_screen=_view_from_screen(lens_for(camera, 1, True)))
    if "label" in names:
        labelling.update(labels=remembered(layout, _row_labels, labels))
    if layout.has_marks:
        labelling.update(wires=layout.derived(_wires))
    if "albedo" in names:
        labelling.update(find_albedo=find_albedo.address, paints=layout.derived(pack_paints))
    if names & {"object_position", *FLOWS}:
        labelling.update(spaces=spaces_of(snapshot, camera))
    return labelling


def _add_flow(labelling: Labelling, snapshot: Snapshot, camera: Camera, following: Following) -> None:
    later, motion = following.snapshot, motion_between(snapshot.layout, following.snapshot.layout)
    before = snapshot.layout.derived(pack_instances), snapshot.world_from_object, camera.pose
    add_motion(labelling.spaces, *before, motion, later.world_from_object, following.camera.pose)
    labelling.update(
        motion=motion, follow=following.stage, later_view_from_eye=following.camera.view_matrix[:3].tolist()
    )


def _as_stored(name: str, picture: NDArray[Any]) -> object:
    if name in POSITIONS:
        return Positions(wide=picture) if picture.dtype == np.float64 else Positions(narrow=picture)
    return picture.view(np.uint8) if name == "flow_valid" else picture


@functools.lru_cache(64)
def _view_from_screen(lens: Lens) -> Any:
    rows: Any = [*lens.screen_from_view, lens.nearness]
    return np.linalg.inv(rows)[:, [0, 1, 3, 2]].tolist()


def _row_labels(layout: Layout, labels: Mapping[int, int]) -> NDArray[np.int32]:
    return np.array([labels.get(node, -1) for node in layout.node_id.tolist()], np.int32)


def _wires(layout: Layout) -> list[Wires]:
    rows = layout.rows()
    hosts = {node: (row, mesh) for row, (node, mesh, _) in enumerate(rows) if isinstance(mesh, Mesh)}
    wires = [Wires(host=-1)] * len(rows)
    for row, (node, geometry, _) in enumerate(rows):
        if isinstance(geometry, Edges) and node in hosts:
            wires[row] = Wires(host=hosts[node][0], triangle_of=hosts[node][1].shared(_triangles_of_faces))
    return wires


def _triangles_of_faces(mesh: Mesh) -> NDArray[np.int32]:
    return np.argsort(np.asarray(mesh.derived(pack_mesh).face)[: len(mesh.faces)]).astype(np.int32)
