"""`Part`: what every other package's object is turned into."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from veduta.geometry.base import Geometry
from veduta.scene.materials import Material


class Part(NamedTuple):
    """The contents of one node."""

    geometry: Geometry
    material: Material | None = None
    transform: ArrayLike | None = None
    name: str | None = None
