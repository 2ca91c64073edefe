"""The settings of the methods of rendering."""

from dataclasses import dataclass

from veduta import checks


@dataclass(frozen=True)
class Raster:
    """The rasterizer's settings. `samples` is 4 for anti-aliasing, or 1 for none."""

    samples: int = 4

    def __post_init__(self) -> None:
        object.__setattr__(self, "samples", checks.choice("samples", self.samples, (1, 4)))
