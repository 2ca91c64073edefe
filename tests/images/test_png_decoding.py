"""PNG of every kind, from a plain encoder that follows the specification, with Pillow as a second opinion."""

import io
import struct
import zlib

import numpy as np
import PIL.Image
import pytest

from veduta.errors import FileError
from veduta.images import read_image

CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
KINDS = [(0, 1), (0, 2), (0, 4), (3, 1), (3, 2), (3, 4), (3, 8)] + [
    (k, d) for k in (0, 2, 4, 6) for d in (8, 16)
]
PASSES = np.array(
    [list(row) for row in ["16462646", "7" * 8, "56" * 4, "7" * 8, "36463646", "7" * 8, "56" * 4, "7" * 8]]
)


def chunk(kind, contents):
    return struct.pack(">I", len(contents)) + kind + contents + struct.pack(">I", zlib.crc32(kind + contents))


def filtered(samples, depth):
    """Each of the five filters in turn."""
    bits = samples.reshape(len(samples), -1, 1) >> np.arange(depth)[::-1] & 1
    rows = np.packbits(bits.reshape(len(samples), -1), axis=1).astype(int)
    step = max(samples.shape[2] * depth // 8, 1)
    padded = np.pad(rows, ((1, 0), (step, 0)))
    a, b, c = neighbours = np.stack([padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]])
    guesses = [
        0 * a,
        a,
        b,
        (a + b) // 2,
        np.choose(np.abs(a + b - c - neighbours).argmin(axis=0), neighbours),
    ]
    kinds = (np.arange(len(rows))[:, None] + rows.shape[1]) % 5
    return np.hstack([kinds, rows - np.choose(kinds, guesses)]).astype(np.uint8).tobytes()


def png(samples, kind, depth, *extra, interlaced=False, damage=lambda stream: stream):
    height, width, channels = samples.shape
    parts = [samples]
    if interlaced:
        passes = PASSES[np.arange(height)[:, None] % 8, np.arange(width) % 8]
        masks = [mask for number in "1234567" if (mask := passes == number).any()]
        parts = [samples[mask].reshape(mask.any(axis=1).sum(), -1, channels) for mask in masks]
    stream = damage(zlib.compress(b"".join(filtered(part, depth) for part in parts), 1))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, interlaced))
    body = chunk(b"IDAT", stream[:7]), chunk(b"IDAT", stream[7:]), chunk(b"IEND", b"")
    return b"".join([b"\x89PNG\r\n\x1a\n", header, *extra, *body])


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("kind", "depth"), KINDS)
def test_every_kind_is_read_exactly(kind, depth, interlaced):
    rng = np.random.default_rng(depth + kind)
    palette = rng.integers(0, 256, (256, 3), np.uint8)[: 2**depth]
    for size in (1, 1), (2, 3), (21, 37):
        samples = rng.integers(0, 2**depth, (*size, CHANNELS[kind]))
        data = png(
            samples, kind, depth, *[chunk(b"PLTE", palette.tobytes())] * (kind == 3), interlaced=interlaced
        )
        expected = palette[samples[..., 0]] if kind == 3 else samples * max(255 // (2**depth - 1), 1)
        if kind in (0, 4):
            expected = expected[..., [0, 0, 0, 1][: 3 + (kind == 4)]]
        image = read_image(data)
        assert image.pixels.dtype == (np.uint16 if depth == 16 else np.uint8)
        assert image.encoded() == ("png", data)
        np.testing.assert_array_equal(image.pixels, expected)
        if depth < 16:
            np.testing.assert_array_equal(PIL.Image.open(io.BytesIO(data)).convert("RGB"), expected[..., :3])


def test_a_picture_of_several_strips_with_many_ties_between_neighbours():
    samples = np.random.default_rng(0).integers(0, 6, (300, 300, 4)) * 51
    np.testing.assert_array_equal(read_image(png(samples, 6, 8)).pixels, samples)


@pytest.mark.parametrize(("kind", "depth"), [(0, 2), (0, 8), (0, 16), (2, 8), (2, 16)])
def test_one_colour_may_be_transparent(kind, depth):
    samples = np.array([[(1, 2, 3), (2, 2, 3)]])[..., : CHANNELS[kind]]
    pixels = read_image(
        png(samples, kind, depth, chunk(b"tRNS", samples[0, 0].astype(">u2").tobytes()))
    ).pixels
    assert pixels[0, :, 3].tolist() == [0, np.iinfo(pixels.dtype).max]


def test_damage_is_named():
    samples = np.random.default_rng(1).integers(0, 256, (6, 5, 3))
    whole = png(samples, 2, 8)
    huge = chunk(b"IHDR", struct.pack(">IIBBBBB", 16384, 16384, 16, 6, 0, 0, 1))
    for data, cause in [
        (whole[:-40], "cut short"),
        (whole[:20], "IHDR"),
        (png(samples, 2, 8, damage=lambda stream: stream[:-1] + bytes([stream[-1] ^ 1])), "damaged"),
        (png(samples, 2, 8, damage=lambda stream: zlib.compress(b"\5" * 96)), "unknown filter"),
        (png(samples[..., :1], 3, 8), "no palette"),
        (png(samples, 2, 8, chunk(b"ABCD", b"")), "unknown critical chunk, 'ABCD'"),
        (png(samples, 2, 8, damage=lambda stream: stream[:-20]), "pixels are cut short"),
        (whole[:8] + huge + whole[33:], "cannot hold 16384x16384"),
        (png(samples, 2, 4), "colour type 2 with 4 bits"),
    ]:
        with pytest.raises(FileError, match=cause):
            read_image(data)


def test_no_flipped_bit_or_cut_gives_other_pixels():
    """Damage to a compressed stream may lengthen it, so that its own checksum is never reached."""
    samples = np.random.default_rng(1).integers(0, 3, (12, 9, 3))
    whole = png(samples, 2, 8)
    number = int.from_bytes(whole)
    flipped = [(number ^ 1 << bit).to_bytes(len(whole)) for bit in range(8 * len(whole))]
    for data in [*flipped, *(whole[:end] for end in range(len(whole)))]:
        try:
            pixels = read_image(data).pixels
        except FileError:
            continue
        np.testing.assert_array_equal(pixels, samples)


def test_surplus_data_is_ignored_and_so_is_damage_to_a_comment():
    samples = np.random.default_rng(2).integers(0, 256, (6, 5, 3))
    for data in [
        png(samples, 2, 8, damage=lambda stream: zlib.compress(zlib.decompress(stream) + bytes(1 << 20))),
        png(samples, 2, 8, damage=lambda stream: stream + b"more"),
        png(samples, 2, 8) + b"More than a header",
        png(samples, 2, 8, chunk(b"tEXt", b"Title\0a")[:-4] + bytes(4)),
    ]:
        np.testing.assert_array_equal(read_image(data).pixels, samples)


def test_an_animation_gives_its_default_picture():
    first, second = np.random.default_rng(3).integers(0, 256, (2, 6, 5, 4), np.uint8)
    file = io.BytesIO()
    PIL.Image.fromarray(first).save(file, "PNG", save_all=True, append_images=[PIL.Image.fromarray(second)])
    np.testing.assert_array_equal(read_image(file.getvalue()).pixels, first)


def test_turning_keeps_16_bits_wherever_the_exif_lies_and_ignores_any_that_is_unreadable():
    samples, tags = np.random.default_rng(4).integers(0, 65536, (2, 3, 3)), PIL.Image.Exif()
    tags[0x0112] = 8  # a quarter turn anticlockwise
    exif, plain = chunk(b"eXIf", tags.tobytes().removeprefix(b"Exif\0\0")), png(samples, 2, 16)
    for data in png(samples, 2, 16, exif), plain[:-12] + exif + plain[-12:]:
        np.testing.assert_array_equal(read_image(data, upright=True).pixels, np.rot90(samples))
        np.testing.assert_array_equal(read_image(data).pixels, samples)
    for junk in b"not EXIF at all", b"II*\0":
        data = png(samples, 2, 16, chunk(b"eXIf", junk))
        np.testing.assert_array_equal(read_image(data, upright=True).pixels, samples)
