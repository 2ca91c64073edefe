"""`Lidar`: a spinning scanner, and the `Scan` that one turn of it gives."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import PointCloud
from veduta.geometry.base import Geometry
from veduta.geometry.immutable import Immutable
from veduta.geometry.transforms import Matrix
from veduta.memory import check_room
from veduta.scene import Scene
from veduta.scene.framing import view_axes
from veduta.scene.projection import rigid_pose
from veduta.scene.scene import as_scene

if TYPE_CHECKING:
    from veduta.spatial import Hits

_BYTES_FOR_A_RAY = 128
_ELEVATION = math.radians(-25), math.radians(15)


class Lidar(Immutable):
    """A fan of beams that spins about its own Y. Like a camera, it faces its own −Z.

    Attributes:
        elevations: (beams,) radians above the horizon, for each row of a scan.
        azimuths: (columns,) radians to the right of straight ahead, for each column.
        min_range, max_range: beams pass through whatever is nearer, and end at the farther.
    """

    elevations: NDArray[np.float64]
    azimuths: NDArray[np.float64]
    min_range: float
    max_range: float

    def __init__(
        self,
        beams: int | ArrayLike = 64,
        columns: int = 1024,
        *,
        elevation: tuple[float, float] = _ELEVATION,
        azimuth: tuple[float, float] = (-math.pi, math.pi),
        min_range: float = 0.0,
        max_range: float = math.inf,
    ) -> None:
        """Angles are in radians.

        Args:
            beams: how many, evenly spaced from the highest `elevation` to the lowest; or their elevations.
            columns: how many times they fire, in the middles of equal steps through `azimuth`.
        """
        columns = checks.integer("columns", columns, 1)
        is_count = checks.as_array("beams", beams).ndim == 0
        rows = checks.integer("beams", beams, 1) if is_count else np.size(beams)
        check_room(f"a scan of {rows:,} × {columns:,} rays", rows * columns * _BYTES_FOR_A_RAY)
        if is_count:
            lowest, highest = _span("elevation", elevation, math.pi / 2)
            elevations = (
                np.linspace(highest, lowest, rows) if rows > 1 else np.array([(lowest + highest) / 2])
            )
        else:
            elevations = _angles("beams", beams, (rows or 1,), math.pi / 2)
        sweep = _span("azimuth", azimuth, 2 * math.pi)
        min_range = checks.number("min_range", min_range, 0)
        vars(self).update(
            elevations=checks.read_only(elevations),
            azimuths=checks.read_only(np.interp(np.arange(columns) + 0.5, (0, columns), sweep)),
            min_range=min_range,
            max_range=max_range
            if checks.is_endless(max_range)
            else checks.number("max_range", max_range, min_range),
        )

    @cached_property
    def directions(self) -> NDArray[np.float64]:
        """(beams, columns, 3) unit vectors, in the scanner's own space."""
        up, level = np.sin(self.elevations)[:, None], np.cos(self.elevations)[:, None]
        parts = np.broadcast_arrays(level * np.sin(self.azimuths), up, -level * np.cos(self.azimuths))
        return checks.read_only(np.stack(parts, axis=-1))

    def scan(self, scene: Scene | Geometry, pose: ArrayLike = (0, 0, 0)) -> "Scan":
        """One turn, in no time. `pose` is world_from_scanner, or a position at which it stands upright."""
        from veduta.spatial import raycast  # Those who want only a camera rig need not load it.

        scene = as_scene(scene)
        if checks.as_array("pose", pose).ndim == 1:
            upright = np.eye(4)
            upright[:3] = np.column_stack([*view_axes(scene.up, 0, 0), checks.vector("pose", pose)])
            pose = upright
        pose = rigid_pose(pose)
        directions = (self.directions.reshape(-1, 3) @ pose[:3, :3].T).reshape(self.directions.shape)
        origins = pose[:3, 3] + self.min_range * directions if self.min_range else pose[:3, 3]
        return Scan(
            self, pose, raycast(scene, origins, directions, max_distance=self.max_range - self.min_range)
        )

    def __repr__(self) -> str:
        return f"<Lidar: {len(self.elevations)} beams, {len(self.azimuths)} columns>"


class Scan:
    """What a `Lidar` saw, in arrays indexed [beam, column].

    Attributes:
        lidar, pose: the scanner, and world_from_scanner.
        range: float32 distance from the scanner; 0 for no return.
        node_id, face_id: int32; -1 for no return.
    """

    def __init__(self, lidar: Lidar, pose: Matrix, hits: "Hits") -> None:
        self.lidar, self.pose, self._hits = lidar, pose, hits
        self.range: NDArray[np.float32] = np.where(hits.hit, hits.distance + np.float32(lidar.min_range), 0)
        self.node_id, self.face_id = hits.node_id, hits.face_id

    @property
    def hit(self) -> NDArray[np.bool_]:
        """Which beams returned."""
        return self._hits.hit

    @property
    def position(self) -> NDArray[np.float64]:
        """(beams, columns, 3) in the world; NaN for no return."""
        return self._hits.position

    @cached_property
    def normal(self) -> NDArray[np.float32]:
        """(beams, columns, 3) in the world, of the side of the face that was hit; NaN for no return."""
        normal = self._hits.normal
        is_back = np.einsum("...i,...i", normal, self.lidar.directions @ self.pose[:3, :3].T) > 0
        return np.where(is_back[..., None], -normal, normal)

    @property
    def points(self) -> NDArray[np.float64]:
        """(N, 3): the positions of the returns, row by row."""
        return self.position[self.hit]

    def to_point_cloud(self) -> PointCloud:
        """The returns, with normals, and with `range`, `node_id`, `face_id` and `beam` as vertex data."""
        hit = self.hit
        data: dict[str, Any] = {name: getattr(self, name)[hit] for name in ("range", "node_id", "face_id")}
        data["beam"] = np.nonzero(hit)[0].astype(np.int32)
        return PointCloud(self.points, normals=self.normal[hit], vertex_data=data)

    def __repr__(self) -> str:
        return f"<Scan: {np.count_nonzero(self.hit):,} returns of {self.range.size:,}>"


def _angles(name: str, value: ArrayLike, shape: tuple[int], limit: float) -> NDArray[np.float64]:
    angles = checks.floats(name, value, shape)
    if (largest := np.abs(angles).max()) > limit:
        raise ValueError(f"{name} is in radians, and must lie within ±{limit:.4f}, but reaches {largest:g}")
    return angles


def _span(name: str, value: ArrayLike, limit: float) -> tuple[float, float]:
    least, greatest = _angles(name, value, (2,), limit).tolist()
    if least > greatest:
        raise ValueError(f"{name} is (least, greatest), got ({least:g}, {greatest:g})")
    return least, greatest
