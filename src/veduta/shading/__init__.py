"""Surfaces, textures, lights, materials and display encoding, in lanes, for every method of rendering.

A method finds hits. `surface.describe` turns them into a `Batch` of surface points, the material's stage
turns those into radiance, and `display` turns radiance into pixels. Nothing here traces or rasterizes.

Positions are relative to the camera, along the world's axes: "eye space".
"""
