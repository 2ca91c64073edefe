"""`Frame`, and all that works on a finished one.

- `frame`: the class. `sources` is what it remembers of its scene
- `previews`, `painting`: its outputs as pictures for people
- `saving`, `filing`: one file, or one for each output
- `annotations`, `silhouettes`, `footprints`: boxes and whole masks of nodes
- `clouds`, `interpolation`: its pixels as points, and vertex values at them
"""
