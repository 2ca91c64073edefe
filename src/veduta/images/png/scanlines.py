"""From a PNG's zlib stream to rows of bytes. Each is stored as its difference from a prediction."""

import numpy as np
from isal import igzip_lib
from numpy.typing import NDArray

from veduta.images.png.chunks import AVERAGE, NO_FILTER, PAETH, SUB, UP
from veduta.simd import Array, Byte, after, inlined, kernel

_STRIP_BYTES = 1 << 17  # unpacked at a time, so that they are still in cache when they are used


class Scanlines:
    """Unpacks no more of a stream than is asked for. Raises `ValueError`."""

    def __init__(self, stream: bytes) -> None:
        self._inflater, self._unread = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB), stream

    def read(self, count: int, length: int, pixel_bytes: int) -> NDArray[np.uint8]:
        """The next (count, length) rows, which make a whole picture or one pass of an interlaced one."""
        rows = np.empty((1 + count, length), np.uint8)
        rows[0] = 0  # what lies above the first
        step = max(_STRIP_BYTES // length, 1)
        for top in range(0, count, step):
            size = min(step, count - top) * (1 + length)
            if len(filtered := self._inflate(size)) < size:
                raise ValueError("the PNG's pixels are cut short")
            if not _unfilter(np.frombuffer(filtered, np.uint8), length, pixel_bytes, rows[top:]):
                raise ValueError("a row of the PNG has an unknown filter")
        return rows[1:]

    def finish(self) -> None:
        """Go on to the stream's checksum."""
        self._inflate(_STRIP_BYTES)

    def _inflate(self, size: int) -> bytes:
        unread, self._unread = self._unread, b""
        try:
            return b"" if self._inflater.eof else self._inflater.decompress(unread, size)
        except igzip_lib.IsalError as error:  # type: ignore[misc]  # its stub says that it is an instance
            raise ValueError(f"the PNG's pixels are damaged: {error}") from None


@kernel
def _unfilter(filtered: Array[Byte], length: int, step: int, rows: Array[Byte]) -> int:
    """Fill the rows after the first. Returns 0 at an unknown filter. Sums wrap round as they are stored."""
    for y in range(len(filtered) // (1 + length)):
        kind, given = filtered[y * (1 + length)], after(filtered, y * (1 + length) + 1)
        above, row = after(rows, y * length), after(rows, (y + 1) * length)
        if kind == NO_FILTER:
            for i in range(length):
                row[i] = given[i]
        elif kind == UP:
            for i in range(length):
                row[i] = given[i] + above[i]
        elif kind == SUB:
            for channel in range(step):
                left = 0
                for i in range(channel, length, step):
                    left += given[i]
                    row[i] = left
        elif kind == AVERAGE:
            for channel in range(step):
                left = 0
                for i in range(channel, length, step):
                    left = (given[i] + ((left + above[i]) >> 1)) & 255
                    row[i] = left
        elif kind == PAETH:
            for i in range(step):
                row[i] = given[i] + above[i]
            for i in range(length - step):
                row[i + step] = given[i + step] + _paeth(row[i], above[i + step], above[i])
        else:
            return 0
    return 1


@inlined
def _paeth(left: int, above: int, corner: int) -> int:
    """Whichever is nearest to left + above − corner. Masks choose, since branches would be mispredicted."""
    low, high, mirrored = min(left, above), max(left, above), 3 * corner - left - above
    nearest = low ^ ((low ^ corner) & ((mirrored - high) >> 63))
    return high ^ ((high ^ nearest) & ((low - mirrored) >> 63))
