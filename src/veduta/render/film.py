"""Collecting a tile's shaded fragments into pixels.

Fragments are tone mapped one by one and then averaged in linear light, so a bright one does not swamp
an edge, and a colour keeps its value however little of a pixel it covers.
"""

from typing import Annotated

from veduta.raster.drawing import Drawing
from veduta.raster.hits import TILE_PIXELS, Tile, load_pixel_row
from veduta.render.fragments import Patch, triangles_in
from veduta.render.outputs import Outputs, fill_pixels, store_pixels
from veduta.shading.display import OPAQUE, encode, tone_map
from veduta.shading.surface import CHANNEL, Batch
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Int32,
    Ints,
    Mask,
    Single,
    Struct,
    Uniform3,
    Uniform4,
    Vec4,
    after,
    bits,
    count_bits,
    expand,
    extend,
    inlined,
    load,
    load_vec3,
    local,
    saturate,
    splat,
    store,
    store_rows,
    store_vec3,
    where,
)


class Development(Struct):
    """How radiance becomes colour."""

    exposure: Single
    tone_map: int
    background: Uniform4  # linear, with straight alpha


class Film(Struct):
    """Sums over the samples that are covered are kept as [block][red, green, blue, coverage][lane]."""

    pixels: Annotated[Array[Int32], TILE_PIXELS]  # with one sample, fragments are pixels at once
    colors: Annotated[Array[Single], 4 * TILE_PIXELS]
    radiance: Annotated[Array[Single], 4 * TILE_PIXELS]
    encoded: Annotated[Array[Int32], CHANNEL]


@inlined
def clear_film(film: Film, tile: Tile, samples: int, outputs: Outputs, development: Development) -> None:
    size = tile.block_rows * WIDTH * WIDTH
    if len(outputs.color) and samples == 1:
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
    tile: Tile,
    samples: int,
    outputs: Outputs,
    development: Development,
    batch: Batch,
    is_lit: bool,
    patches: Array[Patch],
    first: int,
    count: int,
) -> None:
    """Add a shaded batch, which holds the fragments of `count` linked patches."""
    if len(outputs.radiance):
        _accumulate(film.radiance, tile, samples, batch, patches, first, count)
    if not len(outputs.color):
        return
    for start in range(0, batch.groups * WIDTH, WIDTH):
        radiance = load_vec3(batch.radiance, start, CHANNEL)
        color = (
            tone_map(radiance * development.exposure, development.tone_map) if is_lit else saturate(radiance)
        )
        if samples == 1:
            store(film.encoded, start, encode(color) | OPAQUE)
        else:
            store_vec3(batch.radiance, start, CHANNEL, color)
    if samples > 1:
        _accumulate(film.colors, tile, samples, batch, patches, first, count)
        return
    taken = 0
    for _ in range(count):
        patch = patches[first]
        lanes, at = Mask(patch.lanes), patch.block * WIDTH
        store(film.pixels, at, where(lanes, expand(load(film.encoded, taken), lanes), load(film.pixels, at)))
        first, taken = patch.following, taken + count_bits(patch.lanes)


@inlined
def develop(film: Film, tile: Tile, drawing: Drawing, outputs: Outputs, development: Development) -> None:
    """Write the tile's part of the pictures."""
    background = _background_pixel(development)
    if len(outputs.color) and tile.is_empty:
        fill_pixels(outputs.color, tile, drawing, background)
    elif len(outputs.color):
        for y in range(tile.height):
            for x in range(0, tile.width, WIDTH):
                pixels = background
                if drawing.lens.samples == 1:
                    pixels = load_pixel_row(film.pixels, 1, 0, x, y)
                elif bits(load_pixel_row(film.colors, 4, 3, x, y) > 0):
                    pixels = _to_pixel(
                        _over_background(_load_sums(film.colors, x, y), development), development
                    )
                store_pixels(outputs.color, tile, drawing, x, y, pixels)
    if len(outputs.radiance):
        _write_radiance(film, tile, drawing, outputs, development)


class _Pixels(Struct):
    radiance: Annotated[Array[Uniform3], WIDTH]


@inlined
def _write_radiance(
    film: Film, tile: Tile, drawing: Drawing, outputs: Outputs, development: Development
) -> None:
    for y in range(tile.height):
        row = after(outputs.radiance, (tile.top + y) * drawing.lens.width + tile.left)
        for x in range(0, tile.width, WIDTH):
            sums = splat(Vec4(0, 0, 0, 0)) if tile.is_empty else _load_sums(film.radiance, x, y)
            is_whole, spare = x + WIDTH <= tile.width, local(_Pixels).radiance
            store_rows(after(row, x) if is_whole else spare, 0, (_over_background(sums, development).xyz,))
            for i in range(0 if is_whole else tile.width - x):
                row[x + i] = spare[i]


@inlined
def _zero(sums: Array[Single], count: int) -> None:
    for start in range(0, count, WIDTH):
        store(sums, start, Floats(0))


@inlined
def _accumulate(
    sums: Array[Single], tile: Tile, samples: int, batch: Batch, patches: Array[Patch], first: int, count: int
) -> None:
    taken = 0
    for _ in range(count):
        patch = patches[first]
        lanes, triangle, coverage = Mask(patch.lanes), triangles_in(tile, patch.block, patch.plane), Floats(1)
        if samples > 1:
            coverage = Floats(0)
            for plane in range(4):
                coverage += where(triangle == triangles_in(tile, patch.block, plane), 0.25, 0.0)
        fragment = extend(expand(load_vec3(batch.radiance, taken, CHANNEL), lanes), 1.0)
        for channel in range(4):
            at = (4 * patch.block + channel) * WIDTH
            store(sums, at, load(sums, at) + where(lanes, fragment[channel], 0.0) * coverage)
        first, taken = patch.following, taken + count_bits(patch.lanes)


@inlined
def _load_sums(sums: Array[Single], x: int, y: int) -> Vec4:
    red, green = load_pixel_row(sums, 4, 0, x, y), load_pixel_row(sums, 4, 1, x, y)
    return Vec4(red, green, load_pixel_row(sums, 4, 2, x, y), load_pixel_row(sums, 4, 3, x, y))


@inlined
def _over_background(sums: Vec4, development: Development) -> Vec4:
    """Premultiplied colour and alpha."""
    background = splat(development.background)
    return sums + extend(background.xyz, 1.0) * ((1 - sums.w) * background.w)


@inlined
def _to_pixel(premultiplied: Vec4, development: Development) -> Ints:
    """sRGB with straight alpha. Where nothing shows at all, the background keeps its colour."""
    alpha = premultiplied.w
    color = where(alpha > 0, premultiplied.xyz * (1 / alpha), development.background.xyz)
    return encode(color) | Ints(alpha * 255 + 0.5) << 24


@inlined
def _background_pixel(development: Development) -> Ints:
    return _to_pixel(_over_background(splat(Vec4(0, 0, 0, 0)), development), development)
