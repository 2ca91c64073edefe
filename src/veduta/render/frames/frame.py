"""`Frame`: what one call of `render` returns."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.files import FilePath, extension
from veduta.geometry import PointCloud
from veduta.images.colormaps import over_color
from veduta.images.rgbx import over_white
from veduta.images.writing import PICTURE_EXTENSIONS, write_image
from veduta.render.frames.saving import CONTAINERS, STACKS, check_frame_path, save_pictures
from veduta.render.frames.sources import NodeKey, Source, source_of
from veduta.render.request import Request
from veduta.render.stats import Stats, Trace, summarise
from veduta.render.views import OF_FULL_MESH, Pictures
from veduta.scene import Camera, Scene
from veduta.scene.colormaps import ColorMapped
from veduta.scene.colors import Color
from veduta.scene.scene import as_scene

# What works on a finished frame is imported on first use.
if TYPE_CHECKING:
    from veduta.geometry.base import Geometry
    from veduta.render.frames.annotations import Annotation


class Frame:
    """The pictures that were asked for, each indexed [row, column].

    Rendered with a list of cameras, every array has one more axis in front, and `frame[i]` is one view.
    The arrays are the caller's to keep and change. Methods answer for the scene as it was when rendered, and
    take a node or its id. For a list of cameras they give a stacked array, or else a list.
    """

    __slots__ = ("_pictures", "_source", "_traces", "camera")

    def __init__(
        self,
        pictures: Pictures,
        camera: Camera | tuple[Camera, ...],
        traces: list[Trace],
        source: Request | Source | None = None,
    ) -> None:
        self._pictures, self.camera, self._traces = pictures, camera, traces
        if isinstance(source, Request):
            # Other frames have no use for the scene, and so do not keep it alive.
            has_use = "node_id" in pictures or ("face_id" in pictures and "barycentric" in pictures)
            source = source_of(source.scene) if has_use else None
        self._source = source

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the pictures that this frame holds."""
        return tuple(self._pictures)

    @property
    def color(self) -> NDArray[np.uint8]:
        """(H, W, 4): sRGB with straight alpha."""
        return self._picture("color")

    @property
    def rgb(self) -> NDArray[np.uint8]:
        """(H, W, 3): `color` over white."""
        return over_white(self.color)

    @property
    def radiance(self) -> NDArray[np.float32]:
        """(H, W, 3): linear light, before exposure and tone mapping. A transparent background adds none."""
        return self._picture("radiance")

    @property
    def depth(self) -> NDArray[np.float32]:
        """(H, W): distance along the optical axis (the ray, for a fisheye or a panorama); 0 for nothing."""
        return self._picture("depth")

    @property
    def node_id(self) -> NDArray[np.int32]:
        """(H, W): the `id` of the node at each pixel's centre; -1 for nothing."""
        return self._picture("node_id")

    @property
    def face_id(self) -> NDArray[np.int32]:
        """(H, W): the row of that node's `faces`, `segments` or `points`; -1 for nothing."""
        return self._picture("face_id")

    @property
    def label(self) -> NDArray[np.int32]:
        """(H, W): the `label` of that node, or of its nearest ancestor that has one; -1 for none."""
        return self._picture("label")

    @property
    def position(self) -> NDArray[np.floating[Any]]:
        """(H, W, 3): the point that is seen, in the world."""
        return self._picture("position")

    @property
    def object_position(self) -> NDArray[np.floating[Any]]:
        """(H, W, 3): that point in its node's own space."""
        return self._picture("object_position")

    @property
    def normal(self) -> NDArray[np.float32]:
        """(H, W, 3): the interpolated unit normal of the side that is seen, in the world."""
        return self._picture("normal")

    @property
    def camera_normal(self) -> NDArray[np.float32]:
        """(H, W, 3): `normal` in the camera's space."""
        return self._picture("camera_normal")

    @property
    def barycentric(self) -> NDArray[np.float32]:
        """(H, W, 3): the weights of the vertices `mesh.faces[face_id]`, in that order."""
        return self._picture("barycentric")

    @property
    def uv(self) -> NDArray[np.float32]:
        """(H, W, 2): texture coordinates."""
        return self._picture("uv")

    @property
    def albedo(self) -> NDArray[np.float32]:
        """(H, W, 3): the linear base colour, without lighting."""
        return self._picture("albedo")

    @property
    def flow(self) -> NDArray[np.float32]:
        """(H, W, 2): how far each pixel's point moves, in pixels (x, y), from here to `flow_to`."""
        return self._picture("flow")

    @property
    def flow_valid(self) -> NDArray[np.bool_]:
        """(H, W): where that point is still seen in `flow_to`."""
        return self._picture("flow_valid")

    @property
    def stats(self) -> Stats:
        """What each stage kept, and its time; summed over the views."""
        return summarise(self._traces)

    def mask(self, node: NodeKey) -> NDArray[np.bool_]:
        """(H, W): where a node or one of its descendants is seen. Needs `node_id`."""
        from veduta.render.frames.annotations import mask_of

        return mask_of(self.node_id, self._origin().subtree(node))

    def whole_mask(self, node: NodeKey) -> NDArray[np.bool_]:
        """(H, W): where `mask` would hold if no other node were there."""
        masks = [each.whole_mask for each in self._annotated(node)]
        return np.array(masks, bool).reshape(self.node_id.shape)

    def visible_fraction(self, node: NodeKey) -> Any:
        """The share of `whole_mask` that is seen. What lies outside the picture counts on neither side."""
        fractions = [each.visible_fraction for each in self._annotated(node)]
        return np.array(fractions) if isinstance(self.camera, tuple) else fractions[0]

    def box(self, node: NodeKey) -> Any:
        """(left, top, right, bottom) such that `[top:bottom, left:right]` just holds `mask`; or None."""
        from veduta.render.frames.annotations import box_around

        return self._by_view([box_around(each) for each in self._views_of(self.mask(node))])

    def whole_box(self, node: NodeKey) -> Any:
        """The same as `box`, around `whole_mask`."""
        return self._by_view([each.whole_box for each in self._annotated(node)])

    def annotations(self, nodes: Iterable[NodeKey] | None = None, *, descendants: bool = True) -> Any:
        """A dict of `Annotation`s by node id: both masks, both boxes and the visible fraction of each.

        `nodes` are by default all that have visible geometry. Without `descendants`, each stands for its
        own geometry alone, and may be hidden by its children.
        """
        return self._by_view(self._annotations(nodes, checks.flag("descendants", descendants)))

    def interpolate(
        self,
        values: ArrayLike | Mapping[Any, ArrayLike],
        *,
        node: NodeKey | None = None,
        fill: ArrayLike = 0.0,
        per: str | None = None,
    ) -> NDArray[Any]:
        """(H, W, ...): a mesh's values, blended at each pixel's centre with perspective taken into account.

        Needs `face_id` and `barycentric`, and `node_id` if the scene has several nodes.

        Args:
            values: (V, ...) for a mesh's vertices or (F, 3, n, ...) for its corners; or a dict by node.
            node: where the mesh is, at or below. Needed only if the array fits several different meshes.
            fill: for all other pixels.
            per: "vertex" or "corner", if the shape does not tell.
        """
        from veduta.render.frames.interpolation import assignments, interpolate

        drawn = self._source.snapshot if self._source else None
        # A frame that lacks these has kept no scene, but its traces have counted the nodes.
        nodes = len(drawn.layout.node_id) + len(drawn.volumes) if drawn else self._most_nodes()
        needed = ("face_id", "barycentric", "node_id")[: 2 + (nodes > 1)]
        self._require(*needed)
        assigned = assignments(self._origin(), values, node, per)
        return interpolate(
            assigned, self.node_id if nodes > 1 else None, self.face_id, self.barycentric, fill
        )

    def to_point_cloud(self) -> PointCloud:
        """A point in the world for each pixel that shows something, from all views. Needs `depth`.

        It has the frame's colours and normals, and its ids in `vertex_data`, as far as they were rendered.
        """
        from veduta.render.frames.clouds import point_cloud

        return point_cloud(self._pictures, self.camera)

    def preview(self, output: str, *, limits: ArrayLike | None = None) -> NDArray[np.uint8]:
        """(H, W, 4): an output in colours to look at, transparent where nothing is.

        `limits` holds the colours still from frame to frame: (near, far) for depth, or for flow the length
        in pixels that gets full colour. By default they are the frame's own extremes.
        """
        from veduta.render.frames.previews import preview

        return preview(self._pictures, checks.choice("output", output, self.outputs), limits)

    def with_scene(self, scene: "Scene | Geometry") -> "Frame":
        """The same arrays, answering for the scene that they show. A pickled frame has left it behind."""
        return Frame(self._pictures, self.camera, self._traces, source_of(as_scene(scene)))

    def with_colorbar(self, material: ColorMapped, label: str | None = None, color: Color = 0.0) -> "Frame":
        """A wider frame of `color` alone, with a material's colour bar on the right, written in `color`.

        The bar stands on whatever the picture's top right pixel shows, which is usually the background.
        """
        if isinstance(self.camera, tuple):
            raise ValueError(f"this frame holds {len(self.camera)} views: take one first, as frame[i]")
        bar = checks.instance("material", material, ColorMapped).colorbar(
            len(self.color), label=label, color=color
        )
        picture = np.concatenate([self.color, over_color(bar, tuple(self.color[0, -1].tolist()))], axis=1)
        return Frame({"color": picture}, self.camera, self._traces)

    def save(
        self, path: FilePath, output: str | None = None, *, scale: float | None = None, preview: bool = False
    ) -> None:
        """Write a file of the kind that the extension names.

        PNG, JPEG, WebP and NPY hold one `output`, by default `color` or else the only one. EXR and NPZ hold
        all of them unless one is named. Depth in a PNG is 16-bit, and needs a `scale` to be multiplied by.
        With `preview`, a PNG, JPEG or WebP holds the output's `preview` in place of its values.
        """
        check_frame_path(path)
        if isinstance(self.camera, tuple) and extension(path) not in STACKS:
            raise ValueError(f"this frame holds {len(self.camera)} views: save each, as frame[i].save(path)")
        if output is not None:
            names: tuple[str, ...] = (checks.choice("output", output, self.outputs),)
        elif extension(path) in CONTAINERS or len(self.outputs) == 1:
            names = self.outputs
        else:
            names = ("color",)
        if not checks.flag("preview", preview):
            save_pictures(path, {name: self._picture(name) for name in names}, scale)
        elif scale is None and extension(path) in PICTURE_EXTENSIONS:
            write_image(path, self.preview(names[0]))
        else:
            raise ValueError(f"a preview has no scale, and goes to one of {', '.join(PICTURE_EXTENSIONS)}")

    def __getitem__(self, view: int | slice) -> "Frame":
        if not isinstance(self.camera, tuple):
            raise TypeError(
                "this frame holds one view: only one rendered with a list of cameras has an index. "
                "Its pictures are attributes, such as frame.color and frame.depth"
            )
        if isinstance(view, slice):
            traces = self._traces[view]
        else:
            view = checks.integer("a frame's index", view)
            if not -len(self.camera) <= view < len(self.camera):
                raise IndexError(f"this frame holds {len(self.camera)} views, so it has no view {view}")
            traces = [self._traces[view]]
        pictures = {name: picture[view] for name, picture in self._pictures.items()}
        return Frame(pictures, self.camera[view], traces, self._source)

    def __repr__(self) -> str:
        *views, height, width = next(iter(self._pictures.values())).shape[
            : 2 + isinstance(self.camera, tuple)
        ]
        return (
            f"<Frame: {f'{views[0]} views, ' if views else ''}{width}x{height}, {', '.join(self._pictures)}>"
        )

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows."""
        from veduta.render.thumbnails import frame_png

        return frame_png(self)

    def _picture(self, name: str) -> NDArray[Any]:
        if name not in self._pictures:
            self._require(name)
        return self._pictures[name]

    def _require(self, *names: str) -> None:
        if missing := [name for name in names if name not in self._pictures]:
            wanted = (*self._pictures, *missing)
            raise AttributeError(f"this frame has no {' or '.join(missing)}: render it with outputs={wanted}")

    def _origin(self) -> Source:
        if self._source is None:
            raise ValueError("this frame does not know its scene: use frame.with_scene(scene)")
        return self._source

    def _most_nodes(self) -> int:
        return max((trace.report.nodes for trace in self._traces if trace.report), default=0)

    def _views_of(self, picture: NDArray[Any]) -> NDArray[Any]:
        return picture if isinstance(self.camera, tuple) else picture[None]

    def _by_view(self, answers: list[Any]) -> Any:
        return answers if isinstance(self.camera, tuple) else answers[0]

    def _annotated(self, node: NodeKey) -> "list[Annotation]":
        return [each[self._origin().id_of(node)] for each in self._annotations([node], descendants=True)]

    def _annotations(
        self, nodes: Iterable[NodeKey] | None, descendants: bool
    ) -> "list[dict[int, Annotation]]":
        from veduta.render.frames.silhouettes import annotate, groups_of

        views, source = self._views_of(self.node_id), self._origin()
        groups = groups_of(source, nodes, descendants)
        cameras = self.camera if isinstance(self.camera, tuple) else (self.camera,)
        is_traced = any(trace.paths for trace in self._traces)
        may_coarsen = OF_FULL_MESH.isdisjoint(self._pictures) and not is_traced
        return [
            annotate(source.drawn(), camera, node_id, groups, may_coarsen)
            for camera, node_id in zip(cameras, views, strict=True)
        ]
