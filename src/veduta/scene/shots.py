"""What to photograph: a scene turning, moving, or seen from its sides, framed so that nothing jumps."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.scene.animation.clips import ClipChoice, chosen_clips
from veduta.scene.camera import Camera
from veduta.scene.framing import (
    CLEARANCE,
    FILL,
    USUAL_AZIMUTH,
    USUAL_ELEVATION,
    USUAL_YFOV,
    pose_along,
    view_axes,
)
from veduta.scene.scene import Scene, as_scene

MAX_FRAMES = 100_000

_TURNTABLE_FRAMES = 72
_FLOOR_GAP = 1e-3  # of the scene's height, so that the ground does not fight with faces that rest on it

# Azimuth and elevation. "Right" is the side that a viewer in front has on their right.
_SIDES = {
    "three-quarter": (USUAL_AZIMUTH, USUAL_ELEVATION),
    "front": (0, 0),
    "right": (math.pi / 2, 0),
    "top": (0, math.pi / 2),
    "back": (math.pi, 0),
    "left": (-math.pi / 2, 0),
}


class Shot(NamedTuple):
    """One picture to take, with `render(shot.scene, shot.camera)`."""

    scene: Scene
    camera: Camera
    label: str  # such as "front", "90°" or "0.40 s"


class Shots:
    """A run of `Shot`s, of known length. Each scene is posed only when it is reached."""

    def __init__(
        self,
        scene: Scene,
        clip: ClipChoice | None,
        views: Sequence[tuple[float, Camera | int, str]],
        size: tuple[int, int] | None,
    ) -> None:
        """A view is a time, a camera or the number of one of the scene's, and a label."""
        self._scene, self._clip, self._views, self._size = scene.copy(), clip, views, size

    def floor(self) -> float:
        """A height along the scene's up just under all poses: as `render`'s `ground`, it stays in place."""
        from veduta.scene.extent import reach

        axis = np.outer([-1, 1], self._scene.up)
        poses = [self._scene] if self._clip is None else (shot.scene for shot in self)
        depth, height = np.max([reach(pose.snapshot(), axis) for pose in poses], axis=0).tolist()
        return -depth - _FLOOR_GAP * (depth + height) if math.isfinite(depth) else 0.0

    def __len__(self) -> int:
        return len(self._views)

    def __iter__(self) -> Iterator[Shot]:
        for seconds, choice, label in self._views:
            scene = self._scene if self._clip is None else self._scene.at(seconds, self._clip)
            camera = scene.cameras[choice] if isinstance(choice, int) else choice
            yield Shot(scene, camera if self._size is None else camera.resized(self._size), label)


def shots(
    scene: Scene | Geometry,
    *,
    clip: ClipChoice | None = None,
    turntable: bool = False,
    frames: int | None = None,
    fps: float = 25,
    size: tuple[int, int] | None = None,
    camera: Camera | int | None = None,
) -> Shots:
    """The shots of a clip, of one turn around the scene, or of both at once; with neither, of six sides.

    Args:
        clip: as for `Scene.at`. The frames cover it evenly, up to but without its end, so that they loop.
        frames: how many. By default, as many as play the clip in real time at `fps`, or 72 for a turntable.
        size: (width, height), to which a camera is resized. Without either, 1024 × 768.
        camera: for a clip alone, a camera, or the number of one of `scene.cameras`, which moves as its node
            does. None keeps one distance and one point of aim, from which the whole motion is in view.
    """
    scene, turntable = as_scene(scene), checks.flag("turntable", turntable)
    size = None if size is None else checks.size(size)
    if camera is not None and (turntable or clip is None):
        raise ValueError("camera can only be given with a clip, and without a turntable")
    if not (camera is None or isinstance(camera, Camera)):
        camera = checks.integer("camera, a number of one of the scene's,", camera, 0, len(scene.cameras) - 1)
    times = _times(scene, clip, frames, fps, turntable)
    if clip is None and not turntable:
        labels, angles = list(_SIDES), list(_SIDES.values())
    else:
        turns = [math.tau * turntable * number / len(times) for number in range(len(times))]
        labels = [
            ", ".join([f"{seconds:.2f} s"] * (clip is not None) + [f"{math.degrees(turn):.4g}°"] * turntable)
            for seconds, turn in zip(times, turns, strict=True)
        ]
        # The camera goes clockwise, seen from above, so the model seems to turn the positive way.
        angles = [(USUAL_AZIMUTH - turn, USUAL_ELEVATION) for turn in turns]
    if camera is None:
        poses = [scene] if clip is None else (scene.at(seconds, clip) for seconds in times)
        cameras: Sequence[Camera | int] = _steady_cameras(scene, poses, angles, size or (1024, 768))
    else:
        cameras = [camera] * len(times)
    return Shots(
        scene, clip, list(zip(times, cameras, labels, strict=True)), None if camera is None else size
    )


def _times(scene: Scene, clip: ClipChoice | None, frames: int | None, fps: float, turns: bool) -> list[float]:
    fps = checks.number("fps", fps, positive=True)
    count = None if frames is None else checks.integer("frames", frames, 1, MAX_FRAMES)
    if clip is None:
        if count and not turns:
            raise ValueError("frames can only be given with a clip or a turntable")
        return [0.0] * (count or (_TURNTABLE_FRAMES if turns else len(_SIDES)))
    duration = max((each.duration for each in chosen_clips(scene.clips, clip)), default=0.0)
    count = count or max(round(duration * fps), 1)
    if count > MAX_FRAMES:
        raise ValueError(f"the clip lasts {duration:g} s, or {count:,} frames; the limit is {MAX_FRAMES:,}")
    return [duration * number / count for number in range(count)]


def _steady_cameras(
    scene: Scene, poses: Iterable[Scene], angles: list[tuple[float, float]], size: tuple[int, int]
) -> list[Camera]:
    """A camera for each (azimuth, elevation). There is one pose for each, or one for all.

    A camera at distance d from a target t holds a vertex v within the side of its frustum that has the
    outward normal n = ±right + slope × back, if n · (v − t) ≤ slope × d.
    """
    from veduta.scene.extent import reach

    views = {view: view_axes(scene.up, *view) for view in dict.fromkeys(angles)}
    axes = np.array([views[view] for view in angles])  # rows of right, up and back
    slopes = FILL * math.tan(USUAL_YFOV / 2) * np.array([size[0] / size[1], 1] * 2)
    normals = np.concatenate([axes[:, :2], -axes[:, :2]], axis=1) + slopes[:, None] * axes[:, 2:]
    normals = np.concatenate([normals, axes[:, 2:]], axis=1)  # and how near the camera it comes
    box = axes[0] if len(views) == 1 else np.eye(3)

    extents, reaches = np.full(6, -np.inf), []
    for number, pose in enumerate(poses):
        own = normals if pose is scene else normals[number]
        found = reach(pose.snapshot(), np.concatenate([box, -box, own.reshape(-1, 3)]))
        extents = np.maximum(extents, found[:6])
        reaches.append(found[6:])
    target, distance = np.zeros(3), 1.0
    if np.isfinite(extents).all():
        target, span = (extents[:3] - extents[3:]) / 2 @ box, (extents[:3] + extents[3:]).max()
        beyond = np.reshape(reaches, (-1, 5)) - normals @ target
        if span > 0:
            distance = max((beyond[:, :4] / slopes).max(), beyond[:, 4].max() + CLEARANCE * span)
    cameras = {
        view: Camera.perspective(pose_along(each, target + distance * each[2]), USUAL_YFOV, size)
        for view, each in views.items()
    }
    return [cameras[view] for view in angles]
