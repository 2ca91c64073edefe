"""OpenEXR pictures, through the optional OpenEXR package."""

import io

import numpy as np

from veduta.images.image import Image, check_size
from veduta.images.srgb import Linear

SIGNATURE = b"\x76\x2f\x31\x01"


def decode_exr(data: bytes | memoryview) -> Image:
    """The colour of a file's first part, with straight alpha. Raises ValueError, or what OpenEXR does."""
    try:
        import OpenEXR
    except ImportError:
        raise ValueError("EXR needs the OpenEXR package: pip install 'veduta[exr]'") from None

    for part in OpenEXR.File(io.BytesIO(data), header_only=True).parts:
        first, last = part.header["dataWindow"]
        check_size(*(int(high) - int(low) + 1 for low, high in zip(first, last, strict=True)))
    parts = OpenEXR.File(io.BytesIO(data), separate_channels=True).parts
    if not parts:
        raise ValueError("the EXR's pixels are damaged or cut short")
    channels = parts[0].channels
    names = "RGB" if channels.keys() >= set("RGB") else "Y"
    if names[0] not in channels or "RY" in channels:
        raise ValueError(f"the EXR has channels {', '.join(channels)[:80]}; expected R, G and B, or Y")
    # A sun too bright for half floats is stored as infinity, and becomes the greatest of them.
    planes = [np.nan_to_num(channels[name].pixels) for name in names + "A" * ("A" in channels)]
    pixels = np.stack(planes, axis=2, dtype=np.float32)
    if "A" in channels:
        color, alpha = pixels[..., :-1], pixels[..., -1:]
        np.divide(color, alpha, out=color, where=alpha > 0)
    return Image(Linear(pixels))
