"""What the volume readers share: from bytes to an array, and from that to a scene."""

import math
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from veduta import checks
from veduta.files import BEST_DEFLATE_RATIO
from veduta.geometry import Volume
from veduta.geometry.immutable import Unshared
from veduta.memory import check_room
from veduta.scene import Scene

_ZLIB_OR_GZIP = 32 + isal_zlib.MAX_WBITS
_PIECE = 1 << 16  # of input at a time, since zlib copies whatever follows a stream
_SLAB = 1 << 16  # voxels


def byte_count(shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    """The size of the voxels that a header declares."""
    if min(shape) < 0:
        raise ValueError(f"the header declares a negative size, {shape}")
    return math.prod(shape) * dtype.itemsize


def voxels_in(data: memoryview, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """An array over `data`, last axis fastest. Bytes to spare mean that the shape or the type is wrong."""
    size = byte_count(shape, dtype)
    # Editors end a file with a newline.
    if len(data) < size or len(data) > size + 2 or bytes(data[size:]).strip(b"\r\n"):
        raise ValueError(
            f"{'cut off: ' if len(data) < size else ''}the header declares {size:,} bytes of voxels "
            f"({math.prod(shape):,} of {dtype.name}), but there are {len(data):,}"
        )
    return np.frombuffer(data[:size], dtype).reshape(shape)


def inflated(data: bytes | memoryview, size: int) -> memoryview:
    """zlib or gzip data that should come to `size` bytes. No more than that is ever unpacked."""
    if size > BEST_DEFLATE_RATIO * len(data):
        raise ValueError(
            f"the header declares {size:,} bytes, which {len(data):,} compressed ones cannot hold"
        )
    check_room("its voxels", 2.0 * size)
    result, missing, view = np.empty(size, np.uint8).data, size, memoryview(data)
    while view and missing:  # parallel compressors write several streams, end to end
        stream = isal_zlib.decompressobj(_ZLIB_OR_GZIP)
        while view and not stream.eof:
            try:
                piece = stream.decompress(view[:_PIECE], missing + 1)
            except isal_zlib.error as error:  # type: ignore[misc]  # its stub says that it is an instance
                raise ValueError(f"the compressed data is damaged: {error}") from None
            if len(piece) > missing:
                raise ValueError(f"the compressed data holds more than the {size:,} bytes declared")
            result[size - missing :][: len(piece)] = piece
            missing -= len(piece)
            view = view[min(len(view), _PIECE) - len(stream.unused_data) :]
        if not stream.eof:
            raise ValueError("cut off: the compressed data has no end")
    if missing:
        raise ValueError(f"cut off: the compressed data holds {size - missing:,} of {size:,} bytes")
    return result


def reordered(values: NDArray[Any]) -> Unshared:
    """A C-contiguous copy of (X, Y, Z) values stored with X fastest: by slabs, which stay in cache."""
    copy = np.empty(values.shape, values.dtype.newbyteorder("="))
    step = max(_SLAB // max(values.shape[0] * values.shape[2], 1), 1)
    for y in range(0, values.shape[1] if values.size else 0, step):
        copy[:, y : y + step] = values[:, y : y + step].copy(order="F")
    return copy.view(Unshared)


def scan_scene(values: NDArray[Any], affine: NDArray[Any], name: str | None, units: str | None) -> Scene:
    """Of (X, Y, Z, channels) values, and the 4×4 matrix from their indices to the world."""
    matrix = checks.affine("its placement", affine).copy()
    spacing = np.linalg.norm(matrix[:3, :3], axis=0)
    if not spacing.all() or np.linalg.matrix_rank(matrix[:3, :3] / spacing) < 3:
        raise ValueError(
            f"its spacing and orientation flatten the voxels: their sides are {matrix[:3, :3].T.tolist()}"
        )
    matrix[:3, :3] /= spacing
    is_upright = np.array_equal(matrix[:3, :3], np.eye(3))
    volume = Volume(
        reordered(values[..., 0]),
        spacing=spacing,
        origin=matrix[:3, 3] if is_upright else (0, 0, 0),
        voxel_data={"channels": values} if values.shape[3] > 1 else None,
    )
    scene = Scene(up="z", units=units)
    scene.add(volume, transform=None if is_upright else matrix, name=name)
    return scene
