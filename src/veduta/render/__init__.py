"""`render`, and the outputs that it resolves from tiles of hits.

A picture passes through these, in order:

- `api`, `request`, `settings`: the user's arguments, checked. `framing` chooses a camera, `flow_targets`
  checks `flow_to`, `wireframes` adds edges to the scene, and `stacks` shares views between threads
- `methods`: who draws one view, and with which `shadows`, `backgrounds`, `refraction` and level of `detail`
- `views`: the stages that the outputs need, which `raster` then calls for each finished tile
- `outputs`, `labels`: depth, ids and other ground truth, from a tile's hits
- `color`: colour, from the same. Both find a hit's point on its triangle by `locating`
- `volumes`: laid over that picture, where the scene has any
- `frames`: the result, with its `stats`, and all that works on it

In the rasterizer's place, `tracing` and `traced_pixels` run the path tracer, and `baking` runs radiosity.
`thumbnails` and `sheets` make pictures for notebooks and for overviews.
"""

from veduta.render.api import refine, render
from veduta.render.frames.frame import Frame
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
