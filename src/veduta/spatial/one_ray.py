"""One ray or point for each call. Tracing it takes far less than the usual way in, so this is a shorter one.

Each thread keeps a cast that is ready to run, and the ray travels as plain numbers in a kernel's arguments.
Arguments that are not plainly one ray are declined, and take the usual way with all its checks.
"""

import struct
import threading
from typing import Any

import numpy as np

from veduta.scene import Camera
from veduta.simd import (
    INFINITY,
    Array,
    Exact2,
    Exact3,
    ExactMatrix,
    Reference,
    Struct,
    call_kernel,
    empty,
    kernel,
)
from veduta.spatial.casting import Workbench, cast_rays
from veduta.spatial.index import SceneIndex
from veduta.spatial.inputs import Rows
from veduta.spatial.nearest import find_nearest
from veduta.spatial.placing import World
from veduta.spatial.rays import Lens, Source
from veduta.spatial.sight import lens_of
from veduta.spatial.touring import Tour
from veduta.spatial.walking import FIRST_HIT, Cast, Results

_Answer = tuple[Any, ...]  # as `Hits` takes it
_NUMBERS = {float, int, np.float64, np.float32, np.int64, np.int32}


class _Station(Struct):
    cast: Reference[Cast]
    benches: Array[Workbench]
    stage: int


@kernel
def _raycast(
    station: _Station, world: World, mode: int, origin: Exact3, direction: Exact3, limit: float
) -> int:
    """Returns whether it is occluded."""
    cast, source = station.cast, station.cast.source
    cast.world, cast.mode, source.has_camera, source.max_distances.doubles[0] = world, mode, False, limit
    for axis in range(3):
        source.origins.doubles[axis], source.directions.doubles[axis] = origin[axis], direction[axis]
    call_kernel(station.stage, cast, station.benches)
    return cast.occluded[0]


@kernel
def _pick(station: _Station, world: World, lens: Lens, pose: ExactMatrix, pixel: Exact2) -> None:
    cast, source = station.cast, station.cast.source
    cast.world, cast.mode, source.has_camera, source.max_distances.doubles[0] = (
        world,
        FIRST_HIT,
        True,
        INFINITY,
    )
    source.lens, source.pose = lens, pose
    source.origins.doubles[0], source.origins.doubles[1] = pixel.x, pixel.y
    call_kernel(station.stage, cast, station.benches)


# The kernels' arguments, packed by hand: their own packing would cost as much as all the rest.
_pack_ray, _pack_pixel = struct.Struct("=3q7d").pack, struct.Struct("=3q96s2d").pack
_pack_point = struct.Struct("=3d").pack_into


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.answer = answer = np.zeros(5, np.int32)
        self.reals = reals = answer.view(np.float32)
        self.results = results = Results(
            distance=reals[:1], node_id=answer[1:2], face_id=answer[2:3], weights=(reals[3:4], reals[4:])
        )
        source = Source(
            **{name: Rows(doubles=np.zeros(3)) for name in ("origins", "directions", "max_distances")}
        )
        cast = Cast(source=source, count=1, results=results, occluded=np.zeros(1, np.uint8))
        self.coordinates = (point := np.zeros(3)).data
        self.point = Tour(points=Rows(doubles=point), count=1)
        self.station = _Station(cast=cast, benches=empty(1, Workbench.dtype))


_thread = _PerThread()


def raycast(index: SceneIndex, origin: Any, direction: Any, limit: Any, mode: int) -> Any:
    """The answer to a FIRST_HIT, or a tuple of whether the ray is occluded; None if it is declined."""
    (start, has_axis), (step, also_has_axis) = _one_row(origin), _one_row(direction)
    if len(start) != 3 or len(step) != 3 or type(limit) not in (float, int) or not limit >= 0:
        return None
    try:
        arguments = _pack_ray(_station(), index.world.address, mode, *start, *step, limit)
    except (struct.error, TypeError):
        return None
    is_occluded = _raycast.entry(arguments, 0, 1, 0)
    if mode == FIRST_HIT:
        return _answer(has_axis or also_has_axis)
    return (np.array([is_occluded], bool) if has_axis or also_has_axis else np.bool_(is_occluded),)


def pick(index: SceneIndex, camera: Camera, pixel: Any) -> _Answer | None:
    position, has_axis = _one_row(pixel)
    lens = lens_of(camera)
    try:
        arguments = _pack_pixel(
            _station(), index.world.address, lens.address, camera.pose.tobytes(), *position
        )
    except (struct.error, TypeError):
        return None
    _pick.entry(arguments, 0, 1, 0)
    return _answer(has_axis)


def closest_point(index: SceneIndex, point: Tour, has_axis: bool) -> _Answer:
    """For what `one_point` gave."""
    find_nearest(index.world, point, _thread.results)
    return _answer(has_axis)


def one_point(value: Any) -> tuple[Tour, bool] | None:
    """A point, valid until this thread asks for another, and whether it came as a table of one row."""
    position, has_axis = _one_row(value)
    try:
        _pack_point(_thread.coordinates, 0, *position)
    except (struct.error, TypeError):
        return None
    return _thread.point, has_axis


def _station() -> int:
    station = _thread.station
    if not station.stage:
        station.stage = cast_rays.address
    return station.address


def _one_row(value: Any) -> tuple[Any, bool]:
    """The items of a row or of a table of one row, and which it was. Anything else has no items."""
    kind = type(value)
    if kind is np.ndarray:
        if value.size > 3 or value.dtype.kind not in "fi" or not value.ndim:
            return (), False
        value = value.tolist()
    elif kind is not tuple and kind is not list:
        return (), False
    if len(value) == 1 and type(value[0]) in (list, tuple):
        value, has_axis = value[0], True
    else:
        has_axis = False
    return (value, has_axis) if value and type(value[0]) in _NUMBERS else ((), False)


def _answer(has_axis: bool) -> _Answer:
    if has_axis:
        answer = _thread.answer.copy()
        reals = answer.view(np.float32)
        return reals[:1], answer[1:2], answer[2:3], reals[3:4], reals[4:]
    answer, reals = _thread.answer, _thread.reals
    return reals[0], answer[1], answer[2], reals[3], reals[4]
