"""Radiosity as a method of rendering: bake once, then rasterize any number of views."""

from dataclasses import dataclass

from veduta import checks
from veduta.radiosity.api import MAX_PATCHES, bake_radiosity
from veduta.render.settings import Raster
from veduta.scene import Camera, Scene


@dataclass(frozen=True)
class Radiosity:
    """`patches`, `bounces` and `seed` are those of `bake_radiosity`, and `samples` is that of `Raster`."""

    patches: int = 20_000
    bounces: int | None = None
    seed: int = 0
    samples: int = 4

    def __post_init__(self) -> None:
        vars(self).update(
            patches=checks.integer("patches", self.patches, 1, MAX_PATCHES),
            bounces=None if self.bounces is None else checks.integer("bounces", self.bounces, 1, 1024),
            seed=checks.integer("seed", self.seed),
            samples=self.raster.samples,
        )

    @property
    def raster(self) -> Raster:
        """What draws the baked scene."""
        return Raster(self.samples)

    def bake(self, scene: Scene, lighting: str, camera: Camera) -> Scene:
        """The result carries its own light, so it is to be drawn with `lighting="auto"`."""
        return bake_radiosity(
            scene, self.patches, lighting=lighting, camera=camera, bounces=self.bounces, seed=self.seed
        )
