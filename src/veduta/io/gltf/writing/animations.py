"""Clips, as glTF's animations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.measures import bounds
from veduta.io.gltf.vocabulary import INTERPOLATIONS, code_of
from veduta.io.gltf.writing.builder import Builder, Json, present
from veduta.io.gltf.writing.placing import Point, far_origin
from veduta.scene import Clip, Scene, Track
from veduta.scene.animation.trs import TRS_PARTS


def moved_nodes(scene: Scene) -> dict[int, Point | None]:
    """The ids of the nodes that clips move, each with the point to measure its translations from, if any."""
    paths: dict[int, list[NDArray[np.float64]]] = {}
    for track in (track for clip in scene.clips for track in clip.tracks if track.property != "weights"):
        path = paths.setdefault(track.node, [np.empty((0, 3))])
        if track.property == "translation":
            path.append(_key_values(track.values))
    points = {id: np.concatenate(path) for id, path in paths.items()}
    return {id: far_origin(each, bounds(each), least_extent=64) for id, each in points.items()}


def write_clips(
    builder: Builder,
    scene: Scene,
    index_of: Mapping[int, int],
    morphed: Mapping[int, int],
    origins: Mapping[int, Point | None],
) -> None:
    """`index_of` has the glTF node for each id, and `morphed` the one that holds its morph targets."""
    for clip in scene.clips:
        channels: list[Json] = []
        samplers: list[Json] = []
        for track in {(track.node, track.property): track for track in clip.tracks}.values():
            if (node := (morphed if track.property == "weights" else index_of).get(track.node)) is None:
                continue
            if track.times[0] < 0:
                builder.target.leave_out("keyframes before time 0")
            times, values, interpolation = _keyframes(scene, track, origins.get(track.node))
            channels.append({"sampler": len(channels), "target": {"node": node, "path": track.property}})
            samplers.append(
                {
                    "input": builder.accessor(times, is_bounded=True),
                    "output": builder.accessor(values),
                    "interpolation": code_of(interpolation, INTERPOLATIONS),
                }
            )
        if channels:
            builder.add("animations", present(name=clip.name, channels=channels, samplers=samplers))
        else:
            builder.target.leave_out("clips that move nothing")


def _keyframes(scene: Scene, track: Track, origin: Point | None) -> tuple[NDArray[Any], NDArray[Any], str]:
    times, values, interpolation = track.times, track.values.copy(), track.interpolation
    if track.property == "weights" or times[0] < 0:
        posed = scene.at(0, Clip([track])).node(track.node)  # which also checks the number of weights
        if times[0] < 0:
            first = np.count_nonzero(times <= 0) - 1
            times, values = np.maximum(times[first:], 0), values[first:]
            state = {"weights": posed.weights, **dict(zip(TRS_PARTS, posed.trs, strict=True))}
            _key_values(values)[0] = state[track.property]
    if track.property == "translation" and origin is not None:
        _key_values(values)[:] -= origin
    if track.property == "rotation":
        values = (values.T / np.linalg.norm(_key_values(values), axis=1)).T
    if interpolation == "cubic" and len(times) == 1:  # glTF's splines need two keys
        values, interpolation = _key_values(values), "step"
    width = 1 if track.property == "weights" else values.shape[-1]
    return _increasing(times), values.reshape(-1, width), interpolation


def _key_values(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """A view without a spline's tangents."""
    return values[:, 1] if values.ndim == 3 else values


def _increasing(times: NDArray[np.float64]) -> NDArray[np.float32]:
    """glTF has no jumps: of two equal times, the earlier becomes the float32 just before."""
    steps = np.arange(len(times))
    # Floats that are not negative are ordered as their bits are.
    bits = np.abs(times).astype(np.float32).view(np.int32) - steps
    bits = np.minimum.accumulate(bits[::-1])[::-1].clip(0) + steps
    return np.asarray(bits, np.int32).view(np.float32)
