"""A PNG encoder made for speed: the Up filter, and ISA-L's deflate on several threads."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, Any

import numpy as np
from isal import isal_zlib

from veduta.images.png.chunks import COLOR_TYPES, HEADER, SIGNATURE, UP, chunk
from veduta.simd.jobs import side_by_side

if TYPE_CHECKING:
    from numpy.typing import NDArray

_ZLIB_HEADER = b"\x78\x01"
_LAST_BLOCK = b"\x03\x00"  # an empty deflate block that ends the stream
_STRIP_BYTES = 1 << 19
_LEVEL = 1  # as quick as level 0, with a Huffman code made for the picture; level 3 is slow and no smaller


def encode_png(pixels: NDArray[Any], *, is_srgb: bool = True) -> bytes:
    """The PNG file of (H, W) or (H, W, 1 to 4) pixels of uint8 or uint16."""
    height, width, channels = np.atleast_3d(pixels).shape
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).reshape(height, -1).view(np.uint8)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0] = UP
    filtered[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])

    stream = filtered.reshape(-1).data
    strips = [stream[start : start + _STRIP_BYTES] for start in range(0, len(stream), _STRIP_BYTES)]
    checksum = struct.pack(">I", isal_zlib.adler32(stream))
    deflated = b"".join([_ZLIB_HEADER, *side_by_side(_deflate, strips), _LAST_BLOCK, checksum])

    header = HEADER.pack(width, height, 8 * pixels.itemsize, COLOR_TYPES[channels], 0, 0, 0)
    chunks = [(b"IHDR", header), *[(b"sRGB", b"\0")] * is_srgb, (b"IDAT", deflated), (b"IEND", b"")]
    return b"".join([SIGNATURE, *(piece for each in chunks for piece in chunk(*each))])


def _deflate(strip: memoryview) -> bytes:
    """Raw deflate blocks that end on a byte boundary, so that strips can simply be joined."""
    compressor = isal_zlib.compressobj(_LEVEL, wbits=-isal_zlib.MAX_WBITS)
    return compressor.compress(strip) + compressor.flush(isal_zlib.Z_SYNC_FLUSH)
