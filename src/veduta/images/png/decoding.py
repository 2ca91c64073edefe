"""From a PNG file of any depth and colour type to pixels. Of an animated one, the default picture."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.files import BEST_DEFLATE_RATIO
from veduta.images.image import Image, check_size, decoded_image
from veduta.images.png.chunks import COLOR_TYPES, HEADER, chunks_of
from veduta.images.png.scanlines import Scanlines

_GREY, _PALETTE = 0, 3
_CHANNELS = {kind: channels for channels, kind in COLOR_TYPES.items()} | {_PALETTE: 1}
_DEPTHS = dict.fromkeys(_CHANNELS, (8, 16)) | {_GREY: (1, 2, 4, 8, 16), _PALETTE: (1, 2, 4, 8)}
# The first row and column of each pass of an interlaced picture, and the steps to the next.
_ADAM7 = (0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)


class Header(NamedTuple):
    width: int
    height: int
    depth: int  # bits in a sample
    color_type: int
    is_interlaced: bool

    @property
    def pixel_bits(self) -> int:
        return self.depth * _CHANNELS[self.color_type]


def decode_png(data: bytes | memoryview) -> Image:
    """Raises `ValueError`."""
    header, chunks = read_header(data), list(chunks_of(data))
    stream = b"".join([contents for kind, contents in chunks if kind == b"IDAT"])
    if header.width * header.height * header.pixel_bits > 8 * BEST_DEFLATE_RATIO * len(stream):
        raise ValueError(
            f"the PNG is cut short: {len(stream):,} bytes cannot hold {header.width}x{header.height}"
        )
    scanlines = Scanlines(stream)
    read = _interlaced_samples if header.is_interlaced else _samples
    samples = read(scanlines, header, header.height, header.width)
    scanlines.finish()
    return decoded_image(_colors(samples, header, dict(chunks)), data)


def read_header(data: bytes | memoryview) -> Header:
    """Raises `ValueError`."""
    kind, contents = next(chunks_of(data), (None, b""))
    if kind != b"IHDR" or len(contents) != HEADER.size:
        raise ValueError("the PNG does not begin with an IHDR chunk")
    width, height, depth, color_type, compression, filtering, interlacing = HEADER.unpack(contents)
    check_size(width, height)
    if depth not in _DEPTHS.get(color_type, ()):
        raise ValueError(f"PNG has no colour type {color_type} with {depth} bits")
    if compression or filtering or interlacing > 1:
        raise ValueError("the PNG has an unknown method of compression, filtering or interlacing")
    return Header(width, height, depth, color_type, bool(interlacing))


def _samples(scanlines: Scanlines, header: Header, height: int, width: int) -> NDArray[Any]:
    """(height, width, channels) numbers as they are stored."""
    bits = header.pixel_bits
    rows: NDArray[Any] = scanlines.read(height, -(-width * bits // 8), -(-bits // 8))
    if header.depth == 16:
        rows = rows.view(">u2").astype(np.uint16)
    elif header.depth < 8:
        places = [rows >> shift & 2**header.depth - 1 for shift in reversed(range(0, 8, header.depth))]
        rows = np.stack(places, axis=2).reshape(height, -1)[:, :width]
    return rows.reshape(height, width, -1)


def _interlaced_samples(scanlines: Scanlines, header: Header, height: int, width: int) -> NDArray[Any]:
    samples = np.empty((height, width, _CHANNELS[header.color_type]), f"u{-(-header.depth // 8)}")
    for top, left, down, across in _ADAM7:
        if (part := samples[top::down, left::across]).size:
            part[:] = _samples(scanlines, header, *part.shape[:2])
    return samples


def _colors(samples: NDArray[Any], header: Header, chunks: dict[bytes, memoryview]) -> NDArray[Any]:
    transparency = chunks.get(b"tRNS", b"")
    if header.color_type == _PALETTE:
        return _palette(chunks.get(b"PLTE", b""), transparency).take(samples[..., 0], axis=0)
    white, channels = np.iinfo(samples.dtype).max, samples.shape[2]
    colors = samples if header.depth >= 8 else samples * (white // (2**header.depth - 1))
    if channels in (2, 4) or len(transparency) != 2 * channels:
        return colors
    is_shown = (samples != np.frombuffer(transparency, ">u2")).any(axis=2, keepdims=True)
    return np.concatenate([colors, is_shown * samples.dtype.type(white)], axis=2)


def _palette(colors: bytes | memoryview, alphas: bytes | memoryview) -> NDArray[np.uint8]:
    """(256, 3 or 4). Entries that the file lacks are opaque black, as in browsers."""
    if not colors:
        raise ValueError("the PNG has no palette")
    rgb = np.frombuffer(bytes(colors).ljust(768, b"\0"), np.uint8, 768).reshape(256, 3)
    alpha = np.frombuffer(bytes(alphas).ljust(256, b"\xff"), np.uint8, 256)
    return np.column_stack([rgb, alpha]) if alphas else rgb
