"""`Navigator`: the camera, and the ways a hand moves it.

Every move changes the present pose by a little, so any camera can be the start, whatever its lens or roll.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import rotation, scaling, translation
from veduta.render.framing import scene_to_frame
from veduta.render.shadows import checked_ground
from veduta.scene import Camera, Scene
from veduta.scene.camera import Size
from veduta.scene.framing import USUAL_YFOV, view_axes
from veduta.viewer.events import Pixel

Point = NDArray[np.float64]

# A perspective this narrow frames a scene as parallel rays would.
_NARROW_YFOV = 1e-3
# Zooming stops at these multiples of the scene's radius, and short of where float64 runs out of digits.
_NEAREST, _FARTHEST, _ROUNDING = 1e-6, 1e4, 1e-12
_SIZES_REMEMBERED = 16


class Navigator:
    """The camera turns about a pivot, which lies on its axis. Until it has one, the scene is framed."""

    def __init__(self, camera: Camera | None) -> None:
        self._yfov = USUAL_YFOV  # to come back to from an orthographic view
        self.reset(camera)

    def reset(self, camera: Camera | None) -> None:
        self._camera = camera
        self._distance: float | None = None  # to the pivot
        self._framed: Scene | None = None
        self._sized: dict[Size, Camera] = {}

    @property
    def size(self) -> Size | None:
        return self._camera.size if self._camera else None

    @property
    def aspect(self) -> float | None:
        """That of a camera whose picture would be stretched by any other."""
        if (camera := self._camera) and camera.yfov is None and camera.height is None:
            return camera.size[0] / camera.size[1]
        return None

    @property
    def is_orthographic(self) -> bool:
        return self._camera is not None and self._camera.model == "orthographic"

    def camera(self, scene: Scene, size: Size, options: Mapping[str, Any] | None = None) -> Camera:
        """The same object until it moves. An automatic view keeps to the first scene that showed anything."""
        if self._camera is None:
            if self._framed is None and scene.snapshot().boxed.layout.geometries:
                self._framed = scene
                if options:  # `render`'s
                    ground = checked_ground(options["ground"])
                    self._framed = scene_to_frame(scene, ground, options["lighting"])
            return Camera.fit(self._framed or scene, size)
        if size not in self._sized:
            if len(self._sized) >= _SIZES_REMEMBERED:
                self._sized.clear()
            self._sized[size] = self._camera.resized(size)
        return self._sized[size]

    def find_pivot(self, scene: Scene, camera: Camera, depth_ahead: float | None) -> None:
        """If there is none: level with the scene's middle, or from inside the scene, on what lies ahead."""
        if self._distance is None:
            middle, radius = _ball(self._framed or scene)
            eye, back = camera.pose[:3, 3], camera.pose[:3, 2]
            depth = float((eye - middle) @ back)
            if depth < radius and self._camera is not None:
                depth = depth_ahead or max(depth, radius / 2)
            self._distance = depth if depth > 0 else radius

    # Each move takes the present `camera`, at the size of the page that asks, after `find_pivot`.

    def orbit(self, scene: Scene, camera: Camera, dx: float, dy: float) -> None:
        """A drag as long as the picture is tall makes half a turn. It stops at the poles."""
        elevation, tilt = _elevation(scene, camera), math.pi * dy
        if abs(elevation) <= math.pi / 2 + 1e-6:
            tilt = min(max(elevation + tilt, -math.pi / 2), math.pi / 2) - elevation
        spin = math.pi * dx * camera.size[0] / camera.size[1]
        pose = rotation(scene.up, -spin) @ rotation(camera.pose[:3, 0], -tilt) @ camera.pose
        pose[:3, 3] = self._pivot(camera) + self._depth() * pose[:3, 2]
        self._move(camera.with_pose(pose), self._depth())

    def pan(self, camera: Camera, dx: float, dy: float, depth: float | None) -> None:
        """What lies at `depth`, or else at the pivot, follows the pointer."""
        flat = camera.undistorted().with_pose(np.eye(4))
        start, end = flat.unproject(np.multiply([(0, 0), (dx, dy)], camera.size), depth or self._depth())
        self._move(_shifted(camera, camera.pose[:3, :3] @ (start - end)), self._depth())

    def zoom(self, scene: Scene, camera: Camera, factor: float, pixel: Pixel, depth: float | None) -> None:
        """What `pixel` shows at `depth`, or else level with the pivot, stays under the pointer."""
        distance, eye, depth = self._depth(), camera.pose[:3, 3], depth or self._depth()
        anchor, is_parallel = camera.unproject(pixel, depth), camera.model == "orthographic"
        if not np.isfinite(anchor).all():  # outside a fisheye's circle
            anchor = self._pivot(camera)
        span, radius = _height_at(camera, depth) if is_parallel else depth, _ball(scene)[1]
        least = max(_NEAREST * radius, _ROUNDING * float(np.abs(eye).max()))
        factor = min(max(factor, min(span / (_FARTHEST * radius), 1)), max(span / least, 1))
        if is_parallel:
            closer = _magnified(camera, factor)
            self._move(_shifted(closer, anchor - closer.unproject(pixel, depth)), distance)
            return
        step = (anchor - eye) * (1 - 1 / factor)
        travel = -float(step @ camera.pose[:3, 2])
        # The pivot keeps its place in depth, unless the eye would come up to it.
        distance = max(distance - travel, distance / max(factor, 1))
        self._move(_with_planes_moved(_shifted(camera, step), factor, travel), distance)

    def focus(self, camera: Camera, point: Point) -> None:
        """Step sideways until `point` is on the axis, and turn about it from now on."""
        eye, back = camera.pose[:3, 3], camera.pose[:3, 2]
        depth = float((eye - point) @ back)
        depth = depth if depth > 0 else float(np.linalg.norm(eye - point)) or self._depth()
        self._move(_shifted(camera, point + depth * back - eye), depth)

    def fit(self, scene: Scene, camera: Camera) -> None:
        """Frame all that is visible, from the present direction, upright."""
        is_parallel = camera.model == "orthographic"
        east, _, front = view_axes(scene.up, 0, 0) @ camera.pose[:3, 0]
        fitted = Camera.fit(
            scene,
            camera.size,
            yfov=_NARROW_YFOV if is_parallel else camera.yfov or self._yfov,
            azimuth=math.atan2(-front, east),
            elevation=min(max(_elevation(scene, camera), -math.pi / 2), math.pi / 2),
        )
        self.reset(None)
        self.find_pivot(scene, fitted, None)
        self._move(fitted, self._depth())
        if is_parallel:
            self._flatten(scene, fitted)

    def set_orthographic(self, scene: Scene, camera: Camera, is_wanted: bool) -> None:
        """What lies level with the pivot keeps its size."""
        if is_wanted == (camera.model == "orthographic"):
            return
        if is_wanted:
            self._yfov = camera.yfov or self._yfov
            self._flatten(scene, camera)
        else:
            distance = _height_at(camera, self._depth()) / 2 / math.tan(self._yfov / 2)
            pose = self._backed(camera, distance)
            self._move(Camera.perspective(pose, self._yfov, camera.size), distance)

    def _flatten(self, scene: Scene, camera: Camera) -> None:
        # Nothing behind the eye is drawn, so it stands well clear of the scene, however it then turns.
        middle, radius = _ball(scene)
        distance = float(np.linalg.norm(self._pivot(camera) - middle)) + 3 * radius
        height = _height_at(camera, self._depth())
        self._move(Camera.orthographic(self._backed(camera, distance), height, camera.size), distance)

    def _backed(self, camera: Camera, distance: float) -> NDArray[np.float64]:
        """The pose at another distance from the pivot."""
        return translation((distance - self._depth()) * camera.pose[:3, 2]) @ camera.pose

    def _depth(self) -> float:
        assert self._distance is not None
        return self._distance

    def _pivot(self, camera: Camera) -> Point:
        return camera.pose[:3, 3] - self._depth() * camera.pose[:3, 2]

    def _move(self, camera: Camera, distance: float) -> None:
        # A lens of fixed aspect keeps its own size, or rounding to each page's pixels would distort it.
        own = self._camera
        is_fixed = own and self.aspect and camera.yfov is None and camera.height is None
        self.reset(camera.resized(own.size) if own and is_fixed else camera)
        self._distance = distance


def _ball(scene: Scene) -> tuple[Point, float]:
    """The middle and radius of a ball around the scene; one of no size counts as a unit ball."""
    low, high = scene.bounds
    return (low + high) / 2, float(np.linalg.norm(high - low)) / 2 or 1.0


def _elevation(scene: Scene, camera: Camera) -> float:
    """How far the camera looks down; beyond a quarter turn, it is upside down."""
    _, upward, backward = np.array(scene.up) @ camera.pose[:3, :3]
    return math.atan2(backward, upward) if math.hypot(backward, upward) > 1e-9 else 0.0


def _height_at(camera: Camera, depth: float) -> float:
    """That of the picture, in the world's units."""
    flat = camera.undistorted().with_pose(np.eye(4))
    top, bottom = flat.unproject([(0, 0), (0, camera.size[1])], depth)
    return float(np.linalg.norm(top - bottom))


def _shifted(camera: Camera, step: Point) -> Camera:
    return camera.with_pose(translation(step) @ camera.pose)


def _magnified(camera: Camera, factor: float) -> Camera:
    """For an orthographic camera."""
    if camera.height is None:
        return Camera.from_projection(camera.pose, scaling((factor, factor, 1)) @ camera.matrix, camera.size)
    return Camera.orthographic(camera.pose, camera.height / factor, camera.size, camera.near, camera.far)


def _with_planes_moved(camera: Camera, factor: float, travel: float) -> Camera:
    """Near shrinks with the distance and far stays where it was, so that zooming loses nothing to them."""
    if camera.yfov is None or (camera.near is None and camera.far is None):
        return camera
    near = camera.near and camera.near / factor
    far = camera.far and max(camera.far - travel, camera.far / max(factor, 1), 2 * (near or 0))
    return Camera.perspective(camera.pose, camera.yfov, camera.size, near, far)
