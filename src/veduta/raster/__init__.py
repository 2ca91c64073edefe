"""The rasterizer: finds the nearest triangle at every sample, one cache-sized tile at a time.

- `lens`, `placing`: the camera and each instance, as matrices for float32 lanes
- `raymap`, `aiming`: the ray through each pixel
- `culling`, `clipping`: which clusters are in view, and where on the screen
- `binning`: the clusters of each tile, near to far
- `tiles`, `visits`, `coverage`: the clusters of a tile, the triangles of a cluster, the samples of a triangle
- `equations`: a triangle's edges and depth, exactly
- `hits`: the nearest triangle at each sample of a tile, and its hierarchical depth
- `marks`, `strokes`, `splats`: points and segments to samples
- `support`, `overlays`: how those and decals win over a surface that they lie on
- `layers`, `piles`: see-through things, drawn in passes and sorted for each sample
- `retouching`: where those meet overlays
- `bent`: culling and coverage for lenses that no matrix describes
- `pipeline`, `drawing`: the stages of a frame, and their memory

A finished tile is handed to stages that the caller names, which turn it into outputs.
"""
