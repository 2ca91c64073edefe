"""Saving a frame's outputs: as a picture, as a PNG of whole numbers, as EXR, or as NumPy's own files."""

from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from veduta import checks
from veduta.errors import FileError
from veduta.files import FilePath, atomic_write, extension
from veduta.images import srgb_to_linear, write_image
from veduta.images.exr import check_exr_support, encode_exr
from veduta.images.png import encode_png
from veduta.images.writing import PICTURE_EXTENSIONS

Pictures = Mapping[str, NDArray[Any]]

#: The formats that hold all of a frame's outputs in one file, and those that hold a stack of views.
CONTAINERS = (".exr", ".npz")
STACKS = (".npy", ".npz")
_EXTENSIONS = (*PICTURE_EXTENSIONS, ".exr", *STACKS)
_DEEPEST = np.iinfo(np.uint16).max
_AXES = {"albedo": "RGB", "uv": "UV"}  # the letters of EXR channels; all others are X, Y and Z


def check_frame_path(path: FilePath) -> None:
    """Raise `FileError` unless a frame can be saved under this name: a check to make before rendering."""
    if extension(path) not in _EXTENSIONS:
        raise FileError(path, f"cannot write this kind of image; expected one of {', '.join(_EXTENSIONS)}")
    if extension(path) == ".exr":
        check_exr_support(path)


def save_pictures(path: FilePath, pictures: Pictures, scale: float | None) -> None:
    """Write all of `pictures` to one of the `CONTAINERS`, or the only one to any other format."""
    kind = extension(path)
    name, first = next(iter(pictures.items()))
    if scale is not None and (kind, name) != (".png", "depth"):
        raise ValueError('scale is only for depth in a PNG: save("depth.png", "depth", scale=1000)')
    if kind in PICTURE_EXTENSIONS and name == "color":
        write_image(path, first)
        return
    with atomic_write(path) as file:
        if kind == ".npz":
            _write_npz(file, pictures)
        elif kind == ".npy":
            np.save(file, first)
        elif kind == ".exr":
            file.write(encode_exr(_channels(pictures)))
        elif (kind, name) == (".png", "depth"):
            file.write(encode_png(_whole_depths(first, scale), is_srgb=False))
        elif kind == ".png" and first.dtype == np.int32:
            file.write(encode_png(_short_ids(name, first), is_srgb=False))
        elif kind == ".png" and first.dtype == bool:
            file.write(encode_png(first * np.uint8(255), is_srgb=False))
        else:
            raise FileError(
                path,
                f"a {kind} file cannot keep {name}; use .npy, .npz or .exr, or preview=True to look at it",
            )


def _write_npz(file: BinaryIO, pictures: Pictures) -> None:
    """What `np.savez_compressed` writes, but deflated by ISA-L, which is many times quicker."""
    import zipfile

    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, values in pictures.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                # `zipfile` has no setting for this, and its quickest level takes five times as long.
                # Were it to rename the attribute, it would use its own.
                vars(entry)["_compressor"] = isal_zlib.compressobj(1, wbits=-isal_zlib.MAX_WBITS)
                np.lib.format.write_array(entry, values, allow_pickle=False)


def _short_ids(name: str, ids: NDArray[np.int32]) -> NDArray[np.uint16]:
    """Each id as it is. Nothing, −1, becomes the greatest number, as in an EXR."""
    if ids.min() < -1 or ids.max() >= _DEEPEST:
        raise ValueError(
            f"{name} from {ids.min()} to {ids.max()} overflows a 16-bit PNG, which holds 0 to {_DEEPEST - 1} "
            "and -1; use .npy, .npz or .exr"
        )
    return ids.astype(np.uint16)


def _whole_depths(depth: NDArray[np.float32], scale: float | None) -> NDArray[np.uint16]:
    """`depth` in units of 1 / `scale`. 0 means nothing, so no surface may be rounded to it."""
    if scale is None:
        raise ValueError("depth in a PNG needs a scale: scale=1000 turns metres into millimetres")
    whole = np.multiply(depth, checks.number("scale", scale, positive=True), dtype=np.float64)
    np.rint(whole, out=whole)
    if (lost := (depth != 0) & ((whole < 1) | (whole > _DEEPEST))).any():
        seen = depth[depth != 0]
        raise ValueError(
            f"depth from {seen.min():g} to {seen.max():g} overflows a 16-bit PNG at scale={scale:g}: "
            f"{np.count_nonzero(lost):,} pixels fall outside 1 to {_DEEPEST}. "
            f"The largest scale that fits is {_DEEPEST / np.abs(seen).max():.5g}; .exr and .npy need none"
        )
    return np.asarray(whole, np.uint16)


def _channels(pictures: Pictures) -> dict[str, NDArray[Any]]:
    """EXR's channels. R, G and B are linear and premultiplied, as `radiance` already is."""
    channels: dict[str, NDArray[Any]] = {}
    others = dict(pictures)
    light = others.pop("radiance", None)
    if (color := others.pop("color", None)) is not None:
        channels["A"] = color[..., 3] / np.float32(255)
        if light is None:
            levels = srgb_to_linear(np.arange(256) / 255).astype(np.float32)
            light = levels[color[..., :3]] * channels["A"][..., None]
    if light is not None:
        channels |= {letter: light[..., i] for i, letter in enumerate("RGB")}
    for name, values in others.items():
        if values.ndim == 3:
            for layer, part in _layers(name, values).items():
                axes = _AXES.get(name, "XYZ")
                channels |= {f"{layer}.{axes[i]}": part[..., i] for i in range(values.shape[2])}
        elif name == "depth":
            channels["Z"] = values
        else:
            # EXR's only integers are unsigned, so an id of -1 keeps its bits.
            channels[name] = values.astype(np.uint32) if values.dtype.kind in "ib" else values
    return channels


def _layers(name: str, values: NDArray[Any]) -> dict[str, NDArray[np.float32]]:
    """EXR has no float64. Three float32 that add up to one hold all its 53 bits; the first is the nearest."""
    if values.dtype != np.float64:
        return {name: values}
    layers = {}
    for layer in (name, f"{name}_fine", f"{name}_finest"):
        layers[layer] = values.astype(np.float32)
        values = np.where(np.isfinite(values), values, 0) - np.nan_to_num(layers[layer], posinf=0, neginf=0)
    return layers
