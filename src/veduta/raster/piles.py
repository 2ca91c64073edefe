"""Sorting the see-through fragments of each sample.

The fragments of WIDTH samples are piled up as they come, through the same place of one layer after another.
A pile is sorted when it is full and when the pass ends, by exchanges of whole lane groups.
"""

from typing import Annotated, NamedTuple

from veduta.raster.hits import MAX_BLOCKS, NOTHING, TILE_PIXELS, Tile, is_before
from veduta.raster.lens import MAX_PLANES
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Mask,
    Reference,
    Single,
    Struct,
    bits,
    inlined,
    load,
    maximum,
    minimum,
    store,
    subroutine,
    where,
)

#: The most layers that one pass can keep. Memory is touched only as deep as a tile's surfaces go.
MOST_DEPTH = 256
#: A see-through surface that lies on an opaque one shows, although rounding may put it this much behind.
TOLERANCE = 4e-6
# Steps for each layer, beyond which sorting by insertion is the slower way.
_PATIENCE = 16
_ALL_LANES = (1 << WIDTH) - 1


class _Fragments(NamedTuple):
    nearness: Floats
    triangle: Ints


class Pile(Struct):
    height: Int32
    taken: Int32  # a bit for each lane of its top that has no room


class Layers(Struct):
    opaque: Reference[Tile]
    depth: int  # how many this pass keeps
    used: int  # how many it has, once they are sorted
    has_more: bool  # whether it has dropped anything
    is_later_pass: bool
    piles: Annotated[Array[Pile], MAX_PLANES * MAX_BLOCKS]  # [block][plane]
    retouched: Annotated[Array[Int32], MAX_PLANES * TILE_PIXELS]  # triangles erased from the last layer
    cutoff: Annotated[Array[Single], MAX_PLANES * TILE_PIXELS]  # if `has_more`: all behind this is dropped
    last: Tile  # the last layer of the pass before; its coarse depth and ceiling bound this pass
    tiles: Annotated[Array[Tile], MOST_DEPTH + MOST_DEPTH // 2]  # with room for a pile to grow between sorts


@inlined
def count_piles(layers: Layers) -> int:
    return layers.opaque.block_rows * WIDTH * layers.opaque.planes


@inlined
def begin_piles(layers: Layers, depth: int) -> None:
    layers.depth, layers.has_more = depth, False
    for place in range(count_piles(layers)):
        layers.piles[place].height, layers.piles[place].taken = 0, _ALL_LANES


@inlined
def insert(layers: Layers, at: int, inside: Mask, nearness: Floats, number: int) -> None:
    """Pile up fragments, unless they are hidden or belong to another pass."""
    inside &= nearness + abs(nearness) * TOLERANCE >= load(layers.opaque.nearness, at)
    if layers.is_later_pass:
        last = layers.last
        inside &= is_before(load(last.nearness, at), load(last.triangle, at), nearness, Ints(number))
    if layers.has_more:
        inside &= nearness >= load(layers.cutoff, at)
    if not bits(inside):
        return
    pile = layers.piles[at // WIDTH]
    if pile.height == layers.depth + (layers.depth >> 1):
        _settle(layers, at)
    if pile.taken & bits(inside):
        top = layers.tiles[pile.height]
        _store(top, at, _Fragments(where(inside, nearness, -INFINITY), where(inside, number, NOTHING)))
        pile.height, pile.taken = pile.height + 1, bits(inside)
    else:  # the triangles of one surface fit side by side
        top = layers.tiles[pile.height - 1]
        store(top.nearness, at, nearness, inside)
        store(top.triangle, at, Ints(number), inside)
        pile.taken |= bits(inside)


@inlined
def finish_piles(layers: Layers) -> None:
    """Sort them all, and fill them up with nothing to the height of the highest, which becomes `used`."""
    used = 0
    for place in range(count_piles(layers)):
        if layers.piles[place].height > 1:
            _settle(layers, place * WIDTH)
        used = max(used, layers.piles[place].height)
    layers.used = layers.depth if layers.has_more else used
    for place in range(count_piles(layers)):
        for i in range(layers.piles[place].height, layers.used):
            _store(layers.tiles[i], place * WIDTH, _Fragments(Floats(-INFINITY), Ints(NOTHING)))


@subroutine
def _settle(layers: Layers, at: int) -> None:
    """Sort a pile, which also closes its gaps, and drop what is too deep for this pass."""
    pile, tiles = layers.piles[at // WIDTH], layers.tiles
    height = pile.height
    _turn_upright(tiles, at, height)
    if not _sort_by_insertion(tiles, at, height, layers.depth):
        _sort_by_merging(tiles, at, height)
    while height and not bits(load(tiles[height - 1].triangle, at) != NOTHING):
        height -= 1
    if height > layers.depth:
        for place in range(0 if layers.has_more else count_piles(layers)):
            store(layers.cutoff, place * WIDTH, Floats(-INFINITY))
        height, layers.has_more = layers.depth, True
        store(layers.cutoff, at, load(tiles[height - 1].nearness, at))
    pile.height, pile.taken = height, _ALL_LANES


@inlined
def _turn_upright(tiles: Array[Tile], at: int, count: int) -> None:
    """Clusters come near to far, but the sheets within one may come the other way."""
    bottom, top = load(tiles[0].nearness, at), load(tiles[count - 1].nearness, at)
    for i in range(count >> 1 if bits((top > bottom) & (bottom > -INFINITY)) else 0):
        lower, upper = _load(tiles[i], at), _load(tiles[count - 1 - i], at)
        _store(tiles[i], at, upper)
        _store(tiles[count - 1 - i], at, lower)


@inlined
def _sort_by_insertion(tiles: Array[Tile], at: int, count: int, depth: int) -> bool:
    """Bring the nearest `depth` to the front, in order. If that takes long, give up and return False."""
    credit = 2 * _PATIENCE
    for end in range(1, count):
        rising, gap = _load(tiles[end], at), end
        for i in range(min(end, depth) - 1, -1, -1):
            held = _load(tiles[i], at)
            if not bits(_is_before(rising, held)):
                break
            rising, sinking = _in_order(held, rising)
            _store(tiles[gap], at, sinking)
            gap, credit = i, credit - 1
        _store(tiles[gap], at, rising)
        credit += _PATIENCE
        if credit < 0:
            return False
    return True


@inlined
def _sort_by_merging(tiles: Array[Tile], at: int, count: int) -> None:
    """Batcher's merge exchange, in the letters of Knuth's Algorithm 5.2.2M."""
    half = 1
    while 2 * half < count:
        half *= 2
    p = half
    while p:
        q, r, d = 2 * half, 0, p
        while d:
            i = r
            while i + d < count:
                front, back = _in_order(_load(tiles[i], at), _load(tiles[i + d], at))
                _store(tiles[i], at, front)
                _store(tiles[i + d], at, back)
                i = ((i | p) + 1) & ~p | r  # the next for which i & p == r
            q >>= 1
            r, d = p, q - p
        p >>= 1


@inlined
def _load(layer: Tile, at: int) -> _Fragments:
    return _Fragments(load(layer.nearness, at), load(layer.triangle, at))


@inlined
def _store(layer: Tile, at: int, fragments: _Fragments) -> None:
    store(layer.nearness, at, fragments.nearness)
    store(layer.triangle, at, fragments.triangle)


@inlined
def _is_before(a: _Fragments, b: _Fragments) -> Mask:
    return is_before(a.nearness, a.triangle, b.nearness, b.triangle)


@inlined
def _in_order(a: _Fragments, b: _Fragments) -> tuple[_Fragments, _Fragments]:
    """The nearer in each lane, and the farther."""
    # Not `where` for each: that becomes a masked store, which the next load must wait for.
    change = where(_is_before(b, a), a.triangle ^ b.triangle, 0)
    return (
        _Fragments(maximum(a.nearness, b.nearness), a.triangle ^ change),
        _Fragments(minimum(a.nearness, b.nearness), b.triangle ^ change),
    )
