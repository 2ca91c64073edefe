"""`Geometry`: whatever a node can show."""

from veduta.geometry.immutable import Derivable


class Geometry(Derivable):
    """The base of meshes, lines and point clouds."""

    @property
    def is_empty(self) -> bool:
        """Whether it has nothing to draw."""
        raise NotImplementedError
