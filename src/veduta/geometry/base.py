"""`Geometry`: whatever a node can show."""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.immutable import Derivable


class Geometry(Derivable):
    """The base of meshes, lines and point clouds."""

    @property
    def is_empty(self) -> bool:
        """Whether it has nothing to draw."""
        raise NotImplementedError

    @property
    def bounds(self) -> NDArray[np.float64]:
        """(2, 3) least and greatest coordinates."""
        raise NotImplementedError
