"""Collecting a tile's shaded fragments into pixels.

Fragments are tone mapped one by one and then averaged in linear light, so a bright one does not swamp
an edge, and a colour keeps its value however little of a pixel it covers.
"""

from typing import Annotated, NamedTuple

from veduta.raster.drawing import Drawing
from veduta.raster.hits import MAX_BLOCKS, TILE_PIXELS, Tile, load_pixel_row
from veduta.render.color.fragments import Patch, triangles_in
from veduta.render.outputs import Outputs, fill_pixels, store_pixels
from veduta.shading.display import OPAQUE, RAW, encode, tone_map
from veduta.shading.surface import CHANNEL, Batch
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Mask,
    Single,
    Stage,
    Struct,
    Uniform3,
    Uniform4,
    Vec4,
    after,
    bits,
    call_kernel,
    count_bits,
    expand,
    extend,
    inlined,
    load,
    load_vec3,
    local,
    maximum,
    minimum,
    saturate,
    splat,
    store,
    store_rows,
    store_vec3,
    subroutine,
    where,
)


class Development(Struct):
    """How radiance becomes colour."""

    exposure: Single
    tone_map: int
    background: Uniform4  # linear, with straight alpha
    # A background that varies: (tile, drawing, colours, data) writes such colours for each block.
    backdrop: Stage


class Film(Struct):
    """Sums over the samples that are covered are kept as [block][red, green, blue, coverage][lane]."""

    is_direct: bool  # whether each fragment is a whole pixel, so that no sums of colour are needed
    pixels: Annotated[Array[Int32], TILE_PIXELS]
    colors: Annotated[Array[Single], 4 * TILE_PIXELS]
    radiance: Annotated[Array[Single], 4 * TILE_PIXELS]
    # Raw pictures blend alpha like any channel, so each see-through fragment takes weight × (1 − alpha) off.
    is_thinned: bool
    thinning: Annotated[Array[Single], TILE_PIXELS]
    encoded: Annotated[Array[Int32], CHANNEL]
    backdrop: Annotated[Array[Vec4], MAX_BLOCKS]


class Fragments(NamedTuple):
    """Where a batch's fragments came from: `length` linked patches of a tile."""

    tile: Tile
    patches: Array[Patch]
    first: int
    length: int


@inlined
def clear_film(film: Film, tile: Tile, is_direct: bool, outputs: Outputs, development: Development) -> None:
    size = tile.block_rows * WIDTH * WIDTH
    film.is_direct = is_direct
    film.is_thinned = tile.is_see_through and development.tone_map == RAW
    if film.is_thinned:
        _zero(film.thinning, size)
    if len(outputs.color) and is_direct:
        background = _background_pixel(development)
        for start in range(0, size, WIDTH):
            store(film.pixels, start, background)
    elif len(outputs.color):
        _zero(film.colors, 4 * size)
    if len(outputs.radiance):
        _zero(film.radiance, 4 * size)


@inlined
def expose(
    film: Film,
    fragments: Fragments,
    samples: int,
    batch: Batch,
    is_lit: bool,
    outputs: Outputs,
    development: Development,
) -> None:
    """Add a shaded batch. In a tile with layers, its alpha is by now each fragment's share of its pixel."""
    if len(outputs.radiance):
        _accumulate(film.radiance, fragments, samples, batch)
    if not len(outputs.color):
        return
    for start in range(0, batch.groups * WIDTH, WIDTH):
        radiance = load_vec3(batch.radiance, start, CHANNEL)
        color = (
            tone_map(radiance * development.exposure, development.tone_map) if is_lit else saturate(radiance)
        )
        if film.is_direct:
            store(film.encoded, start, encode(color, development.tone_map) | OPAQUE)
        else:
            store_vec3(batch.radiance, start, CHANNEL, color)
    if not film.is_direct:
        _accumulate(film.colors, fragments, samples, batch)
        return
    current, taken = fragments.first, 0
    for _ in range(fragments.length):
        patch = fragments.patches[current]
        lanes, at = Mask(patch.lanes), patch.block * WIDTH
        store(film.pixels, at, where(lanes, expand(load(film.encoded, taken), lanes), load(film.pixels, at)))
        current, taken = patch.following, taken + count_bits(patch.lanes)


@inlined
def develop(film: Film, tile: Tile, drawing: Drawing, outputs: Outputs, development: Development) -> None:
    """Write the tile's part of the pictures."""
    if development.backdrop.entry:
        if tile.is_empty:
            clear_film(film, tile, False, outputs, development)
        call_kernel(development.backdrop.entry, tile, drawing, film.backdrop, development.backdrop.data)
        if len(outputs.color):
            _lay_over_backdrop(film.colors, film, tile, 1.0)
        if len(outputs.radiance):
            _lay_over_backdrop(film.radiance, film, tile, INFINITY)
    is_blank, background = tile.is_empty and not development.backdrop.entry, _background_pixel(development)
    if len(outputs.color) and is_blank:
        fill_pixels(outputs.color, tile, drawing, background)
    elif len(outputs.color):
        for y in range(tile.height):
            for x in range(0, tile.width, WIDTH):
                pixels = background
                if film.is_direct:
                    pixels = load_pixel_row(film.pixels, 1, 0, x, y)
                elif bits(load_pixel_row(film.colors, 4, 3, x, y) > 0):
                    sums = over(_load_sums(film.colors, x, y), _displayed(development))
                    pixels = to_pixel(sums, development)
                    if film.is_thinned:
                        alpha = sums.w - load_pixel_row(film.thinning, 1, 0, x, y)
                        pixels = pixels & ~OPAQUE | Ints(alpha * 255 + 0.5) << 24
                store_pixels(outputs.color, tile, drawing, x, y, pixels)
    if len(outputs.radiance):
        _write_radiance(film, tile, is_blank, drawing, outputs, development)


@subroutine
def _lay_over_backdrop(sums: Array[Single], film: Film, tile: Tile, brightest: float) -> None:
    for block in range(tile.block_rows * WIDTH):
        at = 4 * block * WIDTH
        laid = over(
            extend(load_vec3(sums, at, WIDTH), load(sums, at + 3 * WIDTH)),
            minimum(film.backdrop[block], brightest),
        )
        store_vec3(sums, at, WIDTH, laid.xyz)
        store(sums, at + 3 * WIDTH, laid.w)


class _Pixels(Struct):
    radiance: Annotated[Array[Uniform3], WIDTH]


@inlined
def _write_radiance(
    film: Film, tile: Tile, is_blank: bool, drawing: Drawing, outputs: Outputs, development: Development
) -> None:
    for y in range(tile.height):
        row = after(outputs.radiance, (tile.top + y) * drawing.lens.width + tile.left)
        for x in range(0, tile.width, WIDTH):
            sums = splat(Vec4(0, 0, 0, 0)) if is_blank else _load_sums(film.radiance, x, y)
            is_whole, spare = x + WIDTH <= tile.width, local(_Pixels).radiance
            store_rows(after(row, x) if is_whole else spare, 0, (over(sums, development.background).xyz,))
            for i in range(0 if is_whole else tile.width - x):
                row[x + i] = spare[i]


@inlined
def _zero(sums: Array[Single], count: int) -> None:
    for start in range(0, count, WIDTH):
        store(sums, start, Floats(0))


@inlined
def _accumulate(sums: Array[Single], fragments: Fragments, samples: int, batch: Batch) -> None:
    tile, current, taken = fragments.tile, fragments.first, 0
    is_layered = tile.is_see_through or tile.layer > 0
    for _ in range(fragments.length):
        patch = fragments.patches[current]
        lanes, triangle, coverage = Mask(patch.lanes), triangles_in(tile, patch.block, patch.plane), Floats(1)
        if is_layered:
            coverage = where(lanes, expand(load(batch.radiance, 3 * CHANNEL + taken), lanes), 0.0)
        elif samples > 1:
            coverage = Floats(0)
            for plane in range(4):
                coverage += where(triangle == triangles_in(tile, patch.block, plane), 0.25, 0.0)
        fragment = extend(expand(load_vec3(batch.radiance, taken, CHANNEL), lanes), 1.0)
        for channel in range(4):
            at = (4 * patch.block + channel) * WIDTH
            store(sums, at, load(sums, at) + where(lanes, fragment[channel], 0.0) * coverage)
        current, taken = patch.following, taken + count_bits(patch.lanes)


@inlined
def _load_sums(sums: Array[Single], x: int, y: int) -> Vec4:
    red, green = load_pixel_row(sums, 4, 0, x, y), load_pixel_row(sums, 4, 1, x, y)
    return Vec4(red, green, load_pixel_row(sums, 4, 2, x, y), load_pixel_row(sums, 4, 3, x, y))


@inlined
def over(sums: Vec4, background: Uniform4) -> Vec4:
    """Premultiplied colour and alpha, from those of the surfaces and a straight background."""
    behind = splat(background)
    return sums + extend(behind.xyz, 1.0) * (maximum(1 - sums.w, 0.0) * behind.w)


@inlined
def to_pixel(premultiplied: Vec4, development: Development) -> Ints:
    """sRGB with straight alpha. Where nothing shows at all, the background keeps its colour."""
    alpha = premultiplied.w
    if development.tone_map == RAW:  # each channel on its own: the background's colour ignores its alpha
        color = premultiplied.xyz + splat(development.background).xyz * (1 - alpha)
    else:
        color = where(alpha > 1e-9, premultiplied.xyz * (1 / alpha), development.background.xyz)
    return encode(color, development.tone_map) | Ints(alpha * 255 + 0.5) << 24


@inlined
def _displayed(development: Development) -> Vec4:
    """The background, clipped: an environment's may be brighter than white."""
    return minimum(splat(development.background), 1.0)


@inlined
def _background_pixel(development: Development) -> Ints:
    return to_pixel(over(splat(Vec4(0, 0, 0, 0)), _displayed(development)), development)
