"""`Following`: the later view that one view's flow leads to, and what it shows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.raster.lens import lens_for
from veduta.render.flow_targets import Destination
from veduta.render.labels.flow import STEEPEST, Doubt, LaterView, follow
from veduta.render.labels.precision import pixel_sizes
from veduta.render.views import OUTPUTS, draw_view
from veduta.scene import Camera
from veduta.scene.optics import lens_model
from veduta.scene.snapshot import Layout
from veduta.simd import Stage, empty

_SEEN = "depth", "node_id", "face_id"
# In widths of a pixel: how far from a face's plane a point on its edge may seem to be.
_ON_FACE = 1 / 128
# In parts of their distance: surfaces this close cannot be told apart in float32.
_ROUNDING = 2.0**-20


class Following:
    """Draw with `stage`, then `settle` what that left in doubt."""

    def __init__(self, destination: Destination, size: tuple[int, int], needs_visibility: bool) -> None:
        self._scene, self.camera = destination
        self.snapshot, camera = self._scene.snapshot(), self.camera
        self._view = view = LaterView(width=camera.size[0], height=camera.size[1], is_linear=camera.is_linear)
        if camera.optics is None:
            view.update(pixel_from_view=np.reshape(camera.pixel_from_view, (3, 4)).tolist())
            view.update(viewer=lens_for(camera, 1, True).viewer)
        else:
            view.update(lens=lens_model(camera.optics), viewer=(0, 0, 0, 1))
        if needs_visibility:
            self._pixel_size = pixel_sizes(camera).usual
            self._doubts = np.empty(size[0] * size[1], Doubt.dtype)  # few of its pages are ever touched
            padded = {name: empty((view.height + 1, view.width), OUTPUTS[name][1]) for name in _SEEN}
            self._seen = {name: picture[:-1] for name, picture in padded.items()}
            self._draw(camera)
            view.update(**padded, pixel_size=self._pixel_size, flow_width=size[0], doubts=self._doubts)
        self.stage = Stage(follow, view)

    def settle(self, flow_valid: NDArray[np.bool_], has_wires: bool) -> None:
        """`has_wires` says if the first view has a wireframe."""
        doubts = self._doubts[: self._view.doubt_count[0]]
        if not len(doubts):
            return
        pixels, depth, node_id = (
            np.stack([doubts["x"], doubts["y"]], axis=1),
            doubts["depth"],
            doubts["node_id"],
        )
        verdicts, is_settled = np.zeros(len(doubts), bool), np.zeros(len(doubts), bool)
        if (is_face := doubts["face_id"] >= 0).any():
            verdicts, is_settled = self._trace(pixels, doubts, has_wires)
            is_settled &= is_face
        if self.snapshot.layout.has_marks or self.snapshot.volumes:  # rays pass through these
            nearest = self._nearest(pixels)
            is_traced = np.isin(self._seen["node_id"][nearest], self.snapshot.layout.derived(_traced_nodes))
            is_settled &= is_traced | (self._seen["node_id"][nearest] < 0) | ~verdicts
        if len(rest := np.flatnonzero(~is_settled)):
            verdicts[rest] = self.shows(pixels[rest], depth[rest], node_id[rest], is_face[rest])
        flow_valid.reshape(-1)[doubts["pixel"]] = verdicts

    def shows(self, pixels: Any, depth: Any, node_id: Any, is_face: Any = False, slack: float = 0.0) -> Any:
        """By the nearest pixel alone, whether points that land in the picture are visible.

        Its surface may lie before a point by `slack`, and by as much as a steep one rises within a pixel.
        """
        nearest = self._nearest(pixels)
        seen_id, gap = self._seen["node_id"][nearest], depth - self._seen["depth"][nearest]
        is_level = gap <= slack + STEEPEST * self._width_at(depth)
        # A face's point may lie beside the pixel's centre, before what that shows.
        is_before = is_face & ((seen_id < 0) | (gap < 0))
        return np.where(seen_id == node_id, is_level, is_before)

    def _trace(self, pixels: Any, doubts: Any, has_wires: bool) -> tuple[Any, Any]:
        """Whether a ray finds each point, and whether that answer counts."""
        from veduta.spatial.queries import pick  # flow without a doubt needs none of it

        hits, width = pick(self._scene, self.camera, pixels), self._width_at(doubts["depth"])
        with np.errstate(invalid="ignore"):  # A point beyond float32 is as far as a miss, and NaN is no tie.
            is_own_node, gap = hits.node_id == doubts["node_id"], doubts["distance"] - hits.distance
        verdicts = is_own_node & (hits.face_id == doubts["face_id"])
        # A point on an edge lies on the next face too.
        if len(near := np.flatnonzero(is_own_node & ~verdicts & (np.abs(gap) <= width))):
            normals = pick(self._scene, self.camera, pixels[near]).normal
            cosines = (normals * self.camera.rays(pixels[near])[1]).sum(axis=1)
            cosines[doubts["is_turned"][near]] = 1  # just round a contour, it is near the face that hides it
            verdicts[near] = np.abs(gap[near] * cosines) <= _ON_FACE * width[near]
        # Only the picture knows which of two coincident surfaces wins, and where a cut-out has holes.
        is_tie = np.abs(gap) <= _ROUNDING * doubts["distance"]
        may_pass = (gap > 0) & np.isin(hits.node_id, self.snapshot.layout.derived(_see_through_nodes))
        # A wire's points lie before its face, or beside it, where no ray finds them.
        may_be_wire = has_wires & (gap < 0)
        return verdicts, verdicts | ~(is_tie | may_pass | may_be_wire)

    def _draw(self, camera: Camera) -> None:
        if self.snapshot.volumes:
            from veduta.render.volumes import draw_with_volumes  # only scenes that have them load it

            draw_with_volumes(self.snapshot, camera, self._seen, None, (0, 0, 0, 0))
        else:
            draw_view(self.snapshot, camera, self._seen)

    def _nearest(self, pixels: NDArray[Any]) -> tuple[Any, Any]:
        x, y = np.minimum(np.floor(pixels + 0.5).astype(np.intp), np.subtract(self.camera.size, 1)).T
        return y, x

    def _width_at(self, depth: Any) -> Any:
        return self._pixel_size[0] * np.abs(depth) + self._pixel_size[1]


def _traced_nodes(layout: Layout) -> list[int]:
    return [node for node, geometry, _ in layout.rows() if isinstance(geometry, Mesh)]


def _see_through_nodes(layout: Layout) -> NDArray[np.int32]:
    is_clear = [material is not None and material.alpha_mode != "opaque" for material in layout.materials]
    return layout.node_id.compress(np.array(is_clear, bool)[layout.material_index])
