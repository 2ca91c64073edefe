"""From a `Scene` to a GLB file that Khronos's validator accepts. `scenes.write` is the way in."""
