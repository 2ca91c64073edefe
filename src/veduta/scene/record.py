"""`Record`: all that a scene keeps about one node."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.base import Geometry
from veduta.geometry.transforms import Matrix
from veduta.scene.animation.rigs import Rig
from veduta.scene.animation.trs import trs_of
from veduta.scene.camera import Camera
from veduta.scene.lights import Light
from veduta.scene.materials import BaseMaterial


@dataclass(slots=True, eq=False)
class Record:
    """One node. `children` is a dict because that is an ordered set with quick removal."""

    id: int
    parent: int | None
    transform: Matrix
    geometry: Geometry | None = None
    material: BaseMaterial | None = None
    light: Light | None = None
    camera: Camera | None = None
    name: str | None = None
    visible: bool = True
    rig: Rig | None = None  # if there is one, `geometry` is its mesh
    weights: NDArray[np.float64] | None = None  # of the rig's morph targets
    # What `transform` was made of, if that is known: a matrix hides the signs of its scale.
    trs: NDArray[np.float64] | None = None
    label: int | None = None  # its own, not what it inherits
    children: dict[int, None] = field(default_factory=dict)
    handle: Callable[[], Any] | None = None  # a weak reference to its Node

    def contents(self) -> tuple[Any, ...]:
        """The fields after `parent` that a copy shares, in the constructor's order."""
        return (
            self.transform,
            self.geometry,
            self.material,
            self.light,
            self.camera,
            self.name,
            self.visible,
            self.rig,
            self.weights,
            self.trs,
            self.label,
        )

    def parts(self) -> NDArray[np.float64]:
        """`transform` as a translation, a rotation and a scale, end to end."""
        return trs_of(self.transform) if self.trs is None else self.trs
