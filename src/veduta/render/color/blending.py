"""Compositing see-through layers, front to back.

Each sample keeps the share of light that still gets through. A fragment's weight in its pixel is its
alpha times that share, summed over its samples. Depth and ids go to the first surface with any alpha.
"""

from veduta.raster.drawing import Drawing
from veduta.raster.hits import NOTHING, Tile
from veduta.render.color.deferred import Bench, Shading, Veil, begin_tile, shade_patches
from veduta.render.color.fragments import find_patches, triangles_in
from veduta.shading.materials import PackedMaterial
from veduta.shading.surface import CHANNEL
from veduta.simd import (
    WIDTH,
    Floats,
    Ints,
    Mask,
    after,
    compress,
    count_bits,
    expand,
    inlined,
    kernel,
    lane_index,
    load,
    store,
    where,
)

# Behind this much cover, nothing more is shaded.
_DARK = 1e-6


@kernel
def shade_layer(layer: Tile, drawing: Drawing, shading: Shading) -> None:
    bench = shading.memory.benches[layer.worker]
    if layer.layer == 0:
        begin_tile(bench, layer, drawing, shading)
    _erase_hidden(layer, bench.veil, drawing.lens.samples, shading.is_shaded)
    find_patches(bench.patches, layer, drawing, layer.planes, bench.run_of)
    shade_patches(bench, layer, drawing, shading)


@inlined
def _erase_hidden(layer: Tile, veil: Veil, samples: int, is_shaded: bool) -> None:
    """Erase the samples of a layer that can no longer matter."""
    for block in range(layer.block_rows * WIDTH):
        if layer.layer == 0:
            veil.front_triangle[block] = Ints(NOTHING)
            for sample in range(samples):
                veil.passing[4 * block + sample] = Floats(is_shaded)
            continue
        for plane in range(layer.planes):
            matters = veil.passing[4 * block + plane] > _DARK if plane < samples else Mask(0)
            if plane == layer.planes - 1:
                matters |= veil.front_triangle[block] == NOTHING
            store(
                layer.triangle,
                (block * layer.planes + plane) * WIDTH,
                where(matters, triangles_in(layer, block, plane), NOTHING),
            )


@kernel
def weigh(bench: Bench, tile: Tile, samples: int, material: PackedMaterial, first: int, count: int) -> None:
    """Turn a batch's alphas into weights, and dim what lies behind."""
    veil, alphas, taken = bench.veil, after(bench.batch.radiance, 3 * CHANNEL), 0
    for _ in range(count):
        patch = bench.patches.patches[first]
        lanes, block, triangle = Mask(patch.lanes), patch.block, triangles_in(tile, patch.block, patch.plane)
        alpha, weight = expand(load(alphas, taken), lanes) if tile.is_see_through else Floats(1), Floats(0)
        for sample in range(samples):
            passing = veil.passing[4 * block + sample]
            stopped = where(lanes & (triangle == triangles_in(tile, block, sample)), passing * alpha, 0.0)
            veil.passing[4 * block + sample], weight = passing - stopped, weight + stopped
        if bench.film.is_thinned:
            thinned = where(lanes, weight * (1 - alpha) * (1 / samples), 0.0)
            store(bench.film.thinning, block * WIDTH, load(bench.film.thinning, block * WIDTH) + thinned)
        store(alphas, taken, compress(weight * (1 / samples), lanes), lane_index() < count_bits(patch.lanes))
        if tile.is_see_through and not material.is_phantom:
            centre = tile.planes - 1
            is_front = (
                lanes
                & (alpha > 0)
                & (triangle == triangles_in(tile, block, centre))
                & (veil.front_triangle[block] == NOTHING)
            )
            veil.front_triangle[block] = where(is_front, triangle, veil.front_triangle[block])
            nearness = load(tile.nearness, (block * tile.planes + centre) * WIDTH)
            veil.front_nearness[block] = where(is_front, nearness, veil.front_nearness[block])
        first, taken = patch.following, taken + count_bits(patch.lanes)


@kernel
def show_front(tile: Tile, drawing: Drawing, shading: Shading) -> None:
    """A stage for after shading: put the front layers' hits at pixel centres, for depth and ids."""
    veil = shading.memory.benches[tile.worker].veil
    for block in range(tile.block_rows * WIDTH if tile.layer else 0):
        at, is_covered = ((block + 1) * tile.planes - 1) * WIDTH, veil.front_triangle[block] != NOTHING
        store(tile.nearness, at, veil.front_nearness[block], is_covered)
        store(tile.triangle, at, veil.front_triangle[block], is_covered)
