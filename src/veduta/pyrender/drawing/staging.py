"""Keeping a veduta scene from frame to frame, so that what has not changed is not prepared again."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import veduta as vd
from veduta.pyrender.drawing.geometry import Geometry
from veduta.pyrender.drawing.lights import Shining


class Part(NamedTuple):
    """Geometry at `pose`, or at `pose` times each of `instances`."""

    geometry: Geometry
    material: vd.Material | vd.ShaderMaterial
    pose: NDArray[Any]
    instances: NDArray[Any] | None
    name: str | None = None


class _Slot:
    """The nodes that show one part."""

    def __init__(self, scene: vd.Scene, part: Part) -> None:
        self._pose = part.pose.tobytes()
        if part.instances is None:
            self._root = scene.add(part.geometry, material=part.material, transform=part.pose)
            self._leaves = [self._root]
        else:
            self._root = scene.add(transform=part.pose)
            self._leaves = [
                scene.add(part.geometry, material=part.material, transform=pose, parent=self._root)
                for pose in part.instances
            ]
        self._root.name = part.name
        self._instances = None if part.instances is None else part.instances.copy()
        self._shown = part.geometry, part.material

    def show(self, part: Part) -> None:
        if (pose := part.pose.tobytes()) != self._pose:
            self._root.transform, self._pose = part.pose, pose
        if self._root.name != part.name:
            self._root.name = part.name
        if self._shown != (part.geometry, part.material):
            for leaf in self._leaves:
                leaf.geometry, leaf.material = part.geometry, part.material
            self._shown = part.geometry, part.material
        if part.instances is not None and self._instances is not None:
            for index in np.flatnonzero((part.instances != self._instances).any(axis=(1, 2))):
                self._leaves[index].transform = part.instances[index]
                self._instances[index] = part.instances[index]


class Stage:
    """One scene, which each call of `show` changes. It serves one thread at a time."""

    def __init__(self) -> None:
        self._scene = vd.Scene()
        self._counts: tuple[int, list[int | None]] = 0, []
        self._slots: list[_Slot] = []
        self._lamps: list[vd.Node] = []

    def show(self, parts: list[Part], lights: list[Shining]) -> vd.Scene:
        counts = len(lights), [None if part.instances is None else len(part.instances) for part in parts]
        if counts != self._counts:
            scene = vd.Scene()
            slots, lamps = [_Slot(scene, part) for part in parts], [scene.add(light) for light in lights]
            self._scene, self._counts, self._slots, self._lamps = scene, counts, slots, lamps
            return scene
        for slot, part in zip(self._slots, parts, strict=True):
            slot.show(part)
        for lamp, light in zip(self._lamps, lights, strict=True):
            if lamp.light is not light:
                lamp.light = light
        return self._scene
