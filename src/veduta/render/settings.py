"""The settings of the methods of rendering."""

from dataclasses import dataclass

from veduta import checks


@dataclass(frozen=True)
class Raster:
    """The rasterizer's settings.

    Attributes:
        samples: 4 for anti-aliasing, or 1 for none.
        shadows: "map", "ray", "volume", or None for no shadows.
        occlusion: whether nearby surfaces dim ambient light. A number says how near, in the scene's units.
    """

    samples: int = 4
    shadows: str | None = "map"
    occlusion: bool | float = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "samples", checks.choice("samples", self.samples, (1, 4)))
        checks.choice("shadows", self.shadows, ("map", "ray", "volume", None))
        if not isinstance(self.occlusion, bool):
            object.__setattr__(self, "occlusion", checks.number("occlusion", self.occlusion, positive=True))
