"""`Frame`: what one call of `render` returns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.files import FilePath, extension
from veduta.images.colormaps import over_color
from veduta.images.writing import over_white
from veduta.render.request import Request
from veduta.render.saving import CONTAINERS, STACKS, check_frame_path, save_pictures
from veduta.render.stats import Stats, Trace, summarise
from veduta.scene import Camera, Node
from veduta.scene.colormaps import ColorMapped
from veduta.scene.colors import Color


class Frame:
    """The pictures that were asked for, each indexed [row, column].

    Rendered with a list of cameras, every array has one more axis in front, and `frame[i]` is one view.
    The arrays are the caller's to keep and change.
    """

    __slots__ = ("_pictures", "_traces", "camera")

    def __init__(
        self,
        pictures: dict[str, NDArray[Any]],
        camera: Camera | tuple[Camera, ...],
        traces: list[Trace],
        source: Request | None = None,
    ) -> None:
        self._pictures, self.camera, self._traces = pictures, camera, traces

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
        """(H, W): distance along the optical axis at each pixel's centre; 0 for nothing."""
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

    def mask(self, node: Node) -> NDArray[np.bool_]:
        """(H, W): where a node or one of its descendants is seen. Needs `node_id`."""
        return np.isin(self.node_id, checks.instance("node", node, Node).subtree_ids)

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

    def save(self, path: FilePath, output: str | None = None, *, scale: float | None = None) -> None:
        """Write a file of the kind that the extension names.

        PNG, JPEG, WebP and NPY hold one `output`, by default `color` or else the only one. EXR and NPZ hold
        all of them unless one is named. Depth in a PNG is 16-bit, and needs a `scale` to be multiplied by.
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
        save_pictures(path, {name: self._picture(name) for name in names}, scale)

    def __getitem__(self, view: int | slice) -> "Frame":
        if not isinstance(self.camera, tuple):
            raise TypeError(
                "this frame holds one view: only one rendered with a list of cameras has an index"
            )
        if isinstance(view, slice):
            traces = self._traces[view]
        else:
            view = checks.integer("a frame's index", view)
            if not -len(self.camera) <= view < len(self.camera):
                raise IndexError(f"this frame holds {len(self.camera)} views, so it has no view {view}")
            traces = [self._traces[view]]
        pictures = {name: picture[view] for name, picture in self._pictures.items()}
        return Frame(pictures, self.camera[view], traces)

    def __repr__(self) -> str:
        *views, height, width = next(iter(self._pictures.values())).shape[
            : 2 + isinstance(self.camera, tuple)
        ]
        return (
            f"<Frame: {f'{views[0]} views, ' if views else ''}{width}x{height}, {', '.join(self._pictures)}>"
        )

    def _picture(self, name: str) -> NDArray[Any]:
        if name not in self._pictures:
            raise AttributeError(
                f"this frame has no {name}: render it with outputs={(*self._pictures, name)}"
            )
        return self._pictures[name]
