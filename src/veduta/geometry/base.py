"""`Geometry`: whatever a node can show."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry.immutable import Derivable
from veduta.images import Linear


class Geometry(Derivable):
    """The base of meshes, lines and point clouds."""

    colors: NDArray[Any] | Linear | None
    _vertex_data: dict[str, NDArray[Any]]

    @property
    def vertex_data(self) -> Mapping[str, NDArray[Any]]:
        """Named arrays of any dtype, with a row for each vertex or point."""
        return MappingProxyType(self._vertex_data)

    @property
    def is_empty(self) -> bool:
        """Whether it has nothing to draw."""
        raise NotImplementedError

    @property
    def bounds(self) -> NDArray[np.float64]:
        """(2, 3) least and greatest coordinates."""
        raise NotImplementedError

    def _with(self, **changes: object) -> Self:
        """A copy that shares all the other arrays. Nothing is checked."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _derived={}, **changes)
        return twin

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        from veduta.render.thumbnails import scene_png

        return scene_png(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(self.colors, Linear):
            checks.read_only(self.colors.values)
