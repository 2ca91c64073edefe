"""OpenEXR pictures, through the optional OpenEXR package."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.errors import FileError
from veduta.files import FilePath
from veduta.images.image import Image, check_size, decoded_image

SIGNATURE = b"\x76\x2f\x31\x01"


def decode_exr(data: bytes | memoryview) -> Image:
    """The colour of a file's first part, with straight alpha. Raises ValueError, or what OpenEXR does."""
    OpenEXR = _library()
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
    planes = [channels[name].pixels for name in names + "A" * ("A" in channels)]
    pixels = np.stack(planes, axis=2, dtype=np.float32)
    # A sun too bright for half floats is stored as infinity, and becomes the greatest of them.
    if not checks.is_moderate(pixels):
        np.stack([np.nan_to_num(plane) for plane in planes], axis=2, out=pixels)
    if "A" in channels:
        is_partial = (pixels[..., -1] > 0) & (pixels[..., -1] != 1)
        partial = pixels[is_partial]
        partial[:, :-1] /= partial[:, -1:]
        pixels[is_partial] = partial
    return decoded_image(pixels, is_linear=True)


def encode_exr(channels: dict[str, NDArray[Any]]) -> bytes:
    """The lossless file of named (H, W) channels of float32 or uint32."""
    OpenEXR, file = _library(), io.BytesIO()
    # OpenEXR ignores strides, and would write the wrong pixels of a view.
    planes = {name: np.ascontiguousarray(values) for name, values in channels.items()}
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}, planes).write(file)
    return file.getvalue()


def check_exr_support(path: FilePath) -> None:
    """Raise `FileError` if the package that writes `path` is missing."""
    try:
        _library()
    except ValueError as error:
        raise FileError(path, str(error)) from None


def _library() -> Any:
    try:
        import OpenEXR
    except ImportError:
        raise ValueError("EXR needs the OpenEXR package: pip install 'veduta[exr]'") from None
    return OpenEXR
