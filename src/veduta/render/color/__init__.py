"""From a tile of hits to its colour.

`deferred` leads: `fragments` sorts the hits, each is located on its triangle or (by `marks`) on its point or
line, a material from `shading` lights it, `blending` weighs it if it is see-through, and `film` makes pixels.
"""
