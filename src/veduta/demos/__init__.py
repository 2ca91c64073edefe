"""Small interactive programs on the public API. Each module's `build()` returns a `vd.Viewer`."""

#: What each one shows, by the name of its module.
DEMOS = {
    "picking": "from the pointer to a ray, and from the ray to a plane",
    "rotation": "a triangle, its model matrix and the projection matrix",
    "pipeline": "the triangles that survive each stage, and the cells of a spatial index",
    "cornell": "the Cornell box by rasterizer, path tracer and radiosity",
}
