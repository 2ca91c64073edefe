"""The public ray queries: they check their arguments, and feed the kernels a chunk at a time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.scene import Camera, Scene
from veduta.simd import empty, get_threads, run_tasks, tasks_for
from veduta.spatial import one_ray
from veduta.spatial.casting import BLOCK_ROWS, cast_rays, first_row_length, workbenches
from veduta.spatial.hits import AllHits, Hits
from veduta.spatial.index import SceneIndex, index_of
from veduta.spatial.inputs import CHUNK, NO_LIMIT, chunks, common_shape, rows_of
from veduta.spatial.kinds import Index, alternatives
from veduta.spatial.listing import in_order
from veduta.spatial.nearest import find_nearest
from veduta.spatial.rays import Source
from veduta.spatial.sight import lens_of
from veduta.spatial.touring import tour_of
from veduta.spatial.walking import ALL_HITS, ANY_HIT, FIRST_HIT, Cast, Listed, Results

_RESULT_TYPES = np.float32, np.int32, np.int32, np.float32, np.float32
_SMALLEST_PICTURE, _WIDEST_PICTURE = 1 << 12, 1 << 14


def raycast(
    scene: Scene | Mesh,
    origins: ArrayLike,
    directions: ArrayLike,
    *,
    max_distance: ArrayLike = math.inf,
    index: str | Index = "bvh",
) -> Hits:
    """The first hit of each ray, on either side of any face.

    Args:
        origins, directions: (..., 3). A direction may have any length; one that is zero or NaN misses.
        max_distance: one for all rays, or (...). The three broadcast, and the results take that shape.
        index: "bvh", "octree", "bsp", or an object such as `Octree(leaf_size=32)`. All give the same answers.
    """
    built = index_of(scene)
    if _is_default(index) and (
        answer := one_ray.raycast(built, origins, directions, max_distance, FIRST_HIT)
    ):
        return Hits(built, *answer)
    return _first_hits(_Rays(built, index, *_ray_arrays(origins, directions, max_distance)))


def occluded(
    scene: Scene | Mesh,
    origins: ArrayLike,
    directions: ArrayLike,
    *,
    max_distance: ArrayLike = math.inf,
    index: str | Index = "bvh",
) -> NDArray[np.bool_]:
    """Whether each ray hits anything within `max_distance`. The arguments are those of `raycast`."""
    built = index_of(scene)
    if _is_default(index) and (answer := one_ray.raycast(built, origins, directions, max_distance, ANY_HIT)):
        return answer[0]  # type: ignore[no-any-return]
    rays = _Rays(built, index, *_ray_arrays(origins, directions, max_distance))
    flags = empty(rays.count, np.uint8)
    for part in rays.parts(CHUNK):
        rays.cast(part, mode=ANY_HIT, occluded=flags[part])
    return flags.view(bool).reshape(rays.shape)[()]


def raycast_all(
    scene: Scene | Mesh,
    origins: ArrayLike,
    directions: ArrayLike,
    *,
    max_distance: ArrayLike = math.inf,
    index: str | Index = "bvh",
) -> AllHits:
    """Every hit of each ray, flat and in order. An edge or a corner that faces share counts once."""
    built = index_of(scene)
    rays = _Rays(built, index, *_ray_arrays(origins, directions, max_distance))
    placed = np.asarray(built.world.placed)[:-1]
    listed = np.empty(min(4 * rays.count, CHUNK) + 64, Listed.dtype)
    fields: list[NDArray[Any]] = [np.empty(0, dtype) for dtype in (*_RESULT_TYPES, np.int64)]
    end = 0
    for part in rays.parts(CHUNK // 16):
        while (count := rays.cast(part, mode=ALL_HITS, listed=listed).listed_count[0]) > len(listed):
            listed = np.empty(count + count // 2, Listed.dtype)
        ordered = in_order(listed[:count], placed["unit"])
        found, (u, v) = ordered["found"], ordered["found"]["weights"].T
        columns = np.abs(found["distance"]), placed["node_id"][found["instance"]], found["face"], u, v
        start, end = end, end + len(ordered)
        for field, column in zip(fields, (*columns, ordered["ray"] + np.int64(part.start)), strict=True):
            if end > len(field):  # in place: joining pieces afterwards would hold the results twice
                field.resize(end + end // 16, refcheck=False)
            field[start:end] = column
    for field in fields:
        field.resize(end, refcheck=False)
    hits = AllHits(built, *fields[:-1])
    hits.ray_id = fields[-1]
    return hits


def pick(
    scene: Scene | Mesh, camera: Camera, pixels: ArrayLike | None = None, *, index: str | Index = "bvh"
) -> Hits:
    """What a camera sees at (..., 2) pixels, given as (x, y); or at every pixel.

    As in a rendered picture, near and far apply, and single-sided faces are invisible from behind.
    Distances are along the rays of `camera.rays`.
    """
    built, camera = index_of(scene), checks.instance("camera", camera, Camera)
    if pixels is None:
        pixels = np.stack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in camera.size)), axis=-1)
    elif _is_default(index) and (answer := one_ray.pick(built, camera, pixels)):
        return Hits(built, *answer)
    arrays = {"origins": checks.array("pixels", pixels, (..., 2)), "max_distances": NO_LIMIT}
    return _first_hits(_Rays(built, index, arrays["origins"].shape[:-1], arrays, camera))


def closest_point(scene: Scene | Mesh, points: ArrayLike) -> Hits:
    """The nearest point of the surface to each of (..., 3) points. A point that is not finite misses."""
    built = index_of(scene)
    if given := one_ray.one_point(points):
        return Hits(built, *one_ray.closest_point(built, *given))
    array = checks.array("points", points, (..., 3))
    shape, count = array.shape[:-1], array.size // 3
    fields = [empty(count, dtype) for dtype in _RESULT_TYPES]
    for part in chunks(count):
        tour = tour_of(built.world, rows_of(array, shape, part), part.stop - part.start)
        run_tasks(find_nearest, tasks_for(tour.count, 32), built.world, tour, _results(fields, part))
    return Hits(built, *(field.reshape(shape)[()] for field in fields))


class _Rays:
    """Checked rays, and what they are cast at."""

    def __init__(
        self,
        built: SceneIndex,
        kind: str | Index,
        shape: tuple[int, ...],
        arrays: dict[str, NDArray[Any]],
        camera: Camera | None = None,
    ) -> None:
        self.built, self.shape, self.count, self._arrays = built, shape, math.prod(shape), arrays
        self._camera = camera
        # The blocks of a picture are more alike than its rows. Guessing wrongly costs only a little time.
        columns = shape[-1] if len(shape) > 1 else 0
        if len(shape) == 1 and self.count >= _SMALLEST_PICTURE and camera is None:
            start = slice(0, min(self.count // BLOCK_ROWS, _WIDEST_PICTURE))
            columns = first_row_length(self._source(start), start.stop) % start.stop
        is_grid = 16 <= columns <= min(_WIDEST_PICTURE, self.count // BLOCK_ROWS)
        others = alternatives(built, kind)
        world = built.world if len(others) else built.world_for(self.count)
        self._cast = Cast(world=world, alternatives=others, columns=columns if is_grid else 0)

    def parts(self, size: int) -> Iterator[slice]:
        return chunks(self.count, self._cast.columns * BLOCK_ROWS or 1, size)

    def _source(self, part: slice) -> Source:
        source = Source(**{name: rows_of(array, self.shape, part) for name, array in self._arrays.items()})
        if self._camera is not None:
            source.update(has_camera=True, lens=lens_of(self._camera), pose=self._camera.pose[:3].tolist())
        return source

    def cast(self, part: slice, **outputs: Any) -> Cast:
        cast, count, workers = self._cast, part.stop - part.start, get_threads()
        cast.update(source=self._source(part), count=count, listed_count=(0,), **outputs)
        tasks = max(tasks_for(count, 128), count >> 11)  # many, since some parts of a picture cost far more
        run_tasks(cast_rays, tasks, cast, workbenches(workers), workers=workers)
        return cast


def _is_default(index: object) -> bool:
    return isinstance(index, str) and index == "bvh"


def _ray_arrays(
    origins: ArrayLike, directions: ArrayLike, max_distance: ArrayLike
) -> tuple[tuple[int, ...], dict[str, NDArray[Any]]]:
    starts, steps = (
        checks.array("origins", origins, (..., 3)),
        checks.array("directions", directions, (..., 3)),
    )
    limits = checks.array("max_distance", max_distance)
    if limits.size and not limits.min() >= 0:
        raise ValueError(
            f"{checks.first_where('max_distance', limits, ~(limits >= 0))}, but must be zero or more"
        )
    shape = common_shape(origins=starts, directions=steps, max_distance=limits[..., None])
    return shape, {"origins": starts, "directions": steps, "max_distances": limits[..., None]}


def _first_hits(rays: _Rays) -> Hits:
    fields = [empty(rays.count, dtype) for dtype in _RESULT_TYPES]
    for part in rays.parts(CHUNK):
        rays.cast(part, mode=FIRST_HIT, results=_results(fields, part))
    return Hits(rays.built, *(field.reshape(rays.shape)[()] for field in fields))


def _results(fields: list[NDArray[Any]], part: slice) -> Results:
    distance, node_id, face_id, u, v = (field[part] for field in fields)
    return Results(distance=distance, node_id=node_id, face_id=face_id, weights=(u, v))
