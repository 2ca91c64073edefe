"""Radiance pictures (.hdr): three mantissas and a shared exponent for each pixel, run-length coded."""

import math
import re

import numpy as np

from veduta.images.image import Image, check_size, decoded_image
from veduta.simd import Array, Byte, Single, after, inlined, kernel

SIGNATURE = b"#?"
_LONGEST_HEADER = 1 << 16
_RESOLUTION = re.compile(rb"\n\r?\n *([-+])([XY]) +(\d{1,9}) +([-+])(?!\2)[XY] +(\d{1,9}) *\r?\n")
_DAMAGED = -1


def decode_hdr(data: bytes | memoryview) -> Image:
    """The radiance that a file holds. Raises ValueError."""
    resolution = _RESOLUTION.search(data[:_LONGEST_HEADER])
    if resolution is None:
        raise ValueError("the Radiance header must end with an empty line and a size, such as -Y 512 +X 1024")
    exposure = _exposure(bytes(data[: resolution.start()]).decode("latin-1"))
    line_sign, line_axis, lines, pixel_sign, length = (part.decode() for part in resolution.groups())
    check_size(int(length), int(lines))
    rgbe = np.empty((int(lines), int(length), 4), np.uint8)
    done = _unpack(np.frombuffer(data, np.uint8, offset=resolution.end()), int(length), rgbe)
    if done < len(rgbe):
        raise ValueError(f"scanline {done + 1} of {len(rgbe)} is damaged or cut short")
    with np.errstate(over="ignore"):  # `Image` reports it
        scales = np.ldexp(np.arange(256) > 0, np.arange(256) - 136, dtype=float) / exposure
    radiance = np.empty((*rgbe.shape[:2], 3), np.float32)
    _scale(rgbe, scales, radiance)
    x_sign, y_sign = pixel_sign, line_sign
    if line_axis == "X":
        radiance, x_sign, y_sign = radiance.swapaxes(0, 1), line_sign, pixel_sign
    radiance = radiance[:: 1 if y_sign == "-" else -1, :: 1 if x_sign == "+" else -1]
    return decoded_image(radiance, is_linear=True)


def _exposure(header: str) -> float:
    """The factor that was applied to the radiance. Refuses a format that is not RGB."""
    exposure = 1.0
    for line in header.split("\n"):
        name, _, value = (part.strip() for part in line.partition("="))
        if name == "FORMAT" and value != "32-bit_rle_rgbe":
            raise ValueError(f"FORMAT is {value[:40]!r}; expected 32-bit_rle_rgbe")
        if name == "EXPOSURE":
            exposure *= float(value)
            if not 0 < exposure < math.inf:
                raise ValueError(f"EXPOSURE is {value[:40]!r}; expected a number greater than 0")
    return exposure


@kernel
def _scale(rgbe: Array[Byte], scales: Array[float], radiance: Array[Single]) -> None:
    for i in range(len(rgbe) // 4):
        scale = scales[rgbe[4 * i + 3]]
        for channel in range(3):
            radiance[3 * i + channel] = rgbe[4 * i + channel] * scale


@kernel
def _unpack(data: Array[Byte], length: int, rgbe: Array[Byte]) -> int:
    """Returns how many scanlines are whole."""
    at, lines = 0, len(rgbe) // (4 * length)
    for y in range(lines):
        if at + 4 > len(data):
            return y
        line = after(rgbe, 4 * length * y)
        if length >= 8 and data[at] == 2 and data[at + 1] == 2 and data[at + 2] < 128:
            is_right = data[at + 2] << 8 | data[at + 3] == length
            at = _unpack_channels(data, at + 4, line, length) if is_right else _DAMAGED
        else:
            at = _unpack_pixels(data, at, line, length)
        if at == _DAMAGED:
            return y
    return lines


@inlined
def _unpack_channels(data: Array[Byte], at: int, line: Array[Byte], length: int) -> int:
    """The usual scanline: each channel in turn, as runs and literals. Returns where it ends."""
    for channel in range(4):
        x = 0
        while x < length:
            if at >= len(data):
                return _DAMAGED
            is_run = data[at] > 128
            count = data[at] - 128 if is_run else data[at]
            following = at + 1 + (1 if is_run else count)
            if count == 0 or x + count > length or following > len(data):
                return _DAMAGED
            for i in range(count):
                line[4 * (x + i) + channel] = data[at + 1 + (0 if is_run else i)]
            x, at = x + count, following
    return at


@inlined
def _unpack_pixels(data: Array[Byte], at: int, line: Array[Byte], length: int) -> int:
    """The older scanline: whole pixels, where (1, 1, 1, n) is a base-256 digit of a count of repeats."""
    x, shift = 0, 0
    while x < length:
        if at + 4 > len(data):
            return _DAMAGED
        is_run = data[at] == 1 and data[at + 1] == 1 and data[at + 2] == 1
        count = data[at + 3] << shift if is_run else 1
        if x + count > length or (is_run and (x == 0 or shift > 8)):
            return _DAMAGED
        for i in range(4 * x, 4 * (x + count)):
            line[i] = line[i - 4] if is_run else data[at + i % 4]
        x, at, shift = x + count, at + 4, shift + 8 if is_run else 0
    return at
