"""From radiance to the bytes of a pixel."""

from veduta.simd import Floats, Ints, Vec3, bits, inlined, largest, minimum, saturate, smallest, sqrt, where

NO_TONE_MAP, NEUTRAL = range(2)
TONE_MAPS = {"neutral": NEUTRAL, None: NO_TONE_MAP}

OPAQUE = -1 << 24  # an alpha of 255, in a pixel's word


@inlined
def tone_map(radiance: Vec3, kind: int) -> Vec3:
    """Linear display colour, in 0-1."""
    return saturate(_neutral(minimum(radiance, 1e18)) if kind == NEUTRAL else radiance)


@inlined
def _neutral(color: Vec3) -> Vec3:
    """Khronos PBR Neutral: takes off a non-metal's 4% reflection, and compresses only what is bright."""
    knee, desaturation = 0.76, 0.15
    darkest = minimum(smallest(color), 0.08)
    color = color - (darkest - 6.25 * darkest * darkest)
    peak = largest(color)
    if not bits(peak > knee):
        return color
    headroom = 1 - knee
    new_peak = 1 - headroom * headroom / (peak + headroom - knee)
    kept = 1 / (desaturation * (peak - new_peak) + 1)
    return where(peak > knee, color * (new_peak / peak * kept) + new_peak * (1 - kept), color)


@inlined
def encode(color: Vec3) -> Ints:
    """Linear colour in 0-1 as sRGB bytes, red lowest. The alpha byte is left zero."""
    return _srgb_byte(color.x) | _srgb_byte(color.y) << 8 | _srgb_byte(color.z) << 16


@inlined
def _srgb_byte(linear: Floats) -> Ints:
    """The curve is a minimax polynomial in the square root, good to 0.04 of a level."""
    r = sqrt(linear)
    tail = 994.10579 + r * (-1275.81106 + r * (871.76612 + r * -241.65608))
    curve = -10.26916 + r * (401.69434 + r * (-484.36795 + r * tail))
    return Ints(where(linear > 0.0031308, curve, linear * (12.92 * 255) + 0.5))
