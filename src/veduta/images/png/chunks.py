"""The container: a signature, then chunks that each have a length, a kind and a checksum."""

import struct
from collections.abc import Iterator

from isal import isal_zlib

SIGNATURE = b"\x89PNG\r\n\x1a\n"
#: Width, height, bits in a sample, colour type, and the methods of compression, filtering and interlacing.
HEADER = struct.Struct(">IIBBBBB")
COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels
NO_FILTER, SUB, UP, AVERAGE, PAETH = range(5)

_START, _END = struct.Struct(">I4s"), struct.Struct(">I")
_CRITICAL = b"IHDR", b"PLTE", b"IDAT"
# Metadata, which programs edit without mending its checksum. Any other name may itself be damaged.
_UNCHECKED = b"tEXt", b"zTXt", b"iTXt", b"tIME", b"pHYs", b"iCCP", b"gAMA", b"cHRM", b"sRGB"


def chunk(kind: bytes, contents: bytes) -> tuple[bytes, ...]:
    """A chunk's pieces."""
    return _START.pack(len(contents), kind), contents, _checksum(kind, contents)


def chunks_of(data: bytes | memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The kind and the contents of each, as far as the file goes. Raises `ValueError`."""
    rest = memoryview(data)[len(SIGNATURE) :]
    while len(rest) >= _START.size:
        length, kind = _START.unpack_from(rest)
        if kind == b"IEND":
            return
        contents, rest = rest[_START.size :][:length], rest[_START.size + length :]
        if kind not in _UNCHECKED and rest[: _END.size] != _checksum(kind, contents):
            raise ValueError(f"the PNG's {kind.decode('latin-1')!a} chunk is damaged or cut short")
        if kind[:1].isupper() and kind not in _CRITICAL:  # the capital says that it may not be skipped
            raise ValueError(f"the PNG has an unknown critical chunk, {kind.decode('latin-1')!a}")
        yield kind, contents
        rest = rest[_END.size :]


def _checksum(kind: bytes, contents: bytes | memoryview) -> bytes:
    return _END.pack(isal_zlib.crc32(contents, isal_zlib.crc32(kind)))
