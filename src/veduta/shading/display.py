"""From radiance to the bytes of a pixel."""

from collections.abc import Iterator, Mapping

from veduta.shading.tone_curves import Color, aces, agx
from veduta.simd import (
    Floats,
    Ints,
    Kernel,
    Vec3,
    bits,
    call_kernel,
    inlined,
    largest,
    local,
    minimum,
    saturate,
    smallest,
    sqrt,
    where,
)

NO_TONE_MAP, NEUTRAL, RAW = range(3)
_KINDS: dict[str | None, int | Kernel] = {
    "neutral": NEUTRAL,
    "aces": aces,
    "agx": agx,
    "raw": RAW,
    None: NO_TONE_MAP,
}


class _ToneMaps(Mapping[str | None, int]):
    """What `tone_map` takes for each name: a small number, or the address of a kernel compiled on demand."""

    def __getitem__(self, name: str | None) -> int:
        kind = _KINDS[name]
        return kind if isinstance(kind, int) else kind.address

    def __iter__(self) -> Iterator[str | None]:
        return iter(_KINDS)

    def __len__(self) -> int:
        return len(_KINDS)


TONE_MAPS = _ToneMaps()

OPAQUE = -1 << 24  # an alpha of 255, in a pixel's word


@inlined
def tone_map(radiance: Vec3, kind: int) -> Vec3:
    """Linear display colour, in 0-1."""
    if kind == NEUTRAL:
        radiance = _neutral(minimum(radiance, 1e18))
    elif kind > RAW:
        color = local(Color)
        color.value = minimum(radiance, 1e18)
        call_kernel(kind, color)
        radiance = color.value
    return saturate(radiance)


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
def encode(color: Vec3, kind: int) -> Ints:
    """Linear colour in 0-1 as bytes, red lowest: sRGB, unless `kind` is RAW. The alpha byte is left zero."""
    if kind == RAW:
        levels = saturate(color) * 255 + 0.5
        return Ints(levels.x) | Ints(levels.y) << 8 | Ints(levels.z) << 16
    return _srgb_byte(color.x) | _srgb_byte(color.y) << 8 | _srgb_byte(color.z) << 16


@inlined
def _srgb_byte(linear: Floats) -> Ints:
    """The curve is a minimax polynomial in the square root, good to 0.04 of a level."""
    r = sqrt(linear)
    tail = 994.10579 + r * (-1275.81106 + r * (871.76612 + r * -241.65608))
    curve = -10.26916 + r * (401.69434 + r * (-484.36795 + r * tail))
    return Ints(where(linear > 0.0031308, curve, linear * (12.92 * 255) + 0.5))
