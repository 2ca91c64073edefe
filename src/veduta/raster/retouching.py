"""Erasing from a tile's see-through layers what would spoil its overlays."""

from veduta.raster.drawing import Drawing, owner
from veduta.raster.hits import NOTHING, Tile
from veduta.raster.piles import Layers, count_piles
from veduta.raster.support import doubts, find_planes
from veduta.scene.clusters import CLUSTER, CLUSTER_BITS
from veduta.scene.marks import gather_end
from veduta.scene.packing import DECALS, SEGMENTS, TRIANGLES
from veduta.simd import (
    WIDTH,
    Floats,
    Ints,
    Mask,
    Vec4,
    bits,
    greatest,
    inlined,
    kernel,
    largest,
    load,
    lowest_bit,
    splat,
    store,
    where,
)


@kernel
def retouch_layers(tile: Tile, drawing: Drawing, layers: Layers) -> None:
    """Back to front, since each layer is compared with the one before it as that was drawn."""
    for at in range(0, count_piles(layers) * WIDTH, WIDTH):
        store(layers.retouched, at, Ints(NOTHING))
    for i in range(layers.used - 1, -1, -1):
        layer, before = layers.tiles[i], layers.tiles[i - 1] if i else layers.last
        for at in range(0, count_piles(layers) * WIDTH, WIDTH):
            triangle = load(layer.triangle, at)
            if not bits(triangle != NOTHING):
                continue
            kind = _kinds(drawing, triangle)
            is_erased = _is_under(tile, drawing, at, triangle, load(layer.nearness, at), kind == TRIANGLES)
            if (i > 0 or layers.is_later_pass) and bits(kind == SEGMENTS):
                is_erased |= _is_joined(drawing, triangle, load(before.triangle, at), kind == SEGMENTS)
            store(layer.triangle, at, where(is_erased, NOTHING, triangle))
            if i == layers.used - 1:
                store(layers.retouched, at, triangle, is_erased)


@inlined
def _clusters(triangle: Ints) -> Ints:
    """Lanes without a hit take another's cluster."""
    return where(triangle == NOTHING, greatest(triangle), triangle) >> CLUSTER_BITS


@inlined
def _kinds(drawing: Drawing, triangle: Ints) -> Ints:
    """Some lane must hold a hit."""
    kind: Ints = drawing.sightings[_clusters(triangle)].kind
    return where(triangle == NOTHING, NOTHING, kind)


@inlined
def _is_under(tile: Tile, drawing: Drawing, at: int, triangle: Ints, nearness: Floats, valid: Mask) -> Mask:
    """Where the opaque hit is an overlay that lies on this see-through surface, and so should cover it."""
    opaque = load(tile.triangle, at)
    valid &= opaque != NOTHING
    if bits(valid):
        valid &= _kinds(drawing, opaque) >= DECALS
    if not bits(valid):
        return valid
    block, clusters = at // (tile.planes * WIDTH), _clusters(opaque)
    plane = find_planes(tile, drawing, block, triangle, valid, splat(Vec4(0, 0, 0, 0)))
    slant, rounding, bend = doubts(drawing.lens, abs(nearness), plane)
    radius: Floats = where(
        drawing.sightings[clusters].kind >= SEGMENTS, drawing.sightings[clusters].radius, 0.0
    )
    return valid & (nearness - load(tile.nearness, at) <= (slant + bend) * radius + rounding)


@inlined
def _is_joined(drawing: Drawing, segment: Ints, before: Ints, pending: Mask) -> Mask:
    """Where two segments of one node share an end. Their round ends overlap, and must not blend twice."""
    is_joined = Mask(0)
    while bits(pending):
        instance = drawing.instances[owner(drawing, segment[lowest_bit(bits(pending))])]
        lines, base = instance.mesh, instance.first_cluster * CLUSTER
        own = (segment >= base) & (segment < base + lines.faces)
        both = pending & own & (before >= base) & (before < base + lines.faces)
        for ends in range(4 if bits(both) else 0):
            a = gather_end(lines, where(both, segment - base, 0), True, ends & 1)
            b = gather_end(lines, where(both, before - base, 0), True, ends >> 1)
            is_joined |= both & (largest(abs(a - b)) == 0)
        pending &= ~own
    return is_joined
