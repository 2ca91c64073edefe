"""`render`, and the outputs that it resolves from tiles of hits.

A picture passes through these, in order:

- `api`, `request`, `settings`: the user's arguments, checked. `framing` chooses a camera, `destinations`
  checks `flow_to`, `wireframes` adds edges to the scene, and `stacks` shares views between threads
- `methods`: who draws one view, and with which `shadows`, `backgrounds`, `refraction` and level of `detail`
- `views`: the stages that the outputs need, which `raster` then calls for each finished tile
- `outputs`, `labels`: depth, ids and other ground truth, from a tile's hits
- `deferred`: colour, from the same. `fragments` sorts the hits, `locating` finds each on its triangle and
  `marks` on its point or line, a material from `shading` lights it, `blending` weighs it if it is
  see-through, and `film` makes pixels
- `volumes`: laid over that picture, where the scene has any
- `frame`: the result

In the rasterizer's place, `tracing` and `developing` run the path tracer, and `baking` runs radiosity.

These work on a finished frame:

- `stats`, `sources`: what it remembers of its drawing and of its scene
- `previews`, `painting`, `thumbnails`, `sheets`: pictures for people
- `saving`, `filing`: one file, or one for each output
- `annotations`, `silhouettes`, `footprints`: boxes and whole masks of nodes
- `clouds`, `interpolation`: its pixels as points, and vertex values at them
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
