"""`render`, and the outputs that it resolves from tiles of hits.

- `api`, `request`, `settings`: the user's arguments, checked
- `methods`: the lights, shadows and background of one view, and who draws it
- `views`: the stages that the outputs need, which `raster` then calls for each finished tile
- `outputs`, `labels`: depth, ids and other ground truth, from a tile's hits
- `deferred`: colour, from the same. `fragments` sorts the hits, `locating` finds each on its triangle,
  a material from `shading` lights it, `blending` weighs it if it is see-through, and `film` makes pixels
- `frame`: the result, with `previews`, `saving` and `annotations`
"""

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
