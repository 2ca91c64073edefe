"""`Camera`: a pose, a projection and a picture size."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import Mesh, transforms
from veduta.geometry.immutable import Immutable
from veduta.geometry.transforms import Matrix
from veduta.scene import calibration, projection, sighting
from veduta.scene.calibration import OPENCV_FROM_VIEW, Model, Optics
from veduta.scene.framing import USUAL_AZIMUTH, USUAL_ELEVATION, USUAL_YFOV, fitted_pose
from veduta.scene.projection import Plane
from veduta.scene.snapshot import Snapshot

if TYPE_CHECKING:
    from veduta.scene.scene import Scene

Size = tuple[int, int]

_FITS_REMEMBERED = 64
_RADIAL = ("fisheye", "equirectangular")


class Camera(Immutable):
    """An immutable camera that looks down its own −Z, with +Y up. Make one with a static method.

    Pixel coordinates are (x, y), with centres at integers and row 0 on top. Depth is distance along
    the optical axis, or along the ray for fisheye and equirectangular cameras.

    Attributes:
        pose: world_from_camera, a rigid 4×4.
        size: (width, height) in pixels.
        near, far: the depths outside which nothing is drawn; None cuts nothing ahead of the camera.
        yfov, height: as given to `perspective` or `orthographic`; otherwise None.
        model: "pinhole", "orthographic", "fisheye" or "equirectangular".
        distortion: OpenCV's coefficients as one row, or None.
        optics: the lens and its intrinsics as a hashable value; None if the camera is linear.
        pixel_from_view: the 3×4 matrix, by rows, from view space to (x × w, y × w, w); w > 0 in front.
            Unless the camera `is_linear`, it is K's matrix, which holds only near the optical axis.
        clip_planes: up to two view-space planes (a, b, c, d), which keep a x + b y + c z + d ≥ 0.
            There are none where depth is along the ray: `near` and `far` are then spheres.
    """

    pose: Matrix
    size: Size
    near: float | None
    far: float | None
    yfov: float | None = None
    height: float | None = None
    model: Model
    distortion: NDArray[np.float64] | None = None
    optics: Optics | None = None
    pixel_from_view: tuple[float, ...]
    clip_planes: tuple[Plane, ...]
    # The z and w rows of a matrix that the user gave.
    _depth_rows: NDArray[np.float64] | None = None

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError(
            "make a Camera with Camera.perspective, orthographic, from_opencv, from_projection, "
            "equirectangular or fit"
        )

    @staticmethod
    def perspective(
        pose: ArrayLike, yfov: float, size: Size, near: float | None = None, far: float | None = None
    ) -> "Camera":
        """A pinhole camera with square pixels and a vertical field of view in radians."""
        yfov = transforms.checked_yfov(yfov)
        size = checks.size(size)
        focal = size[1] / 2 / math.tan(yfov / 2)
        matrix = projection.centred_pinhole(focal, focal, size)
        return _between(near, far, projection.rigid_pose(pose), size, matrix, "pinhole", yfov=yfov)

    @staticmethod
    def orthographic(
        pose: ArrayLike, height: float, size: Size, near: float | None = None, far: float | None = None
    ) -> "Camera":
        """A camera with parallel rays and square pixels, whose picture is `height` world units tall."""
        height = checks.number("height", height, 1 / checks.MAX_MAGNITUDE, positive=True)
        size = columns, rows = checks.size(size)
        scale = rows / height
        cx, cy = (columns - 1) / 2, (rows - 1) / 2
        matrix = (scale, 0.0, 0.0, cx, 0.0, -scale, 0.0, cy, 0.0, 0.0, 0.0, 1.0)
        return _between(near, far, projection.rigid_pose(pose), size, matrix, "orthographic", height=height)

    @staticmethod
    def from_opencv(
        K: ArrayLike,
        R: ArrayLike,
        t: ArrayLike,
        size: Size,
        distortion: ArrayLike | None = None,
        *,
        model: Literal["pinhole", "fisheye"] = "pinhole",
        near: float | None = None,
        far: float | None = None,
    ) -> "Camera":
        """A calibrated camera: x_camera = R @ x_world + t, looking down +Z with Y down. K may have skew.

        `distortion` is that of `cv2.calibrateCamera`, or of `cv2.fisheye.calibrate` for the fisheye model.
        """
        coefficients = calibration.checked_distortion(distortion, model)
        matrix, pose = _flat(calibration.from_intrinsics(K)), calibration.pose_from_opencv(R, t)
        return _between(near, far, pose, checks.size(size), matrix, model, distortion=coefficients)

    @staticmethod
    def equirectangular(
        pose: ArrayLike, size: Size, near: float | None = None, far: float | None = None
    ) -> "Camera":
        """A panorama of 360° by 180°, with −Z in the middle and +Y along the top."""
        size = columns, rows = checks.size(size)
        matrix = projection.centred_pinhole(columns / math.tau, rows / math.pi, size)
        return _between(near, far, projection.rigid_pose(pose), size, matrix, "equirectangular")

    @staticmethod
    def from_projection(pose: ArrayLike, matrix: ArrayLike, size: Size) -> "Camera":
        """A camera with any invertible OpenGL-style clip_from_view, which also sets near and far."""
        rows, size = projection.checked_clip_matrix(matrix), checks.size(size)
        planes = projection.clip_planes(rows)
        near, far = projection.depth_range(planes)
        return _camera(
            pose=projection.rigid_pose(pose),
            size=size,
            near=near,
            far=far,
            model="pinhole" if rows[3, :3].any() else "orthographic",
            pixel_from_view=_flat(projection.from_clip_matrix(rows, size)),
            clip_planes=planes,
            _depth_rows=rows[2:],
        )

    @staticmethod
    def fit(
        scene: "Scene | Mesh",
        size: Size,
        *,
        yfov: float = USUAL_YFOV,
        azimuth: float = USUAL_AZIMUTH,
        elevation: float = USUAL_ELEVATION,
    ) -> "Camera":
        """A perspective view that frames all visible geometry, upright with respect to `scene.up`.

        The camera stands `azimuth` to the right of the model's front, and `elevation` above it, in radians.
        """
        from veduta.scene.scene import as_scene  # Scenes hold cameras, so that module imports this one.

        scene, size, yfov = as_scene(scene), checks.size(size), transforms.checked_yfov(yfov)
        elevation = checks.number("elevation, in radians,", elevation, -math.tau, math.tau)
        view = scene.up, checks.number("azimuth", azimuth), elevation, yfov
        snapshot = scene.snapshot()
        fits = snapshot.derived(_fits)
        if (camera := fits.get((view, size))) is None:
            if len(fits) >= _FITS_REMEMBERED:
                fits.clear()
            pose = fitted_pose(snapshot, *view, aspect=size[0] / size[1])
            camera = fits[view, size] = Camera.perspective(pose, yfov, size)
        return camera

    @property
    def is_linear(self) -> bool:
        """Whether a matrix describes the projection, so that straight lines stay straight."""
        return self.optics is None

    @property
    def has_radial_depth(self) -> bool:
        """Whether depth is measured along the ray, not along the optical axis."""
        return self.model in _RADIAL

    @cached_property
    def view_matrix(self) -> Matrix:
        """view_from_world, the inverse of `pose`."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.pose[:3, :3].T
        matrix[:3, 3] = -matrix[:3, :3] @ self.pose[:3, 3]
        return checks.read_only(matrix)

    @cached_property
    def projection_matrix(self) -> Matrix:
        """OpenGL's clip_from_view.

        Such a matrix cannot do without some planes. If they were not given, a perspective one has
        near at 0.001 (times far, if that is below 1), and an orthographic one is 1000 pictures deep.
        """
        if not self.is_linear:
            raise ValueError(
                f"this {self._kind} camera has no projection matrix, since it bends straight lines: "
                "use its project and unproject methods"
            )
        return projection.clip_matrix(self._pixel_matrix, self.size, self.near, self.far, self._depth_rows)

    @property
    def matrix(self) -> Matrix:
        """`projection_matrix`, under the name that `from_projection` takes it by."""
        return self.projection_matrix

    def to_opencv(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """(K, R, t) as `from_opencv` takes them. Only pinhole and fisheye cameras have them."""
        if self.model == "equirectangular":
            raise ValueError("an equirectangular camera has no OpenCV form")
        K = self._pixel_matrix[:, :3] @ OPENCV_FROM_VIEW
        if self._pixel_matrix[:, 3].any() or K[1, 0] or K[2, :2].any():
            raise ValueError("this camera has no OpenCV form: its projection is not a plain pinhole")
        extrinsics = OPENCV_FROM_VIEW @ self.view_matrix[:3]
        return K, extrinsics[:, :3].copy(), extrinsics[:, 3].copy()

    @property
    def K(self) -> NDArray[np.float64]:
        """OpenCV's 3×3 intrinsics."""
        return self.to_opencv()[0]

    @property
    def R(self) -> NDArray[np.float64]:
        """OpenCV's 3×3 rotation, from the world to the camera."""
        return self.to_opencv()[1]

    @property
    def t(self) -> NDArray[np.float64]:
        """OpenCV's (3,) translation."""
        return self.to_opencv()[2]

    def with_pose(self, pose: ArrayLike) -> "Camera":
        """The same camera somewhere else."""
        return self._replace(pose=projection.rigid_pose(pose))

    def undistorted(self) -> "Camera":
        """The linear camera that sees the same near the optical axis: the same K, with no distortion."""
        if self.is_linear:
            return self
        return _between(self.near, self.far, self.pose, self.size, self.pixel_from_view, "pinhole")

    def resized(self, size: Size) -> "Camera":
        """The camera with another number of pixels.

        One defined by `yfov` or `height` keeps that, and square pixels. Any other keeps its whole
        view, stretched as a photograph from it would be by resizing.
        """
        size = checks.size(size)
        if size == self.size:
            return self
        if self.yfov is not None:
            return Camera.perspective(self.pose, self.yfov, size, self.near, self.far)
        if self.height is not None:
            return Camera.orthographic(self.pose, self.height, size, self.near, self.far)
        x, y = size[0] / self.size[0], size[1] / self.size[1]
        # The picture's corner, at (−½, −½), is what stays in place.
        return self._reframed(size, [[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])

    def cropped(self, box: tuple[int, int, int, int]) -> "Camera":
        """The camera whose picture is `[top:bottom, left:right]` of this one's.

        `box` is (left, top, right, bottom), as in Pillow, and may reach outside the picture.
        """
        left, top, right, bottom = (checks.integer("box", edge) for edge in checks.array("box", box, (4,)))
        if right <= left or bottom <= top:
            raise ValueError(f"box is (left, top, right, bottom) and must not be empty, got {box}")
        return self._reframed(
            checks.size((right - left, bottom - top)), [[1, 0, -left], [0, 1, -top], [0, 0, 1]]
        )

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """(..., 2) pixel coordinates of (..., 3) world points; NaN for those that the lens cannot see."""
        return sighting.project(self, points)

    def depth_of(self, points: ArrayLike) -> NDArray[np.float64]:
        """(...) depths of (..., 3) world points; negative behind the camera, if along the axis."""
        return sighting.depth_of(self, points)

    def unproject(self, pixels: ArrayLike | None, depth: ArrayLike) -> NDArray[np.float64]:
        """(..., 3) world points at (..., 2) pixels and (...) depths, which broadcast. None is every pixel.

        They are NaN for pixels that see nothing.
        """
        return sighting.unproject(self, pixels, depth)

    def rays(self, pixels: ArrayLike | None = None) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """(..., 3) world origins and unit directions through (..., 2) pixels; (H, W, 3) for None.

        They start at the eye, or in the plane of an orthographic camera, whatever `near` is.
        The direction is NaN for a pixel that sees nothing.
        """
        return sighting.rays(self, pixels)

    def __repr__(self) -> str:
        eye = ", ".join(f"{coordinate:z.6g}" for coordinate in self.pose[:3, 3])
        return f"<Camera: {self._kind}, {self.size[0]}x{self.size[1]}, at ({eye})>"

    @property
    def _kind(self) -> str:
        if self.model != "pinhole":
            return self.model
        return "perspective" if self.is_linear else "distorted pinhole"

    @property
    def _pixel_matrix(self) -> NDArray[np.float64]:
        return np.reshape(self.pixel_from_view, (3, 4))

    def _reframed(self, size: Size, new_from_old: list[list[float]]) -> "Camera":
        """The camera after a 3×3 change of pixel coordinates."""
        matrix = _flat(np.asarray(new_from_old) @ self._pixel_matrix)
        return self._replace(size=size, pixel_from_view=matrix, yfov=None, height=None)

    def _replace(self, **changes: object) -> "Camera":
        return _camera(**{name: getattr(self, name) for name in Camera.__annotations__} | changes)


def _camera(**fields: object) -> Camera:
    camera = object.__new__(Camera)
    vars(camera).update(fields)
    if camera.distortion is not None or camera.model in _RADIAL:
        vars(camera)["optics"] = calibration.optics_of(
            camera.model, camera.pixel_from_view, camera.distortion
        )
    return camera


def _between(
    near: float | None,
    far: float | None,
    pose: Matrix,
    size: Size,
    matrix: tuple[float, ...],
    model: Model,
    **lens: object,
) -> Camera:
    """A camera whose clip planes, if any, are square to its axis."""
    near, far, planes = projection.planes_between(near, far, converges=model != "orthographic")
    return _camera(
        pose=pose,
        size=size,
        near=near,
        far=far,
        pixel_from_view=matrix,
        clip_planes=() if model in _RADIAL else planes,
        model=model,
        **lens,
    )


def _flat(matrix: NDArray[np.float64]) -> tuple[float, ...]:
    return tuple(matrix.ravel().tolist())


def _fits(snapshot: Snapshot) -> dict[object, Camera]:
    """The cameras fitted to a snapshot so far."""
    return {}
