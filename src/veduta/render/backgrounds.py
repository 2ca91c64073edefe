"""What lies behind the scene, and how radiance becomes colour."""

import functools
import math
import os
import weakref
from typing import Any, NamedTuple

import numpy as np

from veduta import checks
from veduta.files import extension
from veduta.images import Image, read_photo, srgb_to_linear
from veduta.images.resampling import Pixels, linear_pixels, resample
from veduta.raster.aiming import block_rays, number_of
from veduta.raster.drawing import Drawing
from veduta.raster.hits import Tile, pixels_of
from veduta.raster.raymap import can_see, direction_within
from veduta.render.color.film import Development
from veduta.scene import Camera, Scene
from veduta.scene.colors import RGBA, as_hex, parse_color
from veduta.scene.lights import image_or_none
from veduta.shading.display import TONE_MAPS
from veduta.shading.panoramas import SHARP, Panorama, coordinates_of, sample_level
from veduta.shading.prefiltering import place_panorama, prefiltered
from veduta.simd import (
    WIDTH,
    Array,
    Byte,
    Floats,
    Ints,
    Reference,
    Single,
    Stage,
    Struct,
    Uniform4,
    Vec2,
    Vec3,
    Vec4,
    call_kernel,
    extend,
    kernel,
    minimum,
    splat,
    transform_direction,
    where,
)

_MOST_TAPS = 4  # along each side of a pixel
LINEAR_OF_BYTE = srgb_to_linear(np.arange(256) / 255).astype(np.float32)


class Surround(NamedTuple):
    panorama: Panorama
    texel_angle: float


class PlainSurround(NamedTuple):
    """An environment of one colour. Unlike a background colour, it shows only where the lens sees."""

    color: RGBA


Background = RGBA | Image | Surround | PlainSurround


class _Picture(Struct):
    """The frame's size, as sRGB `codes` or else as linear `values`. Alpha is straight."""

    width: int
    height: int
    channels: int
    codes: Array[Byte]
    linear_of_code: Array[Single]
    values: Array[Single]


class _Scaled(Struct):
    backdrop: Stage
    factor: Single


class _Sky(Struct):
    panorama: Reference[Panorama]
    taps: int


class _PlainSky(Struct):
    color: Uniform4


def checked_background(background: Any, scene: Scene) -> Background:
    """`render`'s argument, in the form that `development_for` takes."""
    if background is None:
        return 0, 0, 0, 0
    if isinstance(background, str) and background == "environment":
        return _environment_of(scene)
    if isinstance(background, str) and as_hex(background):
        return parse_color("background", background)
    if isinstance(background, str) and not extension(background):
        raise ValueError(
            'background must be None, a colour such as "#rrggbb", an image, an image file\'s name or '
            f'"environment"; got {checks.describe(background)}'
        )
    if isinstance(background, str | bytes | os.PathLike):
        return read_photo(os.fsdecode(background))
    return image_or_none("background", background) or parse_color("background", background)


def _environment_of(scene: Scene) -> Background:
    if (environment := scene.environment) is None:
        raise ValueError(
            'background is "environment", but scene.environment is None; set it to an Environment'
        )
    if environment.image is None:
        red, green, blue = (min(channel * environment.intensity, 1e30) for channel in environment.color)
        return PlainSurround((red, green, blue, 1))
    return Surround(
        place_panorama(environment, scene.up), math.pi / prefiltered(environment.image).sharp_height
    )


def development_for(
    background: Background, camera: Camera, tonemap: str | None, exposure: float
) -> Development:
    if isinstance(background, Image):
        backdrop = Stage(_show_picture, _picture(background, camera.size))
    elif isinstance(background, Surround):
        pixel_angle = 1 / camera.optics.fy if camera.optics else (camera.yfov or 0) / camera.size[1]
        taps = min(max(math.ceil(pixel_angle / background.texel_angle), 1), _MOST_TAPS)
        backdrop = Stage(
            _show_sky if camera.is_linear else _show_bent_sky, _Sky(panorama=background.panorama, taps=taps)
        )
    elif isinstance(background, PlainSurround):
        if camera.is_linear:
            return _plain(exposure, TONE_MAPS[tonemap], background.color)
        backdrop = Stage(_show_plain_sky, _PlainSky(color=background.color))
    else:
        return _plain(exposure, TONE_MAPS[tonemap], background)
    return Development(exposure=exposure, tone_map=TONE_MAPS[tonemap], backdrop=backdrop)


def with_picture_scaled(development: Development, factor: float) -> Development:
    """The same, but a background that is an image has `factor` times the radiance."""
    if factor == 1 or development.backdrop.entry != _show_picture.address:
        return development
    scaled = _Scaled(backdrop=development.backdrop, factor=factor)
    return development.replace(backdrop=Stage(_show_scaled, scaled))


@functools.lru_cache(8)
def _plain(exposure: float, tone_map: int, background: tuple[float, ...]) -> Development:
    return Development(exposure=exposure, tone_map=tone_map, background=background)


_latest_pictures: weakref.WeakKeyDictionary[Image, _Picture] = weakref.WeakKeyDictionary()


def _picture(image: Image, size: tuple[int, int]) -> _Picture:
    picture = _latest_pictures.get(image)
    if picture is None or (picture.width, picture.height) != size:
        picture = _Picture(width=size[0], height=size[1], channels=image.pixels.shape[2])
        if image.size == size and image.pixels.dtype == np.uint8 and not image.is_linear:
            picture.update(codes=image.pixels, linear_of_code=LINEAR_OF_BYTE)
        else:
            picture.update(values=_stretched(linear_pixels(image), size))
        _latest_pictures[image] = picture
    return picture


def _stretched(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """Colours are weighted by alpha, so that what is transparent does not bleed."""
    if pixels.shape[2] == 3:
        return resample(pixels, size)
    pixels[..., :3] *= pixels[..., 3:]
    pixels = resample(pixels, size)
    np.divide(pixels[..., :3], pixels[..., 3:], out=pixels[..., :3], where=pixels[..., 3:] > 0)
    return pixels


@kernel
def _show_picture(tile: Tile, drawing: Drawing, colors: Array[Vec4], picture: _Picture) -> None:
    for block in range(tile.block_rows * WIDTH):
        x, y = pixels_of(block)
        pixel = minimum(tile.top + y, picture.height - 1) * picture.width + minimum(
            tile.left + x, picture.width - 1
        )
        at, has_alpha = pixel * picture.channels, picture.channels == 4
        if len(picture.codes):
            codes, decoded = picture.codes, picture.linear_of_code
            alpha = Floats(codes[at + 3]) / 255 if has_alpha else Floats(1)
            colors[block] = Vec4(decoded[codes[at]], decoded[codes[at + 1]], decoded[codes[at + 2]], alpha)
        else:
            values = picture.values
            alpha = values[at + 3] if has_alpha else Floats(1)
            colors[block] = Vec4(values[at], values[at + 1], values[at + 2], alpha)


@kernel
def _show_scaled(tile: Tile, drawing: Drawing, colors: Array[Vec4], scaled: _Scaled) -> None:
    call_kernel(scaled.backdrop.entry, tile, drawing, colors, scaled.backdrop.data)
    for block in range(tile.block_rows * WIDTH):
        colors[block] = extend(colors[block].xyz * scaled.factor, colors[block].w)


@kernel
def _show_sky(tile: Tile, drawing: Drawing, colors: Array[Vec4], sky: _Sky) -> None:
    panorama, taps = sky.panorama, sky.taps
    for block in range(tile.block_rows * WIDTH):
        x, y = pixels_of(block)
        corner, total = tile.first + Vec2(Floats(x), Floats(y)) - 0.5, splat(Vec3(0, 0, 0))
        for tap in range(taps * taps):
            screen = Vec3(corner.x + (tap % taps + 0.5) / taps, corner.y + (tap // taps + 0.5) / taps, 1)
            back = transform_direction(
                drawing.pose, transform_direction(drawing.lens.back_from_screen, screen)
            )
            total += sample_level(panorama.levels, Ints(SHARP), coordinates_of(panorama, -back))
        colors[block] = extend(total * (panorama.intensity / (taps * taps)), 1.0)


@kernel
def _show_bent_sky(tile: Tile, drawing: Drawing, colors: Array[Vec4], sky: _Sky) -> None:
    """A pixel that sees nothing is transparent."""
    panorama, taps, number = sky.panorama, sky.taps, number_of(tile, drawing.lens)
    for block in range(tile.block_rows * WIDTH):
        rays = block_rays(drawing.lens.rays, number, block)
        sees, total = can_see(rays), splat(Vec3(0, 0, 0))
        for tap in range(taps * taps):
            seen = direction_within(rays, (tap % taps + 0.5) / taps - 0.5, (tap // taps + 0.5) / taps - 0.5)
            ahead = transform_direction(drawing.pose, where(sees, seen, 1.0))
            total += sample_level(panorama.levels, Ints(SHARP), coordinates_of(panorama, ahead))
        colors[block] = where(sees, extend(total * (panorama.intensity / (taps * taps)), 1.0), 0.0)


@kernel
def _show_plain_sky(tile: Tile, drawing: Drawing, colors: Array[Vec4], sky: _PlainSky) -> None:
    number = number_of(tile, drawing.lens)
    for block in range(tile.block_rows * WIDTH):
        colors[block] = where(can_see(block_rays(drawing.lens.rays, number, block)), splat(sky.color), 0.0)
