"""A 3D engine that needs no GPU, no OpenGL and no display."""
