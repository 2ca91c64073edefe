"""`render`, and the outputs that it resolves from tiles of hits."""

from veduta.render.api import refine, render
from veduta.render.frame import Frame
from veduta.render.settings import PathTracer, Raster
from veduta.render.shadows import ShadowMap, shadow_maps, shadow_volume
from veduta.render.stats import Stats

__all__ = [
    "Frame",
    "PathTracer",
    "Raster",
    "ShadowMap",
    "Stats",
    "refine",
    "render",
    "shadow_maps",
    "shadow_volume",
]
