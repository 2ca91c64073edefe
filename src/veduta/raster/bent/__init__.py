"""The rasterizer's stages for lenses that bend straight lines: distorted, fisheye and equirectangular.

Triangles are not projected. Each sample has its own direction, from a table, and is tested against them
in view space. So nothing is clipped, and what lies beside or behind the camera is no special case. Tiles,
layers and shading are those of any other lens.

- `charting`: the table of a lens
- `keeping`: the cache of those
- `zoom`: how much it magnifies
- `cones`: the bounds that say which tiles and blocks a shape may touch
- `culling`: the tiles of each cluster
- `samples`: the directions of a tile's samples
- `coverage`: triangles to samples
- `marks`, `points`, `strokes`: points and segments to samples
- `tiles`, `overlays`: the kernels that the pipeline calls, by address
"""
