"""A clip's values at one moment, by the formulas of glTF 2.0's appendix C.

They go into one flat array, the state: the ten numbers of each moved node, then each morphed node's weights.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.scene.animation.clips import INTERPOLATIONS, Clip, Track
from veduta.scene.animation.trs import TRS_PARTS, TRS_SIZE, matrix_rows
from veduta.simd import Array, Exact4, Struct, after, inlined, kernel

_STEP, _LINEAR, _CUBIC, _SPHERICAL = range(4)

_matrix_rows = inlined(matrix_rows)


class _Channel(Struct):
    times: Array[float]
    values: Array[float]
    arcs: Array[float]  # for _SPHERICAL: the angle between each key's quaternion and the next
    kind: int
    width: int
    slot: int  # where in the state it goes


class _Channels(Struct):
    rows: Array[_Channel]


class PackedClip(NamedTuple):
    channels: _Channels
    moved: list[int]  # node ids
    morphed: dict[int, slice]  # for each node id, its place in the state
    size: int  # of the state


def pack_clip(clip: Clip) -> PackedClip:
    """Use as `clip.derived(pack_clip)`."""
    tracks = {(track.node, track.property): track for track in clip.tracks}.values()
    moved = list(dict.fromkeys(track.node for track in tracks if track.property != "weights"))
    starts = {node: TRS_SIZE * row for row, node in enumerate(moved)}
    size, morphed, channels = TRS_SIZE * len(moved), {}, []
    for track in tracks:
        if track.property == "weights":
            slot, size = size, size + track.values.shape[-1]
            morphed[track.node] = slice(slot, size)
        else:
            slot = starts[track.node] + TRS_PARTS[track.property].start
        channels.append(_channel(track, slot))
    return PackedClip(_Channels(rows=channels), moved, morphed, size)


def sample(
    clip: PackedClip, seconds: float, rest: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The state, which is `rest` where no track says otherwise, and the moved nodes' (N, 4, 4) transforms."""
    state, transforms = rest.copy(), np.empty((len(clip.moved), 4, 4))
    if not _sample(clip.channels, seconds, state, transforms):
        checks.finite("the clip's values", state)
    return checks.read_only(state), checks.read_only(transforms)


def _channel(track: Track, slot: int) -> _Channel:
    kind, values = INTERPOLATIONS.index(track.interpolation), track.values
    channel = _Channel(times=track.times, width=values.shape[-1], slot=slot)
    if track.property == "rotation" and kind == _LINEAR:
        values = values / np.abs(values).max(axis=1, keepdims=True)
        values /= np.linalg.norm(values, axis=1, keepdims=True)
        cosines = (values[:-1] * values[1:]).sum(axis=1)
        # q and −q are the same rotation: take whichever is nearer the key before.
        values[1:] *= np.where(cosines < 0, -1, 1).cumprod()[:, None]
        kind = _SPHERICAL
        channel.update(arcs=np.arccos(np.minimum(np.abs(cosines), 1)))
    channel.update(kind=kind, values=values)
    return channel


_LARGEST = checks.MAX_MAGNITUDE


@kernel
def _sample(channels: _Channels, seconds: float, state: Array[float], transforms: Array[Exact4]) -> int:
    """Returns whether all values are in range, which a spline's need not be."""
    for i in range(len(channels.rows)):
        _interpolate(channels.rows[i], seconds, after(state, channels.rows[i].slot))
    for node in range(len(transforms) // 4):
        trs = after(state, TRS_SIZE * node)
        x, y, z = _matrix_rows(trs, after(trs, 3), after(trs, 7))
        transforms[4 * node] = Exact4(x[0], x[1], x[2], x[3])
        transforms[4 * node + 1] = Exact4(y[0], y[1], y[2], y[3])
        transforms[4 * node + 2] = Exact4(z[0], z[1], z[2], z[3])
        transforms[4 * node + 3] = Exact4(0, 0, 0, 1)
    in_range = 1
    for i in range(len(state)):
        in_range &= abs(state[i]) <= _LARGEST
    return in_range


@inlined
def _interpolate(channel: _Channel, seconds: float, result: Array[float]) -> None:
    times, values, width = channel.times, channel.values, channel.width
    key = _last_key_by(times, seconds)
    following, span, t = key, 0.0, 0.0
    if times[key] < seconds and key + 1 < len(times) and channel.kind != _STEP:
        following, span = key + 1, times[key + 1] - times[key]
        t = (seconds - times[key]) / span
    a, b = 1 - t, t
    if channel.kind == _CUBIC:
        start, end = after(values, 3 * width * key), after(values, 3 * width * following)
        for i in range(width):
            leaving = (1 + 2 * b) * start[width + i] + b * span * start[2 * width + i]
            arriving = (1 + 2 * a) * end[width + i] - a * span * end[i]
            result[i] = a * a * leaving + b * b * arriving
    else:
        if channel.kind == _SPHERICAL and following != key:
            arc = channel.arcs[key]
            a, b = a * _sinc(a * arc) / _sinc(arc), b * _sinc(b * arc) / _sinc(arc)
        for i in range(width):
            result[i] = a * values[width * key + i] + b * values[width * following + i]


@inlined
def _last_key_by(times: Array[float], seconds: float) -> int:
    """The last key at or before `seconds`; the first if there is none."""
    low, high = 0, len(times)
    while high - low > 1:
        middle = (low + high) // 2
        if times[middle] <= seconds:
            low = middle
        else:
            high = middle
    return low


@inlined
def _sinc(x: float) -> float:
    """sin(x) / x, by as much of its series as float64 can tell up to π/2."""
    total = 1.0
    for n in range(20, 0, -2):
        total = 1 - total * x * x / (n * (n + 1))
    return total
